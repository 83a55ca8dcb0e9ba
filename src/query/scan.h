/* Visits every span that a filter accepts, on all cores and in no particular order. Even one
 * thread's events are shared out: spans that cross a cut are put together afterwards. */
#ifndef QUERY_SCAN_H
#define QUERY_SCAN_H

#include "query/filter.h"
#include "query/schedule.h"
#include "query/seek.h"

/* In wispi_span.marks. */
enum {
    SPAN_RECURSIVE = 1,   /* A span of the same group is open around it. Never by path. */
    SPAN_TRANSPARENT = 2, /* By path: it is rejected, and its tag is that of its parent. */
    SPAN_PLACED = 4       /* By path, with tests of arguments: it has been given its path. */
};

/* An outermost span's parent is this plus its track, or plus zero if threads are merged. */
#define NO_PARENT 0x80000000u

/* A path is the last step of it. Paths are numbered from 1, each after its parent. */
typedef struct path_step {
    uint32_t parent, group;
} path_step;

typedef struct scan_worker scan_worker;

/* A span with no text, argument, work or flag. Its times are within the range. */
typedef struct fast_span {
    uint32_t group, site;
    int64_t duration, self;
    int64_t outermost;                     /* Its duration, or zero if it is recursive. */
    int64_t self_overhead, total_overhead; /* Wisp's part of `self` and of `outermost`. */
} fast_span;

typedef struct scan_plan {
    const trace_filter *filter;
    size_t workers;   /* Zero for all cores. */
    unsigned ignores; /* What a span that reaches out of the range may lack. See seek.h. */
    bool reads_all;   /* Read the chunks outside the range too, and so find all damage. */
    bool by_site;     /* Group by place in the source, not by name. */
    /* Spans come with their path in place of their group. Those that the filter rejects are left
     * out of paths. See has_wrong_paths. */
    bool by_path, paths_by_thread;
    size_t max_paths; /* For each worker, or zero for any number. */
    /* Each thread goes to one worker, in order, and a span's parent is just before it in memory. */
    bool whole_threads;

    /* Each worker's state begins as a copy of the result, which has this size. */
    size_t state_size;
    /* Gets a span's end. Its tag is its group. */
    void (*span)(void *state, const wispi_event *end);
    /* If set, most fast-path spans come here instead, in batches, which is several times faster. */
    void (*fast_spans)(void *state, uint32_t track, const fast_span *spans, size_t count);
    /* If set, a span whose thread left its core does not count as plain. */
    const schedule *switches;
    /* Gets the other events that the filter accepts, and the stray ends in its range. May be NULL.
     */
    void (*point)(void *state, const wispi_event *event);
    /* Called for one worker after another, at the end. */
    void (*gather)(void *result, void *state, const scan_worker *worker);

    const unsigned char *uses; /* By chunk. The scan sets this in its own copy. */
} scan_plan;

void scan(const scan_plan *plan, void *result);

/* Groups are small numbers, and mean nothing to another worker. */
wispi_string group_name(const scan_worker *worker, uint64_t group);
path_step last_step(const scan_worker *worker, uint32_t path);
/* Did it meet more paths than the plan allows, or a span whose arguments changed the filter's
 * verdict after accepted spans inside it had ended? */
bool has_wrong_paths(const scan_worker *worker);

#endif
