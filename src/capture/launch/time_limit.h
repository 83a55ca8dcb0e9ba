/* Ends a recording after a time, by pausing it. The program goes on. */
#ifndef LAUNCH_TIME_LIMIT_H
#define LAUNCH_TIME_LIMIT_H

#include "writer/metadata.h"

#include <pthread.h>

typedef struct time_limit {
    metadata_writer *writer;
    uint64_t end_ns;
    uint32_t is_cancelled;
    bool is_quiet, is_running, was_reached;
    pthread_t thread;
} time_limit;

/* Zero is no limit. */
void start_time_limit(time_limit *limit, metadata_writer *writer, int64_t ns, bool is_quiet);
/* Returns whether it was reached. */
bool stop_time_limit(time_limit *limit);

/* Pauses the recording. If it has a heap, this fact then tells the time. */
void pause_at_end(metadata_writer *writer, const char *fact);

#endif
