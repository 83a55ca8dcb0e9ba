/* Takes the probes off the hottest functions once patched calls cost more than they may. */
#include "preload/patched.h"

#if CAN_BE_PATCHED

#include <time.h>

enum { CLOSE_WATCH = 32, LOOSE_WATCH = 512, FEWEST_HITS = 4, FREE_CALLS = 100000 };
enum { HIGHEST_SCORE = 4, PATIENCE_IN_ROUNDS = 32, IS_TIMED = 1 };

/* The top call was drawn, and is about to end. It is long if its probes are under 2% of it. */
static void time_drawn_call(const wispi_stream *stream, call_probe *probe)
{
    const wispi_active_span *span = stream->writer.stack + stream->writer.depth;
    if (span->owner != WISPI_OWNED_BY_CALL + stream->calls.count)
        return;
    uint64_t ticks = wispi_ticks(stream->recording) - span->start;
    uint8_t score = WISPI_LOAD(&probe->long_calls);
    if (ticks > 50 * stream->recording->event_ticks / 128)
        WISPI_STORE(&probe->long_calls, (uint8_t)WISPI_MIN(score + 1, HIGHEST_SCORE));
    else
        WISPI_STORE(&probe->long_calls, (uint8_t)WISPI_MAX(score - 1, 0));
}

/* Calls beyond what the budget has allowed so far. */
static int64_t calls_owed;

static uint64_t remove_probe(void *stream, uintptr_t address, uintptr_t unused)
{
    call_probe *probe = (call_probe *)address;
    wispi_guard guard;
    (void)unused;
    if (!wispi_define_site(stream, probe->hook.site) || !wispi_begin_locked(&guard))
        return 0;
    if (wispi_write_name(((wispi_stream *)stream)->recording, WISPI_PROBE_REMOVED,
                         probe->hook.site->id, NULL, 0)) {
        WISPI_STORE(&probe->is_removed, 1);
        WISPI_STORE(&probe->hook.stamp, 0u);
    }
    wispi_end_locked(&guard);
    return 0;
}

/* The hottest go first, since that may be enough. A long function tells the most for its cost, so
 * it goes only when nothing else is left. `excess` counts draws. */
static void remove_hottest(wispi_stream *stream, budget_round *round, int64_t excess)
{
    for (size_t i = 0; i < DRAWS; i++)
        round->drawn[i]->hits++;
    bool spares_long = ++round->futile_rounds < PATIENCE_IN_ROUNDS;
    for (uint32_t least = FEWEST_HITS; excess > 0;) {
        call_probe *hottest = NULL;
        for (size_t i = 0; i < DRAWS; i++) {
            call_probe *probe = round->drawn[i];
            if (probe && !probe->is_pinned &&
                !(spares_long && WISPI_LOAD(&probe->long_calls) >= HIGHEST_SCORE / 2) &&
                probe->hits >= (hottest ? hottest->hits : least))
                hottest = probe;
        }
        if (!hottest)
            return;
        round->futile_rounds = spares_long ? 0 : PATIENCE_IN_ROUNDS / 2;
        least = WISPI_MAX(least, hottest->hits / 4);
        if (!WISPI_LOAD(&hottest->is_removed))
            remove_probe(stream, (uintptr_t)hottest, 0);
        for (size_t i = 0; i < DRAWS; i++) {
            excess -= round->drawn[i] == hottest;
            round->drawn[i] = round->drawn[i] == hottest ? NULL : round->drawn[i];
        }
    }
}

/* It goes by CPU time, so that a server's idle hours buy no slow requests. */
static uint64_t judge_round(void *subject, uintptr_t address, uintptr_t unused)
{
    wispi_stream *stream = subject;
    budget_round *round = (budget_round *)address;
    struct timespec now = {0};
    (void)unused;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    uint64_t cpu_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    uint64_t used_us = (cpu_ns - WISPI_MIN(round->cpu_ns, cpu_ns)) / 1000;
    int64_t excess = (int64_t)round->calls -
                     (int64_t)(used_us * stream->recording->page->probes.calls_per_ms / 1000);
    int64_t owed = WISPI_MAX(WISPI_LOAD(&calls_owed) + excess, 0);
    WISPI_STORE(&calls_owed, WISPI_MIN(owed, FREE_CALLS));
    round->is_calm = excess <= 0 || owed < FREE_CALLS;
    round->cpu_ns = cpu_ns;
    if (round->is_calm)
        round->futile_rounds = 0;
    else
        remove_hottest(stream, round, excess * DRAWS / round->calls + 1);
    return 0;
}

/* Returns the number of calls until the next draw. It varies, to keep step with no loop. */
static uint32_t draw_call(wispi_stream *stream, budget_round *round, call_probe *probe)
{
    if (!stream->recording->page->probes.calls_per_ms)
        return UINT32_MAX;
    wispi_call *call = stream->calls.stack + stream->calls.count;
    if (stream->calls.count && call->function == (uintptr_t)probe && !call->call_site)
        call->call_site = IS_TIMED;
    round->drawn[round->count++] = probe;
    if (round->count == DRAWS) {
        wispi_run_aside(judge_round, stream, round, 0);
        round->count = round->calls = 0;
    }
    uint32_t mean = round->is_calm ? LOOSE_WATCH : CLOSE_WATCH;
    round->random = round->random * 1664525 + 1013904223;
    uint32_t calls = mean / 2 + (round->random >> 16) % mean;
    round->calls += calls;
    return calls;
}

static uint64_t restore_locked(void *probe, uintptr_t first, uintptr_t second)
{
    wispi_guard guard;
    (void)first, (void)second;
    if (wispi_begin_locked(&guard)) {
        uint8_t *is_restored = &((call_probe *)probe)->is_restored;
        if (!WISPI_LOAD(is_restored) && WISPI_LOAD(&wispi_process.awake))
            WISPI_STORE(is_restored, restore_function(probe));
        wispi_end_locked(&guard);
    }
    return 0;
}

static bool is_of_removed_probe(const wispi_call *call)
{
    const planned_function *function;
    return module_of_probe(call->function, &function) &&
           WISPI_LOAD(&((const call_probe *)call->function)->is_removed);
}

/* A call that is open needs its exit. Those on top can end now, as their time is their callers'. */
static void try_restoring(wispi_stream *stream, call_probe *probe)
{
    const wispi_calls *calls = &stream->calls;
    while (calls->count && is_of_removed_probe(calls->stack + calls->count))
        wispi_end_calls(stream, calls->count - 1, WISPI_ENDED);
    for (uint32_t i = calls->count; i; i--)
        if (calls->stack[i].function == (uintptr_t)probe)
            return;
    if (!WISPI_SWAP(&probe->ends_others, 0))
        wispi_run_aside(restore_locked, probe, 0, 0);
}

#endif
