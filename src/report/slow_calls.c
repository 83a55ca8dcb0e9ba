/* Why were the slowest calls of one name slower than the typical one? A first pass makes a sample
 * of every call and finds the slowest, and a second makes their samples again. */
#include "base/memory.h"
#include "base/message.h"
#include "base/names.h"
#include "base/units.h"
#include "load/open.h"
#include "query/cursor.h"
#include "query/lanes.h"
#include "query/span_names.h"
#include "report/causes.h"
#include "report/common.h"
#include "report/report.h"
#include "report/slowest.h"

/* Without this limit, memory would follow the number of calls. */
enum { MAX_SLOW_BY_DEFAULT = 10000 };

enum { NOT_JUDGED, IS_OTHER, IS_WANTED };

/* A wanted call. Those inside another count only if one call is being explained. */
typedef struct open_call {
    uint64_t number; /* From 1, as calls begin. Zero if there is none. */
    size_t depth;
    int64_t start;
    uint32_t flags;
    sample shares;
} open_call;

/* Past the open ones may be some that are between two of their pieces. */
typedef struct lane_calls {
    wispi_array calls; /* open_call, from the outside in */
    size_t open;
} lane_calls;

typedef struct search {
    const trace_filter *filter;
    const char *pattern;
    bool is_exact;
    int64_t at; /* Negative to take the slowest calls. */
    const one_call *only;
    span_lanes lanes;
    schedule switches;
    wispi_array verdicts; /* unsigned char, by name */
    wispi_array calls;    /* lane_calls, by lane */
    wispi_array spare;    /* sample: so that their memory follows the calls open at once. */
    uint64_t begun, incomplete;
    slowest kept;
    wispi_map slow_numbers; /* Empty in the first pass. */
    comparison all;
} search;

static bool is_wanted(search *state, uint32_t name)
{
    unsigned char *verdict = item_at(&state->verdicts, 1, name);
    if (*verdict == NOT_JUDGED)
        *verdict = matches_name(wispi_string_at(&state->lanes.names, name), state->pattern,
                                state->is_exact)
                       ? IS_WANTED
                       : IS_OTHER;
    return *verdict == IS_WANTED;
}

static open_call *innermost_call(const lane_calls *own)
{
    return own->open ? WISPI_AT(open_call, own->calls, own->open - 1) : NULL;
}

static void charge(open_call *call, const span_lane *lane, int64_t ns, bool is_new)
{
    const open_span *span = innermost_span(lane);
    if (call && span)
        add_share(&call->shares,
                  (share){span->name, span->site, lane->track, false, (uint64_t)ns, is_new});
}

static void visit_begin(search *state, lane_calls *own, const span_lane *lane,
                        const wispi_event *begin)
{
    if ((!own->open || state->at >= 0) && is_wanted(state, innermost_span(lane)->name)) {
        open_call *call = item_at(&own->calls, sizeof *call, own->open++);
        if (!call->number) {
            *call = (open_call){.number = ++state->begun, .start = begin->span->start};
            if (state->spare.count)
                call->shares = *WISPI_AT(sample, state->spare, --state->spare.count);
        }
        call->depth = lane->stack.count;
    }
    charge(innermost_call(own), lane, 0, !(begin->span->flags & WISPI_SPAN_CONTINUED));
}

static bool is_the_call(const one_call *only, const wispi_event *end)
{
    return end->track == only->track && end->lane == only->lane &&
           end->span->level == only->level && end->span->start == only->range.from &&
           end->time == only->range.to;
}

/* Of several threads' calls at that time, the last to begin replaces the others. */
static bool is_call_at(search *state, const open_call *call, const wispi_event *end)
{
    const slow_span *chosen = state->kept.spans.items;
    if (state->only)
        return !chosen && is_the_call(state->only, end);
    if (call->start > state->at || end->time < state->at ||
        (chosen && chosen->span.start >= call->start))
        return false;
    free_slowest(&state->kept);
    return true;
}

static void take_call(search *state, open_call *call, const wispi_event *end)
{
    const wispi_range range = state->filter->range;
    int64_t duration = end->time - call->start;
    if (has_switches(&state->switches))
        call->shares.off_core =
            time_off_core(&state->switches, end->track, (wispi_range){call->start, end->time});
    if (state->slow_numbers.count) {
        if (wispi_map_get(&state->slow_numbers, call->number))
            add_slow(&state->all, &call->shares, duration);
    } else if (call->flags & (WISPI_SPAN_OPEN | WISPI_SPAN_CUT | WISPI_SPAN_RECOVERED) ||
               call->start < range.from || end->time >= range.to) {
        state->incomplete++;
    } else if (passes_tests(state->filter, end->values)) {
        wispi_span numbered = *end->span;
        wispi_event offered = *end;
        numbered.tag = call->number;
        offered.span = &numbered;
        if (state->at < 0 || is_call_at(state, call, end))
            offer_span(&state->kept, &offered);
        add_typical(&state->all, &call->shares, duration);
    }
}

static void visit_end(search *state, lane_calls *own, const wispi_event *end)
{
    open_call *call = innermost_call(own);
    own->open--;
    call->flags |= end->span->flags;
    if (end->span->flags & WISPI_SPAN_CARRIED)
        return;
    take_call(state, call, end);
    for (size_t i = 0; own->open && i < call->shares.shares.count; i++)
        add_share(&innermost_call(own)->shares, *WISPI_AT(share, call->shares.shares, i));
    clear_sample(&call->shares);
    *WISPI_PUSH(sample, state->spare) = call->shares;
    *call = (open_call){0};
}

static bool visit(void *context, const wispi_event *event)
{
    search *state = context;
    if (event->kind != WISPI_BEGIN && event->kind != WISPI_END)
        return true;
    span_lane *lane = lane_of(&state->lanes, event);
    lane_calls *own = item_at(&state->calls, sizeof *own, lane->number);
    open_call *call = innermost_call(own);
    charge(call, lane, event->time - lane->since, false);
    follow_event(&state->lanes, lane, event);
    if (event->kind == WISPI_BEGIN)
        visit_begin(state, own, lane, event);
    else if (call && lane->stack.count < call->depth)
        visit_end(state, own, event);
    return true;
}

static void read_calls(search *state)
{
    /* Tests of arguments choose among the calls, and leave what is in them alone. */
    trace_filter untested = *state->filter;
    untested.tests.count = 0;
    state->begun = 0;
    visit_in_order(&untested, "Comparing", visit, state);
    EACH (lane_calls, own, state->calls) {
        EACH (open_call, call, own->calls)
            free_sample(&call->shares);
        wispi_array_free(&own->calls);
    }
    state->calls.count = 0;
}

static void free_search(search *state)
{
    EACH (sample, one, state->spare)
        free_sample(one);
    wispi_array_free(&state->spare);
    wispi_array_free(&state->calls);
    wispi_array_free(&state->verdicts);
    wispi_map_free(&state->slow_numbers);
    free_lanes(&state->lanes);
    free_schedule(&state->switches);
    free_slowest(&state->kept);
    free_comparison(&state->all);
}

static void explain_absence(const search *state, work_status *status)
{
    char bytes[512];
    wispi_builder near = wispi_build(bytes, sizeof bytes);
    if (!state->begun)
        add_near_names(&near, &state->lanes.names, state->pattern);
    if (state->begun && state->at >= 0)
        set_error(status, "no whole span called '%s' was open at that time", state->pattern);
    else
        set_error(status, "no %sspan %sis called '%s'%s%s", state->incomplete ? "whole " : "",
                  is_filtering(state->filter) ? "that passes the filters " : "", state->pattern,
                  near.size ? "; the nearest: " : "", bytes);
}

static void put_explanation(output *out, const search *state)
{
    const wispi_trace *trace = state->filter->trace;
    char bytes[512];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    wispi_add(&text, state->at < 0 ? "The slowest " : "One ");
    if (state->kept.spans.count > 1) {
        add_count(&text, state->kept.spans.count);
        wispi_add(&text, " ");
    }
    wispi_add(&text, "of ");
    add_count(&text, state->all.durations.count);
    add_formatted(&text, " calls of %s", state->pattern);
    put_losses(out, trace);
    put_fact(out, "count", NULL, COUNT_CELL(state->all.durations.count));
    put_fact(out, "incomplete", NULL, COUNT_CELL(state->incomplete));
    put_causes(out, trace, &state->lanes.names, &state->all, wispi_built(&text));
    put_slowest(out, trace, &state->kept);
    if (state->incomplete) {
        text = wispi_build(bytes, sizeof bytes);
        wispi_add(&text, "Calls that are left out for want of a begin or an end: ");
        add_count(&text, state->incomplete);
        wispi_add(&text, ".");
        put_sentence(out, false, wispi_built(&text));
    }
}

static void explain(output *out, const trace_filter *filter, const char *pattern, size_t count,
                    int64_t at, const one_call *only, work_status *status)
{
    search state = {
        .filter = filter,
        .pattern = pattern,
        .is_exact = only || is_exact_name(filter->trace, pattern),
        .at = at,
        .only = only,
        .lanes.trace = filter->trace,
        .switches = build_schedule(filter->trace),
        .kept = {.range = filter->range, .wanted = count ? count : MAX_SLOW_BY_DEFAULT}};
    read_calls(&state);
    warn_of_damage(filter->trace);
    if (!state.kept.spans.count) {
        explain_absence(&state, status);
        free_search(&state);
        return;
    }
    rank_slowest(&state.kept,
                 count ? count : (size_t)WISPI_MAX(state.all.durations.count / 100, 1));
    EACH (slow_span, entry, state.kept.spans)
        *wispi_map_at(&state.slow_numbers, entry->span.tag) = true;
    read_calls(&state);
    put_explanation(out, &state);
    free_search(&state);
}

void explain_calls(output *out, const trace_filter *filter, const char *pattern, size_t count,
                   int64_t at, work_status *status)
{
    explain(out, filter, pattern, count, at, NULL, status);
}

void explain_one_call(output *out, const trace_filter *filter, const char *name,
                      const one_call *call, work_status *status)
{
    explain(out, filter, name, 0, call->range.from, call, status);
}
