/* Which events a query looks at. It never changes its trace, so queries can run side by side. */
#ifndef QUERY_FILTER_H
#define QUERY_FILTER_H

#include "reader/events/walk.h"

/* Such as size>=4096, or a key alone. */
typedef struct arg_test {
    wispi_string key;
    char relation[3];
    const char *value;
    wispi_value number; /* The value, if `is_number`. */
    bool is_number;
    uint32_t key_number;
} arg_test;

typedef enum { SITE_REJECTED, SITE_ACCEPTED, SITE_DEPENDS_ON_TEXT } site_verdict;

/* Any thread pattern, any name pattern and every test must match. An empty list allows all. */
typedef struct trace_filter {
    wispi_array threads, names; /* const char * */
    wispi_array within;         /* const char *: the spans around samples and allocations. */
    wispi_array tests;          /* arg_test */
    const char *categories;
    bool hides_waits;
    wispi_range range;

    const wispi_trace *trace;           /* Once a track is hidden, this is the view. */
    wispi_trace *view;                  /* Shares all with the trace but its tracks. May be NULL. */
    unsigned char *verdicts;            /* By site. */
    uint64_t exact_names, exact_within; /* A bit for each pattern that is a name of the trace. */
    bool knows_exact_names;
} trace_filter;

static inline trace_filter no_filter(void)
{
    return (trace_filter){.range = wispi_all_time()};
}

/* Returns NULL, or why the text is no test. */
const char *add_arg_test(trace_filter *filter, const char *text);

/* Judges the trace's tracks and sites. If the trace grows, release the filter and apply it again.
 */
void apply_filter(trace_filter *filter, const wispi_trace *trace);
/* Frees what apply_filter made. */
void release_filter(trace_filter *filter);
/* Frees its patterns and tests too. */
void free_filter(trace_filter *filter);

/* Returns an applied copy to narrow further. It shares the patterns and tests, so release it. */
trace_filter copy_filter(const trace_filter *filter);
/* Returns the filter's own copy of a track, to hide it or cut it short. */
wispi_track_info *own_track(trace_filter *filter, size_t track);
void hide_other_processes(trace_filter *filter, uint32_t process);

/* Takes the spans that `within` names. It is a copy, so release it. */
trace_filter filter_of_enclosing(const trace_filter *filter);
bool is_filtering(const trace_filter *filter);

bool accepts_text(const trace_filter *filter, uint32_t site, wispi_bytes values);
bool passes_tests(const trace_filter *filter, wispi_bytes details);

/* The value of a span's argument, or false. */
bool find_arg(wispi_bytes details, uint32_t key, wispi_value *value);

/* Orders numbers of any type exactly. */
int compare_numbers(wispi_value a, wispi_value b);

static inline bool is_hidden(const trace_filter *filter, size_t track)
{
    return wispi_track_at(filter->trace, track)->hidden;
}

static inline bool is_in_range(const trace_filter *filter, int64_t time)
{
    return time >= filter->range.from && time <= filter->range.to;
}

/* A span passes if its track is not hidden, and accepts_name and accepts_end both agree. This one
 * judges what is known at its begin, and also the name of a mark or counter. */
static inline bool accepts_name(const trace_filter *filter, uint32_t site, wispi_bytes values)
{
    return filter->verdicts[site] == SITE_ACCEPTED ||
           (filter->verdicts[site] == SITE_DEPENDS_ON_TEXT && accepts_text(filter, site, values));
}

static inline bool accepts_end(const trace_filter *filter, const wispi_event *end)
{
    return end->time >= filter->range.from && end->span->start <= filter->range.to &&
           (!filter->tests.count || passes_tests(filter, end->values));
}

/* For an event that is not part of a span. */
bool accepts_point(const trace_filter *filter, const wispi_event *event);

/* The rule for any event that comes in order. `span_passes` is the verdict on `event->span`: its
 * arguments, notes and flows share that, while marks, counters and frames stand alone. */
bool accepts_event(const trace_filter *filter, const wispi_event *event, bool span_passes);

#endif
