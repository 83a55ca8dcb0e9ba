/* What a trace is known to lack, beside the events that it counts as lost. */
#ifndef LOAD_GAPS_H
#define LOAD_GAPS_H

#include "reader/index/trace.h"

/* What an answer rests on. */
enum { OWN_EVENTS = 1, MALLOC_EVENTS = 2, CPU_SAMPLES = 4, ALL_EVIDENCE = 7 };

/* Was it recorded with --calls? */
bool has_patched_calls(const wispi_trace *trace);

/* The names of the functions whose probes the budget took away. To be freed. */
wispi_strings list_incomplete_names(const wispi_trace *trace);

/* Says on stderr what the trace lacks. */
void warn_of_gaps(const wispi_trace *trace);

/* Returns how many of the lost events were samples, waits or context switches. */
uint64_t lost_by_sampler(const wispi_trace *trace);

/* Once the events have been read: why no gate may rest on this evidence, to be freed, or NULL. */
char *why_incomplete(const wispi_trace *trace, unsigned evidence);

/* Did a pause or a stop leave out allocations? That was asked for, and so stops no gate. */
bool has_unwatched_blocks(const wispi_trace *trace);

/* Is it the fact by which a process says that it has blocks which the probes cannot see? */
bool tells_of_no_heap(const wispi_trace *trace, const wispi_fact *fact);

#endif
