#include "query/lanes.h"

#include "base/memory.h"
#include "reader/index/render.h"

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

static uint32_t name_of(span_lanes *all, const wispi_event *begin)
{
    const wispi_site_info *site = wispi_site_at(all->trace, begin->site);
    if (site->flags & WISPI_SITE_BY_TEXT) {
        char bytes[WISPI_MAX_RENDERED];
        wispi_builder scratch = wispi_build(bytes, sizeof bytes);
        return wispi_intern(&all->names,
                            wispi_label(all->trace, begin->site, begin->values, &scratch));
    }
    uint32_t *known = item_at(&all->site_names, sizeof *known, begin->site);
    if (!*known)
        *known = wispi_intern(&all->names, wispi_trace_string(all->trace, site->name)) + 1;
    return *known - 1;
}

void follow_event(span_lanes *all, span_lane *lane, const wispi_event *event)
{
    lane->since = event->time;
    if (event->kind == WISPI_BEGIN)
        *WISPI_PUSH(open_span, lane->stack) = (open_span){name_of(all, event), event->site, 0};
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
