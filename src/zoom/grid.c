#include "zoom/grid.h"

#include "base/memory.h"

#include <stdlib.h>

unsigned level_for(wispi_range range, size_t cells)
{
    unsigned level = 0;
    while ((uint64_t)WISPI_MAX(range.to - range.from, 0) >> level > cells)
        level++;
    return level;
}

/* What starts before the cell to the left and still reaches the view is longer than a cell, and so
 * has no rival in its own. */
wispi_range reach_of(const zoom_view *view)
{
    int64_t cell = INT64_C(1) << view->level;
    return (wispi_range){(view->range.from & -cell) - cell, view->range.to | (cell - 1)};
}

/* Column 0 is for all that starts earlier. */
zoom_grid new_grid(const zoom_view *view, row_kind kind)
{
    zoom_grid grid = {.view = *view,
                      .keeps_values = has_values(kind),
                      .first_cell = (view->range.from >> view->level) - 2};
    if (grid.keeps_values) {
        grid.view.first_depth = 0;
        grid.view.end_depth = COUNTER_DEPTHS;
    }
    grid.width = (size_t)((view->range.to >> view->level) - grid.first_cell) + 1;
    grid.cells =
        allocate(grid.width * (grid.view.end_depth - grid.view.first_depth), sizeof *grid.cells);
    return grid;
}

static bool beats(const zoom_item *item, const zoom_item *other, uint32_t depth)
{
    double value = number_of_item(item), rival = number_of_item(other);
    if (depth == LATEST)
        return item->start >= other->start;
    return value == rival ? item->start < other->start : (value > rival) == (depth == GREATEST);
}

static inline void offer(zoom_grid *grid, const item_set *set, const zoom_item *item, size_t column,
                         uint32_t depth)
{
    uint32_t *cell = grid->cells + (depth - grid->view.first_depth) * grid->width + column;
    if (!*cell) {
        wispi_reserve(&grid->kept.items, (grid->kept.items.count + 1) * sizeof *item);
        *cell = (uint32_t)++grid->kept.items.count;
    } else {
        const zoom_item *other = WISPI_AT(zoom_item, grid->kept.items, *cell - 1);
        if (grid->keeps_values ? !beats(item, other, depth) : !outlasts(item, other))
            return;
    }
    zoom_item *kept = WISPI_AT(zoom_item, grid->kept.items, *cell - 1);
    *kept = *item;
    kept->depth = (uint16_t)depth;
    if (item->text_size)
        set_text(&grid->kept, kept, text_of_item(set, item));
}

void offer_items(zoom_grid *grid, const item_set *set)
{
    const zoom_view view = grid->view;
    EACH (zoom_item, item, set->items) {
        int64_t column = WISPI_MAX((item->start >> view.level) - grid->first_cell, 0);
        if (column >= (int64_t)grid->width || (!column && item->end < view.range.from))
            continue;
        if (!grid->keeps_values && item->depth >= view.first_depth && item->depth < view.end_depth)
            offer(grid, set, item, (size_t)column, item->depth);
        /* Of several at one time, only the one that was latest can be so again. */
        for (uint32_t depth = 0; grid->keeps_values && depth < COUNTER_DEPTHS; depth++)
            if (depth != LATEST || item->depth == LATEST)
                offer(grid, set, item, (size_t)column, depth);
    }
}

void finish_grid(zoom_grid *grid, item_set *result)
{
    size_t count = grid->width * (grid->view.end_depth - grid->view.first_depth);
    wispi_range range = grid->view.range;
    wispi_reserve(&result->items,
                  (result->items.count + grid->kept.items.count) * sizeof(zoom_item));
    for (size_t i = 0; i < count; i++) {
        if (!grid->cells[i])
            continue;
        const zoom_item *item = WISPI_AT(zoom_item, grid->kept.items, grid->cells[i] - 1);
        if (!grid->keeps_values && (item->end < range.from || item->start > range.to))
            continue;
        zoom_item *copy = WISPI_AT(zoom_item, result->items, result->items.count++);
        *copy = *item;
        if (item->text_size)
            set_text(result, copy, text_of_item(&grid->kept, item));
    }
    free(grid->cells);
    free_items(&grid->kept);
}
