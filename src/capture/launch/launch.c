#include "capture/launch/launch.h"

#include "base/memory.h"
#include "base/message.h"
#include "base/system.h"
#include "base/units.h"
#include "capture/injection/attachment.h"
#include "capture/launch/live_file.h"
#include "capture/launch/preload.h"
#include "capture/launch/program.h"
#include "capture/launch/replies.h"
#include "capture/launch/time_limit.h"
#include "capture/launch/wasm_traces.h"
#include "capture/memory/residency.h"
#include "capture/memory/scan.h"
#include "capture/patching/plans.h"
#include "capture/perf/exec_audit.h"
#include "format/agent.h"
#include "load/gaps.h"
#include "load/naming.h"
#include "load/open.h"
#include "recorder/storage/ring.h"
#include "symbols/kept_files.h"
#include "writer/metadata.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define NO_ALLOCATOR "no symbols show it to have an allocator that Wisp can patch"

enum { POLL_MS = 5, PATIENCE_MS = 1000 };

/* The processor does not say how fast its counter runs. */
static uint64_t ticks_in(wispi_recording *recording, int64_t ns)
{
    wispi_sync_point start = wispi_read_pair(recording);
    sleep_ms(2);
    wispi_sync_point end = wispi_read_pair(recording);
    double ticks = (double)ns * (double)(end.tick - start.tick) / (double)(end.ns - start.ns);
    return (uint64_t)WISPI_MIN(ticks + 1, 1e18);
}

static void limit_calls(wispi_recording *recording, const launch_request *request)
{
    wispi_shared_page *page = recording->file.page;
    page->calls =
        (wispi_call_limits){.min_ticks = request->min_ns ? ticks_in(recording, request->min_ns) : 0,
                            .max_depth = request->max_depth,
                            .has_patterns = has_filters(request->patterns)};
    page->request.is_served = 1;
}

static void set_budget(metadata_writer *writer, double share)
{
    char *text = share > 0 ? format_text("%g%%", 100 * share) : copy_text("none");
    writer->recording->page->probes.calls_per_ms = share > 0 ? calls_within(share) : 0;
    store_fact(writer, WISPI_BUDGET_FACT, text);
    free(text);
}

static void set_probes(metadata_writer *writer, const launch_request *request)
{
    wispi_shared_page *page = writer->recording->page;
    page->probes.wanted = request->probes;
    page->probes.heap_sample = request->heap_sample;
    if (request->probes & WISPI_PROBE_CALLS)
        set_budget(writer, request->budget);
    if (request->probes & WISPI_PROBE_LOCKS)
        describe_machine(writer);
    if (!request->heap_sample)
        return;
    char *text = format_text("%" PRIu64, request->heap_sample);
    wispi_note_gap(page, WISPI_GAP_SAMPLED);
    store_fact(writer, WISPI_HEAP_SAMPLE_FACT, text);
    free(text);
}

static residency_watch *watch_memory(const launch_request *request, metadata_writer *writer,
                                     uint64_t root)
{
    return request->probes & WISPI_PROBE_HEAP ? watch_residency(writer, (uint32_t)root) : NULL;
}

static void note_heap_faults(const wispi_trace *trace, launch_result *result)
{
    EACH (wispi_fact, fact, trace->facts) {
        if (!tells_of_no_heap(trace, fact))
            continue;
        wispi_string program =
            wispi_trace_string(trace, wispi_process_at(trace, fact->process)->program);
        wispi_string why = wispi_trace_string(trace, fact->text);
        program = program.size ? program : wispi_c_string("the program");
        char *fault = format_text("the heap of %.*s was not recorded: %.*s", (int)program.size,
                                  program.bytes, (int)why.size, why.bytes);
        wispi_intern(&result->heap_faults, wispi_c_string(fault));
        free(fault);
    }
}

static void name_and_count(metadata_writer *writer, launch_result *result)
{
    const wispi_file *file = &writer->recording->file;
    wispi_trace trace;
    open_unnamed_trace(&trace, file->path, file->handle, NULL);
    wispi_array named = name_functions(&trace, NULL);
    store_symbols(writer, &trace, &named);
    if (writer->error && named.count)
        say("warning: the functions' names could not be stored, so keep the program as it is: %s",
            wispi_os_error_text(writer->error));
    result->lacks_lines = named.count;
    EACH (uint32_t, site, named)
        result->lacks_lines = result->lacks_lines && !wispi_site_at(&trace, *site)->file;
    EACH (wispi_track_info, track, trace.tracks)
        result->events += track->events;
    EACH (wispi_chunk, chunk, trace.chunks)
        result->events += chunk->is_kernel ? chunk->events : 0;
    note_heap_faults(&trace, result);
    result->runtimes = check_runtimes(&trace, writer->recording->page->probes.wanted);
    warn_of_gaps(&trace);
    result->lost = wispi_is_ring(writer->recording) ? 0 : wispi_count_losses(&trace).events;
    wispi_array_free(&named);
    close_trace(&trace);
}

/* After a Ctrl-C they get a moment, since they have had it too. */
static void wait_for_orphans(int trace, bool quietly)
{
    for (int64_t waited = 0; has_orphans(trace); waited += POLL_MS) {
        if (was_told_to_stop() && waited >= PATIENCE_MS)
            return;
        if (waited == PATIENCE_MS && !quietly)
            say("the program has ended; recording what it left running, until that ends or Ctrl-C");
        sleep_ms(waited < PATIENCE_MS ? POLL_MS : 10 * POLL_MS);
    }
}

/* Returns NULL if there are to be no samples. */
static sampler *prepare_sampling(const launch_request *request, launch_result *result)
{
    work_status status = {0};
    sampling_request wishes = request->sampling;
    wishes.is_awaited = request->watch->triggers.count;
    sampler *sampling = wishes.period_ns ? open_sampler(&wishes, &result->sampling, &status) : NULL;
    fail_on_error(&status);
    if (result->sampling.is_from_outside)
        leave_child_signals();
    return sampling;
}

static void note_sampled_to_end(wispi_shared_page *page)
{
    uint32_t gaps = WISPI_LOAD(&page->header.gaps);
    while (!WISPI_CAS(&page->header.gaps, &gaps, gaps & ~(uint32_t)WISPI_GAP_UNSAMPLED))
        continue;
}

/* The probes tell of the programs that they start, and we of the first. */
static void note_first_escape(metadata_writer *writer, const char *program,
                              const launch_result *result)
{
    const wispi_probes *probes = &writer->recording->page->probes;
    uint32_t done = (result->has_agent ? WISPI_PROBE_CALLS | WISPI_PROBE_ARGUMENTS : 0u) |
                    (result->has_allocator ? WISPI_PROBE_HEAP : 0u);
    if (result->obstacle[0] && (probes->wanted & ~done || result->was_unsampled))
        store_escape(writer, wispi_c_string(program), result->obstacle);
}

/* If the probes have told of an escape, the audit would mostly repeat them. */
static void note_unseen_escapes(metadata_writer *writer, exec_audit *audit)
{
    wispi_strings programs = stop_exec_audit(audit);
    bool is_known = WISPI_LOAD(&writer->recording->page->header.gaps) &
                    (WISPI_GAP_ESCAPED | WISPI_GAP_CONFINED);
    for (uint32_t i = 0; i < programs.ends.count && !is_known; i++)
        store_escape(writer, wispi_string_at(&programs, i), "was started without Wisp's library");
    wispi_strings_free(&programs);
}

static void finish_trace(const launch_request *request, const char *program,
                         metadata_writer *writer, launch_result *result)
{
    wispi_recording *recording = writer->recording;
    wispi_shared_page *page = recording->page;
    recording->file.ignores_limit = true; /* Events would be of little use without names. */
    writer->error = wispi_is_ring(recording) ? writer->error : 0;
    name_and_count(writer, result);
    note_first_escape(writer, program, result);
    if (!WISPI_LOAD(&page->threads) && !request->probes && !request->sampling.period_ns &&
        !WISPI_LOAD(&page->header.gaps))
        result->silence = explain_silence(program, request->preloads);
    WISPI_STORE(&page->was_silent, result->silence != NULL);
    result->bytes = WISPI_LOAD(&page->header.written);
}

static void close_trace_file(const launch_request *request, const char *program,
                             metadata_writer *writer, launch_result *result)
{
    wispi_recording *recording = writer->recording;
    if (is_still_a_trace(recording))
        finish_trace(request, program, writer, result);
    else
        result->silence = "went on without its trace, which something truncated";
    close_live_file(recording);
    memcpy(result->path, recording->file.path, sizeof result->path);
    memcpy(result->json_path, recording->json_path, sizeof result->json_path);
}

static volatile sig_atomic_t is_interrupted;

static void note_interrupt(int number)
{
    is_interrupted = number;
}

static attachment *open_agent(module_shelf *shelf, metadata_writer *writer)
{
    char *path = find_library(AGENT_FILE, "--calls and --heap");
    attachment *agent = open_attachment(path, shelf, writer);
    if (!agent)
        fail("cannot read %s, which is needed for this program", path ? path : AGENT_FILE);
    free(path);
    return agent;
}

/* All calls are counted from one moment, once every patch is there. */
static void begin_calls(const launch_request *request, attachment *calls, metadata_writer *writer,
                        reply_server *server, module_shelf *rules)
{
    wispi_shared_page *page = writer->recording->page;
    limit_calls(writer->recording, request);
    set_probes(writer, request);
    start_replying(server, writer, rules, request->sampling.pid);
    if (request->probes & WISPI_PROBE_CALLS)
        store_fact(writer, "calls",
                   "of a running process: those that had begun before have no span");
    if (request->probes & WISPI_PROBE_HEAP)
        store_fact(writer, WISPI_ATTACHED_FACT, "of a running process: older blocks are not known");
    wispi_page_pause(page, true);
    tend_attachment(calls);
    wispi_page_pause(page, request->options.paused);
}

/* Returns the longest pause. */
static uint64_t scan_heaps(const attachment *calls, metadata_writer *writer)
{
    wispi_array pids = {0};
    uint64_t longest_ns = 0;
    if (writer->recording->page->probes.wanted & WISPI_PROBE_HEAP)
        list_hosts(calls, &pids);
    EACH (uint32_t, pid, pids) {
        uint64_t ns = scan_running_process(writer, *pid);
        longest_ns = WISPI_MAX(longest_ns, ns);
    }
    wispi_array_free(&pids);
    return longest_ns;
}

static void end_calls(attachment *calls, metadata_writer *writer, reply_server *server)
{
    uint64_t scan_ns = 0;
    char bytes[32];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    if (!notice_overwriting(writer->recording)) {
        pause_at_end(writer, WISPI_HEAP_END_FACT);
        scan_ns = scan_heaps(calls, writer);
    }
    uint64_t leaving_ns = leave_attachment(calls);
    stop_replying(server);
    add_duration(&text, WISPI_MAX(scan_ns, leaving_ns));
    if (!notice_overwriting(writer->recording))
        store_fact(writer, "longest pause", bytes);
    close_attachment(calls);
}

void attach(const launch_request *request, launch_result *result)
{
    uint32_t pid = request->sampling.pid;
    int64_t duration_ns = request->sampling.duration_ns;
    sampler *sampling = prepare_sampling(request, result);
    module_shelf shelf = {.patterns = request->patterns, .probes = request->probes};
    module_shelf rules = {.patterns = &(wispi_array){0}}; /* The server's thread has its own. */
    metadata_writer writer = {0};
    reply_server server;
    attachment *calls = request->probes ? open_agent(&shelf, &writer) : NULL;
    const char *why = calls ? prepare_attachment(calls, pid) : NULL;
    if (why)
        fail("cannot record the %s of process %" PRIu32 ": it %s",
             request->probes & WISPI_PROBE_CALLS ? "calls" : "heap", pid, why);
    result->has_allocator = has_patched_allocator(&shelf);
    if (request->probes == WISPI_PROBE_HEAP && !result->has_allocator)
        fail("cannot record the heap of process %" PRIu32 ": " NO_ALLOCATOR, pid);
    wispi_recording *recording = writer.recording = allocate(1, sizeof *recording);
    on_first_interrupt(note_interrupt);
    create_live_file(recording, &request->options, request->forces);
    start_watching(request->watch, recording->file.path, recording->file.handle);
    if (calls)
        begin_calls(request, calls, &writer, &server, &rules);
    if (request->probes & WISPI_PROBE_HEAP && !result->has_allocator)
        store_fact(&writer, WISPI_NO_HEAP_FACT, NO_ALLOCATOR);
    residency_watch *memory = watch_memory(request, &writer, pid);
    uint64_t own_pause_ns = WISPI_LOAD(&recording->page->probes.paused_ns);
    if (sampling) {
        wispi_note_gap(recording->page, WISPI_GAP_UNSAMPLED);
        start_sampling(sampling, &writer, pid, 0);
    }
    if (!request->is_quiet && !duration_ns)
        say("recording process %" PRIu32 " until it ends, or Ctrl-C", pid);
    uint64_t end_ns = duration_ns ? wispi_os_monotonic_ns() + (uint64_t)duration_ns : UINT64_MAX;
    while (!is_interrupted && !notice_overwriting(recording) &&
           (!calls || tend_attachment(calls)) &&
           (sampling ? !has_sampling_ended(sampling) : wispi_os_monotonic_ns() < end_ns))
        sleep_ms(calls ? 1 : 2 * POLL_MS);
    if (sampling) {
        stop_sampling(sampling);
        note_sampled_to_end(recording->page);
    }
    stop_residency_watch(memory);
    /* The agent cannot tell the user's pause from ours, at the start and the end. */
    if (request->probes & WISPI_PROBE_HEAP && !notice_overwriting(recording) &&
        (request->options.paused || WISPI_LOAD(&recording->page->probes.paused_ns) != own_pause_ns))
        wispi_note_gap(recording->page, WISPI_GAP_PAUSED);
    if (calls)
        end_calls(calls, &writer, &server);
    result->patched = describe_plans(&shelf, &writer);
    stop_watching(request->watch);
    close_trace_file(request, "", &writer, result);
    free_shelf(&shelf);
    free_shelf(&rules);
    free(recording);
}

static void hold_static_program(void *agent, uint32_t pid)
{
    hold_child(agent, pid);
}

/* A static program takes no library, so it gets the agent before its own code runs. */
static uint64_t start_probed(const launch_request *request, const char *program,
                             module_shelf *shelf, metadata_writer *writer, launch_result *result)
{
    bool needs_agent = request->probes & (WISPI_PROBE_CALLS | WISPI_PROBE_HEAP) && can_inject() &&
                       is_static_program(program);
    attachment *agent = needs_agent ? open_agent(shelf, writer) : NULL;
    uint64_t pid = start_program(program, request->command, request->waits_for_all,
                                 (exec_notice){agent ? hold_static_program : NULL, agent});
    const char *why = agent ? patch_child(agent, (uint32_t)pid) : NULL;
    result->has_agent = agent && !why;
    result->has_allocator = result->has_agent && has_patched_allocator(shelf);
    if (result->has_agent && request->probes == WISPI_PROBE_HEAP && !result->has_allocator)
        why = "has no symbols of an allocator that Wisp can patch";
    if (why)
        snprintf(result->obstacle, sizeof result->obstacle, "is linked statically and %s", why);
    close_attachment(agent);
    return pid;
}

void launch(const launch_request *request, launch_result *result)
{
    /* First, so that a slip of the finger does not displace the last trace. */
    char *program = find_program(request->command[0]);
    sampler *sampling = prepare_sampling(request, result);
    wispi_recording *recording = allocate(1, sizeof *recording);
    time_limit limit;
    metadata_writer writer = {.recording = recording};
    /* The server's thread has one, and a static program the other. */
    module_shelf shelf = {.patterns = request->patterns, .probes = request->probes}, first = shelf;
    reply_server server;
    create_live_file(recording, &request->options, request->forces);
    wispi_shared_page *page = recording->file.page;
    limit_calls(recording, request);
    /* These come first, so that what they run is not sampled. */
    start_replying(&server, &writer, &shelf, (uint32_t)wispi_os_process_id());
    start_watching(request->watch, recording->file.path, recording->file.handle);
    set_probes(&writer, request);
    if (sampling)
        wispi_note_gap(page, WISPI_GAP_UNSAMPLED);
    const char *obstacle = preload_obstacle(program);
    snprintf(result->obstacle, sizeof result->obstacle, "%s", obstacle ? obstacle : "");
    keep_file_at(program);
    if (request->preloads)
        preload_hooks(program, !request->waits_for_all, request->probes);

    exec_audit *audit =
        request->probes & WISPI_PROBE_HEAP && !result->obstacle[0] ? start_exec_audit() : NULL;

    uint64_t pid = start_probed(request, program, &first, &writer, result);
    residency_watch *memory = watch_memory(request, &writer, wispi_os_process_id());
    if (sampling)
        start_sampling(sampling, &writer, (uint32_t)pid, own_helper());
    start_time_limit(&limit, &writer, request->sampling.duration_ns, request->is_quiet);
    result->end = wait_for_program(program);
    notice_overwriting(recording);
    store_result(&writer, pid, result->end.status, result->end.signal);
    wait_for_orphans(recording->file.handle, request->is_quiet);
    notice_overwriting(recording);
    stop_residency_watch(memory);
    note_unseen_escapes(&writer, audit);
    if (sampling && (stop_time_limit(&limit) || (!has_orphans(recording->file.handle) &&
                                                 !wispi_os_is_in_use(recording->file.handle))))
        note_sampled_to_end(page);
    stop_time_limit(&limit);
    if (sampling)
        stop_sampling(sampling);
    result->was_unsampled = sampling && !result->sampling.is_from_outside &&
                            !result->sampling.saw_code && result->end.status != EXIT_CANNOT_RUN;
    if (request->probes & WISPI_PROBE_HEAP && request->options.paused &&
        !WISPI_LOAD(&page->probes.resumed_ns))
        store_fact(&writer, WISPI_NO_HEAP_FACT, "recording was paused, and never resumed");
    stop_replying(&server);
    result->patched = describe_plans(&shelf, &writer) + describe_plans(&first, &writer);
    free_shelf(&shelf);
    free_shelf(&first);
    stop_watching(request->watch);

    close_trace_file(request, program, &writer, result);
    merge_wasm_traces(request, recording->file.id, result);
    free(recording);
    free(program);
}
