#include "capture/serial/port.h"

#ifdef _WIN32

#include "base/memory.h"
#include "base/message.h"
#include "base/win32.h"

#include <errno.h>
#include <stdlib.h>

struct serial_port {
    HANDLE handle;
    bool is_port;
};

/* A board's USB port sends nothing until DTR is on. With these time-outs, a read returns what has
 * come, or waits for one byte. */
static bool set_up(HANDLE handle, DCB *state, uint32_t baud)
{
    COMMTIMEOUTS timeouts = {MAXDWORD, MAXDWORD, PORT_PATIENCE_MS, 0, 0};
    *state = (DCB){.DCBlength = sizeof *state,
                   .BaudRate = baud,
                   .fBinary = TRUE,
                   .fDtrControl = DTR_CONTROL_ENABLE,
                   .fRtsControl = RTS_CONTROL_ENABLE,
                   .ByteSize = 8,
                   .Parity = NOPARITY,
                   .StopBits = ONESTOPBIT,
                   .XonChar = state->XonChar,
                   .XoffChar = state->XoffChar};
    return SetCommState(handle, state) && SetCommTimeouts(handle, &timeouts);
}

serial_port *open_port(const char *device, uint32_t baud)
{
    serial_port *port = allocate(1, sizeof *port);
    DCB state = {.DCBlength = sizeof state};
    /* From COM10 on, a port needs the prefix. */
    bool is_com =
        !_strnicmp(device, "COM", 3) && device[3] && !device[3 + strspn(device + 3, "0123456789")];
    char *path = format_text("%s%s", is_com ? "\\\\.\\" : "", device);
    port->handle = !strcmp(device, "-")
                       ? GetStdHandle(STD_INPUT_HANDLE)
                       : CreateFileA(path, is_com ? GENERIC_READ | GENERIC_WRITE : GENERIC_READ,
                                     is_com ? 0 : FILE_SHARE_READ | FILE_SHARE_WRITE, NULL,
                                     OPEN_EXISTING, 0, NULL);
    bool is_open = port->handle != INVALID_HANDLE_VALUE;
    port->is_port = is_open && GetCommState(port->handle, &state);
    if (!is_open || (port->is_port && !set_up(port->handle, &state, baud))) {
        note_error();
        fail("%s: %s%s", device, is_open ? "cannot set its speed: " : "", strerror(errno));
    }
    free(path);
    return port;
}

int64_t read_port(serial_port *port, void *bytes, size_t size)
{
    DWORD got;
    if (!ReadFile(port->handle, bytes, (DWORD)size, &got, NULL))
        return -1;
    return got || port->is_port ? (int64_t)got : -1;
}

void close_port(serial_port *port)
{
    CloseHandle(port->handle);
    free(port);
}

#endif
