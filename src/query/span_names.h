/* The name under which every command groups a span: its site's name, or for a site such as
 * WISP_SCOPEF("%s", ...) its text. */
#ifndef QUERY_SPAN_NAMES_H
#define QUERY_SPAN_NAMES_H

#include "reader/events/walk.h"

static inline bool is_named_by_text(const wispi_trace *trace, uint32_t site)
{
    return wispi_site_at(trace, site)->flags & WISPI_SITE_BY_TEXT;
}

static inline bool has_site_name(const wispi_trace *trace, uint32_t site, const char *name)
{
    return wispi_same(wispi_trace_string(trace, wispi_site_at(trace, site)->name),
                      wispi_c_string(name));
}

static inline bool is_in_category(const wispi_trace *trace, uint32_t site, const char *category)
{
    return wispi_same(wispi_trace_string(trace, wispi_site_at(trace, site)->category),
                      wispi_c_string(category));
}

/* `values` are those of the begin. The result may point into `scratch`. */
wispi_string span_name(const wispi_trace *trace, uint32_t site, wispi_bytes values,
                       wispi_builder *scratch);

/* Returns the number of a span's name among `names`, to which it is added if it is new. `by_site`
 * starts empty, and is a cache that belongs to those names. */
uint32_t number_span_name(const wispi_trace *trace, const wispi_event *begin, wispi_strings *names,
                          wispi_array *by_site);

/* Tells matches_name whether a pattern is the name of a span or a function. If some spans are named
 * by their text, this may read the trace. The pattern may be NULL. */
bool is_exact_name(const wispi_trace *trace, const char *pattern);

#endif
