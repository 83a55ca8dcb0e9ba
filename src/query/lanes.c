#include "query/lanes.h"

#include "base/memory.h"
#include "query/span_names.h"

span_lane *lane_of(span_lanes *all, const wispi_event *event)
{
    uint32_t *number = wispi_map_at(&all->numbers, wispi_key(event->track, event->lane));
    if (!*number) {
        *number = (uint32_t)all->numbers.count;
        *WISPI_PUSH(span_lane, all->lanes) =
            (span_lane){.number = *number - 1, .track = event->track};
    }
    return WISPI_AT(span_lane, all->lanes, *number - 1);
}

void follow_event(span_lanes *all, span_lane *lane, const wispi_event *event)
{
    lane->since = event->time;
    if (event->kind == WISPI_BEGIN)
        *WISPI_PUSH(open_span, lane->stack) = (open_span){
            number_span_name(all->trace, event, &all->names, &all->site_names), event->site, 0};
    else
        lane->stack.count -= lane->stack.count != 0;
}

void free_lanes(span_lanes *all)
{
    EACH (span_lane, lane, all->lanes)
        wispi_array_free(&lane->stack);
    wispi_array_free(&all->lanes);
    wispi_map_free(&all->numbers);
    wispi_strings_free(&all->names);
    wispi_array_free(&all->site_names);
}
