#include "query/track_order.h"

#include "base/memory.h"

int compare_tracks(const wispi_track_info *a, const wispi_track_info *b)
{
    if (a->rank != b->rank)
        return COMPARE(a->rank, b->rank);
    int order = COMPARE(a->process, b->process);
    order = order ? order : COMPARE(a->order, b->order);
    return order ? order : COMPARE(a, b);
}

static int in_track_order(const void *first, const void *second)
{
    return compare_tracks(*(const wispi_track_info *const *)first,
                          *(const wispi_track_info *const *)second);
}

void sort_tracks(wispi_array *tracks)
{
    sort_items(tracks, sizeof(wispi_track_info *), in_track_order);
}
