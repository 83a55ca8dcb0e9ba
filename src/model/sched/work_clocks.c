#include "model/sched/work_clocks.h"

#include "base/memory.h"
#include "reader/events/flows.h"

#include <stdlib.h>

work_clocks new_clocks(const trace_filter *filter)
{
    return (work_clocks){.filter = filter,
                         .tracks = allocate(filter->trace->tracks.count, sizeof(work_clock)),
                         .lanes.trace = filter->trace};
}

work_clock *advance_clock(work_clocks *clocks, const wispi_event *event, const filter_result *seen)
{
    work_clock *clock = clocks->tracks + event->track, *thread = clocks->tracks + clock->thread;
    if (!wispi_does_work(wispi_track_at(clocks->filter->trace, event->track)))
        return NULL;
    uint64_t ns = (uint64_t)wispi_within(clocks->filter->range, clock->since, event->time);
    if (is_working(clock)) {
        clock->work += ns;
        thread->busy += ns;
    } else if (clock->waits && !clock->away) {
        thread->waiting += ns;
    }
    clock->since = event->time;
    clock->thread = seen->thread;
    return clock;
}

void follow_work(work_clocks *clocks, const wispi_event *event, const filter_result *seen)
{
    work_clock *clock = clocks->tracks + event->track;
    bool begins = event->kind == WISPI_BEGIN;
    if (!begins && event->kind != WISPI_END)
        return;
    if (!is_work(event->span)) {
        uint32_t *open = event->span->flags & WISPI_SPAN_WAIT ? &clock->waits : &clock->away;
        *open = begins ? *open + 1 : *open - 1;
        return;
    }
    const open_span *ending = begins ? NULL : innermost_span(&clock->open);
    clock->shown.count -= ending && ending->name != WISPI_NONE;
    follow_event(&clocks->lanes, &clock->open, event);
    if (!begins)
        return;
    innermost_span(&clock->open)->tag = clock->work;
    if (seen->shown)
        *WISPI_PUSH(size_t, clock->shown) = clock->open.stack.count - 1;
    else
        innermost_span(&clock->open)->name = WISPI_NONE;
}

uint32_t working_name(const work_clock *clock, size_t depth)
{
    const size_t *depths = clock->shown.items;
    size_t low = 0, high = clock->shown.count - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (depths[middle] < depth)
            low = middle + 1;
        else
            high = middle;
    }
    return WISPI_AT(open_span, clock->open.stack, depths[low])->name;
}

void free_clocks(work_clocks *clocks)
{
    for (size_t i = 0; i < clocks->filter->trace->tracks.count; i++) {
        wispi_array_free(&clocks->tracks[i].open.stack);
        wispi_array_free(&clocks->tracks[i].shown);
    }
    free(clocks->tracks);
    free_lanes(&clocks->lanes);
}
