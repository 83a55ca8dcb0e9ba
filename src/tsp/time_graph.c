/* The flame chart and the threads' states: what their lines show, with arrows and marks. */
#include "tsp/tsp.h"

#ifdef CAN_SERVE_TSP

#include "base/units.h"
#include "format/settings.h"
#include "reader/index/render.h"
#include "report/common.h"

#include <stdlib.h>

enum { DIMMED = 1 };

static const char *const colours[] = {"#7fb2e5", "#f2a65a", "#8bcf8b", "#e58f8f",
                                      "#b9a0e0", "#6fcfcf", "#e0c95f", "#e59fcb",
                                      "#a9c76b", "#c9a98b", "#8fa3f0", "#f0b8a0"};
static const char *const colour_keys[] = {"a", "b", "c", "d", "e", "f",
                                          "g", "h", "i", "j", "k", "l"};

void answer_styles(tsp_call *call)
{
    put_json(call, "{'styles':{");
    for (size_t i = 0; i < WISPI_COUNT(colours); i++)
        PUT_JSON(call, "?:{'values':{'background-color':?,'height':0.9}},",
                 WORDS_CELL(colour_keys[i]), WORDS_CELL(colours[i]));
    put_json(call, "'wait':{'values':{'background-color':'#b8b8b8','height':0.6}},"
                   "'running':{'values':{'background-color':'#4caf50','height':0.9}},"
                   "'preempted':{'values':{'background-color':'#f0902a','height':0.7}},"
                   "'blocked':{'values':{'background-color':'#b8b8b8','height':0.4}},"
                   "'arrow':{'values':{'color':'#707070'}},"
                   "'mark':{'values':{'color':'#d04545','symbol-type':'diamond','height':0.6}}}}");
}

/* ---- States ---- */

typedef struct state_writer {
    const tsp_call *call;
    requested_times times;
    regex_t search;
    bool has_search;
} state_writer;

static wispi_string style_of(const wispi_trace *trace, const zoom_row *row, const zoom_item *item,
                             wispi_string name)
{
    if (row->kind == ROW_STATES)
        return name;
    if (row->kind == ROW_SPANS && item->flags & (WISPI_SPAN_WAIT | WISPI_SPAN_SUSPENSION))
        return wispi_c_string("wait");
    if (row->kind != ROW_SAMPLES && !is_named_by_text(trace, item->site))
        name = wispi_trace_string(trace, wispi_site_at(trace, item->site)->name);
    return wispi_string_of(
        colour_keys[wispi_checksum(name.bytes, name.size) % WISPI_COUNT(colours)], 1);
}

static void put_gap(const tsp_call *call, int64_t start, int64_t end)
{
    put_comma(call);
    PUT_JSON(call, "{'start':?,'end':?}", COUNT_CELL((uint64_t)start), COUNT_CELL((uint64_t)end));
}

/* The viewer shows a state with no style as nothing, and time with no state as too fine to draw.
 * So only the gap after a state that is narrower than a cell, where others may hide, is left. */
static void put_states(const state_writer *writer, const tree_entry *entry, const item_set *set)
{
    const tsp_call *call = writer->call;
    const wispi_trace *trace = call->api->trace;
    int64_t reached = writer->times.range.from, cell_size = INT64_C(1) << writer->times.level;
    bool may_hide = false;
    char bytes[WISPI_MAX_RENDERED];
    EACH (zoom_item, item, set->items) {
        wispi_builder scratch = wispi_build(bytes, sizeof bytes);
        wispi_string name = name_of_item(trace, entry->row, set, item, &scratch);
        int64_t start = item == set->items.items ? item->start : WISPI_MAX(item->start, reached);
        if (start > reached && !(may_hide && start - reached < 2 * cell_size))
            put_gap(call, reached, start);
        reached = WISPI_MAX(item->end, start);
        may_hide = item->end - item->start < cell_size && cell_size > 1;
        put_comma(call);
        PUT_JSON(call,
                 writer->has_search && !has_match(&writer->search, name)
                     ? "{'start':?,'end':?,'label':?,'style':{'parentKey':?,'values':{}},'tags':?}"
                     : "{'start':?,'end':?,'label':?,'style':{'parentKey':?,'values':{}}}",
                 COUNT_CELL((uint64_t)start), COUNT_CELL((uint64_t)reached), TEXT_CELL(name),
                 TEXT_CELL(style_of(trace, entry->row, item, name)), COUNT_CELL(DIMMED));
    }
    if (reached < writer->times.range.to)
        put_gap(call, reached, writer->times.range.to);
}

/* Lines that follow each other are mostly the depths of one row, which one query reads together. */
static size_t put_run_of_rows(const state_writer *writer, const yajl_val *ids, size_t left)
{
    const tsp_call *call = writer->call;
    const tree_entry *first = entry_with(call, *ids);
    item_set set = {0};
    size_t count = 1;
    if (!first || !first->row)
        return count;
    while (count < left && entry_with(call, ids[count]) == first + count &&
           first[count].row == first->row)
        count++;
    zoom_view view = {writer->times.range, writer->times.level, first->depth,
                      first->depth + (uint32_t)count};
    call->api->found_damage |= !query_zoom(call->api->index, first->row, view, &set);
    zoom_item *next = set.items.items;
    size_t items_left = call->api->found_damage ? 0 : set.items.count;
    for (const tree_entry *entry = first; entry < first + count; entry++) {
        item_set own = {.items.items = next, .bytes = set.bytes};
        for (; items_left && next->depth == entry->depth; next++, items_left--)
            own.items.count++;
        put_comma(call);
        PUT_JSON(call, "{'entryId':?,'states':[", INTEGER_CELL(id_of_entry(call, entry)));
        put_states(writer, entry, &own);
        put_json(call, "]}");
    }
    free_items(&set);
    return count;
}

void answer_states(tsp_call *call)
{
    state_writer writer = {.call = call, .times = times_of(call)};
    yajl_val ids = member_of(call->parameters, "requested_items");
    yajl_val searches = member_of(
        member_of(member_of(call->parameters, "filter_query_parameters"), "filter_expressions_map"),
        "1");
    writer.has_search =
        count_items(searches) && compile_pattern(call, &writer.search, searches->u.array.values[0]);
    put_json(call, "{'rows':[");
    for (size_t i = 0; i < count_items(ids) && !should_stop(call->api->status);)
        i += put_run_of_rows(&writer, ids->u.array.values + i, count_items(ids) - i);
    put_json(call, "]}");
    if (writer.has_search)
        regfree(&writer.search);
}

/* ---- Tooltips ---- */

static void put_tip(const tsp_call *call, const char *key, wispi_string text)
{
    if (!text.size)
        return;
    put_comma(call);
    PUT_JSON(call, "?:?", WORDS_CELL(key), TEXT_CELL(text));
}

/* A key that is like one of the others gets a blank after it. */
static void put_contents(const tsp_call *call, const item_set *set, const zoom_item *item)
{
    wispi_array pairs = {0};
    wispi_strings keys = {0};
    list_contents(call->api->trace, set, item, &pairs);
    EACH (named_value, pair, pairs) {
        char bytes[WISPI_MAX_RENDERED];
        wispi_builder text = wispi_build(bytes, sizeof bytes);
        bool is_taken = wispi_is_among(pair->name, "name,duration,category,source,core,remark");
        char *key =
            format_text("%.*s%s", (int)pair->name.size, pair->name.bytes, is_taken ? " " : "");
        size_t before = keys.ends.count;
        wispi_render_value(&text, pair->value);
        if (wispi_intern(&keys, wispi_c_string(key)) == before)
            put_tip(call, key, wispi_built(&text));
        free(key);
    }
    wispi_strings_free(&keys);
    wispi_array_free(&pairs);
}

static void describe_item(const tsp_call *call, const zoom_row *row, const item_set *set,
                          const zoom_item *item)
{
    const wispi_trace *trace = call->api->trace;
    const wispi_site_info *site = wispi_site_at(trace, item->site);
    char bytes[WISPI_MAX_RENDERED];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    put_tip(call, "Name", name_of_item(trace, row, set, item, &text));
    text = wispi_build(bytes, sizeof bytes);
    if (row->kind != ROW_MARKS)
        add_duration(&text, (uint64_t)(item->end - item->start));
    put_tip(call, "Duration", wispi_built(&text));
    text = wispi_build(bytes, sizeof bytes);
    if (row->kind == ROW_STATES && item->flags == STATE_RUNNING)
        wispi_add_number(&text, item->value);
    put_tip(call, "Core", wispi_built(&text));
    if (row->kind > ROW_MARKS)
        return;
    put_tip(call, "Category", wispi_trace_string(trace, site->category));
    add_place(&text, trace, site);
    put_tip(call, "Source", wispi_built(&text));
    put_tip(call, "Remark", wispi_c_string(wispi_span_remark(item->flags & (HAS_DETAILS - 1u))));
    put_contents(call, set, item);
}

static const zoom_row *marks_of(const tsp_call *call, const tree_entry *entry)
{
    const uint32_t *headings = call->opened->track_entries;
    for (uint32_t track = 0; call->output == FLAME_CHART && track < call->api->trace->tracks.count;
         track++)
        if (headings[track] && headings[track] == id_of_entry(call, entry))
            return find_row(call->api->index, ROW_MARKS, track, 0);
    return NULL;
}

/* Of two that touch, the one that begins then is meant, unless the element's length says otherwise.
 */
void answer_tooltip(tsp_call *call)
{
    yajl_val ids = member_of(call->parameters, "requested_items"),
             times = member_of(call->parameters, "requested_times");
    yajl_val element = member_of(call->parameters, "requested_element"),
             given_type = member_of(element, "elementType");
    yajl_val given_length = member_of(element, "duration");
    const char *type = YAJL_IS_STRING(given_type) ? given_type->u.string : "STATE";
    const tree_entry *entry = entry_with(call, count_items(ids) ? *ids->u.array.values : NULL);
    int64_t time =
        integer_in(call, count_items(times) ? *times->u.array.values : NULL, "requested_times[0]");
    int64_t length = given_length ? integer_in(call, given_length, "duration") : -1;
    const zoom_row *row = !entry || !strcmp(type, "ARROW")  ? NULL
                          : strcmp(type, "ANNOTATION") != 0 ? entry->row
                                                            : marks_of(call, entry);
    const zoom_item *best = NULL;
    item_set set = {0};
    if (row && time >= 0 && time <= WISPI_END_OF_TIME)
        call->api->found_damage |=
            !read_range(call->api->index, row, (wispi_range){time, time}, &set);
    EACH (zoom_item, item, set.items) {
        bool fits = item->end - item->start == length,
             best_fits = best && best->end - best->start == length;
        if (item->depth == entry->depth && (fits || item->end > time || item->start == time) &&
            (!best || (!best_fits && (fits || item->end > best->end))))
            best = item;
    }
    put_json(call, "{");
    if (best)
        describe_item(call, row, &set, best);
    put_json(call, "}");
    free_items(&set);
}

/* ---- Arrows and marks ---- */

/* The line of the innermost of that many open spans, or else the track's heading. */
static uint32_t entry_at_depth(const tsp_call *call, uint32_t track, uint32_t open_spans)
{
    const zoom_row *row = find_row(call->api->index, ROW_SPANS, track, 0);
    return call->opened->track_entries[track] + (row ? WISPI_MIN(open_spans, row->depths) : 0);
}

static void put_arrows(const tsp_call *call, const zoom_row *row, const item_set *set,
                       wispi_range range)
{
    EACH (zoom_item, item, set->items) {
        arrow_tip tip;
        call->api->found_damage |= !read_tip(call->api->trace, set, item, &tip);
        bool is_head = item->depth;
        if (call->api->found_damage ||
            (!is_head && tip.other_time >= range.from && tip.other_time <= range.to))
            continue; /* Its head gives it. */
        cell ends[2][2] = {
            {COUNT_CELL(entry_at_depth(call, row->owner, tip.depth)), TIME_CELL(item->start)},
            {COUNT_CELL(entry_at_depth(call, tip.other_track, tip.other_depth)),
             TIME_CELL(tip.other_time)}};
        put_comma(call);
        PUT_JSON(call,
                 "{'sourceId':?,'start':?,'targetId':?,'end':?,'style':{'parentKey':'arrow','"
                 "values':{}}}",
                 ends[is_head][0], ends[is_head][1], ends[!is_head][0], ends[!is_head][1]);
    }
}

static void put_marks(const tsp_call *call, const zoom_row *row, const item_set *set,
                      wispi_range range)
{
    char bytes[WISPI_MAX_RENDERED];
    (void)range;
    EACH (zoom_item, item, set->items) {
        wispi_builder scratch = wispi_build(bytes, sizeof bytes);
        put_comma(call);
        PUT_JSON(call,
                 "{'time':?,'duration':0,'entryId':?,'label':?,'type':'CHART','style':{'parentKey':"
                 "'mark','values':{}}}",
                 TIME_CELL(item->start), COUNT_CELL(call->opened->track_entries[row->owner]),
                 TEXT_CELL(label_of_item(call->api->trace, row, set, item, &scratch)));
    }
}

/* If entries are named, only tracks with one of them are read. */
static void put_rows_of(const tsp_call *call, row_kind kind,
                        void (*put)(const tsp_call *, const zoom_row *, const item_set *,
                                    wispi_range))
{
    requested_times times = times_of(call);
    yajl_val ids = kind == ROW_MARKS ? member_of(call->parameters, "requested_items") : NULL;
    wispi_map wanted = {0};
    item_set set = {0};
    for (size_t i = 0; i < count_items(ids); i++)
        *wispi_map_at(&wanted, (uint64_t)integer_in(call, ids->u.array.values[i], "an item")) = 1;
    EACH (zoom_row, row, call->api->index->rows) {
        if (row->kind != kind || call->output != FLAME_CHART || should_stop(call->api->status) ||
            (wanted.count && !wispi_map_get(&wanted, call->opened->track_entries[row->owner])))
            continue;
        empty_items(&set);
        call->api->found_damage |= !query_zoom(
            call->api->index, row, (zoom_view){times.range, times.level, 0, row->depths}, &set);
        if (!call->api->found_damage)
            put(call, row, &set, times.range);
    }
    free_items(&set);
    wispi_map_free(&wanted);
}

void answer_arrows(tsp_call *call)
{
    put_json(call, "[");
    put_rows_of(call, ROW_ARROWS, put_arrows);
    put_json(call, "]");
}

void answer_categories(tsp_call *call)
{
    put_json(call, call->output == FLAME_CHART ? "{'annotationCategories':['Marks']}"
                                               : "{'annotationCategories':[]}");
}

void answer_annotations(tsp_call *call)
{
    yajl_val categories = member_of(call->parameters, "requested_marker_categories");
    bool is_wanted = !categories;
    for (size_t i = 0; categories && i < count_items(categories); i++) {
        const char *name = YAJL_GET_STRING(categories->u.array.values[i]);
        is_wanted |= name && !strcmp(name, "Marks");
    }
    is_wanted &= call->output == FLAME_CHART;
    put_json(call, is_wanted ? "{'annotations':{'Marks':[" : "{'annotations':{");
    if (is_wanted)
        put_rows_of(call, ROW_MARKS, put_marks);
    put_json(call, is_wanted ? "]}}" : "}}");
}

#endif
