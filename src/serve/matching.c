#include "serve/matching.h"

#include "base/memory.h"
#include "format/settings.h"
#include "reader/index/render.h"

#include <stdlib.h>

item_matcher new_matcher(const wispi_trace *trace, const char *group, const char *text)
{
    return (item_matcher){trace, wispi_c_string(group ? group : ""),
                          group ? NULL : format_text("*%s*", text),
                          allocate(trace->sites.ends.count, 1)};
}

void free_matcher(item_matcher *matcher)
{
    free(matcher->pattern);
    free(matcher->verdicts);
}

static bool matches_text(const item_matcher *matcher, wispi_string text)
{
    return matcher->pattern ? wispi_matches(wispi_c_string(matcher->pattern), text, true)
                            : wispi_same(matcher->group, text);
}

bool matches_label(const item_matcher *matcher, const item_set *set, const zoom_item *item)
{
    char bytes[WISPI_MAX_RENDERED];
    wispi_builder scratch = wispi_build(bytes, sizeof bytes);
    return matches_text(
        matcher, (matcher->pattern ? wispi_label : span_name)(matcher->trace, item->site,
                                                              text_of_item(set, item), &scratch));
}

void put_hit(const api_call *call, const char *key, const hit *found)
{
    static const column columns[] = {
        {.key = "row"}, {.key = "depth"}, {.key = "start_ns"}, {.key = "end_ns"}};
    begin_table(call->out, key, columns, WISPI_COUNT(columns));
    if (found->row)
        put_row(call->out, (cell[]){row_id_cell(call, found->row), COUNT_CELL(found->item.depth),
                                    TIME_CELL(found->item.start), TIME_CELL(found->item.end)});
    end_table(call->out);
}
