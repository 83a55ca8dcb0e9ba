/* Reads a trace's CPU samples, and says what they are. */
#ifndef REPORT_SAMPLES_H
#define REPORT_SAMPLES_H

#include "model/profile/stack_tally.h"
#include "table/table.h"

/* This reads no event. It is false for a trace of spans alone. */
bool may_have_samples(const wispi_trace *trace);
/* If it may, this reads up to the first one. */
bool has_samples(const wispi_trace *trace);
/* Whether or not that gave any samples. */
bool was_sampled(const wispi_trace *trace);
/* It was sampled, and no thread recorded anything itself. */
bool has_only_waits(const wispi_trace *trace);
/* Did the program record anything itself, beside what `wisp record` put in? */
bool has_own_sites(const wispi_trace *trace);

/* Those that the filter chooses by thread, time and span. Amounts are nanoseconds, or counts of a
 * perf event. */
stack_tally tally_samples(const trace_filter *filter, size_t workers);

/* Warns if the sampler was kept out of a process. */
void put_refusal(output *out, const wispi_trace *trace);
/* How many there are, how much they cover, and how they were taken. */
void put_sampling(output *out, const trace_filter *filter, const stack_tally *samples);
/* Says why there are no rows. */
const char *why_no_samples(const trace_filter *filter);
void put_no_samples(output *out, const trace_filter *filter);
/* After a table of spans: says that there are samples too, if there are. */
void mention_samples(output *out, const wispi_trace *trace);

#endif
