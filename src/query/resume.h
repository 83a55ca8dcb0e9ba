/* A walk of one thread that stops where a live file ends, and goes on in a later opening of it. */
#ifndef QUERY_RESUME_H
#define QUERY_RESUME_H

#include "reader/events/walk.h"

/* Zero it to begin at the thread's oldest event. The place is a count of bytes in a chunk, since
 * fitted times move between openings. */
typedef struct resumable_walk {
    wispi_walk walk; /* Its stack outlasts the opening, so spans keep their text at any depth. */
    wispi_event event;
    uint64_t sequence, events; /* Of the chunk that it got to, and up to its place there. */
    uint32_t offset;
    int64_t time;
    uint64_t events_read;
} resumable_walk;

/* Takes from a track the chunks that have been read, and the events that may yet be moved or taken
 * back: those of a signal handler, and the last calls that began after `settled`. */
void trim_track(wispi_trace *trace, wispi_track_info *track, const resumable_walk *reader,
                int64_t settled, wispi_array *buffer);
/* The events of a chunk of the trimmed track that have not been read. */
wispi_bytes unread_events(const wispi_trace *trace, wispi_chunk *chunk,
                          const resumable_walk *reader, wispi_array *buffer);

/* For a trimmed track that has chunks. The sites on the stack must be those of this opening. */
void resume_walk(resumable_walk *reader, const wispi_trace *trace, uint32_t track);
/* Sets the reader's event, or returns false. Only `ends_spans` ends the spans that are open. */
bool step_walk(resumable_walk *reader, bool ends_spans);

#endif
