/* The zoom index: for any view of a timeline, the longest item of each pixel, in a time that does
 * not depend on the size of the trace. docs/internals/design.md says how. Threads may ask at once.
 */
#ifndef ZOOM_ZOOM_H
#define ZOOM_ZOOM_H

#include "zoom/grid.h"

enum { MAX_CELLS = 16384 };

typedef struct zoom_row {
    row_kind kind;
    uint32_t owner, detail;
    uint32_t depths;
    uint64_t count;
    wispi_range range; /* From its first start to its last end. */
    uint32_t root;
} zoom_row;

typedef struct zoom_index {
    const wispi_trace *trace;
    wispi_array rows; /* zoom_row, by kind, owner and detail. */
    bool was_cached;

    wispi_array nodes;
    int handle;
    uint64_t size;
    struct settled_index *settled; /* Of a live trace: what the next opening can use again. */
} zoom_index;

/* Another thread may read these at any time. */
typedef struct zoom_progress {
    wispi_atomic_64 done, total;
} zoom_progress;

typedef struct zoom_request {
    wispi_trace *trace; /* With no track hidden. */
    const char *cache;  /* A path, or NULL. What is there is used if it fits, and else replaced. */
    bool rebuilds;      /* Even if it seems to fit. */
    size_t workers;     /* Zero for all cores. */
    zoom_progress *progress;
    bool may_grow;
    const zoom_index *earlier; /* That of the same trace before it grew, or NULL. */
} zoom_request;

/* Returns 0, or the errno value of a failed write. If the cache cannot be written, a temporary file
 * takes its place. */
int open_zoom(zoom_index *index, const zoom_request *request);
void close_zoom(zoom_index *index);

/* Adds to the result, for each depth and cell, the longest item that starts there, if it touches
 * the range. A row of values gives three for each cell, and the last value before the first cell.
 * A row of arrows gives all, unless there are thousands.
 * The view has at most MAX_CELLS, and lies between 0 and WISPI_END_OF_TIME.
 * False if the index is damaged: open it again with `rebuilds`. */
bool query_zoom(const zoom_index *index, const zoom_row *row, zoom_view view, item_set *result);

/* Each item is in one leaf. */
typedef struct zoom_leaf {
    const zoom_row *row;
    wispi_range starts;
    uint32_t node;
    uint64_t count;
} zoom_leaf;

/* Adds to an array of zoom_leaf those of a row that may have an item which touches the range.
 * Returns how many items those have that lie wholly in it. */
uint64_t list_leaves(const zoom_index *index, const zoom_row *row, wispi_range range,
                     wispi_array *leaves);
/* Adds every item that touches the range. False if the index is damaged. */
bool read_range(const zoom_index *index, const zoom_row *row, wispi_range range, item_set *result);
/* Returns NULL if there is none. */
const zoom_row *find_row(const zoom_index *index, row_kind kind, uint32_t owner, uint32_t detail);
/* Adds all its items. False if the index is damaged. */
bool read_leaf(const zoom_index *index, const zoom_leaf *leaf, item_set *result);

#endif
