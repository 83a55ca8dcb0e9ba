/* Single items. An item's id is its row, depth and start, and its ordinal among the items that
 * share those: the longest is 0, and the others follow as they were recorded. */
#ifndef SERVE_HITS_H
#define SERVE_HITS_H

#include "report/report.h"
#include "serve/api.h"

typedef struct hit {
    const zoom_row *row; /* NULL if there is none. */
    zoom_item item;
    size_t ordinal;
} hit;

/* Takes the id from the parameters. Of the item, it has only the start and the depth. */
hit id_parameter(const api_call *call);

/* Fills an empty set with the items of that row, depth and start, by their ordinals. */
void list_twins(api_call *call, const hit *place, item_set *twins);

/* Returns the item that the parameters name, whose text is among the twins, or sets the error. */
hit find_hit(api_call *call, item_set *twins);

one_call place_of_span(const wispi_trace *trace, const hit *span);

/* The result may point into `scratch`. */
wispi_string label_of_item(const wispi_trace *trace, const zoom_row *row, const item_set *set,
                           const zoom_item *item, wispi_builder *scratch);

/* As a table of one row, or of none. */
void put_hit(const api_call *call, const char *key, const hit *found);

#endif
