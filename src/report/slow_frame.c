/* One sweep in time order makes a sample of each frame in turn. A lane that stays in one span for a
 * whole frame then rests: it is only counted by name, so thousands of them cost a frame no more. */
#include "report/slow_frame.h"

#include "base/memory.h"
#include "query/cursor.h"
#include "query/lanes.h"
#include "report/causes.h"

enum { IS_EMPTY, IS_BUSY, IS_RESTING };

typedef struct resting_name {
    uint32_t lanes;
    bool is_listed;
} resting_name;

typedef struct sweep {
    const frame *slow;
    const frame *current, *stop; /* The first frame that has not ended, and the end of them all. */
    span_lanes lanes;
    wispi_array states;        /* unsigned char, by lane */
    wispi_array busy;          /* uint32_t: the lanes that are charged one by one. */
    wispi_array resting;       /* resting_name, by name */
    wispi_array resting_names; /* uint32_t: those that may have a resting lane. */
    wispi_map resting_on;      /* Lanes, by track and name. */
    sample shares;
    schedule switches;
    int64_t covered; /* By the spans of the current frame's own thread. */
    comparison all;
} sweep;

/* A span's tag tells the last frame that counted it. */
static void add_self_time(sweep *state, const span_lane *lane, int64_t ns)
{
    open_span *span = innermost_span(lane);
    uint64_t tag = (uint64_t)(state->stop - state->current);
    bool is_elsewhere = lane->track != state->current->track;
    add_share(&state->shares, (share){span->name, span->site, lane->track, is_elsewhere,
                                      (uint64_t)ns, span->tag != tag});
    span->tag = tag;
    state->covered += is_elsewhere || state->covered > WISPI_END_OF_TIME ? 0 : ns;
}

static void charge_lane(sweep *state, const span_lane *lane, int64_t until)
{
    wispi_range range = {state->current->start, state->current->end};
    int64_t ns = wispi_within(range, lane->since, until);
    if (ns && lane->stack.count)
        add_self_time(state, lane, ns);
}

static void rest(sweep *state, const span_lane *lane)
{
    uint32_t name = innermost_span(lane)->name;
    resting_name *group = item_at(&state->resting, sizeof *group, name);
    if (!group->is_listed)
        *WISPI_PUSH(uint32_t, state->resting_names) = name;
    *group = (resting_name){group->lanes + 1, true};
    ++*wispi_map_at(&state->resting_on, wispi_key(lane->track, name));
}

static void make_busy(sweep *state, const span_lane *lane)
{
    unsigned char *was = item_at(&state->states, 1, lane->number);
    if (*was == IS_RESTING) {
        uint32_t name = innermost_span(lane)->name;
        WISPI_AT(resting_name, state->resting, name)->lanes--;
        --*wispi_map_at(&state->resting_on, wispi_key(lane->track, name));
    }
    if (*was != IS_BUSY)
        *WISPI_PUSH(uint32_t, state->busy) = lane->number;
    *was = IS_BUSY;
}

static void charge_resting_lanes(sweep *state)
{
    uint64_t ns = (uint64_t)frame_duration(state->current);
    size_t kept = 0;
    EACH (uint32_t, name, state->resting_names) {
        resting_name *group = WISPI_AT(resting_name, state->resting, *name);
        uint64_t own = wispi_map_get(&state->resting_on, wispi_key(state->current->track, *name));
        uint64_t others = group->lanes - own;
        if (ns && own) {
            add_share(&state->shares, (share){.name = *name, .self = own * ns, .count = own});
            state->covered = (int64_t)ns;
        }
        if (ns && others)
            add_share(&state->shares, (share){*name, 0, 0, true, others * ns, others});
        group->is_listed = group->lanes != 0;
        if (group->is_listed)
            *WISPI_AT(uint32_t, state->resting_names, kept++) = *name;
    }
    state->resting_names.count = kept;
}

static void charge_busy_lanes(sweep *state)
{
    size_t kept = 0;
    EACH (uint32_t, number, state->busy) {
        const span_lane *lane = WISPI_AT(span_lane, state->lanes.lanes, *number);
        unsigned char *next = WISPI_AT(unsigned char, state->states, *number);
        charge_lane(state, lane, state->current->end);
        if (!lane->stack.count) {
            *next = IS_EMPTY;
        } else if (lane->since < state->current->start) {
            *next = IS_RESTING;
            rest(state, lane);
        } else {
            *WISPI_AT(uint32_t, state->busy, kept++) = *number;
        }
    }
    state->busy.count = kept;
}

static void finish_frame(sweep *state)
{
    const frame *ended = state->current;
    int64_t duration = frame_duration(ended);
    if (ended == state->slow) /* Its shares say where they were spent. */
        EACH (span_lane, lane, state->lanes.lanes)
            make_busy(state, lane);
    charge_resting_lanes(state);
    charge_busy_lanes(state);
    if (duration > state->covered && !wispi_track_at(state->lanes.trace, ended->track)->hidden)
        add_share(&state->shares, (share){.name = WISPI_NONE,
                                          .track = ended->track,
                                          .self = (uint64_t)(duration - state->covered)});
    if (has_switches(&state->switches))
        state->shares.off_core =
            time_off_core(&state->switches, ended->track, (wispi_range){ended->start, ended->end});
    if (!ended->is_partial)
        add_typical(&state->all, &state->shares, duration);
    if (ended == state->slow)
        add_slow(&state->all, &state->shares, duration);
    clear_sample(&state->shares);
    state->covered = 0;
    state->current++;
}

static void finish_frames(sweep *state, int64_t now)
{
    while (state->current < state->stop && state->current->end <= now)
        finish_frame(state);
}

static bool visit(void *context, const wispi_event *event)
{
    sweep *state = context;
    if ((event->kind != WISPI_BEGIN && event->kind != WISPI_END) ||
        wispi_track_at(state->lanes.trace, event->track)->process != state->slow->process)
        return true;
    finish_frames(state, event->time);
    if (state->current == state->stop)
        return false;
    span_lane *lane = lane_of(&state->lanes, event);
    make_busy(state, lane);
    charge_lane(state, lane, event->time);
    follow_event(&state->lanes, lane, event);
    /* A call counts even if it has no self time. */
    if (event->kind == WISPI_BEGIN && event->time >= state->current->start &&
        !(event->span->flags & WISPI_SPAN_CONTINUED))
        add_self_time(state, lane, 0);
    return true;
}

void explain_frame(output *out, const trace_filter *filter, const frame_list *list,
                   const frame *slow)
{
    const frame *frames = list->frames.items;
    sweep state = {.slow = slow,
                   .current = slow,
                   .stop = slow,
                   .lanes.trace = filter->trace,
                   .switches = build_schedule(filter->trace)};
    while (state.current > frames && state.current[-1].process == slow->process)
        state.current--;
    while (state.stop < frames + list->frames.count && state.stop->process == slow->process)
        state.stop++;
    visit_in_order(filter, "Comparing", visit, &state);
    finish_frames(&state, INT64_MAX);

    char bytes[128];
    wispi_builder subject = wispi_build(bytes, sizeof bytes);
    wispi_add(&subject, "Frame ");
    wispi_add_number(&subject, slow->index);
    wispi_add(&subject, slow->is_partial ? " (partial: lost spans count as no span)" : "");
    put_fact(out, "frame", NULL, COUNT_CELL(slow->index));
    put_causes(out, filter->trace, &state.lanes.names, &state.all, wispi_built(&subject));
    free_comparison(&state.all);
    free_sample(&state.shares);
    free_schedule(&state.switches);
    free_lanes(&state.lanes);
    wispi_array_free(&state.busy);
    wispi_array_free(&state.states);
    wispi_array_free(&state.resting);
    wispi_array_free(&state.resting_names);
    wispi_map_free(&state.resting_on);
}
