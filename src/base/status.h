/* How a piece of work is going: its first error, and whether anybody still wants its result.
 *
 * Whoever starts the work zeroes a status and passes it down. Any thread may use it.
 *
 *     bool find_frame(..., work_status *status)
 *     {
 *         if (number >= count)
 *             return set_error(status, "the trace has no frame %zu", number);
 *         ...
 *         while (!should_stop(status) && next_chunk(...))
 *         ...
 *         return !should_stop(status);
 *     }
 *
 * A function that can fail takes the status last, or finds it in its query. It frees what it took,
 * and returns false or NULL. Only cli/ ends the process, with `fail_on_error`.
 *
 * Reading a trace takes no status, so it reports to the one that its thread works for. Once that
 * should stop, every read comes back empty and the readers soon reach their ends. What they gave is
 * then incomplete: check `should_stop` after reading, before you use or print it. */
#ifndef BASE_STATUS_H
#define BASE_STATUS_H

#include "base/message.h"

#include <stdatomic.h>

typedef struct work_status {
    atomic_bool is_claimed, is_failed, is_cancelled;
    bool is_quiet; /* The threads that work for it show no warnings and no progress. */
    char message[LONGEST_MESSAGE];
} work_status;

/* Keeps the message if it is the first. Always returns false. */
bool set_error(work_status *status, const char *format, ...) WISPI_PRINTF(2);
/* Returns the first error's message, or NULL. */
const char *error_of(const work_status *status);

static inline void cancel_work(work_status *status)
{
    status->is_cancelled = true;
}

/* Has the work failed, or been cancelled? It is cheap enough to ask for each chunk or row. */
static inline bool should_stop(const work_status *status)
{
    return status->is_claimed || status->is_cancelled;
}

/* Makes this thread work for a status, or for none, and returns the one before. The workers of
 * `run_jobs` work for their caller's. On a thread with none, `set_current_error` ends the
 * command, which spares a command that prints as it reads from printing what is not so. */
work_status *work_for(work_status *status);
work_status *current_work(void);
/* These are for code that no status can be passed to, such as a callback that reads. They use the
 * status that the thread works for. */
void set_current_error(const char *format, ...) WISPI_PRINTF(1);
bool should_current_stop(void);
bool is_current_quiet(void);

/* Ends the command with the error, if there is one. */
void fail_on_error(const work_status *status);

#endif
