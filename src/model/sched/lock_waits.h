/* The waits that `wisp record --locks` found, added up by lock. */
#ifndef SCHED_LOCK_WAITS_H
#define SCHED_LOCK_WAITS_H

#include "query/filter.h"

typedef struct lock_id {
    uint64_t key;
    uint32_t process;
    uint32_t kind; /* A string. */
} lock_id;

typedef struct contended_lock {
    lock_id id;      /* Its key is its address, or zero if that was lost. */
    uint32_t symbol; /* A string. */
    bool excludes; /* It is a lock in the narrow sense: to wait for it was not the program's aim. */
    uint64_t waits, total, max;
    /* Those behind most of the time. Each may be zero. */
    uint32_t frame, waker_frame;
    uint32_t waker; /* A track plus one. */
} contended_lock;

/* This reads no event. */
bool has_lock_waits(const wispi_trace *trace);

/* An array of contended_lock: those that exclude first, and then by time lost. */
wispi_array find_contended_locks(const trace_filter *filter);

/* The address in a key of a probe's wait or wake. */
uint64_t lock_address(const wispi_trace *trace, uint32_t site, uint64_t key);

#endif
