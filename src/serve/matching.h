/* Which items have a name or hold some text. */
#ifndef SERVE_MATCHING_H
#define SERVE_MATCHING_H

#include "serve/hits.h"

/* Either a group's whole name, or a pattern for any text. One for each thread. */
typedef struct item_matcher {
    const wispi_trace *trace;
    wispi_string group;
    char *pattern;
    unsigned char *verdicts;       /* By site, for items with no text of their own. */
    unsigned char *stack_verdicts; /* By stack. */
} item_matcher;

/* Takes the parameter `group`, or else `text`. */
item_matcher new_matcher(const api_call *call);
void free_matcher(item_matcher *matcher);
bool matches_text(const item_matcher *matcher, wispi_string text);
bool matches_slowly(item_matcher *matcher, const zoom_row *row, const item_set *set,
                    const zoom_item *item);

enum { NOT_JUDGED, MATCHES, DIFFERS };

static inline bool matches(item_matcher *matcher, const zoom_row *row, const item_set *set,
                           const zoom_item *item)
{
    if (item->text_size || row->kind > ROW_MARKS)
        return matches_slowly(matcher, row, set, item);
    if (matcher->verdicts[item->site] == NOT_JUDGED)
        matcher->verdicts[item->site] = matches_slowly(matcher, row, set, item) ? MATCHES : DIFFERS;
    return matcher->verdicts[item->site] == MATCHES;
}

static inline bool is_searched(const item_matcher *matcher, const zoom_row *row)
{
    return matcher->pattern ? row->kind <= ROW_SAMPLES || row->kind == ROW_FRAMES
                            : row->kind == ROW_SPANS;
}

/* Returns an array of zoom_leaf: those of all rows in which something in the range may match. */
wispi_array list_searched_leaves(const api_call *call, const item_matcher *matcher,
                                 wispi_range range);

/* Hands each match in those leaves to one of core_count() states, which are `size` bytes each. */
void visit_matches(api_call *call, wispi_range range, void *states, size_t size,
                   void (*visit)(void *state, const hit *found));

#endif
