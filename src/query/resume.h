/* Keeps a thread's place in a live file, so that its readers stop where the file ends and go on
 * when it has grown. */
#ifndef QUERY_RESUME_H
#define QUERY_RESUME_H

#include "reader/events/demux.h"

/* A place in a thread's events. It counts bytes, since fitted times move as a trace grows. */
typedef struct stream_place {
    uint64_t sequence;
    uint32_t offset;
} stream_place;

/* Zero it to begin at the thread's oldest event. */
typedef struct live_thread {
    wispi_walk walk; /* Its stack outlasts the poll, so spans keep their text at any depth. */
    wispi_event event;
    int64_t time;          /* Of the last event that it gave. */
    uint32_t demux_cursor; /* Plus one. */

    stream_place read, seen; /* What lies between them was held back. */
    uint64_t events;         /* Those that were recorded before `read`. */
    uint64_t events_read;

    wispi_chunk *cut, uncut; /* The chunk that hold_back shortened, and how it was. */
} live_thread;

/* Takes from a track the chunks that have been read, and the events that may yet be moved or taken
 * back: those of a signal handler, and the last calls that began after `settled`. */
void trim_track(wispi_trace *trace, wispi_track_info *track, const live_thread *thread,
                int64_t settled, wispi_array *buffer);

/* Returns the time of the last event that was held back before, or -1 if there is none. If a ring
 * has overwritten it, returns `fallback`. */
int64_t time_held(const wispi_trace *trace, const wispi_track_info *track,
                  const live_thread *thread, int64_t fallback, wispi_array *buffer);
/* Ends a trimmed track before its first event that is later than `horizon`, in a chunk with fibers
 * or async spans. Returns whether there is one. */
bool hold_back(wispi_trace *trace, wispi_track_info *track, live_thread *thread, int64_t horizon,
               wispi_array *buffer);
/* Makes the chunk that hold_back cut whole again, once the track has been read. */
void undo_cut(live_thread *thread);

/* Returns a cursor before the first unread event of one of a trimmed track's chunks. */
wispi_chunk_cursor open_unread(const wispi_trace *trace, wispi_chunk *chunk,
                               const live_thread *thread, wispi_array *buffer);
uint32_t unread_size(const wispi_chunk *chunk, const live_thread *thread);

/* Readies the thread's walk and the demux for the rest of a trimmed track, and counts it as read.
 */
void resume_thread(live_thread *thread, wispi_demux *demux, uint32_t track);
/* Sets the thread's event, or returns false. Only `ends_spans` ends the spans that are open. */
bool step_thread(live_thread *thread, bool ends_spans);

#endif
