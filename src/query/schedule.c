#include "query/schedule.h"

#include "base/memory.h"
#include "query/cursor.h"
#include "reader/events/kernel.h"

#include <stdlib.h>

core_switch read_switch(const wispi_event *event)
{
    wispi_bytes values = event->values;
    uint32_t core = (uint32_t)wispi_take_integer(&values);
    return (core_switch){core, wispi_take_integer(&values)};
}

/* An array of off_core_stretch. The last may end at WISPI_END_OF_TIME. */
static wispi_array stretches_of(const schedule *all, uint32_t track)
{
    return track < all->tracks.count ? *WISPI_AT(wispi_array, all->tracks, track)
                                     : (wispi_array){0};
}

/* The time off the core from the trace's start, if this is the last stretch to start before. */
static off_core_time time_until(const off_core_stretch *last, int64_t time)
{
    off_core_time sum = last->before;
    *(last->is_preempted ? &sum.preempted : &sum.blocked) +=
        (uint64_t)(WISPI_MIN(time, last->end) - last->start);
    return sum;
}

static off_core_stretch *open_stretch(const schedule *all, uint32_t track)
{
    wispi_array stretches = stretches_of(all, track);
    off_core_stretch *last =
        stretches.count ? WISPI_AT(off_core_stretch, stretches, stretches.count - 1) : NULL;
    return last && last->end == WISPI_END_OF_TIME ? last : NULL;
}

static void come_back(schedule *all, uint32_t track, int64_t time)
{
    off_core_stretch *open = open_stretch(all, track);
    if (open)
        open->end = WISPI_MAX(time, open->start);
}

static void leave(schedule *all, uint32_t track, int64_t time, bool is_preempted)
{
    wispi_array *stretches = item_at(&all->tracks, sizeof *stretches, track);
    off_core_stretch next = {time, WISPI_END_OF_TIME, {0}, is_preempted};
    come_back(all, track, time); /* If the kernel dropped that event. */
    if (stretches->count) {
        const off_core_stretch *last = WISPI_AT(off_core_stretch, *stretches, stretches->count - 1);
        next.start = WISPI_MAX(time, last->end);
        next.before = time_until(last, last->end);
    }
    *WISPI_PUSH(off_core_stretch, *stretches) = next;
}

static void follow_switch(schedule *all, uint32_t track, const wispi_event *event)
{
    item_at(&all->tracks, sizeof(wispi_array), track);
    if (event->kind == WISPI_ON_CORE)
        come_back(all, track, event->time);
    else
        leave(all, track, event->time, read_switch(event).why == WISPI_PREEMPTED);
}

static void follow_threads(schedule *all, const wispi_trace *trace)
{
    wispi_kernel_reader kernel_reader;
    wispi_event event;
    wispi_kernel_reader_begin(&kernel_reader, trace);
    while (wispi_kernel_reader_next(&kernel_reader, WISPI_END_OF_TIME, &event))
        if (wispi_is_switch(event.kind))
            follow_switch(all, event.track, &event);
    wispi_kernel_reader_free(&kernel_reader);
}

typedef struct fiber_follower {
    schedule *all;
    wispi_map by_run_site; /* A fiber's track, plus one. */
    uint32_t *running;     /* By thread: the same. */
} fiber_follower;

static bool follow_event(void *context, const wispi_event *event, const filter_result *seen)
{
    fiber_follower *follower = context;
    uint32_t *fiber = follower->running + event->track;
    (void)seen;
    if (wispi_is_switch(event->kind)) {
        follow_switch(follower->all, event->track, event);
        if (*fiber)
            follow_switch(follower->all, *fiber - 1, event);
    } else if (event->kind == WISPI_BEGIN && event->span->flags & WISPI_SPAN_RUN) {
        *fiber = wispi_map_get(&follower->by_run_site, event->site);
    } else if (event->kind == WISPI_END && event->span->flags & WISPI_SPAN_RUN && *fiber) {
        come_back(follower->all, *fiber - 1, event->time);
        *fiber = 0;
    }
    return true;
}

/* Only the threads' own events tell which fiber a switch falls in. */
static void follow_fibers(schedule *all, const wispi_trace *trace)
{
    fiber_follower follower = {all, .running = allocate(trace->tracks.count, sizeof(uint32_t))};
    trace_filter everything = no_filter();
    everything.trace = trace;
    for (uint32_t i = 0; i < trace->tracks.count; i++)
        if (wispi_track_at(trace, i)->is_fiber)
            *wispi_map_at(&follower.by_run_site, wispi_track_at(trace, i)->run_site) = i + 1;
    visit_everything(&everything, "Reading switches", follow_event, &follower);
    wispi_map_free(&follower.by_run_site);
    free(follower.running);
}

schedule build_schedule(const wispi_trace *trace)
{
    schedule all = {0};
    bool has_fibers = false;
    if (!trace->tasks.count)
        return all;
    EACH (wispi_track_info, track, trace->tracks)
        has_fibers = has_fibers || track->is_fiber;
    (has_fibers ? follow_fibers : follow_threads)(&all, trace);
    return all;
}

void free_schedule(schedule *all)
{
    EACH (wispi_array, stretches, all->tracks)
        wispi_array_free(stretches);
    wispi_array_free(&all->tracks);
}

static size_t count_stretches_before(const wispi_array *stretches, int64_t time)
{
    size_t low = 0, high = stretches->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (WISPI_AT(off_core_stretch, *stretches, middle)->start < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

wispi_range on_core_around(const schedule *all, uint32_t track, int64_t time)
{
    wispi_array stretches = stretches_of(all, track);
    const off_core_stretch *items = stretches.items;
    if (!items)
        return wispi_all_time();
    size_t next = count_stretches_before(&stretches, time + 1);
    return (wispi_range){next ? items[next - 1].end : 0,
                         next < stretches.count ? items[next].start : WISPI_END_OF_TIME};
}

off_core_time time_off_core(const schedule *all, uint32_t track, wispi_range range)
{
    wispi_array stretches = stretches_of(all, track);
    const off_core_stretch *items = stretches.items;
    size_t last = count_stretches_before(&stretches, range.to);
    if (!last || items[last - 1].end <= range.from || range.to <= range.from)
        return (off_core_time){0};
    size_t first = count_stretches_before(&stretches, range.from);
    return off_core_difference(time_until(items + last - 1, range.to),
                               first ? time_until(items + first - 1, range.from)
                                     : (off_core_time){0});
}
