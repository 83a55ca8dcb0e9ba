#include "capture/serial/port.h"

#ifndef _WIN32

#include "base/memory.h"
#include "base/message.h"
#include "base/system.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/select.h>
#include <termios.h>
#include <unistd.h>

struct serial_port {
    int handle;
    bool is_terminal;
    struct termios before;
};

static void make_raw(serial_port *port, const char *device, uint32_t baud)
{
    struct termios raw = port->before;
    cfmakeraw(&raw);
    raw.c_cflag = (raw.c_cflag | CLOCAL | CREAD) & ~(tcflag_t)(CSTOPB | CRTSCTS);
    raw.c_iflag &= ~(tcflag_t)IXOFF;
    /* Linux would take a small number for one of its codes. */
    if (baud < 50 || (baud > 4096 && baud < 4800) || cfsetspeed(&raw, baud))
        fail("--baud %" PRIu32 ": choose a standard speed, such as 115200 or 921600", baud);
    if (tcsetattr(port->handle, TCSANOW, &raw))
        fail("%s: cannot set it to %" PRIu32 " baud: %s", device, baud, strerror(errno));
}

serial_port *open_port(const char *device, uint32_t baud)
{
    serial_port *port = allocate(1, sizeof *port);
    uint64_t size;
    port->handle = strcmp(device, "-") ? open_to_read(device) : copy_handle(STDIN_FILENO);
    if (port->handle < 0)
        fail("%s: %s%s", device, strerror(errno),
             errno == EACCES   ? "; join the group that owns it, which is often dialout"
             : errno == ENOENT ? "; is the board plugged in?"
                               : "");
    if (kind_of(port->handle, &size) == KIND_FOLDER)
        fail("%s: this is a folder, not a serial port", device);
    port->is_terminal = !tcgetattr(port->handle, &port->before);
    if (port->is_terminal && !strcmp(device, "-"))
        fail("--serial -: stdin is a terminal; pipe the board's bytes in, or name its port");
    if (port->is_terminal)
        make_raw(port, device, baud);
    return port;
}

/* On macOS, poll does not work on devices. */
int64_t read_port(serial_port *port, void *bytes, size_t size)
{
    struct timeval patience = {.tv_usec = PORT_PATIENCE_MS * 1000L};
    fd_set readable;
    FD_ZERO(&readable);
    FD_SET(port->handle, &readable);
    if (select(port->handle + 1, &readable, NULL, NULL, &patience) <= 0)
        return 0;
    ssize_t got = read(port->handle, bytes, size);
    return got > 0 ? got : got < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : -1;
}

void close_port(serial_port *port)
{
    if (port->is_terminal)
        tcsetattr(port->handle, TCSANOW, &port->before);
    close(port->handle);
    free(port);
}

#endif
