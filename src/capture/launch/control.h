/* Switches a running recording from outside, through the first page of its file. */
#ifndef LAUNCH_CONTROL_H
#define LAUNCH_CONTROL_H

#include "format/layout.h"

typedef struct control_request {
    bool pauses, resumes;
    const char *categories; /* NULL leaves them. */
} control_request;

typedef struct recording_state {
    bool is_paused;
    uint64_t ring_bytes;
    char categories[WISPI_MAX_CATEGORIES];
} recording_state;

/* Returns the state after the change. Fails if nothing is recording to the file. */
recording_state control_recording(const char *path, const control_request *request);

#endif
