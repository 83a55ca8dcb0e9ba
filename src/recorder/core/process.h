/* The host's state: one for the process, and a stream for each thread. */
#ifndef WISPI_PROCESS_H
#define WISPI_PROCESS_H

#include "recorder/core/host.h"
#include "recorder/storage/ring.h"

enum { WISPI_FIRST_FRAMES = 96, WISPI_KEPT_NAME = 256 };

/* An event this long after the last sync point gets a new one. That bounds how far its time is
 * extrapolated, and catches a sleep of the whole machine. */
#define WISPI_ANCHOR_TICKS (UINT64_C(1) << 24)

/* Plus a call's number on its stack, the owner of its span. */
#define WISPI_OWNED_BY_CALL 1u

/* Plus its token, the owner of a scope that has moved on its stack. */
#define WISPI_OWNED_BY_MOVED_SCOPE (1u << 24)

WISPI_INLINE bool wispi_is_call(uint32_t owner)
{
    return owner > WISPI_OWNED_BY_CALL && owner < WISPI_OWNED_BY_MOVED_SCOPE;
}

/* A place in a stream, to go back to. */
typedef struct wispi_position {
    uint64_t sequence, cursor, last;
} wispi_position;

/* A call of a traced function, whether or not it is recorded. */
typedef struct wispi_call {
    uintptr_t function, call_site;
    uintptr_t slot; /* Where its return address is kept. */
    uint64_t rank;
    uint32_t frame_size;
    uint32_t depth;        /* The recorded calls up to and with this one. */
    wispi_position before; /* Kept only if short calls are dropped. */
} wispi_call;

typedef struct wispi_calls {
    wispi_call *stack; /* Entry 0 is around all others. */
    uint32_t count, capacity;
    uint32_t quick_count; /* Up to this many, no limit applies and the inlined path may record. */
    uint32_t overflow;    /* Open calls that found no room. */
} wispi_calls;

/* The stacks of a fiber or a thread, while they are not in a writer. */
typedef struct wispi_context {
    wispi_active_span *stack;
    uint32_t depth, max_depth;
    bool carries_scopes;
    wispi_calls calls;
} wispi_context;

/* A thread's events. A signal handler that finds it in mid-event writes to its `nested` stream,
 * whose chunks continue the same sequence. Each fills a page that a fork zeroes. */
/* What the kernel last told of a thread's time, in nanoseconds. */
typedef struct wispi_thread_times {
    uint64_t tick, wall, cpu, delay;
    uint64_t sleeps, preemptions;
    bool is_delay_stale;
} wispi_thread_times;

typedef struct wispi_stream {
    wispi_writer writer;
    wispi_calls calls;
    uint32_t max_calls;       /* The depth at which calls are no longer recorded. */
    uint32_t max_quick_calls; /* The same, or zero if each must take the slow path. */
    uintptr_t ticket;
    wispi_recording *recording;
    uint32_t stopped;     /* Set by the thread that stops the recording. */
    uint32_t interrupted; /* Set by a handler: the nested stream has events to take in. */
    bool abandoned;       /* An event was left half done, so the chunk cannot go on. */

    uint64_t anchor;       /* The tick of the last sync point. */
    uint64_t own_ticks;    /* Spent in Wisp since the last event. */
    uint64_t clock_offset; /* The steps back of a clock that has no pairs. */
    uint64_t last_block;   /* The address in the chunk's last short allocation or free. */
    wispi_slot slot;
    struct wispi_stream *root, *outer, *nested;

    /* The rest is used on the root only. */
    struct wispi_stream *next, *previous;
    uint64_t tid;
    char system_name[64];
    uint64_t late_thread; /* Its id, if it took this after its exit handler had run. */
    uint32_t number;
    uint32_t owner;            /* In a ring. */
    uint32_t epoch;            /* Counts the times that recording began. */
    struct wispi_fiber *fiber; /* The one that it is running, if any. */
    uint32_t fiber_number;
    uint32_t *held_lock;
    uint64_t fiber_since;
    uintptr_t switched_at;  /* Where the stack was at the switch to a new fiber, until that runs. */
    uintptr_t quick_ticket; /* The inlined path has this one. */
    uintptr_t switch_ticket; /* The same, or zero if the next switch must take the slow path. */
    bool uses_fibers;
    bool carries_scopes; /* Some tokens are not depths, so the ticket keeps the inlined path out. */
    wispi_context own;
    wispi_atomic_64 next_sequence;
    uint64_t closed_events;
    uint64_t rotated_events, rotated_events_next; /* Those in chunks that rotate.c closed. */
    wispi_slot next_slot;
    bool in_rotation;   /* Still set if a handler left one by siglongjmp. */
    uint64_t retry_at;  /* After a ring had no segment, none is sought before this time. */
    bool forgot_begins; /* Spans were open across a stop or a fork. */
    bool has_order;
    int64_t order;
    wispi_thread_times times;
    uint32_t name_size;
    unsigned char name[WISPI_KEPT_NAME];

    wispi_active_span first_frames[WISPI_FIRST_FRAMES];
} wispi_stream;

WISPI_ASSERT_SIZE(stream, sizeof(wispi_stream) <= WISPI_PAGE);

enum { WISPI_POOL_CLASSES = 5 };

typedef struct wispi_pool {
    uint32_t lock;
    void *free_blocks[WISPI_POOL_CLASSES];
    char *bytes;
    size_t room;
} wispi_pool;

/* What a forked child must not inherit. A fork zeroes it. */
typedef struct wispi_unshared {
    uint32_t lock;
    uint32_t reading; /* A second lock, for snapshots. */
    bool joined;      /* The current recording knows this process. */
    wispi_stream *streams;
    wispi_stream *spares;
    uint32_t spare_count, late_count;
    char *site_bytes;
    size_t site_room;
    wispi_pool pool;
    struct wispi_fiber_table *fibers;
    struct wispi_fiber *spare_fibers;
    size_t fiber_count;
    uint32_t fibers_made;
} wispi_unshared;

/* A struct, since in MSVC's C the atomics cannot take a pointer to a function. */
typedef struct wispi_unwinder {
    /* Numbers the stack that a return address is the top of, or gives zero. */
    uint32_t (*stack_from)(wispi_stream *stream, uintptr_t return_address);
} wispi_unwinder;

typedef struct wispi_process_state {
    uint32_t awake; /* Only this and the next are read without the lock. */
    intptr_t state_offset;
    wispi_unshared *unshared;
    wispi_recording *current; /* The environment's recording stays here while stopped. */
    wisp_options from_environment;
    bool read_environment, started, watching_threads, paused_by_program, categories_by_option;
    bool permanent; /* This copy is never unloaded. */
    uint32_t copies, sites, serials, halts;
    uint32_t has_async;  /* Some async span has been recorded. */
    uint32_t has_blocks; /* Some allocation has been. */
    char program[64];    /* As it was first called, before any change of its title. */
    uint32_t has_writer; /* The program's write function is owed the program's stack. */
    uint32_t in_system;  /* Threads that may be making system calls of ours. */
    uint32_t confinements;
    uint32_t stacks, unloads;
    struct wispi_cache *stack_numbers;
    const wispi_unwinder *unwinder; /* May be NULL. */
    uintptr_t tickets;
    size_t buffer_used;
    char categories[WISPI_MAX_CATEGORIES];
} wispi_process_state;

typedef struct wispi_thread_state {
    wispi_stream *stream;
    uint64_t suppressed;
    bool guarded;       /* Events now come from code that Wisp itself called, and are ignored. */
    bool is_aside;      /* It is running a side task, and so with signals masked. */
    bool was_idle;      /* No event was under way when the guard went up. */
    bool has_exited;    /* Its stream has been taken back. */
    bool missed_begins; /* Before a fork, or for want of a stream. */
} wispi_thread_state;

#ifdef WISPI_SINGLE_HEADER
static wispi_process_state wispi_process;
static WISPI_COPY_LOCAL wispi_thread_state wispi_my_state WISPI_UNUSED;
#else
extern wispi_process_state wispi_process;
extern WISPI_COPY_LOCAL wispi_thread_state wispi_my_state;
#endif

#ifdef WISPI_SOUGHT_LOCALS
/* In copies.c. These are to the state what wispi_this_thread and its like are to the cache. */
WISPI_INTERNAL wispi_thread_state *wispi_seek_state(void);
WISPI_INLINE wispi_thread_state *wispi_this_state(void)
{
    intptr_t offset = WISPI_LOAD(&wispi_process.state_offset);
    return WISPI_LIKELY(offset) ? (wispi_thread_state *)(void *)(wispi_thread_pointer() + offset)
                                : wispi_seek_state();
}
#define wispi_me (*wispi_this_state())
#else
#define wispi_me WISPI_MINE(wispi_my_state)
#endif

/* ---- guard.c ---- */

/* Surrounds all work that makes a system call or takes the lock. Guards do not nest. */
typedef struct wispi_guard {
    wispi_signal_mask signal_mask;
    wispi_stream *stream;
    uintptr_t state;
    bool has_masked;
} wispi_guard;

/* False if the recorder is confined. Then there is nothing to lower. */
WISPI_INTERNAL bool wispi_raise_guard(wispi_guard *guard);
WISPI_INTERNAL void wispi_lower_guard(wispi_guard *guard);

/* Behind a guard. False only if the lock's own page could not be mapped. */
WISPI_INTERNAL bool wispi_lock(void);
WISPI_INTERNAL void wispi_unlock(void);

/* A guard and the lock together. On false, there is nothing to end. */
WISPI_INTERNAL bool wispi_begin_locked(wispi_guard *guard);
WISPI_INTERNAL void wispi_end_locked(wispi_guard *guard);

/* A zeroed page that a forked child sees zeroed again. */
WISPI_INTERNAL void *wispi_allocate_unshared(void);

/* ---- side_stack.c ---- */

typedef uint64_t wispi_side_task(void *subject, uintptr_t first, uintptr_t second);

/* Runs it with signals masked, on a stack with room. Gives zero if the recorder is confined. */
WISPI_INTERNAL uint64_t wispi_run_side_task(wispi_side_task *side_task, void *subject,
                                            uintptr_t first, uintptr_t second, bool is_guarded);

#define wispi_run_aside(side_task, subject, first, second)                                         \
    wispi_run_side_task(side_task, subject, (uintptr_t)(first), (uintptr_t)(second), false)
#define wispi_run_guarded(side_task, subject, first, second)                                       \
    wispi_run_side_task(side_task, subject, (uintptr_t)(first), (uintptr_t)(second), true)

/* ---- confinement.c ---- */

/* These surround every system call. Guards and side tasks use them. On false none may be made,
 * there is nothing to end, and the second notes a gap in the trace. */
WISPI_INTERNAL bool wispi_try_system_calls(void);
WISPI_INTERNAL bool wispi_begin_system_calls(void);
WISPI_INTERNAL void wispi_end_system_calls(void);
/* Ends all system calls of the recorder: on return, or for one thread as they come to their end. */
WISPI_INTERNAL void wispi_confine(bool binds_all_threads);

/* As the system's, for use without a guard. */
WISPI_INTERNAL bool wispi_is_readable(uintptr_t address);
WISPI_INTERNAL wispi_stack_range wispi_signal_stack_range(void);

/* ---- truncation.c ---- */

WISPI_INTERNAL void wispi_notice_overwriting(wispi_recording *recording);

/* Comes before any slow use of the mapped file. False if that has just ended the recording. */
WISPI_INLINE bool wispi_still_has_file(wispi_recording *recording)
{
    if (!recording || !wispi_is_overwritten(recording))
        return true;
    wispi_notice_overwriting(recording);
    return false;
}

#ifdef WISPI_POSIX
WISPI_INTERNAL void wispi_expect_truncation(void);
#else
#define wispi_expect_truncation() ((void)0)
#define wispi_os_release_faults() false
#endif

/* ---- session.c: with the lock ---- */

/* Starts a recording, or warns and returns an error code. */
WISPI_INTERNAL int wispi_open_session(const wisp_options *options, bool from_environment);
/* The current recording, if any. A forked child joins it here. */
WISPI_INTERNAL wispi_recording *wispi_session(void);
/* Turns events off, and ends every thread's open spans. */
WISPI_INTERNAL void wispi_halt_session(wispi_recording *recording);
/* Notes that the process has ended or stopped, and with `close` lets go of the recording. */
WISPI_INTERNAL int wispi_end_session(wispi_recording *recording, uint32_t why, bool close);
WISPI_INTERNAL void wispi_release_recording(wispi_recording *recording);

/* ---- environment.c: with the lock ---- */

WISPI_INTERNAL void wispi_read_environment(void);

/* ---- threads.c ---- */

/* With the lock, and early: glibc would allocate for any key after a program's first 32. */
WISPI_INTERNAL void wispi_expect_thread_exits(void);
/* Gives the calling thread an idle stream on the current recording, or returns NULL. */
WISPI_INTERNAL wispi_stream *wispi_attach(void);
/* If that failed for want of memory: counts events as lost, and returns true. */
WISPI_INTERNAL bool wispi_count_unattached(uint64_t events);
/* Behind a guard. */
WISPI_INTERNAL wispi_stream *wispi_add_nested(wispi_stream *outer);
/* With the lock: closes the calling thread's chunk, as the process stops or exits. */
WISPI_INTERNAL void wispi_finish_thread(wispi_recording *recording, uint32_t why);
/* With the lock. */
WISPI_INTERNAL void wispi_drop_spares(void);

/* ---- labels.c ---- */

/* These two with the lock. */
WISPI_INTERNAL void wispi_describe_thread(wispi_stream *root);
WISPI_INTERNAL void wispi_note_system_name(wispi_stream *root, const char *name);
/* For the threads that are still running at the end. */
WISPI_INTERNAL void wispi_refresh_system_names(const wispi_recording *recording);
WISPI_INTERNAL void wispi_write_thread_end(wispi_stream *root);
WISPI_INTERNAL void wispi_write_label(uint32_t kind, wisp_site *key, const wispi_value *values,
                                      uint32_t count);

/* ---- enter.c ---- */

WISPI_INTERNAL wispi_stream *wispi_enter_slow(uintptr_t position, uint32_t token);
/* The depth at which a stream's own stack begins. */
WISPI_INTERNAL uint32_t wispi_base_depth(const wispi_stream *stream);
/* The recorded calls that are open around a nested stream. */
WISPI_INTERNAL uint32_t wispi_outer_calls(const wispi_stream *stream);
/* Frees a stream from an event that will never go on. */
WISPI_INTERNAL void wispi_abandon(wispi_stream *stream);
/* Behind a guard: makes room for more frames. */
WISPI_INTERNAL bool wispi_grow_stack(wispi_stream *stream);

/* The stream that this thread may write now, marked busy, or NULL if nothing is recorded.
 * A scope's end passes its token. */
WISPI_INLINE wispi_stream *wispi_enter(uint32_t token)
{
    wispi_stream *stream = wispi_me.stream;
    uintptr_t position = wispi_stack_position();
    if (WISPI_UNLIKELY(!stream || !(WISPI_LOAD(&stream->writer.state) & 1) ||
                       WISPI_LOAD(&stream->stopped) || WISPI_LOAD(&stream->interrupted)))
        return wispi_enter_slow(position, token);
    WISPI_STORE(&stream->writer.state, position);
    WISPI_BARRIER();
    return stream;
}

WISPI_INLINE void wispi_leave(wispi_stream *stream)
{
    WISPI_RELEASE(&stream->writer.state, stream->ticket);
}

/* ---- chunks.c ---- */

typedef enum {
    WISPI_CLOSE_FULL,   /* More will follow at once: if the chunk cannot be kept, it gives way. */
    WISPI_CLOSE_APPEND, /* The slot may be used again later. */
    WISPI_CLOSE_IN_PLACE
} wispi_closing;

/* Behind a guard, and for a sink with the lock. */
WISPI_INTERNAL void wispi_close_chunk(wispi_stream *stream, wispi_closing how);
WISPI_INTERNAL void wispi_settle(wispi_stream *stream);

/* On an entered stream: takes in what handlers wrote, and opens a chunk if fewer than `needed`
 * bytes are left. False if there is nowhere to write. */
WISPI_INTERNAL bool wispi_make_room(wispi_stream *stream, uint32_t needed);

/* These two begin a chunk in an empty slot, and then, once it is published, in the stream's own. */
WISPI_INTERNAL void wispi_prepare_chunk(wispi_stream *stream, wispi_slot *slot, uint64_t sequence);
WISPI_INTERNAL void wispi_write_into(wispi_stream *stream);
/* Writes a depth and the innermost open spans, and returns their size. */
WISPI_INTERNAL uint32_t wispi_put_checkpoint(unsigned char *out, const wispi_active_span *stack,
                                             uint32_t depth, uint64_t now, uint32_t most);

WISPI_INLINE uint32_t wispi_max_listed(const wispi_slot *slot)
{
    return WISPI_MIN(slot->size / 64, (uint32_t)WISPI_LISTED_SPANS);
}

WISPI_INLINE void wispi_note_holding(const wispi_stream *stream, uint32_t what)
{
    uint32_t *holds = &wispi_chunk_in(&stream->slot)->holds;
    WISPI_STORE(holds, WISPI_LOAD(holds) | what);
}

/* Call it before an event of this kind is published. */
WISPI_INLINE void wispi_note_kind(const wispi_stream *stream, uint32_t kind)
{
    uint32_t *holds = &wispi_chunk_in(&stream->slot)->holds;
    WISPI_STORE(holds, WISPI_LOAD(holds) & ~((uint32_t)(UINT64_C(1) << kind) & WISPI_LACKS_ALL));
}

/* ---- The preloaded library can note when a thread was off its core ---- */

#ifdef WISPI_TIMES_THREADS
static void wispi_note_time_off_core(wispi_stream *stream);
#define wispi_times_threads(stream) ((stream)->recording->page->probes.wanted & WISPI_PROBE_LOCKS)
#else
#define wispi_note_time_off_core(stream) (void)0
#define wispi_times_threads(stream) 0
#endif

/* ---- rotate.c ---- */

/* In next_sequence. */
#define WISPI_ROTATING (UINT64_C(1) << 63)

/* On an entered stream. False if it needs a guard after all. */
WISPI_INTERNAL bool wispi_rotate(wispi_stream *root);
/* Behind a guard: finishes a turn that was interrupted, and gives up any segment that it mislaid.
 */
WISPI_INTERNAL void wispi_mend_rotation(wispi_stream *root);
/* The thread's counted events, up to and with those of this stream. */
WISPI_INTERNAL uint64_t wispi_events_so_far(const wispi_stream *stream);

/* ---- sites.c: on an entered stream ---- */

typedef enum { WISPI_SITE_OFF, WISPI_SITE_ON, WISPI_SITE_UNWRITABLE } wispi_site_state;

/* Is the site's name in the trace, or can it be put there? */
WISPI_INTERNAL bool wispi_define_site(wispi_stream *stream, wisp_site *site);
WISPI_INTERNAL wispi_site_state wispi_check_site(wispi_stream *stream, wisp_site *site);

/* ---- events.c: on an entered stream ---- */

WISPI_INTERNAL void wispi_count_lost(const wispi_stream *stream, uint64_t events);
/* Added to a kind: the event has the time of the one before. */
#define WISPI_AT_ONCE 0x100u
/* False if the event was lost, or recording has stopped. */
WISPI_INTERNAL bool wispi_write(wispi_stream *stream, uint32_t kind, uint32_t site,
                                const wispi_value *values, uint32_t count);
/* Opens a span at a site that is not off, or counts it as lost and returns false. */
WISPI_INTERNAL bool wispi_begin_on(wispi_stream *stream, wispi_site_state state, uint32_t site,
                                   const wispi_value *values, uint32_t count, uint32_t owner);
WISPI_INTERNAL void wispi_remember_position(wispi_stream *stream, wispi_position *position);
/* Takes back the innermost span's begin, if it is younger than this and the only event since. */
WISPI_INTERNAL bool wispi_retract_begin(wispi_stream *stream, const wispi_position *before,
                                        uint64_t min_ticks);

/* ---- ends.c: on an entered stream ---- */

/* Ends calls until `keep` are left. */
WISPI_INTERNAL void wispi_end_calls(wispi_stream *stream, uint32_t keep, uint32_t why);

/* ---- calls.c: behind a guard ---- */

WISPI_INTERNAL bool wispi_grow_calls(wispi_stream *stream);

/* ---- pool.c: behind a guard ---- */

/* Zeroed, or NULL. */
WISPI_INTERNAL void *wispi_take_block_of(size_t size);
WISPI_INTERNAL void wispi_return_block(void *block, size_t size);

/* ---- fibers.c ---- */

/* With the lock: goes back to the thread's own stacks, and records nothing. */
WISPI_INTERNAL void wispi_leave_fiber(wispi_stream *stream);
/* Writes which fiber the stream is on, and its open spans. Returns their size. */
WISPI_INTERNAL uint32_t wispi_put_fiber(wispi_stream *stream, unsigned char *out, uint64_t now,
                                        uint32_t max_listed);

WISPI_INLINE void wispi_set_carrying(wispi_stream *root, bool carries_scopes)
{
    root->carries_scopes = carries_scopes;
    root->ticket = root->quick_ticket ^ (carries_scopes ? ~(UINTPTR_MAX >> 1) : 0);
}

/* ---- intern.c ---- */

/* Flags of sites that only serve as keys, and are never written to a trace. */
enum { WISPI_KEY_MODULE = 0x100, WISPI_KEY_HOOK = 0x200, WISPI_KEY_FRAME_SET = 0x400 };

/* A site with this many zeroed bytes beside it. Equal models must ask for equally many. */
WISPI_INTERNAL wisp_site *wispi_intern_site(const wisp_site *model, size_t file_size,
                                            size_t category_size, size_t extra);
WISPI_INTERNAL void *wispi_site_extra(wisp_site *site);

#endif
