/* A process may hold several copies of the recorder, of different versions. One is the host and
 * records for all. This table is how any copy reaches it, so entries are only ever appended. */
#ifndef WISPI_HOST_H
#define WISPI_HOST_H

#include "recorder/shared/recorder.h"

typedef struct wispi_host {
    uint32_t size;
    uint32_t layout;
    const uint32_t *awake;

    /* Each copy arrives once, and leaves when it is unloaded or the program exits. */
    void (*arrive)(void);
    void (*leave)(void);
    /* For a copy with the same layout: points its inlined path at this thread's writer. */
    void (*link)(wispi_thread_cache *cache);

    int (*start)(const wisp_options *options, size_t size);
    int (*stop)(void);
    int (*pause)(int paused);
    int (*set_categories)(const char *list);
    size_t (*buffer_used)(void);
    uint64_t (*now)(void);
    wisp_site *(*intern)(const wisp_site *model, size_t file_size, size_t category_size);

    int (*enabled)(wisp_site *site, const char *category);
    int (*in_span)(void);
    uint32_t (*begin)(wisp_site *site, const wispi_value *values, uint32_t count);
    void (*end)(uint32_t token, wisp_site *where, int may_be_alone);
    /* Any other event or label. One of a kind that the host does not know is stored as a mark is.
     */
    void (*event)(uint32_t kind, wisp_site *site, const wispi_value *values, uint32_t count);
    void (*span_at)(wisp_site *track, wisp_site *site, uint64_t start_ns, uint64_t end_ns);

    void (*enter_call)(uintptr_t function, uintptr_t call_site, uintptr_t place, uintptr_t stack);
    void (*exit_call)(uintptr_t function, uintptr_t call_site, uintptr_t place, uintptr_t stack);
    void (*suppress_calls)(int suppress);
    /* The thread goes on at this stack pointer, by a jump or, given a place, in a catch clause. */
    void (*unwind)(uintptr_t target, uintptr_t catch_place);
    /* 1 before a dlclose and -1 after it. Any call, even with 0, promises to report them all. */
    void (*unloading)(int step);
    void (*frame)(wisp_site *set, int ends, int begins);
    int (*snapshot)(const char *path);
    void (*switch_fiber)(uint64_t id);
    /* Its name or its end. */
    void (*describe_fiber)(uint32_t kind, uint64_t id, const wispi_value *values, uint32_t count);
} wispi_host;

/* This copy's own entries. */
WISPI_INTERNAL void wispi_host_arrive(void);
WISPI_INTERNAL void wispi_host_leave(void);
WISPI_INTERNAL void wispi_host_link(wispi_thread_cache *cache);
WISPI_INTERNAL int wispi_host_start(const wisp_options *options, size_t size);
WISPI_INTERNAL int wispi_host_stop(void);
WISPI_INTERNAL int wispi_host_pause(int paused);
WISPI_INTERNAL int wispi_host_set_categories(const char *list);
WISPI_INTERNAL size_t wispi_host_buffer_used(void);
WISPI_INTERNAL uint64_t wispi_host_now(void);
WISPI_INTERNAL wisp_site *wispi_host_intern(const wisp_site *model, size_t file_size,
                                            size_t category_size);
WISPI_INTERNAL int wispi_host_enabled(wisp_site *site, const char *category);
WISPI_INTERNAL int wispi_host_in_span(void);
WISPI_INTERNAL uint32_t wispi_host_begin(wisp_site *site, const wispi_value *values,
                                         uint32_t count);
WISPI_INTERNAL void wispi_host_end(uint32_t token, wisp_site *where, int may_be_alone);
WISPI_INTERNAL void wispi_host_event(uint32_t kind, wisp_site *site, const wispi_value *values,
                                     uint32_t count);
WISPI_INTERNAL void wispi_host_span_at(wisp_site *track, wisp_site *site, uint64_t start_ns,
                                       uint64_t end_ns);
WISPI_INTERNAL void wispi_host_enter_call(uintptr_t function, uintptr_t call_site, uintptr_t place,
                                          uintptr_t stack);
WISPI_INTERNAL void wispi_host_exit_call(uintptr_t function, uintptr_t call_site, uintptr_t place,
                                         uintptr_t stack);
WISPI_INTERNAL void wispi_host_suppress_calls(int suppress);
WISPI_INTERNAL void wispi_host_unwind(uintptr_t target, uintptr_t catch_place);
WISPI_INTERNAL void wispi_host_unloading(int step);
WISPI_INTERNAL void wispi_host_frame(wisp_site *site, int ends, int begins);
WISPI_INTERNAL int wispi_host_snapshot(const char *path);
WISPI_INTERNAL void wispi_host_switch_fiber(uint64_t id);
WISPI_INTERNAL void wispi_host_describe_fiber(uint32_t kind, uint64_t id, const wispi_value *values,
                                              uint32_t count);

/* The host, which is found on first use. */
WISPI_INTERNAL const wispi_host *wispi_find_host(void);

WISPI_INTERNAL uint32_t wispi_begin_with(wisp_site *site, const wispi_value *values,
                                         uint32_t count);

/* After an event on the slow path: lets this thread's next one take the inlined path. */
WISPI_INLINE void wispi_relink(const wispi_host *host)
{
    if (WISPI_UNLIKELY(!wispi_is_idle(wispi_thread.writer, wispi_thread.ticket)) &&
        host->layout == WISPI_LAYOUT)
        host->link(&wispi_thread);
}

#endif
