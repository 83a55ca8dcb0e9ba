/* Looks up what a trace's processes said of themselves. */
#ifndef LOAD_FACTS_H
#define LOAD_FACTS_H

#include "reader/index/trace.h"

/* Returns the first fact with this key, of any process, or NULL. */
const wispi_fact *find_fact(const wispi_trace *trace, const char *key);

/* Returns the number that a process gave for this key, or -1. */
int64_t number_in_fact(const wispi_trace *trace, uint32_t process, const char *key);

/* The same for a fact that any process of this one's file gave, but zero if there is none. */
uint64_t number_for_file(const wispi_trace *trace, uint32_t process, const char *key);
/* Returns the time that such a fact gives in monotonic ns, or INT64_MAX. */
int64_t time_in_fact(const wispi_trace *trace, uint32_t process, const char *key);

/* Does it name what the samples count, if that is not CPU time? */
bool names_sampled_unit(const wispi_trace *trace, const wispi_fact *fact);
/* Returns that name, or an empty string. */
wispi_string sampled_unit(const wispi_trace *trace);

/* False for an imported profile that has only totals. */
static inline bool has_timeline(const wispi_trace *trace)
{
    return !find_fact(trace, WISPI_NO_TIMELINE_FACT);
}

/* The ranks of an MPI job and their launchers count as one. */
bool has_several_programs(const wispi_trace *trace);

void find_ranks(wispi_trace *trace);

#endif
