#include "model/sched/work_clocks.h"

#include "base/memory.h"
#include "load/facts.h"
#include "reader/events/flows.h"

#include <stdlib.h>

/* The probes' locks stop a whole thread, so they say nothing of the fiber that it is on. */
static void find_lone_fibers(work_clocks *clocks, wispi_chunk *chunk, wispi_array *buffer)
{
    const wispi_trace *trace = clocks->filter->trace;
    uint32_t fiber = 0;
    wispi_raw_event event;
    wispi_bytes events;
    if (!chunk->holds_fibers || !chunk->stream || !wispi_load_chunk(trace, chunk, buffer, &events))
        return;
    while (wispi_take_event(&events, &event)) {
        uint64_t id = wispi_key(chunk->process, event.site);
        bool is_flow = wispi_is_flow(event.kind);
        if (event.kind == WISPI_FIBER || event.kind == WISPI_ON_FIBER)
            fiber = event.site ? wispi_map_get(&trace->fiber_numbers, id) : 0;
        if (!fiber || !(is_flow || event.kind == WISPI_BEGIN))
            continue;
        uint32_t flags = wispi_site_at(trace, wispi_map_get(&trace->site_numbers, id))->flags;
        if ((is_flow || flags & WISPI_SITE_WAIT) && !(flags & WISPI_SITE_PROBE))
            clocks->tracks[fiber - 1].stands_alone = true;
    }
}

work_clocks new_clocks(const trace_filter *filter)
{
    const wispi_trace *trace = filter->trace;
    work_clocks clocks = {.filter = filter,
                          .tracks = allocate(trace->tracks.count, sizeof(work_clock)),
                          .lanes.trace = trace,
                          .has_thread_times = find_fact(trace, WISPI_THREAD_TIMES_FACT)};
    wispi_array buffer = {0};
    for (uint32_t i = 0; i < trace->tracks.count; i++)
        if (wispi_track_at(trace, i)->is_fiber)
            *wispi_map_at(&clocks.fibers, wispi_track_at(trace, i)->run_site) = i + 1;
    for (size_t i = 0; i < trace->chunks.count && clocks.fibers.count; i++)
        find_lone_fibers(&clocks, wispi_chunk_at(trace, i), &buffer);
    wispi_array_free(&buffer);
    if (!clocks.has_thread_times)
        clocks.switches = build_schedule(trace);
    rewind_clocks(&clocks);
    return clocks;
}

void rewind_clocks(work_clocks *clocks)
{
    for (uint32_t i = 0; i < clocks->filter->trace->tracks.count; i++) {
        work_clock *clock = clocks->tracks + i;
        wispi_array_free(&clock->open.stack);
        wispi_array_free(&clock->shown);
        wispi_array_free(&clock->waits);
        *clock = (work_clock){.thread = i, .stands_alone = clock->stands_alone};
    }
    clocks->unseen = 0;
}

void free_clocks(work_clocks *clocks)
{
    rewind_clocks(clocks);
    free(clocks->tracks);
    free_lanes(&clocks->lanes);
    wispi_map_free(&clocks->fibers);
    free_schedule(&clocks->switches);
}

uint32_t counted_track(const work_clocks *clocks, uint32_t track)
{
    return clocks->tracks[track].stands_alone ? track : clocks->tracks[track].thread;
}

uint32_t fiber_begun_by(const work_clocks *clocks, const wispi_event *event)
{
    bool is_run = event->kind == WISPI_BEGIN && event->span->flags & WISPI_SPAN_RUN;
    return is_run ? wispi_map_get(&clocks->fibers, event->site) : 0;
}

static open_wait *last_wait(const work_clock *clock)
{
    return clock->waits.count ? WISPI_AT(open_wait, clock->waits, clock->waits.count - 1) : NULL;
}

/* Returns NULL if it is in no wait, or is in a span inside that. */
static const open_wait *current_wait(const work_clock *clock)
{
    const open_wait *wait = last_wait(clock);
    return wait && wait->depth == clock->open.stack.count ? wait : NULL;
}

activity activity_while_away(const work_clock *clock)
{
    const open_wait *wait = current_wait(clock);
    return wait && !wait->is_vacancy ? WAITING_AWAY : AWAY;
}

/* A fiber works with no span of its own, unless the filter asks for certain spans. */
static activity activity_of(const work_clocks *clocks, uint32_t track)
{
    const trace_filter *filter = clocks->filter;
    const work_clock *clock = clocks->tracks + track;
    const open_wait *wait = current_wait(clock);
    if (wait)
        return wait->is_vacancy ? VACANT : WAITING;
    if (clock->shown.count || clock->thread == track)
        return clock->shown.count ? WORKING : IDLE;
    bool is_choosy = filter->names.count || filter->categories || filter->tests.count;
    return clocks->tracks[clock->thread].shown.count || (!is_choosy && !is_hidden(filter, track))
               ? WORKING
               : IDLE;
}

static void spend(work_clocks *clocks, work_clock *thread, period spent)
{
    spent.start = WISPI_MAX(spent.start, clocks->filter->range.from);
    spent.end = WISPI_MIN(spent.end, clocks->filter->range.to);
    if (spent.end <= spent.start)
        return;
    uint64_t ns = (uint64_t)(spent.end - spent.start);
    if (spent.doing == WORKING) {
        thread->busy += ns;
        clocks->tracks[spent.track].work += ns;
        clocks->tracks[spent.counted].work += spent.counted == spent.track ? 0 : ns;
    } else if (spent.doing == PREEMPTED) {
        thread->preempted += ns;
    } else if (spent.doing <= WAITING_AWAY) {
        thread->waiting += ns;
    }
    if (clocks->note)
        clocks->note(clocks->context, &spent);
}

/* When a thread was off its core between two events is not known, so that time is put last. */
static void advance_thread(work_clocks *clocks, uint32_t number, int64_t time, off_core_time off,
                           bool is_unseen)
{
    work_clock *thread = clocks->tracks + number;
    uint32_t track = thread->fiber ? thread->fiber - 1 : number;
    period spent = {thread->since, time, activity_of(clocks, track), track,
                    counted_track(clocks, track)};
    if (time <= thread->since)
        return;
    thread->since = clocks->tracks[track].since = time;
    if (is_unseen && spent.doing == WORKING) {
        clocks->unseen += (uint64_t)wispi_within(clocks->filter->range, spent.start, time);
        spent.doing = IDLE;
    }
    if (has_switches(&clocks->switches)) {
        spent.start = WISPI_MAX(spent.start, clocks->filter->range.from);
        spent.end = WISPI_MAX(spent.start, WISPI_MIN(time, clocks->filter->range.to));
        off = time_off_core(&clocks->switches, number, (wispi_range){spent.start, spent.end});
    }
    if (WISPI_LIKELY(!off.blocked && !off.preempted)) {
        spend(clocks, thread, spent);
        return;
    }
    period blocked = spent, preempted = spent;
    blocked.end = preempted.start =
        spent.end - (int64_t)WISPI_MIN(off.preempted, (uint64_t)(spent.end - spent.start));
    spent.end = blocked.start =
        blocked.end - (int64_t)WISPI_MIN(off.blocked, (uint64_t)(blocked.end - spent.start));
    blocked.doing = spent.doing == WORKING ? BLOCKED : spent.doing;
    preempted.doing = spent.doing == WORKING   ? PREEMPTED
                      : spent.doing == WAITING ? WAITING_AWAY
                                               : AWAY;
    spend(clocks, thread, spent);
    spend(clocks, thread, blocked);
    spend(clocks, thread, preempted);
}

/* Brings the thread that is running a track up to an event's time, if one is. */
static void advance_track(work_clocks *clocks, uint32_t track, const wispi_event *event)
{
    uint32_t thread = clocks->tracks[track].thread;
    bool is_running = wispi_track_at(clocks->filter->trace, track)->is_thread ||
                      clocks->tracks[thread].fiber == track + 1;
    bool is_cut_off = event->kind == WISPI_END && event->span->flags & WISPI_SPAN_OPEN;
    if (is_running)
        advance_thread(clocks, thread, event->time, (off_core_time){0},
                       is_cut_off && clocks->has_thread_times);
}

/* Another thread may not yet have left the fiber. */
static void follow_run(work_clocks *clocks, const wispi_event *event)
{
    uint32_t fiber = fiber_begun_by(clocks, event);
    if (fiber) {
        work_clock *clock = clocks->tracks + fiber - 1, *last = clocks->tracks + clock->thread;
        advance_track(clocks, fiber - 1, event);
        last->fiber = last->fiber == fiber ? 0 : last->fiber;
        clock->thread = event->track;
        clock->since = event->time;
    }
    clocks->tracks[event->track].fiber = fiber;
}

/* A wait holds the traced calls that do the waiting. Any other span inside it is work. */
static bool is_part_of_wait(const work_clocks *clocks, const wispi_event *event)
{
    uint32_t flags = wispi_site_at(clocks->filter->trace, event->site)->flags;
    return (flags & (WISPI_SITE_FUNCTION | WISPI_SITE_PROBE)) == WISPI_SITE_FUNCTION;
}

static void follow_begin(work_clocks *clocks, const wispi_event *event, bool is_shown)
{
    work_clock *clock = clocks->tracks + event->track;
    const open_wait *wait = current_wait(clock);
    if (event->span->flags & WISPI_SPAN_WAIT) {
        uint32_t flags = wispi_site_at(clocks->filter->trace, event->site)->flags;
        bool is_vacancy = flags & WISPI_SITE_RUNTIME || (wait && wait->is_vacancy);
        *WISPI_PUSH(open_wait, clock->waits) = (open_wait){clock->open.stack.count, is_vacancy};
        return;
    }
    if (wait && is_part_of_wait(clocks, event))
        last_wait(clock)->depth++;
    follow_event(&clocks->lanes, &clock->open, event);
    innermost_span(&clock->open)->tag = clock->work;
    if (is_shown)
        *WISPI_PUSH(size_t, clock->shown) = clock->open.stack.count - 1;
    else
        innermost_span(&clock->open)->name = WISPI_NONE;
}

static void follow_end(work_clocks *clocks, const wispi_event *event)
{
    work_clock *clock = clocks->tracks + event->track;
    const open_span *ending = innermost_span(&clock->open);
    if (event->span->flags & WISPI_SPAN_WAIT) {
        clock->waits.count -= clock->waits.count != 0;
    } else if (ending) {
        if (current_wait(clock))
            last_wait(clock)->depth--;
        clock->shown.count -= ending->name != WISPI_NONE;
        follow_event(&clocks->lanes, &clock->open, event);
    }
}

static void follow_clocks(work_clocks *clocks, const wispi_event *event, const filter_result *seen)
{
    if (wispi_is_flow(event->kind) || event->span->flags & WISPI_SPAN_SUSPENSION)
        return;
    if (event->span->flags & WISPI_SPAN_RUN)
        follow_run(clocks, event);
    else if (event->kind == WISPI_BEGIN)
        follow_begin(clocks, event, seen->shown);
    else
        follow_end(clocks, event);
}

void run_clocks(work_clocks *clocks, const char *title, clock_visitor *before, clock_visitor *after,
                void *context)
{
    event_cursor cursor;
    filter_result seen;
    open_cursor(&cursor, clocks->filter, title, true);
    cursor.merge.gives_accounts = true;
    for (const wispi_event *event; (event = next_event(&cursor, &seen));) {
        if (event->kind == WISPI_TIME_OFF_CORE) {
            wispi_bytes values = event->values;
            off_core_time off = {.blocked = wispi_take_integer(&values)};
            off.preempted = wispi_take_integer(&values);
            advance_thread(clocks, event->track, event->time, off, false);
        }
        if (!(event->kind == WISPI_BEGIN || event->kind == WISPI_END ||
              wispi_is_flow(event->kind)) ||
            !wispi_does_work(wispi_track_at(clocks->filter->trace, event->track)))
            continue;
        advance_track(clocks, event->track, event);
        if (before && !before(context, event, &seen))
            break;
        follow_clocks(clocks, event, &seen);
        if (after && !after(context, event, &seen))
            break;
    }
    close_cursor(&cursor);
}

static uint32_t shown_name(const work_clock *clock, size_t depth)
{
    const size_t *depths = clock->shown.items;
    size_t low = 0, high = clock->shown.count - 1;
    WISPI_BISECT(low, high, depths[middle] < depth);
    return WISPI_AT(open_span, clock->open.stack, depths[low])->name;
}

uint32_t working_name(work_clocks *clocks, const period *work, size_t depth)
{
    const wispi_trace *trace = clocks->filter->trace;
    const work_clock *own = clocks->tracks + work->track, *counted = clocks->tracks + work->counted;
    if (own->shown.count)
        return shown_name(own, own == counted ? depth : 0);
    if (counted->shown.count)
        return shown_name(counted, depth);
    return wispi_intern(&clocks->lanes.names,
                        wispi_trace_string(trace, wispi_track_at(trace, work->track)->name));
}
