/* The table of events, and the search in it. A span is one line, at its begin. */
#include "tsp/tsp.h"

#ifdef CAN_SERVE_TSP

#include "base/units.h"
#include "reader/index/render.h"

#include <stdlib.h>

/* The viewer's selection follows time only with a column of exactly the first name. */
enum { TIME, THREAD, TYPE, NAME, DURATION, CONTENTS, COLUMN_COUNT };
static const char *const titles[COLUMN_COUNT] = {"Timestamp ns", "Thread",      "Type",
                                                 "Name",         "Duration ns", "Contents"};

enum { MAX_LINES = 1 << 16, HIGHLIGHTED = 8, MATCHES = 1, DIFFERS };

typedef struct table_query {
    const tsp_call *call;
    wispi_array leaves, pairs;
    regex_t patterns[COLUMN_COUNT];
    bool is_searched[COLUMN_COUNT], has_search;
    unsigned char *verdicts; /* On the names of sites. */
    char bytes[WISPI_MAX_RENDERED];
} table_query;

void answer_columns(tsp_call *call)
{
    put_json(call, "[");
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        put_comma(call);
        PUT_JSON(call, "{'id':?,'name':?,'description':?,'type':?}", COUNT_CELL(i),
                 WORDS_CELL(titles[i]), WORDS_CELL(titles[i]),
                 WORDS_CELL(i == TIME || i == DURATION ? "NUMBER" : "STRING"));
    }
    put_json(call, "]");
}

/* It lasts until the next call. */
static wispi_string text_of_cell(table_query *query, const item_set *set, const listed_event *event,
                                 size_t index)
{
    static const char *const types[ROW_KIND_COUNT] = {[ROW_SPANS] = "span",
                                                      [ROW_MARKS] = "mark",
                                                      [ROW_SAMPLES] = "sample",
                                                      [ROW_FRAMES] = "frame",
                                                      [ROW_COUNTER] = "counter"};
    const wispi_trace *trace = query->call->api->trace;
    const zoom_item *item = &event->item;
    row_kind kind = event->row->kind;
    wispi_builder text = wispi_build(query->bytes, sizeof query->bytes);
    if (index == THREAD && kind <= ROW_SAMPLES)
        return wispi_trace_string(trace, wispi_track_at(trace, event->row->owner)->name);
    if (index == TYPE)
        return wispi_c_string(kind == ROW_MARKS && item->value == WISPI_NOTE ? "note"
                                                                             : types[kind]);
    if (index == NAME)
        return name_of_item(trace, event->row, set, item, &text);
    if (index == TIME || (index == DURATION && (kind == ROW_SPANS || kind == ROW_FRAMES)))
        wispi_add_number(&text, (uint64_t)(index == TIME ? item->start : item->end - item->start));
    if (index == CONTENTS && kind == ROW_COUNTER)
        add_formatted(&text, "%.15g", number_of_item(item));
    if (index == CONTENTS && kind == ROW_SPANS) {
        list_contents(trace, set, item, &query->pairs);
        EACH (named_value, pair, query->pairs) {
            add_formatted(&text, "%s%.*s=", text.size ? ", " : "", (int)pair->name.size,
                          pair->name.bytes);
            wispi_render_value(&text, pair->value);
        }
    }
    return wispi_built(&text);
}

static bool cell_matches(table_query *query, const item_set *set, const listed_event *event,
                         size_t index)
{
    bool is_plain = index == NAME && event->row->kind <= ROW_MARKS && !event->item.text_size;
    unsigned char own = 0, *verdict = is_plain ? query->verdicts + event->item.site : &own;
    if (!*verdict)
        *verdict = has_match(query->patterns + index, text_of_cell(query, set, event, index))
                       ? MATCHES
                       : DIFFERS;
    return *verdict == MATCHES;
}

static bool line_matches(table_query *query, const item_set *set, const listed_event *event)
{
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        if (query->is_searched[i] && !cell_matches(query, set, event, i))
            return false;
    return query->has_search;
}

/* Finds the nearest match from an event on, in the direction of `sign`. Its row is NULL if there is
 * none. */
static listed_event find_match(table_query *query, listed_event from, int sign)
{
    api_call *api = query->call->api;
    listed_event best = {0};
    wispi_array nearest = {0};
    item_set set = {0};
    for (size_t i = 0; i < query->leaves.count; i++) {
        const zoom_leaf *leaf = WISPI_AT(zoom_leaf, query->leaves, i);
        if ((sign > 0 ? leaf->starts.to >= from.item.start
                      : leaf->starts.from <= from.item.start) &&
            (!query->is_searched[THREAD] ||
             cell_matches(query, &set, &(listed_event){.row = leaf->row}, THREAD)))
            wispi_heap_push(
                &nearest,
                (uint64_t)(sign > 0 ? leaf->starts.from : WISPI_END_OF_TIME - leaf->starts.to), 0,
                i);
    }
    while (nearest.count && !should_stop(api->status) && !api->found_damage) {
        const zoom_leaf *leaf = WISPI_AT(zoom_leaf, query->leaves, wispi_heap_pop(&nearest).item);
        if (best.row &&
            (sign > 0 ? leaf->starts.from > best.item.start : leaf->starts.to < best.item.start))
            break;
        empty_items(&set);
        api->found_damage |= !read_leaf(api->index, leaf, &set);
        for (uint32_t i = 0; i < set.items.count && !api->found_damage; i++) {
            listed_event event = {leaf->row, *WISPI_AT(zoom_item, set.items, i), leaf->node, i};
            if (in_event_order(&event, &from) * sign >= 0 &&
                (!best.row || in_event_order(&event, &best) * sign < 0) &&
                line_matches(query, &set, &event))
                best = event;
        }
    }
    wispi_array_free(&nearest);
    free_items(&set);
    return best;
}

/* Returns the line of the nearest match, or the number of lines. */
static uint64_t search_from(table_query *query, uint64_t line, uint64_t size, int sign)
{
    api_call *api = query->call->api;
    event_window window = {0};
    listed_event found = {0};
    line = sign < 0 ? WISPI_MIN(line, size - 1) : line;
    read_window(api, &query->leaves, starts_of_events(&query->leaves, line, 1), &window);
    if (line - window.before < window.events.count)
        found =
            find_match(query, *WISPI_AT(listed_event, window.events, line - window.before), sign);
    free_window(&window);
    if (!found.row)
        return size;
    read_window(api, &query->leaves, (wispi_range){found.item.start, found.item.start}, &window);
    line = window.before;
    EACH (listed_event, event, window.events)
        line += in_event_order(event, &found) < 0;
    free_window(&window);
    return line;
}

static uint64_t first_line(table_query *query, uint64_t size)
{
    const tsp_call *call = query->call;
    yajl_val index = member_of(call->parameters, "requested_table_index"),
             times = member_of(call->parameters, "requested_times");
    yajl_val direction = member_of(call->parameters, "table_search_direction");
    int64_t given = index ? integer_in(call, index, "requested_table_index")
                    : count_items(times)
                        ? integer_in(call, *times->u.array.values, "requested_times[0]")
                        : 0;
    uint64_t line = WISPI_MIN((uint64_t)WISPI_MAX(given, 0), size);
    if (!index && given > 0) {
        event_window window = {0};
        read_window(call->api, &query->leaves, (wispi_range){given, given}, &window);
        line = window.before;
        free_window(&window);
    }
    if (!query->has_search || !YAJL_IS_STRING(direction) || !size)
        return line;
    return search_from(query, line, size, strcmp(direction->u.string, "PREVIOUS") ? 1 : -1);
}

static void read_searches(table_query *query)
{
    yajl_val searches = member_of(query->call->parameters, "table_search_expressions");
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        yajl_val text = member_of(searches, (char[]){(char)('0' + i), 0});
        query->is_searched[i] = text && compile_pattern(query->call, query->patterns + i, text);
        query->has_search |= query->is_searched[i];
    }
}

static size_t read_columns(const tsp_call *call, size_t columns[COLUMN_COUNT])
{
    yajl_val ids = member_of(call->parameters, "requested_table_column_ids");
    size_t count =
        count_items(ids) ? WISPI_MIN(count_items(ids), (size_t)COLUMN_COUNT) : COLUMN_COUNT;
    for (size_t i = 0; i < count; i++) {
        columns[i] =
            count_items(ids) ? (size_t)integer_in(call, ids->u.array.values[i], "a column") : i;
        if (columns[i] >= COLUMN_COUNT)
            return set_error(call->api->status, "there is no such column");
        put_comma(call);
        PUT_JSON(call, "?", COUNT_CELL(columns[i]));
    }
    return count;
}

void answer_lines(tsp_call *call)
{
    table_query query = {.call = call,
                         .leaves = list_event_leaves(call->api->index),
                         .verdicts = allocate(call->api->trace->sites.ends.count, 1)};
    int64_t count = integer_in(call, member_of(call->parameters, "requested_table_count"),
                               "requested_table_count");
    if (count < 0 || count > MAX_LINES)
        set_error(call->api->status, "requested_table_count must be from 0 to %d", MAX_LINES);
    read_searches(&query);
    uint64_t size = count_events(call->api->index), first = first_line(&query, size);
    event_window window = {0};
    size_t columns[COLUMN_COUNT];
    PUT_JSON(call, "{'lowIndex':?,'size':?,'columnIds':[", COUNT_CELL(first), COUNT_CELL(size));
    size_t column_count = read_columns(call, columns);
    put_json(call, "],'lines':[");
    if (count && first < size && !should_stop(call->api->status))
        read_window(call->api, &query.leaves,
                    starts_of_events(&query.leaves, first, (uint64_t)count), &window);
    for (uint64_t line = first;
         line - first < (uint64_t)count && line - window.before < window.events.count; line++) {
        const listed_event *event = WISPI_AT(listed_event, window.events, line - window.before);
        bool is_match = line_matches(&query, &window.texts, event);
        put_comma(call);
        PUT_JSON(call, "{'index':?,'tags':?,'cells':[", COUNT_CELL(line),
                 COUNT_CELL(is_match ? HIGHLIGHTED : 0));
        for (size_t i = 0; i < column_count; i++) {
            put_comma(call);
            PUT_JSON(call, "{'content':?,'tags':?}",
                     TEXT_CELL(text_of_cell(&query, &window.texts, event, columns[i])),
                     COUNT_CELL(is_match && query.is_searched[columns[i]] ? HIGHLIGHTED : 0));
        }
        put_json(call, "]}");
    }
    put_json(call, "]}");
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        if (query.is_searched[i])
            regfree(query.patterns + i);
    free_window(&window);
    free(query.verdicts);
    wispi_array_free(&query.leaves);
    wispi_array_free(&query.pairs);
}

#endif
