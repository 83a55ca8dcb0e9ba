#include "analyse/work_clocks.h"

#include "base/memory.h"
#include "decode/flows.h"

#include <stdlib.h>

work_clocks new_clocks(const trace_filter *filter)
{
    return (work_clocks){.filter = filter,
                         .tracks = allocate(filter->trace->tracks.count, sizeof(work_clock)),
                         .lanes.trace = filter->trace};
}

work_clock *advance_clock(work_clocks *clocks, const wispi_event *event, const sighting *seen)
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

void follow_work(work_clocks *clocks, const wispi_event *event, const sighting *seen)
{
    work_clock *clock = clocks->tracks + event->track;
    bool begins = event->kind == WISPI_BEGIN;
    if (!begins && event->kind != WISPI_END)
        return;
    uint32_t *open = event->span->flags & WISPI_SPAN_WAIT ? &clock->waits : &clock->away;
    if (is_work(event->span)) {
        follow_event(&clocks->lanes, &clock->open, event);
        if (begins)
            innermost_span(&clock->open)->tag = clock->work;
        if (begins && !seen->shown)
            innermost_span(&clock->open)->name = WISPI_NONE;
        if (!seen->shown)
            return;
        open = &clock->shown;
    }
    *open = begins ? *open + 1 : *open - 1;
}

void free_clocks(work_clocks *clocks)
{
    for (size_t i = 0; i < clocks->filter->trace->tracks.count; i++)
        wispi_array_free(&clocks->tracks[i].open.stack);
    free(clocks->tracks);
    free_lanes(&clocks->lanes);
}
