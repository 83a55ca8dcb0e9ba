/* Writes the probes' events. They obey a pause, but no list of categories: they were asked for. */
#include "preload/allocator.h"
#include "preload/probe.h"
#include "preload/recorder/unwinder.h"

#if CAN_UNWIND

#include <unistd.h>

/* clang-format off */
#define WAIT_SITE(name, flags) PROBE_SITE(name, "lock", WISPI_SITE_WAIT | WISPI_SITE_SCOPED | (flags))
/* clang-format on */

static wisp_site wait_sites[] = {[MUTEX] = WAIT_SITE("mutex", 0),
                                 [RWLOCK] = WAIT_SITE("rwlock", 0),
                                 [CONDITION] = WAIT_SITE("condition", 0),
                                 [BARRIER] = WAIT_SITE("barrier", WISPI_SITE_GATHERS),
                                 [JOIN] = WAIT_SITE("join", WISPI_SITE_ANY_WAKE),
                                 [THREAD_START] = WAIT_SITE("thread start", WISPI_SITE_ANY_WAKE),
                                 [SEMAPHORE] = WAIT_SITE("semaphore", 0),
                                 [SPIN_LOCK] = WAIT_SITE("spin lock", 0),
                                 [FUTEX] = WAIT_SITE("futex", 0),
                                 [OMP_CRITICAL] = WAIT_SITE("omp critical", 0),
                                 [OMP_LOCK] = WAIT_SITE("omp lock", 0)};

uint32_t known_probes;

/* Other libraries' constructors allocate before ours has run, and the loader even before libc's. */
uint32_t learn_probes(void)
{
    if (!environ || wispi_me.guarded)
        return 0;
    wispi_find_host();
    if (WISPI_ACQUIRE(&wispi_awake) != &wispi_process.awake)
        return 0;
    const wispi_recording *recording = wispi_process.current;
    if (recording)
        begin_heap(recording->page->probes.heap_sample);
    WISPI_RELEASE(&known_probes, PROBES_KNOWN | (recording ? recording->page->probes.wanted : 0));
    return known_probes;
}

/* libc frees a little after a thread's last handler. A new stream would never be taken back. */
WISPI_INLINE wispi_stream *enter_thread(void)
{
    if (WISPI_UNLIKELY(!wispi_me.stream && wispi_me.has_exited))
        return NULL;
    wispi_stream *stream = wispi_enter(WISPI_TOKEN_NONE);
    if (WISPI_UNLIKELY(!stream))
        wispi_count_unattached(1);
    return stream;
}

WISPI_INLINE bool is_paused(const wispi_stream *stream)
{
    return WISPI_LOAD(&stream->recording->page->control) & WISPI_CONTROL_PAUSED;
}

/* The thread's stream, if the site has been named. */
WISPI_INLINE wispi_stream *enter_at(wisp_site *site, bool even_if_paused)
{
    wispi_stream *stream = enter_thread();
    if (!stream)
        return NULL;
    if (!wispi_still_has_file(stream->recording)) {
        /* Nothing more is recorded. */
    } else if (even_if_paused || WISPI_LIKELY(!is_paused(stream))) {
        if (WISPI_LIKELY(!site || wispi_define_site(stream, site)))
            return stream;
        wispi_count_lost(stream, 1);
    }
    wispi_leave(stream);
    return NULL;
}

/* Leaves the stream. */
static uint32_t begin_span(wispi_stream *stream, const wisp_site *site, const wispi_value *values,
                           uint32_t count)
{
    bool has_begun = wispi_begin_on(stream, WISPI_SITE_ON, site->id, values, count, 1);
    uint32_t token = has_begun ? stream->writer.depth + wispi_base_depth(stream) : WISPI_TOKEN_NONE;
    wispi_leave(stream);
    return token;
}

static WISPI_NOINLINE bool is_in_module(const void *address)
{
    wispi_module module;
    return wispi_os_find_module((uintptr_t)address, &module);
}

static uint32_t stack_of_lock(wispi_stream *stream, const void *lock)
{
    uintptr_t address = (uintptr_t)lock;
    return lock && is_in_module(lock) ? wispi_number_stack(stream, &address, 1) : 0;
}

static uint64_t find_routine(void *unused, uintptr_t routine, uintptr_t flags)
{
    (void)unused;
    return (uintptr_t)wispi_function_site(routine, (uint32_t)flags);
}

uint32_t begin_wait(wait_kind kind, uint64_t key, const void *lock, const frame_registers *caller)
{
    wispi_stream *stream = enter_at(wait_sites + kind, false);
    if (!stream)
        return WISPI_TOKEN_NONE;
    wispi_value values[] = {wispi_uint(key), wispi_uint(stack_of_caller(stream, caller)),
                            wispi_uint(stack_of_lock(stream, lock))};
    return begin_span(stream, wait_sites + kind, values, WISPI_COUNT(values));
}

uint32_t begin_thread_span(uintptr_t routine)
{
    static wisp_site main_site = PROBE_SITE("(main thread)", "thread", WISPI_SITE_SCOPED);
    if (routine && wispi_traces_calls())
        return WISPI_TOKEN_NONE;
    wisp_site *site =
        routine ? (wisp_site *)wispi_run_aside(find_routine, NULL, routine, WISPI_SITE_PROBE)
                : &main_site;
    wispi_stream *stream = site ? enter_at(site, false) : NULL;
    return stream ? begin_span(stream, site, NULL, 0) : WISPI_TOKEN_NONE;
}

void end_probed_span(uint32_t token)
{
    if (token == WISPI_TOKEN_NONE)
        return;
    wispi_order_ticks();
    wispi_host_end(token, NULL, true);
}

void record_wake(wait_kind kind, uint64_t key, const frame_registers *caller, uintptr_t taker)
{
    wispi_stream *stream = enter_at(wait_sites + kind, false);
    uintptr_t call = taker - 1;
    if (!stream)
        return;
    wispi_value values[] = {wispi_uint(key), wispi_uint(stack_of_caller(stream, caller)),
                            wispi_uint(taker ? wispi_number_stack(stream, &call, 1) : 0)};
    wispi_order_ticks();
    wispi_write(stream, WISPI_WAKE, wait_sites[kind].id, values, taker ? 3 : 2);
    wispi_leave(stream);
}

#endif
