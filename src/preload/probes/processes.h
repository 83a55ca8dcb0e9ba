/* The edges between processes, and the span of the thread that each begins with. */
#ifndef PROBES_PROCESSES_H
#define PROBES_PROCESSES_H

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* ---- processes.c ---- */

void begin_process(bool is_launcher);
void end_process(void);

/* ---- threads.c ---- */

void begin_main_span(void);
void end_thread_span(void);

#pragma GCC visibility pop

#endif
