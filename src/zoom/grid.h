/* Time cut into cells of 2^level nanoseconds. Each cell of each depth keeps the longest item that
 * starts in it, so what a fine grid keeps is enough to fill any coarser one. */
#ifndef ZOOM_GRID_H
#define ZOOM_GRID_H

#include "zoom/items.h"

typedef struct zoom_view {
    wispi_range range;
    unsigned level;
    uint32_t first_depth, end_depth;
} zoom_view;

typedef struct zoom_grid {
    zoom_view view;
    bool keeps_values;
    int64_t first_cell;
    size_t width;
    uint32_t *cells; /* By depth and column: an item plus one. */
    item_set kept;
} zoom_grid;

/* The finest level at which a range has at most about that many cells. */
unsigned level_for(wispi_range range, size_t cells);
/* Whatever decides a view starts or ends in here. */
wispi_range reach_of(const zoom_view *view);

zoom_grid new_grid(const zoom_view *view, row_kind kind);
void offer_items(zoom_grid *grid, const item_set *set);
/* Adds the items that touch the range, by depth and then by time, and frees the grid. */
void finish_grid(zoom_grid *grid, item_set *result);

static inline bool outlasts(const zoom_item *item, const zoom_item *other)
{
    int64_t duration = item->end - item->start, rival = other->end - other->start;
    return duration > rival || (duration == rival && item->start < other->start);
}

#endif
