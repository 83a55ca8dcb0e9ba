#include "cli/serial.h"

#include "base/message.h"

int record_serial(invocation *call, const serial_request *request)
{
    (void)call;
    fail("cannot read %s: this build has no serial ports", request->device);
}
