/* The index's items as text, and searches of that. */
#include "tsp/tsp.h"

#ifdef CAN_SERVE_TSP

#include "base/units.h"
#include "query/stacks.h"
#include "reader/index/render.h"
#include "report/common.h"

wispi_string name_of_item(const wispi_trace *trace, const zoom_row *row, const item_set *set,
                          const zoom_item *item, wispi_builder *scratch)
{
    static const char *const states[] = {"running", "preempted", "blocked"};
    uint32_t stack = (uint32_t)item->value;
    if (row->kind == ROW_STATES)
        return wispi_c_string(states[WISPI_MIN(item->flags, STATE_BLOCKED)]);
    if (row->kind == ROW_COUNTER)
        return wispi_trace_string(trace, row->detail);
    if (row->kind != ROW_SAMPLES)
        return label_of_item(trace, row, set, item, scratch);
    uint32_t frame =
        stack ? frame_at(trace, wispi_place_at(trace, wispi_stack_at(trace, stack)->place), 0) : 0;
    return frame ? wispi_trace_string(trace, wispi_site_at(trace, frame)->name)
                 : wispi_c_string("(no stack)");
}

void list_contents(const wispi_trace *trace, const item_set *set, const zoom_item *item,
                   wispi_array *pairs)
{
    wispi_array work = {0};
    pairs->count = 0;
    if (!(item->flags & HAS_DETAILS) || !item->text_size)
        return;
    list_details(trace, text_of_item(set, item), WISPI_ARG, pairs);
    list_details(trace, text_of_item(set, item), WISPI_WORK, &work);
    append_items(pairs, sizeof(named_value), work.items, work.count);
    wispi_array_free(&work);
}

bool compile_pattern(const tsp_call *call, regex_t *pattern, yajl_val text)
{
    char bytes[1024];
    wispi_builder own = wispi_build(bytes, sizeof bytes);
    for (const char *at = YAJL_IS_STRING(text) ? text->u.string : ""; *at;) {
        size_t size = *at == '\\' && at[1] ? 2 : 1;
        if (size == 2 && at[1] == 'd')
            wispi_add(&own, "[0-9]");
        else
            wispi_add_bytes(&own, at, size);
        at += size;
    }
    int error = own.overflowed ? REG_ESPACE : regcomp(pattern, bytes, REG_EXTENDED | REG_NOSUB);
    if (error)
        regerror(error, pattern, bytes, sizeof bytes);
    return !error || set_error(call->api->status, "the search is no regular expression: %s", bytes);
}

bool has_match(const regex_t *pattern, wispi_string text)
{
    char bytes[WISPI_MAX_RENDERED];
    wispi_builder copy = wispi_build(bytes, sizeof bytes);
    wispi_add_bytes(&copy, text.bytes, text.size);
    return !regexec(pattern, bytes, 0, NULL, 0);
}

#endif
