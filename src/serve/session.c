#include "serve/session.h"

#include "base/memory.h"
#include "base/progress.h"
#include "base/system.h"
#include "load/open.h"
#include "os/os.h"

#include <stdlib.h>

enum {
    POLL_MS = 50,
    MIN_REST_NS = 400000000,
    REST_PER_COST = 3,
    WORTH_A_CACHE = 8 << 20, /* Bytes of events. */
    ID_BITS = 52             /* They fit a JavaScript number. */
};

static uint64_t id_from(uint64_t first, uint64_t second)
{
    uint64_t hash = (first ^ first >> 31) * UINT64_C(0x9e3779b97f4a7c15) + second;
    hash = (hash ^ hash >> 29) * UINT64_C(0xd6e8feb86659fd93);
    return hash >> (64 - ID_BITS);
}

static uint64_t id_of_name(const wispi_trace *trace, uint32_t string)
{
    wispi_string name = wispi_trace_string(trace, string);
    return wispi_checksum(name.bytes, name.size);
}

uint64_t id_of_process(const viewed_trace *viewed, uint32_t process)
{
    const wispi_process_info *info = wispi_process_at(&viewed->trace, process);
    return id_from(*WISPI_AT(uint64_t, viewed->file_ids, info->source),
                   info->is_unjoined ? ~info->pid : info->number);
}

static uint64_t id_of_track(const viewed_trace *viewed, const wispi_track_info *track)
{
    /* The reader numbers the threads that only the kernel saw anew at each opening. */
    bool has_stream =
        wispi_map_get(&viewed->trace.track_numbers, wispi_key(track->process, track->stream));
    uint64_t own = !track->is_thread && !track->is_fiber ? id_of_name(&viewed->trace, track->name)
                   : track->is_thread && !has_stream     ? ~track->tid
                                                         : track->stream;
    return id_from(id_of_process(viewed, track->process) + track->is_thread +
                       UINT64_C(2) * track->is_fiber,
                   own);
}

static uint64_t id_of_row(const viewed_trace *viewed, const zoom_row *row)
{
    if (row->kind <= ROW_LOST)
        return id_from(*WISPI_AT(uint64_t, viewed->track_ids, row->owner) + row->kind, row->detail);
    if (row->kind == ROW_CORE)
        return id_from(*WISPI_AT(uint64_t, viewed->file_ids, row->owner) + row->kind, row->detail);
    return id_from(id_of_process(viewed, row->owner) + row->kind,
                   id_of_name(&viewed->trace, row->detail));
}

/* Equal ids take consecutive ones. */
static void add_id(wispi_array *ids, wispi_map *numbers, uint64_t id)
{
    while (wispi_map_get(numbers, id))
        id++;
    *WISPI_PUSH(uint64_t, *ids) = id;
    *wispi_map_at(numbers, id) = (uint32_t)ids->count;
}

static void give_ids(viewed_trace *viewed)
{
    wispi_map files = {0}, tracks = {0};
    /* A file goes by its path, because its place changes when a folder gains another. */
    EACH (wispi_source, source, viewed->trace.sources) {
        const char *path = file_of(source)->path;
        add_id(&viewed->file_ids, &files, id_from(wispi_checksum(path, strlen(path)), 0));
    }
    EACH (wispi_track_info, track, viewed->trace.tracks)
        add_id(&viewed->track_ids, &tracks, id_of_track(viewed, track));
    EACH (zoom_row, row, viewed->index.rows)
        add_id(&viewed->row_ids, &viewed->row_numbers, id_of_row(viewed, row));
    wispi_map_free(&files);
    wispi_map_free(&tracks);
}

/* To be freed. NULL if the index is not worth keeping. */
static char *cache_path(const viewed_trace *viewed)
{
    uint64_t bytes = 0;
    EACH (wispi_chunk, chunk, viewed->trace.chunks)
        bytes += chunk->size;
    if (viewed->is_live || viewed->trace.sources.count > 1 ||
        file_of(viewed->trace.sources.items)->imported_size || bytes < WORTH_A_CACHE)
        return NULL;
    return format_text("%s.index", file_of(viewed->trace.sources.items)->path);
}

/* Zero if one of the files is gone. */
static uint64_t stamp_of_files(const wispi_trace *trace)
{
    uint64_t stamp = 1, size = 0;
    EACH (wispi_source, source, trace->sources) {
        int handle = open_to_read(file_of(source)->path);
        if (handle < 0)
            return 0;
        kind_of(handle, &size);
        stamp = id_from(id_from(stamp, size), changed_at(handle));
        close_handle(handle);
    }
    return stamp;
}

bool has_changed_on_disk(const viewed_trace *viewed)
{
    uint64_t stamp = stamp_of_files(&viewed->trace);
    return stamp && stamp != viewed->stamp;
}

void open_again(view_session *session)
{
    pthread_mutex_lock(&session->lock);
    *session->failure = '\0';
    WISPI_STORE(&session->needs_rebuild, session->current != NULL);
    pthread_mutex_unlock(&session->lock);
}

viewed_trace *use_trace(view_session *session)
{
    pthread_mutex_lock(&session->lock);
    viewed_trace *viewed = session->current;
    if (viewed)
        viewed->users++;
    pthread_mutex_unlock(&session->lock);
    return viewed;
}

void give_back_trace(view_session *session, viewed_trace *viewed)
{
    pthread_mutex_lock(&session->lock);
    bool is_unused = viewed && !--viewed->users;
    pthread_mutex_unlock(&session->lock);
    if (!is_unused)
        return;
    close_zoom(&viewed->index);
    free_schedule(&viewed->switches);
    wispi_array_free(&viewed->file_ids);
    wispi_array_free(&viewed->track_ids);
    wispi_array_free(&viewed->row_ids);
    wispi_map_free(&viewed->row_numbers);
    close_trace(&viewed->trace);
    free(viewed);
}

/* A new fit of the clock would move the events that have been shown, which go by their starts. So
 * it applies only from the time of the last opening on. */
static void keep_clock(wispi_source *source, const wispi_source *old)
{
    uint64_t from = old->header.taken_ns;
    wispi_array pieces = {0};
    append_items(&pieces, sizeof(wispi_piece), old->pieces.items, old->pieces.count);
    for (size_t i = 0; i < source->pieces.count; i++) {
        wispi_piece piece = *WISPI_AT(wispi_piece, source->pieces, i);
        const wispi_piece *last = WISPI_AT(wispi_piece, pieces, pieces.count - 1);
        if (i + 1 < source->pieces.count &&
            WISPI_AT(wispi_piece, source->pieces, i + 1)->start.ns <= from)
            continue;
        if (piece.start.ns < from)
            piece.start = (wispi_sync_point){
                .tick = piece.start.tick + (uint64_t)((double)(from - piece.start.ns) / piece.rate),
                .ns = from};
        if (piece.start.ns > last->start.ns && (piece.start.ns > from || piece.rate != last->rate))
            *WISPI_PUSH(wispi_piece, pieces) = piece;
    }
    wispi_array_free(&source->pieces);
    source->pieces = pieces;
}

static void keep_clocks(wispi_trace *trace, const wispi_trace *earlier)
{
    EACH (wispi_source, source, trace->sources) {
        EACH (const wispi_source, old, earlier->sources) {
            if (old->header.id != source->header.id || !old->pieces.count)
                continue;
            if (old->is_live) {
                keep_clock(source, old);
            } else {
                source->pieces.count = 0;
                append_items(&source->pieces, sizeof(wispi_piece), old->pieces.items,
                             old->pieces.count);
            }
        }
    }
    wispi_time_trace(trace);
}

/* Indexes the trace, which it takes, and shows it in place of the last opening. */
static bool publish(view_session *session, wispi_trace *trace, bool rebuilds, work_status *status)
{
    viewed_trace *viewed = allocate(1, sizeof *viewed), *old = session->current;
    *viewed =
        (viewed_trace){.trace = *trace, .generation = old ? old->generation + 1 : 1, .users = 1};
    EACH (wispi_source, source, viewed->trace.sources)
        viewed->is_live |= source->is_live;
    viewed->stamp = stamp_of_files(trace);
    bool has_grown = old && old->is_live;
    char *cache = has_grown ? NULL : cache_path(viewed);
    work_status *outer = work_for(status);
    if (has_grown)
        keep_clocks(&viewed->trace, &old->trace);
    progress_begin("Indexing", visible_bytes(trace));
    int error = open_zoom(&viewed->index,
                          &(zoom_request){.trace = &viewed->trace,
                                          .cache = cache,
                                          .rebuilds = rebuilds,
                                          .progress = &session->progress,
                                          .may_grow = viewed->is_live || has_grown,
                                          .earlier = has_grown && !rebuilds ? &old->index : NULL});
    progress_end();
    free(cache);
    if (error)
        set_error(status, "cannot write the zoom index to a temporary file: %s",
                  wispi_os_error_text(error));
    else
        viewed->switches = build_schedule(&viewed->trace);
    work_for(outer);
    if (should_stop(status)) {
        give_back_trace(session, viewed);
        return false;
    }
    give_ids(viewed);
    pthread_mutex_lock(&session->lock);
    session->current = viewed;
    pthread_mutex_unlock(&session->lock);
    give_back_trace(session, old);
    return true;
}

bool begin_session(view_session *session, wispi_trace *first, work_status *status)
{
    uint64_t began = wispi_os_monotonic_ns();
    if (!publish(session, first, session->needs_rebuild, status))
        return false;
    warn_of_damage(&session->current->trace);
    WISPI_STORE(&session->opening_ns, wispi_os_monotonic_ns() - began);
    return true;
}

static bool is_to_be_opened(view_session *session, uint64_t due)
{
    pthread_mutex_lock(&session->lock);
    bool has_failed = *session->failure;
    pthread_mutex_unlock(&session->lock);
    return !has_failed && (WISPI_LOAD(&session->needs_rebuild) ||
                           (session->current->is_live && wispi_os_monotonic_ns() >= due));
}

static void reopen(view_session *session)
{
    work_status status = {.is_quiet = true};
    wispi_trace trace;
    bool rebuilds = WISPI_LOAD(&session->needs_rebuild);
    uint64_t began = wispi_os_monotonic_ns();
    bool is_shown = session->open(session->context, &trace, &status) &&
                    publish(session, &trace, rebuilds, &status);
    WISPI_STORE(&session->opening_ns, wispi_os_monotonic_ns() - began);
    if (!is_shown)
        say("the trace is shown as it last was: %s", status.message);
    pthread_mutex_lock(&session->lock);
    memcpy(session->failure, status.message, sizeof session->failure);
    if (rebuilds)
        WISPI_STORE(&session->needs_rebuild, false);
    pthread_mutex_unlock(&session->lock);
}

void keep_session(view_session *session)
{
    for (;;) {
        uint64_t due =
            wispi_os_monotonic_ns() + WISPI_MAX(session->opening_ns * REST_PER_COST, MIN_REST_NS);
        while (!is_to_be_opened(session, due))
            sleep_ms(POLL_MS);
        reopen(session);
    }
}
