/* The trace that is being viewed. A live one is opened again and again. */
#ifndef SERVE_SESSION_H
#define SERVE_SESSION_H

#include "base/status.h"
#include "query/schedule.h"
#include "zoom/zoom.h"

#include <pthread.h>

/* One opening. It never changes, and lasts while anyone uses it. */
typedef struct viewed_trace {
    wispi_trace trace;
    zoom_index index;
    schedule switches;
    /* Of uint64_t. These stay the same from one opening to the next. */
    wispi_array file_ids, track_ids, row_ids;
    wispi_map row_numbers; /* By id, plus one. */
    uint64_t generation;
    uint64_t stamp; /* Of its files, as they were. */
    bool is_live;
    size_t users;
} viewed_trace;

typedef struct view_session {
    bool (*open)(void *context, wispi_trace *trace, work_status *status);
    void *context;

    pthread_mutex_t lock;
    viewed_trace *current; /* NULL until the first index is built. */
    zoom_progress progress;
    wispi_atomic_64 opening_ns; /* How long the last opening took. */
    bool needs_rebuild;
    char failure[LONGEST_MESSAGE]; /* Why the last opening failed, or empty. */
} view_session;

/* Takes the first opening, and indexes it. */
bool begin_session(view_session *session, wispi_trace *first, work_status *status);
/* Keeps the session up to date for good. */
_Noreturn void keep_session(view_session *session);

/* NULL if there is none yet. Give it back. */
viewed_trace *use_trace(view_session *session);
void give_back_trace(view_session *session, viewed_trace *viewed);

/* Is something else at its path now, as after a new recording? */
bool has_changed_on_disk(const viewed_trace *viewed);
/* Soon, even if the last opening failed. */
void open_again(view_session *session);

uint64_t id_of_process(const viewed_trace *viewed, uint32_t process);

#endif
