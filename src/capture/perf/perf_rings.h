/* The kernel's records about some threads and all that they start, in one ring for each core. Only
 * a build with CAN_UNWIND has these. */
#ifndef PERF_PERF_RINGS_H
#define PERF_PERF_RINGS_H

#include "capture/perf/counters.h"
#include "util/containers.h"

#include <linux/perf_event.h>

typedef struct perf_ring {
    int handle;
    uint32_t core;
    struct perf_event_mmap_page *control; /* The records follow its page. */
    uint64_t tail, due, head;             /* A drain reads up to `due`, and may go on to `head`. */
    uint64_t earlier_tail;                /* As the last drain began. */
    bool may_be_full; /* Its newest record may have left no room for the next. */
} perf_ring;

typedef struct perf_rings {
    wispi_array rings; /* perf_ring */
    size_t page_size, ring_size;
    struct perf_event_attr event; /* As far as the kernel allowed it. */
    wispi_array handles; /* int: an event for each ring, for one watched thread after another. */
    wispi_array polled;  /* struct pollfd, by ring. */
    bool lacks_memory;   /* That is why it could not be opened. */
    wispi_array anchors; /* int: a handle for each watched thread. */
    wispi_array heap, unwrapped;
} perf_rings;

/* A sample has these after its header, and any other record ends with them. */
typedef struct perf_origin {
    uint32_t pid, tid;
    uint64_t ns;
} perf_origin;

/* A sample goes on with its period, its kernel frames, its registers in this order, and its stack.
 */
#ifdef __aarch64__
enum { SAMPLED_SPARE, SAMPLED_FP, SAMPLED_LINK, SAMPLED_SP, SAMPLED_PC, SAMPLED_REGISTERS };
#else
enum { SAMPLED_SPARE, SAMPLED_FP, SAMPLED_SP, SAMPLED_PC, SAMPLED_REGISTERS };
#endif

typedef struct mapping_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t start, size, file_offset;
    union {
        struct {
            uint8_t id_size, spare[3], id[20];
        };
        struct {
            uint64_t device, inode; /* If the kernel gives no build id. */
        };
    };
    uint32_t protection, flags;
    char path[];
} mapping_record;

typedef void perf_visitor(void *context, const struct perf_event_header *record, perf_origin origin,
                          uint32_t core);

typedef struct perf_wishes {
    uint32_t period_ns;          /* With none, there are only the records of threads and code. */
    const perf_counter *counter; /* NULL for CPU time. */
    /* Otherwise the one watched thread is this one, whose children count from their first exec. */
    bool attaches;
} perf_wishes;

/* These three return 0 or an errno value. */
int open_perf_rings(perf_rings *all, const perf_wishes *wishes);
int may_watch_thread(const perf_rings *all, uint32_t tid);
int watch_thread(perf_rings *all, uint32_t tid);
void close_perf_rings(perf_rings *all);

/* Watched threads are numbered from zero. The period holds for that thread, and for the threads and
 * processes that it or its descendants start from now on. */
void set_period(const perf_rings *all, size_t watched, uint64_t ns);
/* Returns how many records found no room so far, if the rings may not have told of them all yet.
 * Otherwise, and before Linux 6.0, it returns zero. */
uint64_t count_dropped(const perf_rings *all);

/* Returns true as soon as a ring begins to fill, or false after that long. */
bool await_perf_records(perf_rings *all, uint64_t ns);

/* Visits what is there, in time order. */
void drain_perf_rings(perf_rings *all, perf_visitor *visit, void *context);

#endif
