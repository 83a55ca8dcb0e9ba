#include "serve/hits.h"

#include "base/memory.h"
#include "reader/events/explicit_times.h"
#include "reader/index/render.h"
#include "report/common.h"

hit id_parameter(const api_call *call)
{
    return (hit){.row = row_parameter(call),
                 .item = {.start = time_parameter(call, "start"),
                          .depth = (uint16_t)number_parameter(call, "depth", DEEPEST_SHOWN)},
                 .ordinal = find_parameter(call, "ordinal")
                                ? (size_t)number_parameter(call, "ordinal", UINT32_MAX)
                                : 0};
}

void list_twins(api_call *call, const hit *place, item_set *twins)
{
    int64_t start = place->item.start;
    call->found_damage |= !read_range(call->index, place->row, (wispi_range){start, start}, twins);
    zoom_item *items = twins->items.items;
    size_t count = 0, longest = 0;
    for (size_t i = 0; i < twins->items.count; i++) {
        if (items[i].start != start || items[i].depth != place->item.depth)
            continue;
        items[count] = items[i];
        longest = items[count].end > items[longest].end ? count : longest;
        count++;
    }
    twins->items.count = count;
    if (longest) {
        zoom_item first = items[longest];
        memmove(items + 1, items, longest * sizeof *items);
        *items = first;
    }
}

hit find_hit(api_call *call, item_set *twins)
{
    hit found = id_parameter(call);
    if (!found.row || should_stop(call->status))
        return (hit){0};
    list_twins(call, &found, twins);
    if (found.ordinal >= twins->items.count) {
        set_error(call->status, "the trace has no such %s",
                  found.row->kind == ROW_SPANS ? "span" : "item");
        return (hit){0};
    }
    found.item = *WISPI_AT(zoom_item, twins->items, found.ordinal);
    return found;
}

one_call place_of_span(const wispi_trace *trace, const hit *span)
{
    bool stacks_lanes = wispi_is_async_track(trace, span->row->owner);
    return (one_call){.track = span->row->owner,
                      .lane = stacks_lanes ? span->item.depth : span->row->detail,
                      .level = stacks_lanes ? 1 : span->item.depth + 1u,
                      .range = {span->item.start, span->item.end}};
}

wispi_string label_of_item(const wispi_trace *trace, const zoom_row *row, const item_set *set,
                           const zoom_item *item, wispi_builder *scratch)
{
    if (row->kind != ROW_FRAMES)
        return wispi_label(trace, item->site, values_of_item(set, item), scratch);
    wispi_string name = wispi_trace_string(trace, row->detail);
    wispi_add_bytes(scratch, name.bytes, name.size);
    wispi_add(scratch, " ");
    wispi_add_number(scratch, item->value);
    return wispi_built(scratch);
}

void put_hit(const api_call *call, const char *key, const hit *found)
{
    static const column columns[] = {{.key = "row"},
                                     {.key = "depth"},
                                     {.key = "start_ns"},
                                     {.key = "ordinal"},
                                     {.key = "end_ns"}};
    begin_table(call->out, key, columns, WISPI_COUNT(columns));
    if (found->row)
        put_row(call->out, (cell[]){row_id_cell(call, found->row), COUNT_CELL(found->item.depth),
                                    TIME_CELL(found->item.start), COUNT_CELL(found->ordinal),
                                    TIME_CELL(found->item.end)});
    end_table(call->out);
}

void answer_item(api_call *call)
{
    item_set twins = {0};
    hit found = find_hit(call, &twins);
    char bytes[WISPI_MAX_RENDERED];
    wispi_builder scratch = wispi_build(bytes, sizeof bytes);
    const wispi_site_info *site = wispi_site_at(call->trace, found.item.site);
    if (found.row && (found.row->kind <= ROW_SAMPLES || found.row->kind == ROW_FRAMES)) {
        put_fact(call->out, "name", NULL,
                 TEXT_CELL(label_of_item(call->trace, found.row, &twins, &found.item, &scratch)));
        put_fact(call->out, "category", NULL, string_cell(call->trace, site->category));
        put_fact(call->out, "file", NULL, string_cell(call->trace, site->file));
        put_fact(call->out, "line", NULL, line_cell(site));
        put_fact(call->out, "end_ns", NULL, TIME_CELL(found.item.end));
        put_fact(call->out, "value", NULL, COUNT_CELL(found.item.value));
    } else {
        set_error(call->status, "that is no span, mark, sample or frame");
    }
    free_items(&twins);
}
