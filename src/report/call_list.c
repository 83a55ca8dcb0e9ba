#include "report/call_list.h"

#include "base/memory.h"
#include "base/names.h"
#include "load/open.h"
#include "query/lookahead.h"
#include "reader/events/kernel.h"
#include "reader/index/render.h"
#include "report/common.h"
#include "report/probed.h"

#include <stdio.h>

/* A span's marks. Its tag is the depth of the rows in it. */
enum { IS_SHOWN = 1, IS_IN_ROOT = 2, IS_CUT = 4 };

static const char *const kind_names[] = {
    [WISPI_BEGIN] = "call",       [WISPI_ARG] = "arg",       [WISPI_NOTE] = "note",
    [WISPI_WORK] = "work",        [WISPI_MARK] = "mark",     [WISPI_ALLOC] = "alloc",
    [WISPI_FREE] = "free",        [WISPI_SAMPLE] = "sample", [WISPI_ON_CORE] = "on_core",
    [WISPI_OFF_CORE] = "off_core"};

static const column columns[] = {
    THREAD_COLUMNS(NULL),
    {"lane", NULL, false, 0},
    {NULL, "Lane", false, 0},
    {"kind", NULL, false, 0},
    {"depth", NULL, false, 0},
    {"name", NULL, false, 0},
    {"value", NULL, false, 0},
    {"start_ns", "Start", false, 0},
    {"duration_ns", "Duration", false, 0},
    {"self_ns", "Self", false, 1},
    {NULL, "Call", true, 0},
    {"remark", NULL, false, 0},
    {"category", NULL, false, 0},
    {"file", NULL, false, 0},
    {"line", NULL, false, 0},
    PROBED_COLUMNS,
};

/* The kernel's events come in one stream for all threads, so they wait here for their thread. */
typedef struct held_event {
    int64_t time, duration;
    uint32_t kind, stack;
    unsigned char values[16]; /* Room for those of a switch. */
} held_event;

typedef struct listing {
    output *out;
    const calls_request *request;
    pruning cuts;
    wispi_span outside; /* Stands for the parent of what has none. */
    wispi_array held;   /* For each track, an array of held_event. */
    size_t next_held;   /* Of the thread that is being listed. */
} listing;

static void describe(wispi_builder *line, uint32_t kind, wispi_string name, cell value,
                     const char *remark)
{
    if (kind != WISPI_BEGIN) {
        wispi_add(line, kind_names[kind]);
        wispi_add(line, ": ");
    }
    wispi_add_bytes(line, name.bytes, name.size);
    if (value.type != CELL_EMPTY) {
        wispi_add(line, " = ");
        wispi_render_value(line, value.value);
    }
    if (*remark) {
        wispi_add(line, " (");
        wispi_add(line, remark);
        wispi_add(line, ")");
    }
}

/* `call` is NULL unless the event is a begin. */
static void put_event(const listing *list, const wispi_event *event, uint64_t depth,
                      const span_outcome *call)
{
    const trace_filter *filter = list->request->filter;
    const wispi_trace *trace = filter->trace;
    const wispi_site_info *site = wispi_site_at(trace, event->site);
    probed_event probed = read_probed(trace, event);
    const wispi_site_info *place = probed.frame ? wispi_site_at(trace, probed.frame) : site;
    const wispi_track_info *track = wispi_track_at(trace, event->track);
    const char *remark = wispi_span_remark(call ? call->flags : 0);
    bool has_value = event->kind == WISPI_ARG || event->kind == WISPI_WORK;
    char name_bytes[WISPI_MAX_RENDERED], line_bytes[2 * WISPI_MAX_RENDERED];
    wispi_builder scratch = wispi_build(name_bytes, sizeof name_bytes);
    wispi_builder line = wispi_build(line_bytes, sizeof line_bytes);
    wispi_bytes values = event->values;
    wispi_string name = has_value ? wispi_trace_string(trace, site->name)
                                  : wispi_label(trace, event->site, values, &scratch);
    name = probed.name.bytes ? probed.name : name;
    cell value = has_value ? VALUE_CELL(wispi_take_value(&values)) : NO_CELL;
    if (list->out->format == AS_TEXT) {
        add_indent(&line, depth);
        if (probed.name.bytes) {
            scratch = wispi_build(name_bytes, sizeof name_bytes);
            add_probed(&scratch, trace, &probed);
            name = wispi_built(&scratch);
        }
        describe(&line, event->kind, name, value, remark);
    }
    put_row(
        list->out,
        (cell[]){THREAD_CELLS(trace, track), COUNT_CELL(event->lane),
                 event->lane ? COUNT_CELL(event->lane) : NO_CELL,
                 WORDS_CELL(kind_names[event->kind]), COUNT_CELL(depth), TEXT_CELL(name), value,
                 TIME_CELL(WISPI_MIN(WISPI_MAX(event->time, filter->range.from), filter->range.to)),
                 call                          ? DURATION_CELL(call->duration)
                 : event->kind == WISPI_SAMPLE ? DURATION_CELL(event->duration)
                                               : NO_CELL,
                 call ? DURATION_CELL(call->self) : NO_CELL, TEXT_CELL(wispi_built(&line)),
                 *remark ? WORDS_CELL(remark) : NO_CELL, string_cell(trace, site->category),
                 string_cell(trace, place->file), line_cell(place), PROBED_CELLS(trace, probed)});
}

static bool is_root(const calls_request *request, const wispi_event *begin)
{
    const wispi_trace *trace = request->filter->trace;
    char bytes[WISPI_MAX_RENDERED];
    wispi_builder scratch = wispi_build(bytes, sizeof bytes);
    return matches_name(wispi_trace_string(trace, wispi_site_at(trace, begin->site)->name),
                        request->root, request->is_root_exact) ||
           (begin->values.at != begin->values.end &&
            matches_name(wispi_label(trace, begin->site, begin->values, &scratch), request->root,
                         request->is_root_exact));
}

static bool is_neighbour(const calls_request *request, const wispi_event *begin,
                         const span_outcome *call)
{
    wispi_range range = request->filter->range;
    return request->without_neighbours && !call->duration &&
           (begin->time < range.from || begin->time >= range.to);
}

static void visit_begin(listing *list, const wispi_event *begin, const span_outcome *call)
{
    wispi_span *span = begin->span;
    const wispi_span *parent = wispi_parent_of(span) ? span - 1 : &list->outside;
    span->tag = parent->tag;
    span->marks = parent->marks & (IS_IN_ROOT | IS_CUT);
    if (!call->is_accepted || span->marks & IS_CUT || is_neighbour(list->request, begin, call) ||
        (!(span->marks & IS_IN_ROOT) && !is_root(list->request, begin)))
        return;
    if (keeps_row(&list->cuts, (uint64_t)call->duration, span->tag)) {
        span->marks = IS_SHOWN | IS_IN_ROOT;
        put_event(list, begin, span->tag++, call);
    } else {
        span->marks = IS_CUT;
    }
}

static void visit_point(const listing *list, const wispi_event *event)
{
    const trace_filter *filter = list->request->filter;
    const wispi_span *span = event->span ? event->span : &list->outside;
    bool in_range = is_in_range(filter, event->time);
    /* An argument describes the whole call, whenever it was given. */
    bool is_wanted = span->marks & IS_SHOWN && (in_range || event->kind == WISPI_ARG);
    if (event->kind == WISPI_MARK || !event->span)
        is_wanted =
            (span->marks & (IS_IN_ROOT | IS_CUT)) == IS_IN_ROOT && accepts_point(filter, event);
    if (is_wanted)
        put_event(list, event, span->tag, NULL);
}

static void hold_kernel(listing *list, const trace_filter *filter)
{
    wispi_kernel_reader kernel_reader;
    wispi_event event;
    wispi_kernel_reader_begin(&kernel_reader, filter->trace);
    while (wispi_kernel_reader_next(&kernel_reader, filter->range.to, &event)) {
        if (event.time < filter->range.from)
            continue;
        wispi_array *events = item_at(&list->held, sizeof *events, event.track);
        held_event *held = WISPI_PUSH(held_event, *events);
        *held = (held_event){event.time, event.duration, event.kind, event.stack, {0}};
        memcpy(held->values, event.values.at,
               WISPI_MIN((size_t)(event.values.end - event.values.at), sizeof held->values));
    }
    wispi_kernel_reader_free(&kernel_reader);
}

/* Lists those from before that time, in this span, which may be NULL. */
static void visit_held(listing *list, uint32_t track, int64_t until, wispi_span *span)
{
    const wispi_array *events = item_at(&list->held, sizeof *events, track);
    for (; list->next_held < events->count; list->next_held++) {
        const held_event *held = WISPI_AT(held_event, *events, list->next_held);
        if (held->time >= until)
            return;
        visit_point(list,
                    &(wispi_event){.kind = held->kind,
                                   .track = track,
                                   .time = held->time,
                                   .duration = held->duration,
                                   .stack = held->stack,
                                   .span = span,
                                   .values = {held->values, held->values + sizeof held->values}});
    }
}

void list_calls(output *out, const calls_request *request)
{
    listing list = {
        .out = out, .request = request, .outside.marks = request->root ? 0 : IS_IN_ROOT};
    lookahead reader;
    wispi_event event;
    span_outcome call = {0};
    hold_kernel(&list, request->filter);
    begin_lookahead(&reader, request->filter);
    list.cuts = (pruning){.limits = request->limits, .whole = reader.total};
    if (request->with_losses) {
        warn_of_damage(request->filter->trace);
        put_losses(out, request->filter->trace);
    }
    begin_table(out, "calls", columns, WISPI_COUNT(columns));
    favour_text(out);
    while (!ferror(stdout) && look_ahead_track(&reader)) {
        list.next_held = 0;
        while (look_ahead_event(&reader, &event, &call)) {
            visit_held(&list, event.track, event.time,
                       event.kind == WISPI_BEGIN ? wispi_parent_of(event.span) : event.span);
            if (event.kind == WISPI_BEGIN)
                visit_begin(&list, &event, &call);
            else if (event.kind < WISPI_COUNT(kind_names) && kind_names[event.kind])
                visit_point(&list, &event);
        }
        visit_held(&list, reader.follower.track, INT64_MAX, NULL);
    }
    end_table(out);
    if (!put_cuts(out, &list.cuts) && !out->rows)
        put_no_spans(out, request->filter);
    free_lookahead(&reader);
    EACH (wispi_array, events, list.held)
        wispi_array_free(events);
    wispi_array_free(&list.held);
}
