/* Stops all of a process's threads, or one, at places that are safe for what is to be done. If we
 * are killed, the kernel lets them go. Only a build with CAN_PATCH has this.
 */
#ifndef INJECTION_PAUSES_H
#define INJECTION_PAUSES_H

#include "capture/proc/stops.h"

enum { MAX_INTERRUPTED = 8 };

typedef struct held_thread {
    thread_stop stop;
    bool is_stopped;
    bool was_searched; /* For the places that signal handlers will go back to: */
    uint64_t interrupted[MAX_INTERRUPTED];
    /* If it was in a wait with a timeout: since when, and how many it had begun by then. */
    uint64_t waiting_since_ns, waits;
} held_thread;

/* Set the id, and zero the rest. */
typedef struct process_pause {
    uint32_t pid;
    wispi_array threads; /* held_thread */
    bool is_kept;        /* Its threads are not to be resumed yet. */
    uint64_t began_ns, longest_ns;
    uint64_t resumptions; /* While this stays the same, no thread that was held has run. */
} process_pause;

typedef struct hazard {
    bool (*is_at)(const void *context, uint64_t address); /* May be NULL. */
    const void *context;
} hazard;

/* These two return 0 or an errno value: EBUSY if a thread stays at the hazard, or ETIMEDOUT if it
 * does not stop. They add to a pause that is under way. */
int pause_process(process_pause *pause, hazard avoided);
int pause_one_thread(process_pause *pause, hazard avoided, held_thread **found);

/* Returns false if some must be let go later, by another call of this. */
bool resume_process(process_pause *pause);
void end_pause(process_pause *pause);

/* Waits a moment, longer as the attempts go on. */
void wait_for_thread(unsigned attempts);

#endif
