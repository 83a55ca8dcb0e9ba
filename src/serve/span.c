/* All that is known of one span. Its details are read again from the trace. */
#include "base/memory.h"
#include "reader/events/explicit_times.h"
#include "reader/index/render.h"
#include "report/common.h"
#include "serve/hits.h"

/* A longer span is shown with the details of its beginning. */
enum { MAX_CHUNKS = 256, MAX_NOTES = 200, MAX_ARROWS = 2000 };

typedef struct found_note {
    int64_t time;
    wispi_string text;
} found_note;

typedef struct span_search {
    const wispi_trace *trace;
    one_call place;
    size_t to_skip; /* Spans just like it that come first. */

    bool is_open, has_ended;
    wispi_span span;
    wispi_array details;
    wispi_array notes; /* found_note */
    uint64_t note_count;
} span_search;

static void forget_details(span_search *search)
{
    EACH (found_note, note, search->notes)
        free_string(note->text);
    search->details.count = search->notes.count = 0;
    search->note_count = 0;
}

static void add_note(span_search *search, const wispi_event *event)
{
    char bytes[WISPI_MAX_RENDERED];
    wispi_builder scratch = wispi_build(bytes, sizeof bytes);
    if (search->note_count++ < MAX_NOTES)
        *WISPI_PUSH(found_note, search->notes) = (found_note){
            event->time,
            copy_string(wispi_label(search->trace, event->site, event->values, &scratch))};
}

/* Returns false once there is no more to learn. Several spans may start at one time. */
static bool follow(span_search *search, const wispi_event *event)
{
    if (event->track != search->place.track || event->lane != search->place.lane || !event->span ||
        event->span->level != search->place.level)
        return search->is_open || event->time <= search->place.range.from;
    if (event->kind == WISPI_BEGIN && event->span->start == search->place.range.from &&
        !(event->span->flags & WISPI_SPAN_INHERITED)) {
        forget_details(search);
        search->is_open = true;
    }
    if (!search->is_open)
        return event->time <= search->place.range.from;
    search->span = *event->span;
    if (event->kind == WISPI_BEGIN || event->kind == WISPI_ARG || event->kind == WISPI_WORK)
        wispi_add_detail(
            &search->details, 0,
            (wispi_detail){event->kind, wispi_site_at(search->trace, event->site)->name,
                           event->values.at
                               ? event->values
                               : (wispi_bytes){(unsigned char *)"", (unsigned char *)""}});
    else if (event->kind == WISPI_NOTE)
        add_note(search, event);
    search->has_ended =
        event->kind == WISPI_END && event->time >= search->place.range.to && !search->to_skip--;
    search->is_open = event->kind != WISPI_END;
    return !search->has_ended;
}

static void search_thread(span_search *search)
{
    const wispi_track_info *track = wispi_track_at(search->trace, search->place.track);
    size_t first = track->first_chunk, end = first + track->chunk_count;
    for (size_t i = first;
         i < end && wispi_chunk_at(search->trace, i)->time < search->place.range.from; i++)
        first = wispi_chunk_at(search->trace, i)->nested ? first : i;
    wispi_walk walk = {0};
    wispi_event event = {.track = search->place.track};
    wispi_walk_shard(&walk, search->trace, search->place.track, first,
                     WISPI_MIN(end, first + MAX_CHUNKS), wispi_all_time());
    while (wispi_walk_next(&walk, &event) && follow(search, &event))
        continue;
    wispi_walk_free(&walk);
}

static void search_others(span_search *search)
{
    wispi_explicit_walk walk;
    wispi_event event;
    wispi_explicit_begin(&walk, search->trace, wispi_all_time());
    while (wispi_explicit_next(&walk, &event) && follow(search, &event))
        continue;
    wispi_explicit_free(&walk);
}

static void put_times(const api_call *call, const span_search *search)
{
    output *out = call->out;
    const wispi_span *span = &search->span;
    int64_t duration = search->place.range.to - search->place.range.from;
    off_core_time off =
        time_off_core(&call->viewed->switches, search->place.track, search->place.range);
    put_fact(out, "start_ns", NULL, TIME_CELL(search->place.range.from));
    put_fact(out, "duration_ns", NULL, DURATION_CELL(duration));
    put_fact(out, "is_whole", NULL, FLAG_CELL(search->has_ended));
    if (search->has_ended) {
        put_fact(out, "self_ns", NULL, DURATION_CELL(WISPI_MAX(duration - span->children, 0)));
        put_fact(out, "waiting_ns", NULL, DURATION_CELL(span->waited));
        put_fact(out, "suspended_ns", NULL, DURATION_CELL(span->suspended));
    }
    if (has_switches(&call->viewed->switches)) {
        put_fact(out, "preempted_ns", NULL, DURATION_CELL(off.preempted));
        put_fact(out, "blocked_ns", NULL, DURATION_CELL(off.blocked));
    }
}

static void put_details(const api_call *call, const span_search *search)
{
    static const column columns[] = {{.key = "time_ns"}, {.key = "text"}};
    const wispi_trace *trace = call->trace;
    const wispi_site_info *site = wispi_site_at(trace, search->span.site);
    const unsigned char *at = search->details.items;
    wispi_bytes details = {at, at + search->details.count}, values = wispi_begin_values(details);
    char bytes[WISPI_MAX_RENDERED];
    wispi_builder scratch = wispi_build(bytes, sizeof bytes);
    wispi_array pairs = {0};
    output *out = call->out;
    put_fact(out, "name", NULL, TEXT_CELL(wispi_label(trace, search->span.site, values, &scratch)));
    put_fact(out, "group", NULL, TEXT_CELL(span_name(trace, search->span.site, values, &scratch)));
    put_fact(out, "category", NULL, string_cell(trace, site->category));
    put_fact(out, "file", NULL, string_cell(trace, site->file));
    put_fact(out, "line", NULL, line_cell(site));
    put_fact(out, "flags", NULL, COUNT_CELL(search->span.flags));
    put_fact(out, "remark", NULL, WORDS_CELL(wispi_span_remark(search->span.flags)));
    list_details(trace, details, WISPI_ARG, &pairs);
    put_fact(out, "args", NULL, PAIRS_CELL(pairs));
    list_details(trace, details, WISPI_WORK, &pairs);
    put_fact(out, "work", NULL, PAIRS_CELL(pairs));
    put_fact(out, "note_count", NULL, COUNT_CELL(search->note_count));
    begin_table(out, "notes", columns, WISPI_COUNT(columns));
    EACH (found_note, note, search->notes)
        put_row(out, (cell[]){TIME_CELL(note->time), TEXT_CELL(note->text)});
    end_table(out);
    wispi_array_free(&pairs);
}

/* A wake's arrow ends in a wait, but belongs to the span around that too. */
static bool is_own_tip(const hit *span, const zoom_item *item, const arrow_tip *tip)
{
    bool is_woken = item->depth && tip->kind == WISPI_WAKE;
    if (span->item.flags & WISPI_SPAN_WAIT)
        return is_woken && item->start == span->item.end && tip->depth == span->item.depth + 1u;
    return tip->span_start == span->item.start && tip->depth == span->item.depth + 1u + is_woken;
}

static void put_arrows(api_call *call, const hit *span)
{
    static const column columns[] = {{.key = "name"},        {.key = "kind"},
                                     {.key = "is_head"},     {.key = "time_ns"},
                                     {.key = "other_ns"},    {.key = "other_track"},
                                     {.key = "other_depth"}, {.key = "other_thread_id"},
                                     {.key = "other_thread"}};
    const wispi_trace *trace = call->trace;
    const zoom_row *row = find_row(call->index, ROW_ARROWS, span->row->owner, 0);
    wispi_array leaves = {0};
    item_set set = {0};
    uint64_t count = 0;
    arrow_tip tip;
    if (row)
        list_leaves(call->index, row, (wispi_range){span->item.start, span->item.end}, &leaves);
    begin_table(call->out, "arrows", columns, WISPI_COUNT(columns));
    EACH (zoom_leaf, leaf, leaves) {
        empty_items(&set);
        if (should_stop(call->status) ||
            (call->found_damage |= !read_leaf(call->index, leaf, &set)))
            break;
        EACH (zoom_item, item, set.items)
            if (read_tip(trace, &set, item, &tip) && is_own_tip(span, item, &tip) &&
                count++ < MAX_ARROWS)
                put_row(call->out,
                        (cell[]){string_cell(trace, tip.name),
                                 WORDS_CELL(tip.kind == WISPI_WAKE   ? "wake"
                                            : tip.kind == WISPI_SEND ? "send"
                                                                     : "write"),
                                 FLAG_CELL(item->depth), TIME_CELL(item->start),
                                 TIME_CELL(tip.other_time), track_id_cell(call, tip.other_track),
                                 COUNT_CELL(tip.other_depth), COUNT_CELL(tip.other_track + 1),
                                 string_cell(trace, wispi_track_at(trace, tip.other_track)->name)});
    }
    end_table(call->out);
    put_fact(call->out, "arrow_count", NULL, COUNT_CELL(count));
    wispi_array_free(&leaves);
    free_items(&set);
}

void answer_span(api_call *call)
{
    item_set twins = {0};
    hit found = find_hit(call, &twins);
    const zoom_row *row = found.row;
    span_search search = {.trace = call->trace};
    for (size_t i = 0; i < found.ordinal; i++)
        search.to_skip += WISPI_AT(zoom_item, twins.items, i)->end == found.item.end;
    free_items(&twins);
    if (!row || row->kind != ROW_SPANS) {
        set_error(call->status, "that is no span");
        return;
    }
    search.place = place_of_span(call->trace, &found);
    wispi_reserve(&search.details, 1);
    if (wispi_track_at(call->trace, row->owner)->is_thread)
        search_thread(&search);
    else
        search_others(&search);
    if (search.is_open || search.has_ended) {
        put_times(call, &search);
        put_details(call, &search);
        put_arrows(call, &found);
    }
    forget_details(&search);
    wispi_array_free(&search.details);
    wispi_array_free(&search.notes);
    if (!search.is_open && !search.has_ended)
        set_error(call->status, "the trace has no such span");
}
