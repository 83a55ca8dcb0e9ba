/* What some rows show in a range of time, at one level of zoom. */
#include "base/memory.h"
#include "query/stacks.h"
#include "reader/index/render.h"
#include "report/common.h"
#include "serve/matching.h"

#include <stdlib.h>

enum { LONGEST_LABEL = 160, MAX_ITEMS = 1 << 19, FIELDS = 6, IS_PASSED_OVER = 4096 };

/* Its text follows it. */
typedef struct label_key {
    uint32_t site;
    uint32_t track; /* Plus one. */
} label_key;

typedef struct item_writer {
    api_call *call;
    wispi_strings labels;
    uint32_t *plain_labels; /* Those with no text of their own, by site; plus one. */
    wispi_array numbers;    /* wispi_value */
    size_t count;
    item_matcher matcher; /* Only for a search. */
} item_writer;

static uint32_t add_label(item_writer *writer, label_key key, wispi_string text)
{
    char bytes[sizeof key + LONGEST_LABEL];
    wispi_builder whole = wispi_build(bytes, sizeof bytes);
    wispi_add_bytes(&whole, (const char *)&key, sizeof key);
    wispi_add_bytes(&whole, text.bytes, text.size);
    if (whole.overflowed)
        wispi_mark_cut(&whole);
    return wispi_intern(&writer->labels, wispi_built(&whole));
}

static WISPI_NOINLINE uint32_t render_label(item_writer *writer, uint32_t site, wispi_bytes values)
{
    char bytes[WISPI_MAX_RENDERED];
    wispi_builder scratch = wispi_build(bytes, sizeof bytes);
    return add_label(writer, (label_key){site, 0},
                     wispi_label(writer->call->trace, site, values, &scratch));
}

static uint32_t label_of_site(item_writer *writer, uint32_t site, wispi_bytes values)
{
    if (values.at)
        return render_label(writer, site, values);
    if (!writer->plain_labels[site])
        writer->plain_labels[site] = render_label(writer, site, values) + 1;
    return writer->plain_labels[site] - 1;
}

static uint32_t label_of_track(item_writer *writer, uint32_t track, uint32_t string)
{
    return add_label(writer, (label_key){0, track + 1},
                     wispi_trace_string(writer->call->trace, string));
}

static uint32_t label_of(item_writer *writer, row_kind kind, const item_set *set,
                         const zoom_item *item)
{
    const wispi_trace *trace = writer->call->trace;
    uint32_t value = (uint32_t)item->value, site = item->site;
    if (kind == ROW_CORE)
        return label_of_track(writer, value, wispi_track_at(trace, value)->name);
    if (kind == ROW_SAMPLES && value)
        site = frame_at(trace, wispi_place_at(trace, wispi_stack_at(trace, value)->place), 0);
    return label_of_site(writer, site, values_of_item(set, item));
}

static void add_numbers(item_writer *writer, const zoom_row *row, const item_set *set,
                        const zoom_item *item, int64_t from)
{
    wispi_value *fields = WISPI_AT(wispi_value, writer->numbers, writer->numbers.count);
    row_kind kind = row->kind;
    bool is_passed_over = writer->matcher.pattern && is_searched(&writer->matcher, row) &&
                          !matches(&writer->matcher, row, set, item);
    arrow_tip tip;
    writer->numbers.count += FIELDS;
    fields[0] = wispi_int(item->start - from);
    fields[1] = wispi_int(item->end - item->start);
    fields[2] = wispi_uint(item->depth);
    fields[4] =
        wispi_uint((item->flags & (HAS_DETAILS - 1u)) | (is_passed_over ? IS_PASSED_OVER : 0));
    fields[5] = has_values(kind) ? wispi_float(number_of_item(item)) : wispi_uint(item->value);
    if (kind != ROW_ARROWS) {
        fields[3] = wispi_uint(label_of(writer, kind, set, item));
    } else if (read_tip(writer->call->trace, set, item, &tip)) {
        uint32_t sort = tip.kind == WISPI_WAKE ? 2 : tip.kind == WISPI_SEND;
        fields[1] = wispi_int(tip.other_time - item->start);
        fields[2] = wispi_uint(tip.depth);
        fields[3] = wispi_uint(label_of_track(writer, tip.other_track, tip.name));
        fields[4] = wispi_uint(sort << 1 | (item->depth != 0));
        fields[5] = wispi_uint(tip.other_depth);
    } else {
        fields[3] = wispi_uint(0);
        writer->call->found_damage = true;
    }
}

/* Takes ID, or ID:FIRST:END for only those depths. A row that a live trace has lost is left out. */
static void put_items(item_writer *writer, zoom_view view, const char *wanted)
{
    api_call *call = writer->call;
    char *rest;
    const zoom_row *row = row_with_id(call, strtoull(wanted, &rest, 10));
    unsigned long long first = *rest == ':' ? strtoull(rest + 1, &rest, 10) : 0;
    unsigned long long end = *rest == ':' ? strtoull(rest + 1, &rest, 10) : DEEPEST_SHOWN;
    item_set set = {0};
    if (!row || writer->count > MAX_ITEMS || should_stop(call->status))
        return;
    view.first_depth = (uint32_t)WISPI_MIN(first, DEEPEST_SHOWN);
    view.end_depth = (uint32_t)WISPI_MIN(end, DEEPEST_SHOWN);
    call->found_damage |= !query_zoom(call->index, row, view, &set);
    writer->numbers.count = 0;
    wispi_reserve(&writer->numbers,
                  WISPI_MIN(set.items.count, MAX_ITEMS) * FIELDS * sizeof(wispi_value));
    EACH (zoom_item, item, set.items)
        if (!call->found_damage && writer->count++ < MAX_ITEMS)
            add_numbers(writer, row, &set, item, view.range.from);
    put_row(call->out, (cell[]){row_id_cell(call, row), LIST_CELL(writer->numbers)});
    free_items(&set);
}

static void put_labels(const item_writer *writer)
{
    static const column columns[] = {
        {.key = "name"}, {.key = "group"}, {.key = "category"}, {.key = "track"}};
    const api_call *call = writer->call;
    begin_table(call->out, "labels", columns, WISPI_COUNT(columns));
    for (uint32_t i = 0; i < writer->labels.ends.count; i++) {
        wispi_string whole = wispi_string_at(&writer->labels, i);
        wispi_string name = {whole.bytes + sizeof(label_key), whole.size - sizeof(label_key)};
        label_key key;
        memcpy(&key, whole.bytes, sizeof key);
        const wispi_site_info *site = wispi_site_at(call->trace, key.site);
        wispi_string group = wispi_trace_string(call->trace, site->name);
        bool has_group =
            key.site && !is_named_by_text(call->trace, key.site) && !wispi_same(group, name);
        put_row(call->out, (cell[]){TEXT_CELL(name), has_group ? TEXT_CELL(group) : NO_CELL,
                                    string_cell(call->trace, site->category),
                                    key.track ? track_id_cell(call, key.track - 1) : NO_CELL});
    }
    end_table(call->out);
}

void answer_items(api_call *call)
{
    static const column columns[] = {{.key = "id"}, {.key = "items"}};
    zoom_view view = {.range = {time_parameter(call, "from"), time_parameter(call, "to")},
                      .level = (unsigned)number_parameter(call, "level", 60)};
    const char *wanted = text_parameter(call, "rows");
    if (view.range.from > view.range.to || level_for(view.range, MAX_CELLS) > view.level)
        set_error(call->status, "the range must have from 0 to %d cells", MAX_CELLS);
    if (should_stop(call->status))
        return;
    item_writer writer = {
        .call = call, .plain_labels = allocate(call->trace->sites.ends.count, sizeof(uint32_t))};
    if (find_parameter(call, "text"))
        writer.matcher = new_matcher(call);
    put_fact(call->out, "generation", NULL, COUNT_CELL(call->viewed->generation));
    begin_table(call->out, "rows", columns, WISPI_COUNT(columns));
    for (; wanted; wanted = strchr(wanted, ',') ? strchr(wanted, ',') + 1 : NULL)
        put_items(&writer, view, wanted);
    end_table(call->out);
    put_labels(&writer);
    put_fact(call->out, "is_cut", NULL, FLAG_CELL(writer.count > MAX_ITEMS));
    wispi_strings_free(&writer.labels);
    free(writer.plain_labels);
    free_matcher(&writer.matcher);
    wispi_array_free(&writer.numbers);
}
