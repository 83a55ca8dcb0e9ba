/* What the callbacks of OpenMP share. docs/internals/runtimes.md says what they record. */
#ifndef LIBRARIES_OPENMP_H
#define LIBRARIES_OPENMP_H

#include "preload/libraries/ompt.h"
#include "preload/probes/waiters.h"
#include "preload/runtime_events.h"

#pragma GCC visibility push(hidden)

typedef struct omp_thread omp_thread;
typedef union omp_record omp_record;

/* The barrier or the taskgroup that waits for a task. A key of zero is none. */
typedef struct omp_scope {
    uint64_t key;
    wisp_site *site;
} omp_scope;

typedef struct omp_region {
    uint64_t id;
    wisp_site *site;
    const void *place, *return_address;
    uint64_t ended_at; /* The tick, or zero while it goes on. */
    uint32_t users;
} omp_region;

enum { LISTED_DEPENDENCES = 10 };

typedef struct omp_dependences {
    struct omp_dependences *more;
    uint32_t count, writes; /* The second has a bit for each. */
    uint64_t keys[LISTED_DEPENDENCES];
} omp_dependences;

typedef struct omp_taskgroup {
    struct omp_taskgroup *outer;
    omp_scope scope_before;
} omp_taskgroup;

typedef struct omp_task {
    uint64_t id, parent_id;
    wisp_site *site;
    wisp_site *loop_site; /* For the tasks that the runtime makes of a taskloop. */
    omp_scope own_scope, inner_scope;
    uint64_t barrier_key; /* Of an implicit task: that of its team's next barrier. */
    omp_dependences *dependences;
    omp_taskgroup *groups;
    const omp_thread *running_on;
    bool has_children, has_started, is_undeferred, is_final;
    bool is_alone; /* Its team has one thread, so the runtime defers nothing. */
} omp_task;

typedef enum { TASK_FRAME, LOOP_FRAME, WAIT_FRAME } frame_kind;

/* A span that a thread has open. */
typedef struct omp_frame {
    frame_kind kind;
    bool is_implicit;
    uint32_t token;
    omp_task *task;     /* That it is or belongs to. It may be gone, if it went on elsewhere. */
    omp_region *region; /* Of an implicit task. */
    omp_task *awaited;  /* Of a wait for dependences: what stands for it. */
} omp_frame;

typedef struct known_construct {
    const void *return_address;
    const char *kind;
    wisp_site *site;
} known_construct;

enum { KNOWN_CONSTRUCTS = 128 };

struct omp_thread {
    omp_frame *frames;
    uint32_t depth, room;
    omp_record *free_records;
    uint64_t last_id;
    bool is_worker;
    const void *wanted_lock;
    uint64_t wanted_since;
    unsigned libraries_closed;
    omp_thread *next_idle;
    known_construct constructs[KNOWN_CONSTRUCTS];
    omp_record *returned_records; /* By other threads. */
};

/* Tasks are often made by one thread and ended by another, so each record knows where it belongs.
 */
union omp_record {
    struct {
        union {
            omp_record *next;
            omp_task task;
            omp_region region;
            omp_dependences dependences;
            omp_taskgroup group;
        };
        omp_thread *owner;
    };
    char cache_lines[128];
};

/* ---- openmp_threads.c ---- */

extern WISPI_THREAD_LOCAL omp_thread *current_omp_thread;

/* These give NULL or false if there is no memory. */
omp_thread *start_omp_thread(void);
bool refill_records(omp_thread *self);
bool grow_frames(omp_thread *self);

void on_thread_begin(int type, ompt_data *data);
void on_thread_end(ompt_data *data);
void return_record(omp_record *record);
uint64_t take_ids(omp_thread *self);
wisp_site *learn_construct(omp_thread *self, known_construct *entry, const char *kind,
                           uint32_t flags, const void *return_address);
/* Ends the spans above this depth. */
void end_frames(omp_thread *self, uint32_t depth);

/* The runtime's module, to tell its own calls from the program's. */
extern uintptr_t runtime_start, runtime_end;

static inline omp_thread *this_omp_thread(void)
{
    return WISPI_LIKELY(current_omp_thread) ? current_omp_thread : start_omp_thread();
}

/* It is not zeroed. */
static inline omp_record *take_record(omp_thread *self)
{
    if (WISPI_UNLIKELY(!self || (!self->free_records && !refill_records(self))))
        return NULL;
    omp_record *record = self->free_records;
    self->free_records = record->next;
    return record;
}

static inline void free_record(omp_thread *self, void *item)
{
    omp_record *record = item;
    if (record->owner != self) {
        return_record(record);
        return;
    }
    record->next = self->free_records;
    self->free_records = record;
}

enum { IDS_AT_ONCE = 1024 };

static inline uint64_t next_id(omp_thread *self)
{
    return WISPI_LIKELY((self->last_id + 1) % IDS_AT_ONCE > 1) ? ++self->last_id : take_ids(self);
}

/* Constructs with different flags have different strings for their kinds. */
static inline wisp_site *construct_at(omp_thread *self, const char *kind, uint32_t flags,
                                      const void *return_address)
{
    known_construct *entry =
        self->constructs + ((uintptr_t)return_address ^ (uintptr_t)kind) % KNOWN_CONSTRUCTS;
    return WISPI_LIKELY(entry->return_address == return_address && entry->kind == kind &&
                        self->libraries_closed == WISPI_LOAD(&libraries_closed))
               ? entry->site
               : learn_construct(self, entry, kind, flags, return_address);
}

static inline omp_frame *top_frame(const omp_thread *self)
{
    return self && self->depth ? self->frames + self->depth - 1 : NULL;
}

/* The caller sets its token. It lasts until the next is pushed. */
static inline omp_frame *push_frame(omp_thread *self, frame_kind kind, omp_task *task)
{
    if (WISPI_UNLIKELY(!self || (self->depth == self->room && !grow_frames(self)) || !self->frames))
        return NULL;
    omp_frame *frame = self->frames + self->depth++;
    *frame = (omp_frame){.kind = kind, .task = task};
    this_thread.is_in_openmp = kind == WAIT_FRAME;
    return frame;
}

/* The caller has ended its span. */
static inline void pop_frame(omp_thread *self)
{
    self->depth--;
    this_thread.is_in_openmp =
        self->depth ? self->frames[self->depth - 1].kind == WAIT_FRAME : self->is_worker;
}

/* Ends what is open inside the innermost frame of this kind and task, and returns that or NULL. A
 * NULL task stands for any. */
static inline omp_frame *unwind_to(omp_thread *self, frame_kind kind, const omp_task *task)
{
    uint32_t depth = self ? self->depth : 0;
    while (depth &&
           (self->frames[depth - 1].kind != kind || (task && self->frames[depth - 1].task != task)))
        depth--;
    if (WISPI_UNLIKELY(depth && depth != self->depth))
        end_frames(self, depth);
    return depth ? self->frames + depth - 1 : NULL;
}

static inline omp_task *task_in(const ompt_data *data)
{
    return data ? data->pointer : NULL;
}

/* ---- openmp_entries.c ---- */

extern WISPI_THREAD_LOCAL uintptr_t outlined_body;
extern WISPI_THREAD_LOCAL uint64_t sink_since; /* When it began to wait for an iteration. */

/* Returns the address that names the construct which is beginning, as if a call returned to it. */
static inline const void *take_place(const void *return_address)
{
    uintptr_t body = outlined_body;
    outlined_body = 0;
    return body ? (const void *)(body + 1) : return_address;
}

static inline bool is_runtimes_own(const void *return_address)
{
    return !return_address ||
           (uintptr_t)return_address - runtime_start < runtime_end - runtime_start;
}

/* ---- openmp_tasks.c ---- */

void on_task_create(ompt_data *parent, const void *frame, ompt_data *data, int flags,
                    int has_dependences, const void *return_address);
void on_dependences(ompt_data *data, const ompt_dependence *list, int count);
void on_task_schedule(ompt_data *prior, int status, ompt_data *next);
void on_sync_region(int kind, int endpoint, ompt_data *region, ompt_data *data,
                    const void *return_address);
/* The thread is at the end of a taskwait. */
void receive_children(omp_task *task);

/* ---- openmp_locks.c ---- */

void on_mutex_acquire(int kind, unsigned hint, unsigned implementation, uint64_t id,
                      const void *return_address);
void on_mutex_acquired(int kind, uint64_t id, const void *return_address);
void on_mutex_released(int kind, uint64_t id, const void *return_address);

#pragma GCC visibility pop

#endif
