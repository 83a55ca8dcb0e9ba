/* The waits that `wisp record --locks` found, added up by lock. */
#ifndef SCHED_LOCK_WAITS_H
#define SCHED_LOCK_WAITS_H

#include "query/filter.h"

typedef struct lock_id {
    uint64_t key;
    uint32_t process;
    uint32_t kind; /* A string. */
} lock_id;

/* One thread's waits for a lock in one place. */
typedef struct lock_waiter {
    uint32_t track, frame;
    uint64_t total;
} lock_waiter;

typedef struct contended_lock {
    lock_id id;      /* Its key is its address, or zero if that was lost. */
    uint32_t symbol; /* A string. */
    bool excludes; /* It is a lock in the narrow sense: to wait for it was not the program's aim. */
    uint64_t waits, total, max;
    int64_t max_end; /* When and where the longest wait ended. */
    uint32_t max_track;
    /* Those behind most of the time. Each may be zero. */
    uint32_t frame, waker_frame;
    uint32_t waker;      /* A track plus one. */
    wispi_array waiters; /* lock_waiter, by time lost */
} contended_lock;

/* This reads no event. */
bool has_lock_waits(const wispi_trace *trace);

/* An array of contended_lock: those that exclude first, and then by time lost. */
wispi_array find_contended_locks(const trace_filter *filter);
void free_locks(wispi_array *locks);

/* The address in a key of a probe's wait or wake. */
uint64_t lock_address(const wispi_trace *trace, uint32_t site, uint64_t key);

#endif
