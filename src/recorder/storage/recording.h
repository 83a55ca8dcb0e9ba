/* A recording: its clock, and where its chunks go. Unless it says otherwise, a function here is
 * called with signals masked. */
#ifndef WISPI_RECORDING_H
#define WISPI_RECORDING_H

#include "format/codec.h"
#include "os/os.h"

enum {
    /* A stream begins with a small slot, which stays in the file when full. So a quiet thread or a
     * short process costs one page. */
    WISPI_SMALL_SLOT = 4096,
    WISPI_LARGE_SLOT = 192 * 1024,
    WISPI_LARGEST_NAMES_SLOT = 64 * 1024,
    /* Keeps a chunk's header within a page, where a kill cannot tear it. */
    WISPI_CHUNK_ALIGNMENT = 128
};

typedef struct wispi_slot {
    unsigned char *bytes; /* NULL if it is not mapped. */
    uint64_t offset;
    uint32_t size;   /* Zero if there is none. */
    bool is_segment; /* Part of a ring, which is mapped whole. */
} wispi_slot;

typedef struct wispi_file {
    int handle;
    uint64_t id;
    wispi_shared_page *page;
    bool ignores_limit;
    int inherited;  /* Zero, or a handle that came through exec and may be its. */
    char alias[48]; /* Empty, or another way to it, which outlasts a move or a deletion. */
    char path[WISPI_MAX_PATH];
} wispi_file;

typedef struct wispi_recording {
    wispi_shared_page *page; /* The file's, or for a sink a private one. */
    wisp_options options;    /* Its strings are not kept. */
    uint32_t clock;
    wispi_atomic_64 first_tick, widened_tick; /* For a custom clock. */

    uint32_t serial;  /* What wisp_site.defined_in holds; new in a forked child. */
    uint32_t process; /* This process's number in the trace. */
    uint64_t pid;     /* Its id then. The child of a vfork has another. */
    uint32_t streams;
    uint32_t users;   /* Streams that point here, and one while it is current. */
    uint32_t writers; /* Threads that are using the file's handle. */
    uint32_t closed, was_truncated;
    bool from_environment, holds_lock;
    wispi_atomic_64 retry_at; /* After a failure, no slot is sought before this time. */

    unsigned char *segments;              /* Of a ring. */
    uint32_t segment_count, segment_size; /* As in the page, which a truncation would zero. */
    uint32_t owner;                       /* In a ring, of this process's names. */
    wispi_slot names;
    uint64_t names_sequence, event_ticks;
    uint32_t command_check; /* Of the command line that was last written. Never zero. */

    size_t buffer_used;
    bool sink_failed;
    wispi_file file;
    char json_path[WISPI_MAX_PATH];
} wispi_recording;

/* A sink is a buffer or a write function. */
WISPI_INLINE bool wispi_has_sink(const wispi_recording *recording)
{
    return recording->options.buffer || recording->options.write;
}

WISPI_INLINE wispi_chunk_header *wispi_chunk_in(const wispi_slot *slot)
{
    return (wispi_chunk_header *)(void *)(slot->bytes + WISPI_SLOT_HEAD);
}

/* ---- clock.c: these need no signal mask ---- */

WISPI_INTERNAL void wispi_choose_clock(wispi_recording *recording, wispi_file_header *header);
WISPI_INTERNAL uint64_t wispi_other_ticks(wispi_recording *recording);
WISPI_INTERNAL wispi_sync_point wispi_read_pair(wispi_recording *recording);
/* The ticks that 256 events take, or zero if the clock is the program's own. */
WISPI_INTERNAL uint64_t wispi_measure_events(wispi_recording *recording);

WISPI_INLINE bool wispi_uses_cpu_ticks(const wispi_recording *recording)
{
    return recording->clock == WISPI_CLOCK_TSC || recording->clock == WISPI_CLOCK_CNTVCT;
}

WISPI_INLINE uint64_t wispi_ticks(wispi_recording *recording)
{
    return WISPI_LIKELY(wispi_uses_cpu_ticks(recording)) ? wispi_cpu_ticks()
                                                         : wispi_other_ticks(recording);
}

/* ---- file.c: these return 0 or an errno value ---- */

WISPI_INTERNAL bool wispi_is_our_header(const wispi_file_header *header);
WISPI_INTERNAL int wispi_map_page(wispi_file *file);
/* Opens the trace that was made at the file's path, if it has this id or this creator. */
WISPI_INTERNAL int wispi_file_join(wispi_file *file, uint64_t id, uint64_t creator);
WISPI_INTERNAL bool wispi_is_this_file(const wispi_file *file, int handle);
/* A handle that is still this file's, whatever the program has closed or opened. */
WISPI_INTERNAL int wispi_file_handle(wispi_file *file, int *handle);
/* With NULL bytes, writes zeros: mapping them later cannot fault for want of disk. */
WISPI_INTERNAL int wispi_file_append(wispi_file *file, const void *bytes, uint32_t size,
                                     uint32_t alignment, uint64_t *offset);
/* Also for the error by which that leaves the last of a disk to others. */
WISPI_INTERNAL const char *wispi_append_error_text(int error);
/* Leaves the page mapped. */
WISPI_INTERNAL void wispi_file_close(wispi_file *file);

/* ---- page.c: what the processes of a recording share; these need no signal mask ---- */

/* Fills in a zeroed page whose clock is chosen. */
WISPI_INTERNAL void wispi_page_init(wispi_shared_page *page, wispi_recording *recording);
WISPI_INTERNAL void wispi_page_pause(wispi_shared_page *page, bool paused);
WISPI_INTERNAL void wispi_note_gap(wispi_shared_page *page, uint32_t gap);
/* With NULL, only makes every site's stamp stale. */
WISPI_INTERNAL void wispi_page_set_categories(wispi_shared_page *page, const char *list);
WISPI_INTERNAL bool wispi_page_chooses(const wispi_shared_page *page, uint32_t control,
                                       const char *category);

/* ---- slot.c ---- */

/* Replaces a slot with a new one of this size, leaving its chunk sealed in the file. */
WISPI_INTERNAL bool wispi_slot_replace(wispi_recording *recording, wispi_slot *slot, uint32_t size);
/* Maps a slot that was parked with wispi_slot_unmap. */
WISPI_INTERNAL bool wispi_slot_remap(wispi_recording *recording, wispi_slot *slot);
WISPI_INTERNAL void wispi_slot_unmap(wispi_slot *slot);
/* Writes the slot's own header. */
WISPI_INTERNAL void wispi_slot_mark(wispi_slot *slot);
/* These two begin a chunk in an empty slot, and need no signal mask. Stream 0 is that of the names.
 */
WISPI_INTERNAL wispi_chunk_header *wispi_slot_prepare(wispi_recording *recording, wispi_slot *slot,
                                                      uint32_t stream, uint64_t sequence,
                                                      uint64_t events_before, uint16_t flags);
WISPI_INTERNAL void wispi_slot_publish(wispi_slot *slot);
/* Gives an owner a segment of the ring, or warns and returns false. */
WISPI_INTERNAL bool wispi_slot_from_ring(wispi_recording *recording, wispi_slot *slot,
                                         uint32_t owner);
WISPI_INTERNAL bool wispi_slot_is_open(const wispi_slot *slot);
/* Seals the slot's chunk where it is. */
WISPI_INTERNAL void wispi_slot_seal(wispi_slot *slot);
/* Sends the slot's chunk on and empties the slot. On failure the slot keeps it. A sink needs the
 * process lock, and takes a chunk that another thread is still filling. */
WISPI_INTERNAL bool wispi_slot_flush(wispi_recording *recording, wispi_slot *slot);
WISPI_INTERNAL void wispi_slot_empty(wispi_slot *slot);

/* ---- sink.c: with the process lock ---- */

WISPI_INTERNAL uint32_t wispi_sink_slot_size(const wispi_recording *recording);
WISPI_INTERNAL bool wispi_sink_begin(wispi_recording *recording);
WISPI_INTERNAL bool wispi_sink_deliver(wispi_recording *recording, const wispi_chunk_header *live);
WISPI_INTERNAL void wispi_sink_finish(wispi_recording *recording);

/* ---- names.c: with the process lock ---- */

WISPI_INTERNAL bool wispi_write_name(wispi_recording *recording, uint32_t kind, uint32_t site,
                                     const wispi_value *values, uint32_t count);
WISPI_INTERNAL void wispi_write_process(wispi_recording *recording);
WISPI_INTERNAL void wispi_write_process_end(wispi_recording *recording, uint32_t why);

/* ---- convert.c ---- */

enum { WISPI_AS_JSON = 1, WISPI_WHILE_LIVE = 2, WISPI_KEEPING_OLD = 4 };

/* Writes the file again, as Chrome JSON or packed, and returns 0 or an errno value.
 * One thread at a time. */
WISPI_INTERNAL int wispi_convert(wispi_file *file, const char *path, uint32_t how);
/* The same, to a function. `zero_ns` gets what the system's clock read at the JSON's time 0. */
WISPI_INTERNAL int wispi_convert_to(int input, uint64_t size, uint32_t how,
                                    bool (*write)(void *, const char *, size_t), uint64_t *zero_ns);

/* ---- file.c again: the file was truncated, and perhaps filled with something else ---- */

/* Closes the recording, and puts private zeros in the place of the page, the ring and the names. */
WISPI_INTERNAL void wispi_let_go_of_file(wispi_recording *recording);

/* Are the mapped bytes another file's now? */
WISPI_INLINE bool wispi_is_overwritten(const wispi_recording *recording)
{
    return WISPI_UNLIKELY(recording->file.page &&
                          WISPI_LOAD(&recording->file.page->header.id) != recording->file.id);
}

#ifdef WISPI_POSIX
/* Is the address in the file's first page or its ring? */
WISPI_INTERNAL bool wispi_maps_for_all(const wispi_recording *recording, uintptr_t address);
/* In a handler of SIGBUS: lets go of the file, so that the thread can go on. False if it cannot. */
WISPI_INTERNAL bool wispi_survive_fault(wispi_recording *recording, uintptr_t address);
#endif

/* ---- warn.c ---- */

/* Prints "wisp: " and the parts that are not NULL. */
WISPI_INTERNAL void wispi_warn(const char *first, const char *second, const char *third,
                               const char *fourth);
/* The first time only: says that events are being lost, and why. */
WISPI_INTERNAL void wispi_warn_of_loss(const char *cause);

#endif
