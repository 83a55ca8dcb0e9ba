/* Records where blocked threads wait. A thread is never stopped for this: /proc tells its system
 * call and its stack pointer. Long waits are all seen, and short ones are sampled. */
#ifndef SAMPLING_WAITS_H
#define SAMPLING_WAITS_H

#include "capture/proc/targets.h"
#include "capture/sampling/sampled_tasks.h"

/* Begins a wait with no time yet. */
void begin_wait(kernel_events *log, target_finder *targets, sampled_task *task,
                const system_call *call, uint32_t stack);
/* Adds time to the open wait, in which the thread still was at `seen_ns`. */
void extend_wait(sampled_task *task, uint64_t ns, uint64_t seen_ns);
/* Writes the time so far. An old wait is written seldom, since idle threads may be thousands. */
void flush_wait(kernel_events *log, sampled_task *task);
void end_wait(kernel_events *log, sampled_task *task);

/* Returns the time that one sighting stands for. `nominal` is right on average, if sightings are
 * fair. They are not quite, so the caller adds the true time to `debt`, and what is still owed is
 * spread over the next sightings. To pay it at once would give short stretches' time to long ones.
 */
uint64_t weigh(int64_t *debt, uint64_t nominal, uint64_t interval);

#endif
