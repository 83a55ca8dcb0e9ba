/* How long messages between two files seem to have taken, by those files' own clocks. */
#ifndef CLOCKS_DELAYS_H
#define CLOCKS_DELAYS_H

#include "reader/index/trace.h"

typedef struct delay {
    double time, ns;
} delay;

/* From one source to another. Only the lower convex hull of the delays can decide a fit. */
typedef struct clock_link {
    uint32_t from, to;
    uint64_t messages;
    wispi_array delays; /* delay, in time order */
    size_t room;        /* It is cut down to its hull at this size. */
} clock_link;

typedef struct clock_links {
    wispi_array links; /* clock_link */
    wispi_map numbers; /* By the two sources, plus one. */
} clock_links;

clock_links find_delays(const wispi_trace *trace);
void free_links(clock_links *all);

/* NULL if nothing went that way. */
static inline const clock_link *find_link(const clock_links *all, uint32_t from, uint32_t to)
{
    uint32_t number = wispi_map_get(&all->numbers, wispi_key(from, to));
    return number ? WISPI_AT(clock_link, all->links, number - 1) : NULL;
}

#endif
