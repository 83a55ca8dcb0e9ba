/* The kernel's records about every process that this thread starts: one perf event and one ring
 * for each core. Only a build with CAN_UNWIND has these. */
#ifndef PERF_PERF_RINGS_H
#define PERF_PERF_RINGS_H

#include "util/containers.h"

#include <linux/perf_event.h>
#include <pthread.h>

typedef struct perf_ring {
    int handle;
    uint32_t core;
    struct perf_event_mmap_page *control; /* The records follow its page. */
    uint64_t tail, due, head;             /* A drain reads up to `due`, and may go on to `head`. */
} perf_ring;

typedef struct perf_rings {
    wispi_array rings; /* perf_ring */
    size_t page_size, ring_size;
    uint32_t stack_size;
    bool has_kernel_time;
    bool lacks_memory; /* That is why it could not be opened. */
    wispi_array heap, unwrapped;
} perf_rings;

/* A sample has these after its header, and any other record ends with them. */
typedef struct perf_origin {
    uint32_t pid, tid;
    uint64_t ns;
} perf_origin;

/* A sample goes on with its registers in this order, and then its stack. */
#ifdef __aarch64__
enum { SAMPLED_FP, SAMPLED_LINK, SAMPLED_SP, SAMPLED_PC, SAMPLED_REGISTERS };
#else
enum { SAMPLED_FP, SAMPLED_SP, SAMPLED_PC, SAMPLED_REGISTERS };
#endif

typedef struct mapping_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t start, size, file_offset;
    uint8_t id_size, spare[3], id[20];
    uint32_t protection, flags;
    char path[];
} mapping_record;

typedef void perf_visitor(void *context, const struct perf_event_header *record, perf_origin origin,
                          uint32_t core);

/* Returns 0 or an errno value. A process is watched from its first exec on. With no period,
 * there are only the records of its threads and its code. */
int open_perf_rings(perf_rings *all, uint32_t period_ns);
void close_perf_rings(perf_rings *all);

/* A thread that drains the rings. */
typedef struct perf_poller {
    struct pollfd *waits; /* The first tells it to stop. */
    size_t count;
    pthread_t thread;
} perf_poller;

void start_perf_poller(perf_poller *poller, const perf_rings *all, void *(*run)(void *context),
                       void *context);
/* On that thread. False once it is to stop, after one more drain. */
bool await_perf_records(perf_poller *poller, int ms);
void stop_perf_poller(perf_poller *poller);

/* Visits what is there, in time order. */
void drain_perf_rings(perf_rings *all, perf_visitor *visit, void *context);

#endif
