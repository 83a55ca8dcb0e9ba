/* Knows a process's code from /proc, where the kernel tells of no mapping as it is made. */
#ifndef SAMPLING_LISTED_CODE_H
#define SAMPLING_LISTED_CODE_H

#include "capture/sampling/session.h"

/* Reads it afresh. Returns false if it cannot be read. */
bool list_code(sampling_session *session, sampled_process *process, uint32_t tid);

/* Could the listing have misled this unwinding? One library may have taken another's place. */
bool is_listing_stale(sampling_session *session, const sampled_task *task,
                      const unwound_stack *found);

/* Returns a number that changes when the process calls exec, or zero. */
uint64_t read_exec_mark(uint32_t tid);

#endif
