/* What the system calls are named, and what those that can block wait on. */
#ifndef PROC_SYSTEM_CALLS_H
#define PROC_SYSTEM_CALLS_H

#include <stdbool.h>
#include <stdint.h>

/* What a call's arguments say that it waits on. */
typedef enum {
    ON_NOTHING,
    ON_HANDLE,
    ON_PATH,
    ON_PATH_AT, /* A folder's handle, and then a path. */
    ON_FUTEX,
    ON_POLLED,
    ON_SELECTED
} call_subject;

typedef struct call_info {
    const char *name; /* NULL if it is not known. */
    call_subject subject;
    /* A stop makes it fail with EINTR, though it has done nothing and could begin again. See
     * signal(7). */
    bool fails_on_stop;
} call_info;

call_info describe_call(int64_t number);

#endif
