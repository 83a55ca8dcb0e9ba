/* Watches a recording for spans and frames that run over their budgets. */
#ifndef TRIGGER_TRIGGERS_H
#define TRIGGER_TRIGGERS_H

#include "capture/trigger/incidents.h"

#include <pthread.h>

typedef struct trigger {
    wispi_string name; /* As is_called takes it. */
    int64_t budget;
    bool was_matched;
} trigger;

typedef struct watcher {
    wispi_array triggers; /* trigger */
    incident_log incidents;
    uint64_t missed; /* Events that it could not look at. */

    trace_tail tail;
    work_status status;
    unsigned char *verdicts; /* By site and trigger, for one poll. */
    uint32_t is_ending;
    pthread_t thread;
    bool is_running;
} watcher;

/* Takes such as "query>5ms". Returns NULL, or why the text is no trigger. */
const char *add_trigger(watcher *watch, const char *text);

/* These do nothing if there are no triggers. */
void start_watching(watcher *watch, const char *path, int handle);
/* Takes a last look, and writes the snapshots that were waiting. */
void stop_watching(watcher *watch);
void free_watcher(watcher *watch);

#endif
