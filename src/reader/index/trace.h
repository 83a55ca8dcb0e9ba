/* What is known about one or more trace files before their events are read: where the chunks are,
 * the names, and how ticks become time. The bytes are untrusted.
 *
 * Zero a wispi_trace, add its sources, then finish it. After that, threads may share it.
 * To follow a growing file, query/growth.c does both again, so both must keep the numbers of the
 * processes, tracks and sites that they find there.
 * Times are nanoseconds from the start of the trace, from 0 to WISPI_END_OF_TIME. */
#ifndef WISPI_TRACE_H
#define WISPI_TRACE_H

#include "format/codec.h"
#include "util/containers.h"

#define WISPI_END_OF_TIME (INT64_C(1) << 61)

/* Returns how many bytes there were. Threads may call it at once. */
typedef size_t wispi_reader(void *context, uint64_t offset, void *bytes, size_t size);

/* Returns false if the bytes could not be written. */
typedef bool wispi_output(void *context, const char *bytes, size_t size);

/* Fills `events` from a packed chunk's bytes. False if they are not that many. */
typedef bool wispi_unpacker(wispi_bytes packed, unsigned char *events, size_t size);

/* How to read a file that is still being written. */
typedef struct wispi_live {
    uint64_t (*now_ns)(void);
    /* If set, only the chunks of threads that this accepts are taken. */
    bool (*wants)(void *context, const wispi_chunk_header *header);
    void *context;
} wispi_live;

/* Time as a straight line in ticks. */
typedef struct wispi_line {
    uint64_t tick;
    double time, rate;
} wispi_line;

typedef struct wispi_piece {
    wispi_sync_point start;
    double rate;
} wispi_piece;

typedef struct wispi_source {
    wispi_reader *read;
    void *context;
    uint64_t size;
    wispi_file_header header;
    bool header_damaged, is_live;
    wispi_array copies; /* Bytes: what the slots of a live file held. */
    uint64_t unreadable_bytes, unknown_chunks;

    wispi_array pairs;  /* A heap by ns, until it becomes the pieces. */
    wispi_array pieces; /* wispi_piece */
    double rate;        /* Nanoseconds a tick. */
    uint64_t zero_ns;   /* What its system clock read at time 0. */
    double drift; /* What is added to each nanosecond of that clock, to keep with the others. */

    /* From `wisp record`. */
    bool has_result;
    uint64_t result_pid, result_status, result_signal;
    wispi_sync_point result_at;
} wispi_source;

typedef struct wispi_chunk {
    uint64_t offset, sequence, events_before;
    wispi_sync_point start;
    int64_t time;
    uint64_t explicit_from_ns; /* The earliest start among its spans with their own times. */
    uint32_t process, stream;
    uint32_t size, events, folded_at;
    uint32_t packed_size; /* In the file, or zero if it is not packed. */
    uint32_t lacks;       /* A bit for each kind of event that it is known not to have. */
    bool nested, holds_explicit, holds_fibers, in_slot;
    bool holds_memory;
    bool is_kernel; /* Its events are the kernel's, about any thread. */
    bool is_open;   /* Not sealed. */
    bool is_copy;   /* Its offset is among the source's copies. */
    /* Found while reading. */
    bool damaged;
    uint32_t unknown_events;
} wispi_chunk;

typedef struct wispi_process_end {
    wispi_sync_point at;
    int64_t time;
    bool stopped;
} wispi_process_end;

typedef struct wispi_process_info {
    uint32_t source;
    uint32_t number; /* In its file. */
    uint64_t pid, parent_pid;
    uint32_t command, program; /* Strings. */
    uint32_t malloc_pool;      /* The site that short allocations and frees belong to. */
    uint32_t state;            /* Why it last ended, or zero if it did not say. */
    size_t first_end, end_count;
    int64_t last_time;
    uint64_t event_ticks; /* What it measured 256 events to cost. */
    int64_t event_ns;     /* One. */
    bool names_incomplete, has_threads;
    bool is_tool;      /* Not a traced process, but what `wisp record` or `wisp pack` added. */
    bool is_unjoined;  /* Only the kernel told of it. */
    bool was_replaced; /* A later process has its id, as after exec. */
} wispi_process_info;

/* A thread, a fiber, a process's async spans, or a track for spans with their own times. */
typedef struct wispi_track_info {
    uint32_t process;
    uint32_t name; /* A string. */
    uint64_t tid;
    int64_t order;
    uint32_t run_site; /* Of a fiber: stands for it on a thread that runs it. */
    uint32_t stream;
    uint32_t rank; /* Its process's in an MPI job, plus one. The tool fills this in. */
    bool is_thread, is_fiber, is_named, has_order, has_ended;
    bool has_run, is_mentioned; /* Of a fiber: some chunk switches to it, or speaks of it at all. */
    bool hidden;                /* Set by a filter, to leave it unread. */
    wispi_sync_point ended_at;
    uint64_t events; /* As many as the program recorded. */
    uint64_t events_at_end;
    size_t first_chunk, chunk_count;
} wispi_track_info;

enum {
    WISPI_SITE_BY_TEXT = 1 << 16, /* It groups by its text. */
    WISPI_SITE_UNNAMED = 1 << 17, /* A function that is known only as module+offset. */
    /* The reader makes up spans of these: a fiber's run on a thread, and its time between runs. */
    WISPI_SITE_RUN = 1 << 18,
    WISPI_SITE_SUSPENDED = 1 << 19
};

/* A module's name is its build id, and its file is its path. */
typedef struct wispi_site_info {
    uint32_t name, file, category; /* Strings. */
    uint32_t line, flags;
    uint32_t module;  /* Of a function: a site, or zero. */
    uint64_t address; /* Of a function, as in its module's file. */
} wispi_site_info;

typedef struct wispi_fact {
    uint32_t process;
    uint32_t key, text; /* Strings. */
} wispi_fact;

/* An address in a stack. Its frames are the functions that are open there, from the innermost out.
 * Until it is named it has one, which shows its module and address. */
typedef struct wispi_place {
    uint64_t address;
    uint32_t module; /* A site, or zero. */
    uint32_t first_frame, frame_count;
    uint32_t first_own; /* Once asked for: its first frame that is no usual wrapper, plus one. */
    bool is_named;
    bool is_unstored; /* Its frames come from its module, not from the trace. */
} wispi_place;

/* The name of the outermost frame of a stack that could not be followed to its end. */
#define WISPI_LOST_FRAMES "(outer frames lost)"

/* Stacks are numbered from 1, each after its parent. Zero is the empty one. */
typedef struct wispi_stack {
    uint32_t parent, place;
} wispi_stack;

/* A thread as the kernel saw it, from its start or its process's exec on. */
typedef struct wispi_task {
    uint64_t pid, tid, parent_pid, since_ns;
    uint64_t own_pid, own_tid; /* As its own PID namespace numbers them. */
    uint32_t source;
    uint32_t leader;                  /* The first task of its process. */
    uint32_t name, program;           /* Strings. */
    uint32_t earlier, process, track; /* Plus one. `earlier` had its own tid before. */
    bool was_replaced;
} wispi_task;

typedef struct wispi_trace {
    wispi_unpacker *unpack;     /* Without one, packed chunks are of an unknown kind. */
    wispi_array sources;        /* wispi_source */
    wispi_array processes;      /* wispi_process_info */
    wispi_array process_ends;   /* wispi_process_end */
    wispi_array tracks;         /* wispi_track_info */
    wispi_array chunks;         /* wispi_chunk, by process, stream and sequence */
    wispi_array removed_probes; /* uint32_t: the sites of functions whose calls are incomplete. */
    wispi_array facts;          /* wispi_fact */
    wispi_strings strings;      /* The first is empty. */
    wispi_strings sites;        /* Each is a wispi_site_info. The first stands for a lost name. */
    wispi_map site_numbers;     /* By process and id. */
    wispi_map track_numbers;    /* By process and stream, plus one. */
    wispi_map explicit_numbers; /* By process and the track's site id, plus one. */
    wispi_map fiber_numbers; /* By process and number, which is zero for async spans; plus one. */
    wispi_array
        naming_ticks; /* uint64_t by track, plus one: when a live file's fiber got its name. */
    wispi_array
        spare_tracks; /* uint32_t: those that a growing trace has taken from ended fibers. */
    uint32_t suspended_site;
    wispi_map fact_numbers; /* By process and key, plus one. */
    wispi_array symbols;    /* wispi_site_info, until they are applied to the sites. */
    wispi_array texts;      /* wispi_array: the bytes of a source file. */
    wispi_map text_numbers; /* By the string of its path, plus one. */
    size_t text_bytes;
    wispi_array places;      /* wispi_place */
    wispi_array frames;      /* uint32_t: sites. */
    wispi_array stacks;      /* wispi_stack */
    wispi_array tasks;       /* wispi_task */
    wispi_map place_numbers; /* By module and address, plus one. */
    wispi_map inner_stacks;  /* By parent and place. */
    wispi_map stack_numbers; /* By process and id. */
    wispi_map task_numbers;  /* By process and id, plus one. */
    uint64_t uncounted_lost; /* Lost events that belong to no thread. */
    wispi_array clock_fits;  /* The tool's. */
    int64_t end;
} wispi_trace;

typedef enum {
    WISPI_OPENED,
    WISPI_EMPTY_FILE,
    WISPI_FOREIGN_FILE,
    WISPI_MANGLED_FILE,
    WISPI_CUT_HEADER,
    WISPI_NEWER_FILE
} wispi_opening;

/* What is missing. Complete only once the events have been read. */
typedef struct wispi_losses {
    uint64_t events;  /* All that are known to be missing, damaged ones too. */
    uint64_t unknown; /* Events and chunks of kinds from a later version. */
    bool names;
    bool by_design; /* The trace is a ring or a snapshot, which leaves out old events. */
    bool damage;    /* Bytes are missing or wrong, so more may be lost than is known. */
} wispi_losses;

/* ---- index.c ---- */

/* `live` is NULL for a file at rest. `version` gets the file's, if it has one. */
WISPI_INTERNAL wispi_opening wispi_add_source(wispi_trace *trace, wispi_reader *read, void *context,
                                              uint64_t size, const wispi_live *live,
                                              uint32_t *version);
/* Reads and checks a chunk into `buffer`. On false, the chunk is marked as damaged. */
WISPI_INTERNAL bool wispi_load_chunk(const wispi_trace *trace, wispi_chunk *chunk,
                                     wispi_array *buffer, wispi_bytes *events);

/* Made from another tool's trace, which names no clock and does not tell how a process ended. */
WISPI_INLINE bool wispi_is_imported(const wispi_source *source)
{
    return source->header.clock == WISPI_CLOCK_IMPORTED;
}

/* ---- board.c ---- */

WISPI_INLINE bool wispi_is_board(const wispi_source *source)
{
    return (source->header.flags & WISPI_FILE_BOARD) != 0;
}

/* A module with no file: it stands for whatever program a board ran. */
WISPI_INLINE bool wispi_is_firmware(const wispi_site_info *module)
{
    return module->flags & WISPI_SITE_FIRMWARE;
}

/* Is it a whole header, as a board sends again and again? */
WISPI_INTERNAL bool wispi_is_sent_header(const wispi_file_header *header);
/* Does the second header tell of the same recording, no earlier than the first? */
WISPI_INTERNAL bool wispi_continues(const wispi_file_header *first,
                                    const wispi_file_header *second);
WISPI_INTERNAL void wispi_take_progress(wispi_file_header *first, const wispi_file_header *second);
/* Counts the events of a thread's chunk, and makes sites of its functions. */
WISPI_INTERNAL void wispi_survey_board_chunk(wispi_trace *trace, wispi_chunk *chunk,
                                             wispi_array *buffer);
/* Once their tracks are known. */
WISPI_INTERNAL void wispi_finish_boards(wispi_trace *trace);

/* ---- catalogue.c ---- */

WISPI_INTERNAL void wispi_read_names(wispi_trace *trace, wispi_chunk *chunk, wispi_array *buffer);
WISPI_INTERNAL wispi_track_info *wispi_thread_track(wispi_trace *trace, uint32_t process,
                                                    uint32_t stream);
/* Takes a format and its values, or nothing and plain text. Returns a string. */
WISPI_INTERNAL uint32_t wispi_intern_label(wispi_trace *trace, wispi_bytes values);
WISPI_INTERNAL uint32_t wispi_intern_value(wispi_trace *trace, wispi_value value);
WISPI_INTERNAL void wispi_name_threads(wispi_trace *trace);

/* ---- fiber_tracks.c ---- */

WISPI_INTERNAL void wispi_read_fiber_label(wispi_trace *trace, uint32_t process,
                                           wispi_raw_event event);

/* ---- functions.c ---- */

/* Makes the site a function that is shown as its module and address. */
WISPI_INTERNAL void wispi_place_function(wispi_trace *trace, uint32_t module_site, uint64_t address,
                                         wispi_site_info *site);
/* Fills in what is left of a function's site, given the values after its category. */
WISPI_INTERNAL void wispi_read_function(wispi_trace *trace, uint32_t process, wispi_bytes values,
                                        wispi_site_info *site);
/* Gives the stored symbols to their functions. */
WISPI_INTERNAL void wispi_apply_symbols(wispi_trace *trace);
/* Takes the symbol's name, file and line. */
WISPI_INTERNAL void wispi_name_function(wispi_trace *trace, uint32_t site,
                                        const wispi_site_info *symbol);

/* ---- stacks.c ---- */

WISPI_INTERNAL void wispi_read_stack(wispi_trace *trace, uint32_t process, wispi_raw_event event);
WISPI_INTERNAL void wispi_read_place(wispi_trace *trace, uint32_t process, wispi_raw_event event);
/* Gives a frame to each place that has none. */
WISPI_INTERNAL void wispi_finish_places(wispi_trace *trace);
WISPI_INTERNAL uint32_t wispi_add_site(wispi_trace *trace, const wispi_site_info *site);

/* Takes a stack's id off some values. Zero if it is not known. */
WISPI_INLINE uint32_t wispi_take_stack(const wispi_trace *trace, uint32_t process,
                                       wispi_bytes *values)
{
    uint32_t id = (uint32_t)wispi_take_integer(values);
    return wispi_map_get(&trace->stack_numbers, wispi_key(process, id));
}

WISPI_INLINE const wispi_stack *wispi_stack_at(const wispi_trace *trace, uint32_t number)
{
    return WISPI_AT(const wispi_stack, trace->stacks, number - 1);
}

WISPI_INLINE wispi_place *wispi_place_at(const wispi_trace *trace, size_t number)
{
    return WISPI_AT(wispi_place, trace->places, number);
}

/* ---- tasks.c ---- */

WISPI_INTERNAL void wispi_read_task(wispi_trace *trace, uint32_t process, wispi_raw_event event);
/* Finds each task's process and track, or adds them. */
WISPI_INTERNAL void wispi_place_tasks(wispi_trace *trace);

/* ---- timeline.c ---- */

WISPI_INTERNAL void wispi_note_pair(wispi_source *source, wispi_sync_point pair);
WISPI_INTERNAL void wispi_fit_clock(wispi_source *source);
WISPI_INTERNAL uint64_t wispi_start_ns(const wispi_source *source);
/* The line to follow from a moment at which both clocks were read. */
WISPI_INTERNAL wispi_line wispi_line_at(const wispi_source *source, wispi_sync_point pair);
/* Moves a line to the sync point in a clock event's values, and returns that point's tick. */
WISPI_INTERNAL uint64_t wispi_follow_clock(const wispi_source *source, wispi_bytes values,
                                           wispi_line *line);
WISPI_INTERNAL int64_t wispi_time_of(const wispi_source *source, wispi_sync_point pair);
WISPI_INTERNAL int64_t wispi_time_of_ns(const wispi_source *source, uint64_t ns);

WISPI_INLINE int64_t wispi_time_on(const wispi_line *line, uint64_t tick, int64_t earliest,
                                   int64_t latest)
{
    double exact = line->time + (double)(int64_t)(tick - line->tick) * line->rate;
    int64_t time = latest;
    if (WISPI_LIKELY(WISPI_FABS(exact) < (double)WISPI_END_OF_TIME))
        time = WISPI_MIN((int64_t)exact, latest);
    return WISPI_MAX(time, earliest);
}

/* ---- trace.c ---- */

WISPI_INTERNAL void wispi_finish_trace(wispi_trace *trace);
/* The last step of that, which may be taken again once the sources' clocks have been moved. */
WISPI_INTERNAL void wispi_time_trace(wispi_trace *trace);
WISPI_INTERNAL void wispi_free_trace(wispi_trace *trace);
WISPI_INTERNAL uint64_t wispi_lost_on_track(const wispi_trace *trace,
                                            const wispi_track_info *track);
WISPI_INTERNAL wispi_losses wispi_count_losses(const wispi_trace *trace);

/* The bytes of a source file that the trace holds, or NULL. */
WISPI_INLINE const wispi_array *wispi_stored_source(const wispi_trace *trace, uint32_t path)
{
    uint32_t number = wispi_map_get(&trace->text_numbers, path);
    return number ? WISPI_AT(const wispi_array, trace->texts, number - 1) : NULL;
}

WISPI_INLINE wispi_string wispi_trace_string(const wispi_trace *trace, uint32_t number)
{
    return wispi_string_at(&trace->strings, number);
}

WISPI_INLINE const wispi_site_info *wispi_site_at(const wispi_trace *trace, uint32_t number)
{
    return WISPI_AT(const wispi_site_info, trace->sites.bytes, number);
}

WISPI_INLINE wispi_track_info *wispi_track_at(const wispi_trace *trace, size_t number)
{
    return WISPI_AT(wispi_track_info, trace->tracks, number);
}

WISPI_INLINE bool wispi_is_async_track(const wispi_trace *trace, uint32_t number)
{
    uint64_t key = wispi_key(wispi_track_at(trace, number)->process, 0);
    return wispi_map_get(&trace->fiber_numbers, key) == number + 1;
}

WISPI_INLINE wispi_process_info *wispi_process_at(const wispi_trace *trace, size_t number)
{
    return WISPI_AT(wispi_process_info, trace->processes, number);
}

WISPI_INLINE wispi_chunk *wispi_chunk_at(const wispi_trace *trace, size_t number)
{
    return WISPI_AT(wispi_chunk, trace->chunks, number);
}

WISPI_INLINE uint32_t wispi_stored_size(const wispi_chunk *chunk)
{
    return chunk->packed_size ? chunk->packed_size : chunk->size;
}

WISPI_INLINE wispi_source *wispi_source_of(const wispi_trace *trace, uint32_t process)
{
    return WISPI_AT(wispi_source, trace->sources, wispi_process_at(trace, process)->source);
}

#endif
