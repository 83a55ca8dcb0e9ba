/* Names the code that a JIT compiler wrote, from the file /tmp/perf-PID.map that it keeps for perf.
 */
#ifndef SAMPLING_JIT_NAMES_H
#define SAMPLING_JIT_NAMES_H

#include "capture/sampling/sampled_tasks.h"

/* Returns the module for the process's code that has no file. */
uint32_t jit_module_of(code_map *code, sampled_process *process);
/* Holds the map open if it is there by now, since a container's is gone once its process is. */
void find_jit_map(code_map *code, const sampled_process *process);
/* Call it last, when the map is longest. */
void name_jit_code(kernel_events *log, const sampled_process *process);

#endif
