/* The slowest spans that ran over their budgets, and the snapshots that show them. */
#ifndef TRIGGER_INCIDENTS_H
#define TRIGGER_INCIDENTS_H

#include "query/tail.h"

typedef struct incident {
    wispi_string name;
    int64_t end, duration;
    /* As the file numbers them. A stream is zero if a snapshot can do without its chunk. */
    uint32_t process, begin_stream, end_stream;
    double turned; /* The part of the ring that may have been written since. */
    char *path;
} incident;

/* Set the first fields, and zero the rest. */
typedef struct incident_log {
    int64_t before, after;
    size_t most;

    wispi_array waiting, kept; /* incident, slowest first. */
    uint64_t count;            /* All that there were. */
    uint64_t overwritten;      /* Those that left the ring before their snapshot. */
    char *stem;
    size_t last_number;
    bool has_warned;
} incident_log;

/* Moves an earlier run's snapshots out of the way. */
void open_incidents(incident_log *log, const char *trace_path);
/* Takes an end while the tail visits it. A span's tag is the recording_thread of its begin. */
void note_incident(incident_log *log, const trace_tail *tail, const wispi_event *end,
                   wispi_string name, int64_t duration);
/* After each reading of the tail: writes the snapshots that are due, or that cannot wait. */
void save_incidents(incident_log *log, trace_tail *tail);
void free_incidents(incident_log *log);

#endif
