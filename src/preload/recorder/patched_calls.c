/* The slow paths of patched functions' probes. */
#include "preload/patched.h"

#if CAN_BE_PATCHED

uint32_t is_retreating;

/* The slot is nobody's if the function was entered before its probes were on. */
static void end_calls_at(wispi_stream *stream, const probe_hit *hit)
{
    const wispi_calls *calls = &stream->calls;
    uint32_t number = calls->count;
    while (number && calls->stack[number].slot != hit->slot)
        number--;
    if (number)
        wispi_end_calls(stream, number, WISPI_ENDED_UNWOUND);
    while (calls->count && calls->stack[calls->count].slot == hit->slot) {
        const wispi_call *call = calls->stack + calls->count;
        if (hit->routine == RETURN_ROUTINE && call->call_site == call->function)
            write_arguments(stream, (const call_probe *)call->function, hit);
        if (call->call_site == IS_TIMED || call->call_site == call->function)
            time_drawn_call(stream, (call_probe *)call->function);
        wispi_end_calls(stream, calls->count - 1, WISPI_ENDED);
    }
}

static uint64_t learn_probe(void *subject, uintptr_t address, uintptr_t unused)
{
    wispi_stream *stream = subject;
    call_probe *probe = (call_probe *)address;
    uint64_t start = wispi_ticks(stream->recording);
    const planned_function *function;
    const patch_plan *plan = module_of_probe(address, &function)->plan;
    wispi_function_key key = {wispi_site_for(build_id_of(plan), strlen(build_id_of(plan)),
                                             path_of(plan), WISPI_SITE_MODULE, 0),
                              plan->base + function->start};
    wisp_site *site = key.module ? wispi_site_of_function(key, 0) : NULL;
    (void)unused;
    stream->own_ticks += wispi_ticks(stream->recording) - start;
    if (!site)
        return false;
    WISPI_STORE((uint32_t *)wispi_site_extra(site),
                (uint32_t)WISPI_WANTED); /* Or it were not here. */
    find_arguments(probe, plan, function->start);
    probe->is_runtime = (uint8_t)plan->is_runtime;
    probe->is_pinned = function->is_pinned;
    WISPI_STORE(&probe->hook.function, address);
    WISPI_STORE(&probe->hook.nesting, 1u);
    WISPI_RELEASE(&probe->hook.site, site);
    if (!probe->argument_count && !probe->is_runtime) /* This names it, while signals are masked. */
        wispi_check_hook(stream, &probe->hook);
    return true;
}

/* A long chain of tail calls is a loop, whose steps follow each other. */
static void begin_patched_call(wispi_stream *stream, const probe_hit *hit, bool has_site)
{
    call_probe *probe = hit->probe;
    const wispi_calls *calls = &stream->calls;
    uintptr_t slot = hit->slot;
    wispi_hook_call at = {(uintptr_t)probe, *(const uintptr_t *)slot, (uintptr_t)probe, slot};
    /* With its own hook never stamped, a probe always comes here. */
    wispi_hook copy = {.nesting = 1, .site = probe->hook.site};
    wispi_hook *hook = !has_site                                    ? NULL
                       : probe->argument_count || probe->is_runtime ? &copy
                                                                    : &probe->hook;
    uint32_t nesting =
        hit->routine == TAIL_CALL_ROUTINE && calls->count && calls->stack[calls->count].slot == slot
            ? wispi_call_nesting(calls->stack + calls->count) + 1
            : 1;
    if (nesting > LONGEST_TAIL_CHAIN) {
        wispi_end_calls(stream, calls->count - 1, WISPI_ENDED);
        nesting--;
    }
    if (hook && nesting == 1)
        wispi_place_call(stream, hook, &at);
    stream->calls.overflow = 0;
    at.call_site = has_site && wants_result(probe) ? at.function : 0;
    uint32_t before = calls->count;
    wispi_open_call(stream, hook, &at, slot, nesting);
    if (calls->count > before)
        write_arguments(stream, probe, hit);
}

extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

/* A signal handler may also call the C library while the recorder is at work, but from elsewhere.
 */
static bool is_recorders_call(const probe_thread *thread, const probe_hit *hit)
{
    const wispi_stream *stream = wispi_me.stream;
    const planned_function *function;
    if (wispi_me.guarded || wispi_me.is_aside)
        return true;
    if (thread->slow_depth == 1 &&
        (!stream || !stream->ticket || wispi_is_idle(&stream->writer, stream->ticket)))
        return false;
    while (!hit->probe && stream && (stream = stream->nested))
        for (uint32_t i = stream->calls.count; i; i--)
            if (stream->calls.stack[i].slot == hit->slot)
                return false;
    if (!hit->probe)
        return true;
    const patched_module *module = module_of_probe((uintptr_t)hit->probe, &function);
#ifdef __x86_64__
    uintptr_t caller = *(const uintptr_t *)hit->slot;
#else
    uintptr_t caller = hit->registers[21];
#endif
    return module->plan->is_runtime &&
           (caller - (uintptr_t)__ehdr_start < (uintptr_t)(__etext - __ehdr_start) ||
            caller - module->base < (uintptr_t)1 << 21);
}

static void take_hit(wispi_stream *stream, probe_thread *thread, const probe_hit *hit)
{
    call_probe *probe = hit->probe;
    if (probe && !WISPI_LOAD(&probe->is_removed)) {
        bool has_site =
            WISPI_ACQUIRE(&probe->hook.site) || wispi_run_aside(learn_probe, stream, probe, 0);
        bool is_watched = has_site && probe->argument_count && probe->arguments->kind > TEXT_VALUE;
        if (!is_watched || !probe->arguments->is_alone)
            begin_patched_call(stream, hit, has_site);
        else if (hit->routine == TAIL_CALL_ROUTINE)
            end_calls_at(stream, hit);
        if (!stream->outer && has_site && probe->argument_count && stream->recording->event_ticks)
            thread->countdown -= (uint32_t)WISPI_MIN(
                thread->countdown, 64 * stream->own_ticks / stream->recording->event_ticks);
        if (!stream->outer && has_site && !is_watched && !thread->countdown--)
            thread->countdown = draw_call(stream, &thread->round, probe);
    } else if (!probe || (hit->routine == TAIL_CALL_ROUTINE &&
                          !leaves_exit_to(probe, &stream->calls, hit->slot))) {
        end_calls_at(stream, hit);
    }
    if (probe && WISPI_LOAD(&probe->is_removed)) {
        WISPI_STORE(&probe->hook.stamp, 0u);
        if (!stream->outer && probe->late_calls)
            try_restoring(stream, probe);
    }
}

static void record_hit(probe_thread *thread, const probe_hit *hit)
{
    if (is_recorders_call(thread, hit))
        return;
    wispi_stream *stream = wispi_enter(WISPI_TOKEN_NONE);
    if (!stream) {
        wispi_count_unattached(hit->probe ? 2 : 0);
        return;
    }
    take_hit(stream, thread, hit);
    if (!stream->outer) {
        thread->stream = NULL;
        WISPI_BARRIER();
        thread->ticket = stream->ticket;
        WISPI_BARRIER();
        thread->stream = stream;
    }
    wispi_leave(stream);
}

#endif
