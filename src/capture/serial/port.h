/* A serial port, or a pipe or file that stands in for one. port_posix.c and port_windows.c answer.
 */
#ifndef SERIAL_PORT_H
#define SERIAL_PORT_H

#include <stddef.h>
#include <stdint.h>

typedef struct serial_port serial_port;

enum { PORT_PATIENCE_MS = 100 };

/* Eight data bits, no parity and no flow control. "-" is stdin. Fails, naming the cause. */
serial_port *open_port(const char *device, uint32_t baud);
/* How many bytes came: zero if none did within PORT_PATIENCE_MS, and -1 once none ever will. */
int64_t read_port(serial_port *port, void *bytes, size_t size);
void close_port(serial_port *port);

#endif
