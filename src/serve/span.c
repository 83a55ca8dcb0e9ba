/* All that is known of one span. Its details are read again from the trace. */
#include "base/memory.h"
#include "reader/events/explicit_times.h"
#include "reader/index/render.h"
#include "report/common.h"
#include "serve/api.h"

/* A longer span is shown with the details of its beginning. */
enum { MAX_CHUNKS = 256, MAX_NOTES = 200 };

typedef struct found_note {
    int64_t time;
    wispi_string text;
} found_note;

typedef struct span_search {
    const wispi_trace *trace;
    uint32_t track, lane, level;
    wispi_range range;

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
    if (event->track != search->track || event->lane != search->lane || !event->span ||
        event->span->level != search->level)
        return search->is_open || event->time <= search->range.from;
    if (event->kind == WISPI_BEGIN && event->span->start == search->range.from &&
        !(event->span->flags & WISPI_SPAN_INHERITED)) {
        forget_details(search);
        search->is_open = true;
    }
    if (!search->is_open)
        return event->time <= search->range.from;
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
    /* In a live trace, an open span has grown since the page saw it. */
    search->has_ended = event->kind == WISPI_END && event->time >= search->range.to;
    search->is_open = event->kind != WISPI_END;
    return !search->has_ended;
}

static void search_thread(span_search *search)
{
    const wispi_track_info *track = wispi_track_at(search->trace, search->track);
    size_t first = track->first_chunk, end = first + track->chunk_count;
    for (size_t i = first; i < end && wispi_chunk_at(search->trace, i)->time < search->range.from;
         i++)
        first = wispi_chunk_at(search->trace, i)->nested ? first : i;
    wispi_walk walk = {0};
    wispi_event event = {.track = search->track};
    wispi_walk_shard(&walk, search->trace, search->track, first, WISPI_MIN(end, first + MAX_CHUNKS),
                     wispi_all_time());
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
    int64_t duration = search->range.to - search->range.from;
    off_core_time off = time_off_core(&call->viewed->switches, search->track, search->range);
    put_fact(out, "start_ns", NULL, TIME_CELL(search->range.from));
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

void answer_span(api_call *call)
{
    const zoom_row *row = row_parameter(call);
    uint32_t depth = (uint32_t)number_parameter(call, "depth", DEEPEST_SHOWN);
    wispi_range range = {time_parameter(call, "start"), time_parameter(call, "end")};
    if (row && (row->kind != ROW_SPANS || range.from > range.to))
        set_error(call->status, "that is no span");
    if (!row || should_stop(call->status))
        return;
    span_search search = {.trace = call->trace,
                          .track = row->owner,
                          .lane = row->detail,
                          .level = depth + 1,
                          .range = range};
    if (wispi_is_async_track(call->trace, row->owner)) {
        search.lane = depth;
        search.level = 1;
    }
    wispi_reserve(&search.details, 1);
    if (wispi_track_at(call->trace, row->owner)->is_thread)
        search_thread(&search);
    else
        search_others(&search);
    if (search.is_open || search.has_ended) {
        put_times(call, &search);
        put_details(call, &search);
    }
    forget_details(&search);
    wispi_array_free(&search.details);
    wispi_array_free(&search.notes);
    if (!search.is_open && !search.has_ended)
        set_error(call->status, "the trace has no such span");
}
