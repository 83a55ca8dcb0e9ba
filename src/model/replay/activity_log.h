/* What each track did from moment to moment, and inside which spans. A replay prices its points
 * from this, so the trace is read once however many changes are tried. */
#ifndef REPLAY_ACTIVITY_LOG_H
#define REPLAY_ACTIVITY_LOG_H

#include "model/sched/work_graph.h"

/* The names of the spans around some time, each once. Zero is none. */
typedef struct name_path {
    uint32_t parent, name;
    uint64_t ns; /* Spent with just these names around it, working or blocked. */
} name_path;

/* It lasts from the end of the one before. They are numbered from 1. */
typedef struct logged_period {
    int64_t end;
    uint32_t next;
    uint32_t path : 29;
    uint32_t doing : 3;
} logged_period;

typedef struct track_log {
    uint32_t first, last;
    int64_t end, busy_until; /* The second leaves out a wait at the end. */
    uint32_t root;           /* The path around all its spans. */
    activity while_away;
    wispi_array open;
} track_log;

/* It must not move. */
typedef struct activity_log {
    work_graph *graph;
    track_log *tracks;
    wispi_paged periods;
    wispi_array paths;      /* name_path, each after its parent */
    wispi_map path_numbers; /* By parent and name. */
    wispi_map forks;        /* By process and region: the path around its fork. */
} activity_log;

/* The graph is open, and is yet to be built. */
void begin_log(activity_log *log, work_graph *graph);
void free_log(activity_log *log);

/* Returns the time inside each of the clocks' names, to be freed. */
uint64_t *time_in_names(const activity_log *log);

#endif
