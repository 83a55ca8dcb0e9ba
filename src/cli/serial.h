/* `wisp record --serial`. */
#ifndef CLI_SERIAL_H
#define CLI_SERIAL_H

#include <stdbool.h>
#include <stdint.h>

typedef struct serial_request {
    const char *device;
    const char *elf;  /* May be NULL. */
    const char *path; /* Of the trace. */
    uint32_t baud;
    int64_t duration_ns; /* Zero waits for the board to stop, or for Ctrl-C. */
    bool is_quiet;
} serial_request;

/* Returns the exit status. */
int record_serial(const serial_request *request);

#endif
