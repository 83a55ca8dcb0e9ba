#include "query/schedule.h"

#include "base/memory.h"
#include "query/cursor.h"

/* Returns an array of off_core_stretch. The last may end at WISPI_END_OF_TIME. */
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

static size_t count_stretches_before(const wispi_array *stretches, int64_t time)
{
    size_t low = 0, high = stretches->count;
    WISPI_BISECT(low, high, WISPI_AT(off_core_stretch, *stretches, middle)->start < time);
    return low;
}

/* Appends a stretch, less what overlaps the one before. */
static void add_stretch(wispi_array *stretches, int64_t start, int64_t end, bool is_preempted)
{
    off_core_stretch next = {start, end, {0}, is_preempted};
    if (stretches->count) {
        const off_core_stretch *last = WISPI_AT(off_core_stretch, *stretches, stretches->count - 1);
        next.start = WISPI_MAX(start, last->end);
        next.end = WISPI_MAX(end, next.start);
        next.before = time_until(last, last->end);
    }
    *WISPI_PUSH(off_core_stretch, *stretches) = next;
}

typedef struct schedule_builder {
    const wispi_trace *trace;
    schedule all;
    wispi_map fibers; /* By the site of its runs: a fiber's track, plus one. */
} schedule_builder;

/* Leaves out a hidden thread, unless it may run a fiber that is not hidden. */
static void note_state(void *context, const state_stretch *stretch)
{
    schedule_builder *builder = context;
    if (wispi_track_at(builder->trace, stretch->track)->hidden && !builder->fibers.count)
        return;
    wispi_array *stretches = item_at(&builder->all.tracks, sizeof *stretches, stretch->track);
    if (stretch->state != THREAD_RUNNING)
        add_stretch(stretches, stretch->start, stretch->end, stretch->state == THREAD_PREEMPTED);
}

/* At the end of a fiber's run, gives it the thread's stretches that began in the run. */
static bool follow_run(void *context, const wispi_event *end, const filter_result *seen)
{
    schedule_builder *builder = context;
    bool ends_run = end->kind == WISPI_END && end->span->flags & WISPI_SPAN_RUN;
    uint32_t fiber = ends_run ? wispi_map_get(&builder->fibers, end->site) : 0;
    (void)seen;
    if (!fiber)
        return true;
    wispi_array *own = item_at(&builder->all.tracks, sizeof *own, fiber - 1);
    wispi_array threads = stretches_of(&builder->all, end->track);
    for (size_t i = count_stretches_before(&threads, end->span->start); i < threads.count; i++) {
        const off_core_stretch *away = WISPI_AT(off_core_stretch, threads, i);
        if (away->start >= end->time)
            break;
        add_stretch(own, away->start, WISPI_MIN(away->end, end->time), away->is_preempted);
    }
    return true;
}

schedule build_schedule(const wispi_trace *trace)
{
    schedule_builder builder = {.trace = trace};
    trace_filter everything = no_filter();
    everything.trace = trace;
    if (!trace->tasks.count)
        return builder.all;
    for (uint32_t i = 0; i < trace->tracks.count; i++)
        if (wispi_track_at(trace, i)->is_fiber)
            *wispi_map_at(&builder.fibers, wispi_track_at(trace, i)->run_site) = i + 1;
    visit_thread_states(trace, note_state, &builder);
    /* Only the threads' own events tell which fiber a switch falls in. */
    if (builder.fibers.count && has_switches(&builder.all))
        visit_everything(&everything, "Reading switches", follow_run, &builder);
    wispi_map_free(&builder.fibers);
    return builder.all;
}

void free_schedule(schedule *all)
{
    EACH (wispi_array, stretches, all->tracks)
        wispi_array_free(stretches);
    wispi_array_free(&all->tracks);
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
