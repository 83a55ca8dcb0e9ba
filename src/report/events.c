#include "report/events.h"

#include "base/units.h"
#include "load/open.h"
#include "query/cursor.h"
#include "reader/index/render.h"
#include "report/common.h"
#include "report/probed.h"

#include <stdio.h>

enum { DEEPEST_INDENT = 32 };

static const char *const kind_names[] = {[WISPI_BEGIN] = "begin",
                                         [WISPI_END] = "end",
                                         [WISPI_ARG] = "arg",
                                         [WISPI_NOTE] = "note",
                                         [WISPI_WORK] = "work",
                                         [WISPI_MARK] = "mark",
                                         [WISPI_COUNTER] = "counter",
                                         [WISPI_STRAY_END] = "stray_end",
                                         [WISPI_OVERHEAD] = "overhead",
                                         [WISPI_FRAME_BEGIN] = "frame_begin",
                                         [WISPI_FRAME_END] = "frame_end",
                                         [WISPI_WRITE] = "write",
                                         [WISPI_READ] = "read",
                                         [WISPI_READ_NEXT] = "read_next",
                                         [WISPI_SEND] = "send",
                                         [WISPI_RECEIVE] = "receive",
                                         [WISPI_WAKE] = "wake",
                                         [WISPI_ALLOC] = "alloc",
                                         [WISPI_FREE] = "free",
                                         [WISPI_SAMPLE] = "sample",
                                         [WISPI_ON_CORE] = "on_core",
                                         [WISPI_OFF_CORE] = "off_core"};

static const column columns[] = {
    {"time_ns", "Time", false, 0},
    THREAD_COLUMNS(NULL),
    {"kind", "Event", true, 0},
    {"duration_ns", "Duration", false, 1},
    {NULL, "Name", true, 0},
    {"depth", NULL, false, 0},
    {"name", NULL, false, 0},
    {"value", NULL, false, 0},
    {"remark", NULL, false, 0},
    {"category", NULL, false, 0},
    {"file", NULL, false, 0},
    {"line", NULL, false, 0},
    PROBED_COLUMNS,
};

typedef struct listing {
    output *out;
    const events_request *request;
} listing;

static bool has_value(const wispi_event *event)
{
    return event->kind == WISPI_ARG || event->kind == WISPI_WORK || event->kind == WISPI_COUNTER ||
           event->kind == WISPI_FRAME_BEGIN || event->kind == WISPI_FRAME_END ||
           wispi_is_flow(event->kind);
}

static wispi_string name_of(const wispi_trace *trace, const wispi_event *event,
                            wispi_builder *scratch)
{
    if (event->kind == WISPI_OVERHEAD || event->kind == WISPI_STRAY_END)
        return wispi_c_string(event->kind == WISPI_OVERHEAD ? "wisp" : "WISP_END");
    if (has_value(event))
        return wispi_trace_string(trace, wispi_site_at(trace, event->site)->name);
    return wispi_label(trace, event->site,
                       event->kind == WISPI_END ? wispi_begin_values(event->values) : event->values,
                       scratch);
}

static cell duration_of(const wispi_event *event, wispi_range range)
{
    if (event->kind == WISPI_END && event->span)
        return DURATION_CELL(wispi_within(range, event->span->start, event->time));
    return event->kind == WISPI_OVERHEAD || event->kind == WISPI_FRAME_END ||
                   event->kind == WISPI_SAMPLE
               ? DURATION_CELL(event->duration)
               : NO_CELL;
}

void begin_events(output *out, const char *key)
{
    begin_table(out, key, columns, WISPI_COUNT(columns));
}

bool put_event(output *out, const events_request *request, const wispi_event *event)
{
    const wispi_trace *trace = request->filter->trace;
    if (event->kind == WISPI_OVERHEAD && !request->with_overhead)
        return true;
    probed_event probed = read_probed(trace, event);
    const wispi_site_info *site = wispi_site_at(trace, event->site);
    const wispi_site_info *place = probed.frame ? wispi_site_at(trace, probed.frame) : site;
    const wispi_track_info *track = wispi_track_at(trace, event->track);
    bool is_span = event->kind == WISPI_BEGIN || event->kind == WISPI_END;
    uint32_t depth = event->span ? event->span->level - is_span : 0;
    const char *remark = wispi_span_remark(is_span && event->span ? event->span->flags : 0);
    char name_bytes[WISPI_MAX_RENDERED], line_bytes[2 * WISPI_MAX_RENDERED];
    wispi_builder scratch = wispi_build(name_bytes, sizeof name_bytes);
    wispi_builder line = wispi_build(line_bytes, sizeof line_bytes);
    wispi_string name = probed.name.bytes ? probed.name : name_of(trace, event, &scratch);
    wispi_bytes values = event->values;
    cell value = has_value(event) ? VALUE_CELL(wispi_take_value(&values)) : NO_CELL;

    if (out->format == AS_TEXT) {
        add_formatted(&line, "%*s", 2 * (int)WISPI_MIN(depth, DEEPEST_INDENT), "");
        if (probed.name.bytes)
            add_probed(&line, trace, &probed);
        else
            wispi_add_bytes(&line, name.bytes, name.size);
        if (has_value(event) && !probed.name.bytes) {
            wispi_add(&line, " = ");
            wispi_render_value(&line, value.value);
        } else if (event->kind == WISPI_STRAY_END && site->file) {
            wispi_add(&line, " at ");
            add_place(&line, trace, site);
        } else if (*remark) {
            add_formatted(&line, " (%s)", remark);
        }
    }
    put_row(out, (cell[]){TIME_CELL(event->time), THREAD_CELLS(trace, track),
                          WORDS_CELL(kind_names[event->kind]),
                          duration_of(event, request->filter->range), TEXT_CELL(wispi_built(&line)),
                          COUNT_CELL(depth), TEXT_CELL(name), value,
                          *remark ? WORDS_CELL(remark) : NO_CELL,
                          string_cell(trace, site->category), string_cell(trace, place->file),
                          line_cell(place), PROBED_CELLS(trace, probed)});
    return out->rows != request->top && !ferror(stdout);
}

static bool list_event(void *context, const wispi_event *event)
{
    const listing *list = context;
    return put_event(list->out, list->request, event);
}

void list_events(output *out, const events_request *request)
{
    listing list = {out, request};
    begin_events(out, "events");
    visit_in_order(request->filter, request->with_progress ? "Listing" : NULL, list_event, &list);
    end_table(out);
    if (!out->rows)
        put_sentence(
            out, false,
            wispi_c_string(
                is_filtering(request->filter)
                    ? "No event matches the filters."
                    : "The trace has no events; `wisp info` shows what was recorded, and how."));
    warn_of_damage(request->filter->trace);
    put_losses(out, request->filter->trace);
}
