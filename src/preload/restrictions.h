/* Sees a seccomp filter before the kernel does, and confines the recorder if the filter would
 * punish one of its system calls. The filter itself is never changed. */
#ifndef PRELOAD_RESTRICTIONS_H
#define PRELOAD_RESTRICTIONS_H

#include "preload/filter.h"

typedef struct restriction {
    const filter_program *filter;
    bool forbids_clock; /* Strict mode does, on x86. */
    long flags;
    bool is_harmless, had_handler;
} restriction;

/* Comes before a system call. Returns false, and does nothing, unless that is a restriction. */
bool before_restriction(restriction *self, long number, long a, long b, long c);
/* Takes the call's result, and returns it. */
long after_restriction(restriction *self, long result);

#endif
