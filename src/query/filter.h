/* Which events a command looks at. */
#ifndef QUERY_FILTER_H
#define QUERY_FILTER_H

#include "reader/events/walk.h"

/* Such as size>=4096, or a key alone. */
typedef struct arg_test {
    wispi_string key;
    char relation[3];
    const char *value;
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

    const wispi_trace *trace;
    unsigned char *verdicts; /* By site. */
} trace_filter;

static inline trace_filter no_filter(void)
{
    return (trace_filter){.range = wispi_all_time()};
}

/* Returns NULL, or why the text is no test. */
const char *add_arg_test(trace_filter *filter, const char *text);

/* Hides the tracks that are not wanted, and judges the sites. */
void apply_filter(trace_filter *filter, wispi_trace *trace);
void free_filter(trace_filter *filter);
/* Takes the spans that `within` names. It shares all but its verdicts, which are to be freed. */
trace_filter filter_of_enclosing(const trace_filter *filter);
bool is_filtering(const trace_filter *filter);

bool accepts_text(const trace_filter *filter, uint32_t site, wispi_bytes values);
bool passes_tests(const trace_filter *filter, wispi_bytes details);

/* The value of a span's argument, or false. */
bool find_arg(wispi_bytes details, uint32_t key, wispi_value *value);

/* Orders numbers of any type exactly. */
int compare_numbers(wispi_value a, wispi_value b);

/* What is known of a span at its begin, or of a mark or counter. */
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

#endif
