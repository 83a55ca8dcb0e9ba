#include "model/spans/focus.h"

#include "base/memory.h"
#include "base/names.h"
#include "model/spans/frame_list.h"
#include "query/cursor.h"
#include "query/lanes.h"
#include "query/span_names.h"

static void focus(trace_filter *filter, wispi_range range, uint32_t process)
{
    filter->range.from = WISPI_MAX(filter->range.from, range.from);
    filter->range.to = WISPI_MIN(filter->range.to, range.to);
    hide_other_processes(filter, process);
}

void focus_on_frame(trace_filter *filter, const char *set, const uint64_t *index,
                    work_status *status)
{
    frame_list list = find_frames(filter, set);
    const frame *chosen = NULL;
    EACH (const frame, one, list.frames)
        if ((!index || one->index == *index) &&
            (!chosen || frame_duration(one) > frame_duration(chosen)))
            chosen = one;
    if (chosen)
        focus(filter, (wispi_range){chosen->start, chosen->end}, chosen->process);
    else
        set_error(status, "there is no such frame; `wisp frames` lists them");
    free_frames(&list);
}

typedef struct search {
    const char *pattern;
    bool is_exact;
    span_lanes lanes;
    wispi_array matches; /* bool, by name */
    wispi_range slowest;
    uint32_t track;
} search;

static bool visit(void *context, const wispi_event *event)
{
    search *state = context;
    if (event->kind != WISPI_BEGIN && event->kind != WISPI_END)
        return true;
    span_lane *lane = lane_of(&state->lanes, event);
    const open_span *span = event->kind == WISPI_END ? innermost_span(lane) : NULL;
    if (span && *WISPI_AT(bool, state->matches, span->name) &&
        event->time - event->span->start > state->slowest.to - state->slowest.from) {
        state->slowest = (wispi_range){event->span->start, event->time};
        state->track = event->track;
    }
    follow_event(&state->lanes, lane, event);
    if (state->matches.count < state->lanes.names.ends.count) {
        wispi_string name = wispi_string_at(&state->lanes.names, (uint32_t)state->matches.count);
        *WISPI_PUSH(bool, state->matches) = matches_name(name, state->pattern, state->is_exact);
    }
    return true;
}

void focus_on_span(trace_filter *filter, const char *pattern, work_status *status)
{
    search state = {.pattern = pattern,
                    .is_exact = is_exact_name(filter->trace, pattern),
                    .lanes.trace = filter->trace,
                    .slowest = {0, -1}};
    char bytes[1024];
    wispi_builder near = wispi_build(bytes, sizeof bytes);
    visit_in_order(filter, "Searching", visit, &state);
    if (state.slowest.to < 0)
        add_near_names(&near, &state.lanes.names, pattern);
    free_lanes(&state.lanes);
    wispi_array_free(&state.matches);
    if (state.slowest.to < 0)
        set_error(status, "no span is called '%s'%s%.*s", pattern,
                  near.size ? "; the nearest are " : "", (int)near.size, near.bytes);
    else
        focus(filter, state.slowest, wispi_track_at(filter->trace, state.track)->process);
}
