#include "capture/trigger/incidents.h"

#include "base/memory.h"
#include "base/message.h"
#include "base/system.h"
#include "files/destination.h"
#include "load/open.h"
#include "recorder/storage/claim.h"
#include "writer/snapshot.h"

#include <stdlib.h>

static char *snapshot_path(const incident_log *log, size_t number)
{
    return format_text("%s.trigger-%zu.wisp", log->stem, number);
}

static bool exists(const char *path)
{
    return kind_at(path) != KIND_MISSING;
}

void open_incidents(incident_log *log, const char *trace_path)
{
    enum { WIDEST_GAP = 16 }; /* Of numbers, where snapshots were deleted. */
    log->stem = copy_text(trace_path);
    char *dot = strrchr(log->stem, '.');
    if (dot && !strcmp(dot, ".wisp"))
        *dot = 0;
    for (size_t number = 1, gap = 0; gap < WIDEST_GAP; number++) {
        char *path = snapshot_path(log, number);
        gap = exists(path) ? 0 : gap + 1;
        if (found_at(path) == WISPI_FOUND_TRACE)
            wispi_keep_old(path, is_writing_forced());
        free(path);
    }
}

static incident *least_slow(const wispi_array *incidents)
{
    return WISPI_AT(incident, *incidents, incidents->count - 1);
}

static bool has_place(const incident_log *log, const wispi_array *incidents, int64_t duration)
{
    return incidents->count < log->most || duration > least_slow(incidents)->duration;
}

static void free_incident(const incident *slow)
{
    free_string(slow->name);
    free(slow->path);
}

/* It has a place. */
static void insert(const incident_log *log, wispi_array *incidents, incident slow)
{
    if (incidents->count < log->most)
        WISPI_PUSH(incident, *incidents);
    else
        free_incident(least_slow(incidents));
    incident *place = least_slow(incidents);
    for (; place != incidents->items && place[-1].duration < slow.duration; place--)
        *place = place[-1];
    *place = slow;
}

static uint32_t stream_of(const wispi_trace *trace, uint32_t thread)
{
    return thread == WISPI_NONE ? 0 : wispi_track_at(trace, thread)->stream;
}

/* Later chunks tell of the open spans of a thread or a fiber, but an async span needs its begin. */
void note_incident(incident_log *log, const trace_tail *tail, const wispi_event *end,
                   wispi_string name, int64_t duration)
{
    const wispi_trace *trace = &tail->trace;
    bool is_async = wispi_is_async_track(trace, end->track);
    const wispi_track_info *track = wispi_track_at(trace, end->track);
    log->count++;
    if (has_place(log, &log->kept, duration) && has_place(log, &log->waiting, duration))
        insert(log, &log->waiting,
               (incident){.name = copy_string(name),
                          .end = end->time,
                          .duration = duration,
                          .process = wispi_process_at(trace, track->process)->number,
                          .begin_stream = is_async ? stream_of(trace, (uint32_t)end->span->tag) : 0,
                          .end_stream = stream_of(trace, recording_thread(tail, end))});
}

/* Once there are enough snapshots, a new one takes the place of the least slow. */
static char *choose_path(incident_log *log)
{
    if (log->kept.count == log->most && wispi_may_replace(found_at(least_slow(&log->kept)->path)))
        return copy_text(least_slow(&log->kept)->path);
    for (;;) {
        char *path = snapshot_path(log, ++log->last_number);
        if (!exists(path))
            return path;
        free(path);
    }
}

static bool reaches_back(const wispi_trace *trace, uint32_t process, uint32_t stream, int64_t time)
{
    EACH (wispi_track_info, track, trace->tracks)
        if (track->chunk_count && track->stream == stream &&
            wispi_process_at(trace, track->process)->number == process)
            return wispi_chunk_at(trace, track->first_chunk)->time <= time;
    return !stream;
}

static bool still_holds(const wispi_trace *trace, const incident *slow)
{
    return reaches_back(trace, slow->process, slow->end_stream, slow->end) &&
           reaches_back(trace, slow->process, slow->begin_stream, slow->end - slow->duration);
}

static bool save(incident_log *log, const wispi_trace *trace, const wispi_array *named,
                 incident *slow)
{
    wispi_range range = {WISPI_MAX(slow->end - slow->duration - log->before, 0),
                         slow->end + log->after};
    if (!has_place(log, &log->kept, slow->duration))
        return false;
    if (!still_holds(trace, slow)) {
        log->overwritten++;
        return false;
    }
    slow->path = choose_path(log);
    int error = try_snapshot(&(snapshot_request){.trace = trace, .named = named, .range = range},
                             slow->path);
    if (error && !log->has_warned)
        say("warning: cannot write the snapshot %s: %s", slow->path,
            wispi_output_error_text(error));
    log->has_warned = log->has_warned || error;
    return !error;
}

/* A busy thread may have well under all of the ring, and the next poll may come late. */
static bool is_due(const incident_log *log, const trace_tail *tail, const incident *slow)
{
    return tail->is_last || tail->time >= slow->end + log->after ||
           slow->turned + tail->turned > 0.25;
}

void save_incidents(incident_log *log, trace_tail *tail)
{
    static const wispi_live whole = {.now_ns = wispi_os_monotonic_ns};
    wispi_trace trace = {0};
    wispi_array named = {0};
    size_t left = 0;
    EACH (incident, slow, log->waiting) {
        slow->turned += tail->turned;
        if (!is_due(log, tail, slow)) {
            *WISPI_AT(incident, log->waiting, left++) = *slow;
            continue;
        }
        if (!trace.sources.count) {
            open_unnamed_trace(&trace, tail->path, tail->handle, &whole);
            named = name_functions_with(&tail->namer, &trace);
        }
        /* If the ring has turned since the poll, the poll's own copy is all that is left. */
        if (still_holds(&trace, slow) ? save(log, &trace, &named, slow)
                                      : save(log, &tail->trace, &tail->named, slow))
            insert(log, &log->kept, *slow);
        else
            free_incident(slow);
    }
    log->waiting.count = left;
    wispi_array_free(&named);
    close_trace(&trace);
}

void free_incidents(incident_log *log)
{
    EACH (incident, slow, log->kept)
        free_incident(slow);
    wispi_array_free(&log->kept);
    wispi_array_free(&log->waiting);
    free(log->stem);
}
