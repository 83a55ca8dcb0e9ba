/* For loops that take a walk's short events themselves, and count ticks from its line's. */
#ifndef QUERY_TICKS_H
#define QUERY_TICKS_H

#include "reader/events/walk.h"

/* How many more ticks stay on the line and in the range, with no need to clamp. */
static inline int64_t clear_ticks(const wispi_walk *walk)
{
    const wispi_line *line = &walk->line;
    double ticks = (double)(int64_t)(walk->tick - line->tick);
    double exact = line->time + ticks * line->rate;
    if (ticks < -1e18 || ticks > 1e18) /* Sums of ticks might overflow. */
        return -1;
    double room = (double)WISPI_MIN(walk->ceiling, walk->range.to) - exact - 1;
    if (exact < (double)walk->now || walk->now < walk->range.from || room <= 0 ||
        exact > 1e15) /* Where a double still holds every nanosecond. */
        return -1;
    return (int64_t)WISPI_MIN(WISPI_MIN(room, 1e15) / line->rate, 1e15);
}

static inline int64_t time_at(wispi_line line, int64_t ticks)
{
    return (int64_t)(line.time + (double)ticks * line.rate);
}

/* In halves: GCC clears a whole one with `rep stos`, which took a fifth of a report's time. */
static inline void clear_span(wispi_span *span)
{
    memset(span, 0, 64);
    memset((char *)span + 64, 0, sizeof *span - 64);
}

#endif
