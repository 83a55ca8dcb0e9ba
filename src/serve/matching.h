/* Which items have a name or hold some text. */
#ifndef SERVE_MATCHING_H
#define SERVE_MATCHING_H

#include "serve/api.h"

/* Either a group's whole name, or a pattern for any text. One for each thread. */
typedef struct item_matcher {
    const wispi_trace *trace;
    wispi_string group;
    char *pattern;
    unsigned char *verdicts; /* By site, for items with no text of their own. */
} item_matcher;

item_matcher new_matcher(const wispi_trace *trace, const char *group, const char *text);
void free_matcher(item_matcher *matcher);
bool matches_label(const item_matcher *matcher, const item_set *set, const zoom_item *item);

static inline bool matches(item_matcher *matcher, const item_set *set, const zoom_item *item)
{
    enum { NOT_JUDGED, MATCHES, DIFFERS };
    if (item->text_size)
        return matches_label(matcher, set, item);
    if (matcher->verdicts[item->site] == NOT_JUDGED)
        matcher->verdicts[item->site] = matches_label(matcher, set, item) ? MATCHES : DIFFERS;
    return matcher->verdicts[item->site] == MATCHES;
}

typedef struct hit {
    const zoom_row *row;
    zoom_item item;
} hit;

/* As a table of one row, or of none. */
void put_hit(const api_call *call, const char *key, const hit *found);

#endif
