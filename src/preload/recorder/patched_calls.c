/* The slow paths of patched functions' probes, and the budget that takes the hottest ones away. */
#include "preload/patched.h"

#if CAN_BE_PATCHED

#include <fcntl.h>
#include <time.h>
#include <unistd.h>

/* One call in so many is drawn, and a round of draws is judged together. */
enum { DRAWS = 64, CLOSE_WATCH = 32, LOOSE_WATCH = 512, FEWEST_HITS = 4, FREE_CALLS = 100000 };

static WISPI_THREAD_LOCAL struct {
    call_probe *drawn[DRAWS];
    uint64_t cpu_ns;
    uint32_t count, calls, random;
    bool is_calm;
} this_round;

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
        WISPI_STORE(&probe->is_removed, 1u);
        WISPI_STORE(&probe->hook.stamp, 0u);
    }
    wispi_end_locked(&guard);
    return 0;
}

/* The hottest go first, since that may be enough. `excess` counts draws. */
static void remove_hottest(wispi_stream *stream, int64_t excess)
{
    for (size_t i = 0; i < DRAWS; i++)
        this_round.drawn[i]->hits++;
    for (uint32_t least = FEWEST_HITS; excess > 0;) {
        call_probe *hottest = NULL;
        for (size_t i = 0; i < DRAWS; i++) {
            call_probe *probe = this_round.drawn[i];
            if (probe && probe->hits >= (hottest ? hottest->hits : least))
                hottest = probe;
        }
        if (!hottest)
            return;
        least = WISPI_MAX(least, hottest->hits / 4);
        if (!WISPI_LOAD(&hottest->is_removed))
            remove_probe(stream, (uintptr_t)hottest, 0);
        for (size_t i = 0; i < DRAWS; i++) {
            excess -= this_round.drawn[i] == hottest;
            this_round.drawn[i] = this_round.drawn[i] == hottest ? NULL : this_round.drawn[i];
        }
    }
}

/* It goes by CPU time, so that a server's idle hours buy no slow requests. */
static uint64_t judge_round(void *subject, uintptr_t first, uintptr_t second)
{
    wispi_stream *stream = subject;
    struct timespec now = {0};
    (void)first, (void)second;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    uint64_t cpu_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    uint64_t used_us = (cpu_ns - WISPI_MIN(this_round.cpu_ns, cpu_ns)) / 1000;
    int64_t excess = (int64_t)this_round.calls -
                     (int64_t)(used_us * stream->recording->page->probes.calls_per_ms / 1000);
    int64_t owed = WISPI_MAX(WISPI_LOAD(&calls_owed) + excess, 0);
    WISPI_STORE(&calls_owed, WISPI_MIN(owed, FREE_CALLS));
    this_round.is_calm = excess <= 0 || owed < FREE_CALLS;
    this_round.cpu_ns = cpu_ns;
    if (!this_round.is_calm)
        remove_hottest(stream, excess * DRAWS / this_round.calls + 1);
    return 0;
}

/* Returns the number of calls until the next draw. It varies, to keep step with no loop. */
static uint32_t draw_call(wispi_stream *stream, call_probe *probe)
{
    if (!stream->recording->page->probes.calls_per_ms)
        return UINT32_MAX;
    this_round.drawn[this_round.count++] = probe;
    if (this_round.count == DRAWS) {
        wispi_run_aside(judge_round, stream, 0, 0);
        this_round.count = this_round.calls = 0;
    }
    uint32_t mean = this_round.is_calm ? LOOSE_WATCH : CLOSE_WATCH;
    this_round.random = this_round.random * 1664525 + 1013904223;
    uint32_t calls = mean / 2 + (this_round.random >> 16) % mean;
    this_round.calls += calls;
    return calls;
}

static uint64_t restore_locked(void *probe, uintptr_t first, uintptr_t second)
{
    wispi_guard guard;
    (void)first, (void)second;
    if (wispi_begin_locked(&guard)) {
        if (!WISPI_SWAP(&((call_probe *)probe)->is_restored, 1u))
            restore_function(probe);
        wispi_end_locked(&guard);
    }
    return 0;
}

static bool is_of_removed_probe(const wispi_call *call)
{
    return function_of_probe(call->function) &&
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
    wispi_run_aside(restore_locked, probe, 0, 0);
}

/* The slot is nobody's if the function was entered before its probes were on. */
static void end_calls_at(wispi_stream *stream, uintptr_t slot)
{
    const wispi_calls *calls = &stream->calls;
    uint32_t number = calls->count;
    while (number && calls->stack[number].slot != slot)
        number--;
    if (number)
        wispi_end_calls(stream, number, WISPI_ENDED_UNWOUND);
    while (calls->count && calls->stack[calls->count].slot == slot)
        wispi_end_calls(stream, calls->count - 1, WISPI_ENDED);
}

static uint64_t learn_probe(void *stream, uintptr_t address, uintptr_t unused)
{
    wispi_hook *hook = &((call_probe *)address)->hook;
    uint64_t start = wispi_ticks(((wispi_stream *)stream)->recording);
    wisp_site *site = wispi_function_site(function_of_probe(address), 0);
    (void)unused;
    WISPI_STORE(&hook->function, address);
    WISPI_STORE(&hook->nesting, 1u);
    if (site)
        WISPI_RELEASE(&hook->site, site);
    ((wispi_stream *)stream)->own_ticks += wispi_ticks(((wispi_stream *)stream)->recording) - start;
    if (site) /* This names it too, while signals are masked anyway. */
        wispi_check_hook(stream, hook);
    return site != NULL;
}

/* A long chain of tail calls is a loop, whose steps follow each other. */
static void begin_patched_call(wispi_stream *stream, call_probe *probe, uintptr_t slot,
                               bool is_tail_call)
{
    const wispi_calls *calls = &stream->calls;
    wispi_hook_call at = {(uintptr_t)probe, *(const uintptr_t *)slot, (uintptr_t)probe, slot};
    bool has_site =
        WISPI_ACQUIRE(&probe->hook.site) || wispi_run_aside(learn_probe, stream, probe, 0);
    uint32_t nesting = is_tail_call && calls->count && calls->stack[calls->count].slot == slot
                           ? wispi_call_nesting(calls->stack + calls->count) + 1
                           : 1;
    if (nesting > LONGEST_TAIL_CHAIN) {
        wispi_end_calls(stream, calls->count - 1, WISPI_ENDED);
        nesting--;
    }
    if (has_site && nesting == 1)
        wispi_place_call(stream, &probe->hook, &at);
    stream->calls.overflow = 0;
    wispi_open_call(stream, has_site ? &probe->hook : NULL, &at, slot, nesting);
}

void probe_slowly(probe_thread *thread, call_probe *probe, uintptr_t slot, bool is_tail_call)
{
    wispi_stream *stream = wispi_enter(WISPI_TOKEN_NONE);
    if (!stream) {
        wispi_count_unattached(probe ? 2 : 0);
        return;
    }
    if (probe && !WISPI_LOAD(&probe->is_removed)) {
        begin_patched_call(stream, probe, slot, is_tail_call);
        if (!stream->outer && probe->hook.site && !thread->countdown--)
            thread->countdown = draw_call(stream, probe);
    } else if (!probe || is_tail_call) {
        end_calls_at(stream, slot);
    }
    if (probe && WISPI_LOAD(&probe->is_removed)) {
        WISPI_STORE(&probe->hook.stamp, 0u);
        if (!stream->outer && probe->late_calls)
            try_restoring(stream, probe);
    }
    if (!stream->outer) {
        thread->stream = NULL;
        WISPI_BARRIER();
        thread->ticket = stream->ticket;
        WISPI_BARRIER();
        thread->stream = stream;
    }
    wispi_leave(stream);
}

int ask_for_plan(uintptr_t address, const char **path, const char **why)
{
    wispi_recording *recording = wispi_process.current;
    wispi_function_key key;
    char bytes[64];
    wispi_builder name = wispi_build(bytes, sizeof bytes);
    if (!wispi_locate(address, &key) || !key.module)
        return -1;
    *path = key.module->file;
    WISPI_STORE(&wispi_hooks.used, 1u);
    uint64_t answer = wispi_await_answer(recording, WISPI_ASK_PLAN, &key);
    if (!answer && !WISPI_LOAD(&recording->page->request.is_served))
        wispi_note_gap(recording->page, WISPI_GAP_UNANSWERED);
    if (!answer)
        return -1;
    wispi_add(&name, "/proc/");
    wispi_add_number(&name, answer >> 32);
    wispi_add(&name, "/fd/");
    wispi_add_number(&name, (uint32_t)answer);
    int handle = open(bytes, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    /* In another namespace, that number may be another process's. */
    if (handle >= 0 && fcntl(handle, F_GET_SEALS) == PLAN_SEALS)
        return handle;
    if (handle >= 0)
        close(handle);
    *why = "could not get its patches, as a program of another user or namespace cannot";
    return -1;
}

#endif
