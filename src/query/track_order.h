/* The order in which tracks are shown. */
#ifndef QUERY_TRACK_ORDER_H
#define QUERY_TRACK_ORDER_H

#include "reader/index/trace.h"

/* By process, then by WISP_THREAD_ORDER, then as they first recorded. */
int compare_tracks(const wispi_track_info *a, const wispi_track_info *b);
/* Puts an array of pointers to tracks in that order. */
void sort_tracks(wispi_array *tracks);

#endif
