#include "base/memory.h"
#include "base/message.h"
#include "base/system.h"
#include "base/units.h"
#include "capture/launch/launch.h"
#include "capture/patching/patterns.h"
#include "cli/command.h"
#include "cli/probing.h"
#include "cli/recorded.h"
#include "cli/serial.h"
#include "files/destination.h"
#include "format/settings.h"
#include "recorder/storage/claim.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    OUTPUT,
    FOR,
    QUIET,
    PID,
    NO_PRELOAD,
    NO_WAIT,
    SAMPLE,
    RATE,
    EVENT,
    CALLS,
    BUDGET,
    ARGS,
    ONLY,
    SKIP,
    DEPTH,
    MIN_TIME,
    HEAP,
    HEAP_SAMPLE,
    LOCKS,
    OPENMP,
    MPI,
    BLAS,
    CATEGORIES,
    PAUSED,
    LIMIT,
    RING,
    TRIGGER,
    BEFORE,
    AFTER,
    KEEP,
    SERIAL,
    BAUD,
    ELF
};

enum { DEFAULT_BEFORE_NS = 1000000000, DEFAULT_AFTER_NS = 100000000, DEFAULT_KEEP = 5 };
enum { DEFAULT_BAUD = 115200, DEFAULT_RATE = 1000, MAX_RATE = 20000 };

static void check_setting(const char *name, const char *value, const char *why)
{
    if (why)
        fail("%s '%.80s': %s", name, value, why);
}

static const char *output_path(const invocation *call)
{
    const char *path = call->values[OUTPUT] ? call->values[OUTPUT] : "trace.wisp";
    if (!*path || !strcmp(path, "-"))
        check_setting("--output", path, "a trace must go to a file");
    bool is_json = wispi_matches(wispi_c_string("*.json"), wispi_c_string(path), true);
    if (!is_json)
        refuse_name_of_export(path);
    return path;
}

/* The recorder would refuse too, but could neither name the file nor offer --force. */
static void check_output(const char *pattern)
{
    char path[WISPI_MAX_PATH], json_path[WISPI_MAX_PATH];
    if (wispi_expand_path(pattern, path, json_path))
        return;
    insist_on_own(json_path);
    insist_on_own(path);
}

/* An option comes before the variable of the same meaning. */
static wisp_options read_settings(const invocation *call)
{
    const char *const *values = call->values;
    const char *limit = values[LIMIT] ? values[LIMIT] : wispi_os_setting("WISP_LIMIT");
    const char *paused = values[PAUSED] ? "yes" : wispi_os_setting("WISP_PAUSED");
    const char *ring = values[RING] ? values[RING] : wispi_os_setting("WISP_RING");
    bool is_paused = false;
    wisp_options options = {.path = output_path(call),
                            .categories = values[CATEGORIES] ? values[CATEGORIES]
                                                             : wispi_os_setting("WISP_CATEGORIES")};
    if (limit)
        check_setting(values[LIMIT] ? "--limit" : "WISP_LIMIT", limit,
                      wispi_parse_limit(limit, &options.limit));
    if (ring)
        check_setting(values[RING] ? "--ring" : "WISP_RING", ring,
                      wispi_parse_ring(ring, &options.ring));
    if (values[LIMIT] && options.ring)
        fail("a ring has a fixed size, so --limit does not apply");
    if (paused)
        check_setting("WISP_PAUSED", paused, wispi_parse_switch(paused, &is_paused));
    if (options.categories && strlen(options.categories) >= WISPI_MAX_CATEGORIES)
        check_setting("categories", options.categories, "the list is longer than 511 bytes");
    options.paused = is_paused;
    return options;
}

static int64_t read_time_limit(const invocation *call)
{
    int64_t duration = duration_option(call, FOR);
    if (call->values[FOR] && !duration)
        reject_value("for", call->values[FOR], "it must be more than 0");
    return duration;
}

static double read_budget(const invocation *call)
{
    enum { DEFAULT_PERCENT = 10 };
    const char *text = call->values[BUDGET];
    char *end = NULL;
    if (text && wispi_is_among(wispi_trim(text), "none"))
        return 0;
    double percent = text ? strtod(text, &end) : (double)DEFAULT_PERCENT;
    if (text && (!wispi_is_among(wispi_trim(end), "%") || !(percent > 0 && percent < 1e6)))
        reject_value("budget", text, "it must be a percentage above zero, such as 10%, or none");
    return percent / 100;
}

static uint64_t read_heap_sample(const char *text)
{
    enum { LEAST = 1024, MOST = 1 << 30 };
    uint64_t bytes = 0;
    const char *why = text ? wispi_parse_size(text, &bytes) : NULL;
    if (text && (why || bytes < LEAST || bytes > MOST))
        reject_value("heap-sample", text, why ? why : "it must be from 1K to 1G, such as 512K");
    return bytes;
}

/* A path through a runtime needs the program's other waits too. */
static uint32_t read_library_probes(const invocation *call, bool preloads)
{
    static const struct {
        size_t option;
        const char *name;
        uint32_t probes;
    } kinds[] = {{LOCKS, "--locks", WISPI_PROBE_LOCKS},
                 {OPENMP, "--openmp", WISPI_PROBE_OPENMP | WISPI_PROBE_LOCKS},
                 {MPI, "--mpi", WISPI_PROBE_MPI | WISPI_PROBE_LOCKS},
                 {BLAS, "--blas", WISPI_PROBE_BLAS}};
    uint32_t probes = 0;
    for (size_t i = 0; i < WISPI_COUNT(kinds); i++) {
        if (call->values[kinds[i].option]) {
            check_probe(kinds[i].name, preloads);
            probes |= kinds[i].probes;
        }
    }
    return probes;
}

static void read_probes(const invocation *call, launch_request *request)
{
    const char *const *values = call->values;
    bool wants_heap = values[HEAP] || values[HEAP_SAMPLE];
    bool samples =
        values[SAMPLE] || (values[PID] && !values[CALLS] && !wants_heap) || values[EVENT];
    if (values[CALLS])
        check_patching("--calls", request->preloads, values[PID]);
    else if (values[BUDGET] || values[ARGS])
        fail("%s needs --calls", values[ARGS] ? "--args" : "--budget");
    request->budget = read_budget(call);
    if (wants_heap)
        check_probe("--heap", request->preloads);
    if (wants_heap && values[PID])
        check_patching("--heap", request->preloads, true);
    request->heap_sample = read_heap_sample(values[HEAP_SAMPLE]);
    request->probes = read_library_probes(call, request->preloads);
    if (samples)
        check_sampling(values[PID] ? "--pid" : "--sample");
    if (values[RATE] && !samples)
        fail("--rate needs --sample");
    size_t rate = count_option(call, RATE, 1, DEFAULT_RATE);
    if (rate > MAX_RATE)
        reject_value("rate", values[RATE], "it must be at most 20000");
    request->probes |= (wants_heap ? WISPI_PROBE_HEAP : 0u) |
                       (values[CALLS] ? WISPI_PROBE_CALLS : 0u) |
                       (values[ARGS] ? WISPI_PROBE_ARGUMENTS : 0u);
    request->sampling = (sampling_request){.period_ns = samples ? (uint32_t)(1000000000 / rate) : 0,
                                           .event = values[EVENT],
                                           .pid = values[PID] ? read_process_id(values[PID]) : 0,
                                           .duration_ns = read_time_limit(call)};
}

static void check_attaching(const invocation *call)
{
    if (call->operand_count)
        fail("--pid records a running process, so name no program; --for TIME says for how long");
    for (size_t option = NO_WAIT; option < SERIAL; option++) {
        const char *name = call->command->options[option].name;
        if (call->values[option] &&
            (option == CATEGORIES || (option >= LOCKS && option <= BLAS) || option == NO_WAIT))
            fail("--%s does not apply to --pid: it needs a program that Wisp starts", name);
        bool needs_calls = option >= TRIGGER || (option >= ONLY && option <= MIN_TIME);
        if (call->values[option] && needs_calls && !call->values[CALLS])
            fail("--%s does not apply to --pid without --calls", name);
    }
}

static void tell_result(const launch_request *request, const launch_result *result)
{
    const char *program = request->sampling.pid ? "the process" : request->command[0];
    bool quiet = request->is_quiet;
    tell_of_probes(request, result);
    if (result->end.cause[0] && !quiet)
        say("%s %s", program, result->end.cause);
    if (result->lost)
        say("warning: %" PRIu64 " events were lost", result->lost);
    if (result->silence) {
        say("nothing was recorded: %s %s", program, result->silence);
    } else if (!quiet) {
        if (!result->events && !request->probes && !request->sampling.period_ns)
            say("the trace has no events: all were paused, switched off or filtered out");
        if (result->lacks_lines)
            say("build with -g to get each function's file and line" AFTER_BUILDING);
        tell_of_recording(result->path, result->bytes,
                          request->probes & WISPI_PROBE_HEAP ? "heap" : "report");
    }
}

static wispi_array read_patterns(const invocation *call)
{
    wispi_array patterns = {0};
    EACH (given_option, given, call->given) {
        pattern_kind kind = given->option == SKIP   ? SKIPS
                            : given->option == ARGS ? GIVES_ARGUMENTS
                                                    : KEEPS;
        const char *why = given->option == ONLY || kind != KEEPS
                              ? add_patterns(&patterns, given->value, kind)
                              : NULL;
        if (why)
            reject_value(call->command->options[given->option].name, given->value, why);
    }
    return patterns;
}

static void tell_of_patterns(const wispi_array *patterns)
{
    static const char *const options[] = {
        [KEEPS] = "only", [SKIPS] = "skip", [GIVES_ARGUMENTS] = "args"};
    EACH (const call_pattern, pattern, *patterns) {
        int size = (int)pattern->whole.size;
        if (!pattern->was_matched && pattern->kind != PINS)
            say("warning: --%s '%.*s' matched no function that ran", options[pattern->kind], size,
                pattern->whole.bytes);
        if (pattern->lacked_types)
            say("warning: no debug information describes '%.*s', so the registers of six arguments "
                "are recorded, used or not; name the real ones, as in NAME@2:str@result:int",
                size, pattern->whole.bytes);
    }
}

static void read_triggers(const invocation *call, watcher *watch)
{
    EACH (given_option, given, call->given) {
        const char *why = given->option == TRIGGER ? add_trigger(watch, given->value) : NULL;
        if (why)
            reject_value("trigger", given->value, why);
    }
    for (size_t option = BEFORE; option <= KEEP; option++)
        if (call->values[option] && !watch->triggers.count)
            fail("--%s needs a --trigger", call->command->options[option].name);
    watch->incidents = (incident_log){
        .before = call->values[BEFORE] ? duration_option(call, BEFORE) : DEFAULT_BEFORE_NS,
        .after = call->values[AFTER] ? duration_option(call, AFTER) : DEFAULT_AFTER_NS,
        .most = count_option(call, KEEP, 1, DEFAULT_KEEP)};
}

static void tell_incident(const incident *slow)
{
    char bytes[4 * WISPI_MAX_PATH];
    wispi_builder line = wispi_build(bytes, sizeof bytes);
    uint64_t start = (uint64_t)WISPI_MAX(slow->end - slow->duration, 0);
    add_formatted(&line, "%.100s took ", slow->name.bytes);
    add_duration(&line, (uint64_t)slow->duration);
    wispi_add(&line, " at ");
    add_time(&line, start);
    add_formatted(&line, ": wisp tree --calls --from %" PRIu64 "ns --until %" PRId64 "ns", start,
                  slow->end);
    add_path_word(&line, slow->path);
    say("%s", bytes);
}

static void tell_of_triggers(const watcher *watch, bool quiet)
{
    const incident_log *log = &watch->incidents;
    EACH (trigger, each, watch->triggers)
        if (!each->was_matched)
            say("warning: --trigger '%s' matched no span, function or frame", each->name.bytes);
    if (watch->missed)
        say("warning: the triggers missed %" PRIu64 " events, which were gone before they could "
            "be read; give the trace more room",
            watch->missed);
    if (log->overwritten)
        say("warning: %" PRIu64 " slow spans left the ring before their snapshots; make it larger",
            log->overwritten);
    if (watch->triggers.count && !quiet)
        say("over budget: %" PRIu64 "; snapshots kept: %zu", log->count, log->kept.count);
    EACH (incident, slow, log->kept)
        if (!quiet)
            tell_incident(slow);
}

static int read_board(invocation *call)
{
    for (size_t option = PID; option < SERIAL; option++)
        if (call->values[option])
            fail("--%s does not apply to --serial: the board decides what it records",
                 call->command->options[option].name);
    if (call->operand_count)
        fail("--serial reads a board and runs no program; name the board's with --elf");
    size_t baud = count_option(call, BAUD, 1, DEFAULT_BAUD);
    if (baud != (uint32_t)baud)
        reject_value("baud", call->values[BAUD], "it is too large");
    return record_serial(&(serial_request){.device = call->values[SERIAL],
                                           .elf = call->values[ELF],
                                           .path = output_path(call),
                                           .baud = (uint32_t)baud,
                                           .duration_ns = read_time_limit(call),
                                           .is_quiet = call->values[QUIET]});
}

static int run(invocation *call)
{
    static launch_result result;
    if (call->values[SERIAL])
        return read_board(call);
    for (size_t option = BAUD; option <= ELF; option++)
        if (call->values[option])
            fail("--%s needs --serial", call->command->options[option].name);
    if (call->values[PID])
        check_attaching(call);
    else if (!call->operand_count)
        fail("say which program to record: wisp record ./app, or wisp record -p PID");
    wispi_array patterns = read_patterns(call);
    watcher watch = {0};
    read_triggers(call, &watch);
    EACH (const trigger, each, watch.triggers)
        if (call->values[CALLS])
            add_patterns(&patterns, each->name.bytes, PINS);
    size_t depth = count_option(call, DEPTH, 1, 0);
    launch_request request = {.command = call->operands,
                              .options = read_settings(call),
                              .patterns = &patterns,
                              .watch = &watch,
                              .max_depth = (uint32_t)WISPI_MIN(depth, WISP_MAX_DEPTH),
                              .min_ns = duration_option(call, MIN_TIME),
                              .preloads = !call->values[NO_PRELOAD],
                              .waits_for_all = !call->values[NO_WAIT],
                              .is_quiet = call->values[QUIET],
                              .forces = is_writing_forced()};
    read_probes(call, &request);
    check_output(request.options.path);
    (request.sampling.pid ? attach : launch)(&request, &result);
    if (!result.silence)
        tell_of_patterns(&patterns);
    free_patterns(&patterns);
    if (!result.silence)
        tell_of_triggers(&watch, request.is_quiet);
    free_watcher(&watch);
    tell_result(&request, &result);
    wispi_strings_free(&result.heap_faults);
    wispi_strings_free(&result.runtimes.warnings);
    if (result.json_path[0]) {
        call->operands = (char *[]){result.path};
        call->operand_count = 1;
        export_trace(call, result.json_path);
    }
    return (int)result.end.status;
}

const command record_command = {
    .name = "record",
    .operands = "[--] PROGRAM [ARGUMENT...] | -p PID",
    .summary = "Record a program, new or running, with the processes that it starts",
    .options =
        {[OUTPUT] = {"output", 'o', "FILE", "where to record (default: trace.wisp)"},
         [FOR] = {"for", 0, "TIME", "stop recording after this long, such as 10s"},
         [QUIET] = {"quiet", 'q', NULL, "say nothing unless something is wrong"},
         [PID] = {"pid", 'p', "PID", "record this running process and its children"},
         [NO_PRELOAD] = {"no-preload", 0, NULL, "load nothing into the program"},
         [NO_WAIT] = {"no-wait", 0, NULL, "end with the program, though daemons go on"},
         [SAMPLE] = {"sample", 0, NULL, "record CPU samples and waits, with their stacks"},
         [RATE] = {"rate", 0, "HZ", "samples in a second of CPU time (default: 1000)"},
         [EVENT] = {"event", 0, "NAME",
                    "sample by a perf event, such as page-faults or cache-misses"},
         [CALLS] = {"calls", 0, NULL, "record every function's calls, with no rebuild"},
         [BUDGET] = {"budget", 0, "PERCENT",
                     "the most that those may cost, or none (default: 10%)"},
         [ARGS] = {"args", 0, "LIST", "these functions' arguments too, such as parse,query@2:str"},
         [ONLY] = {"only", 0, "LIST", "only these functions: names, file:PATTERN or lib:PATTERN"},
         [SKIP] = {"skip", 0, "LIST", "not these functions; those that they call stay"},
         [DEPTH] = {"depth", 0, "N", "only the outermost N levels of calls"},
         [MIN_TIME] = {"min-time", 0, "TIME", "drop calls shorter than this, such as 10us"},
         [HEAP] = {"heap", 0, NULL, "record each allocation and free, with its stack"},
         [HEAP_SAMPLE] = {"heap-sample", 0, "SIZE",
                          "only one block in about so many bytes, such as 512K"},
         [LOCKS] = {"locks", 0, NULL, "record waits, who ended them, and time off the core"},
         [OPENMP] = {"openmp", 0, NULL, "also OpenMP's regions, loops, tasks and barriers"},
         [MPI] = {"mpi", 0, NULL, "also MPI's calls and messages"},
         [BLAS] = {"blas", 0, NULL, "record calls of BLAS and LAPACK, with their flops"},
         [CATEGORIES] = {"categories", 0, "LIST",
                         "only these categories, such as net,db or '*,-io'"},
         [PAUSED] = {"paused", 0, NULL, "wait until the program calls wisp_resume"},
         [LIMIT] = {"limit", 0, "SIZE", "stop growing the file at this size, such as 500M"},
         [RING] = {"ring", 0, "SIZE", "keep only the newest events, in a file of this size"},
         [TRIGGER] = {"trigger", 0, "RULE", "snapshot a slow span or frame, such as 'query>5ms'"},
         [BEFORE] = {"before", 0, "TIME", "what a snapshot keeps before it (default: 1s)"},
         [AFTER] = {"after", 0, "TIME", "and after it (default: 100ms)"},
         [KEEP] = {"keep", 0, "N", "snapshots of the slowest N only (default: 5)"},
         [SERIAL] = {"serial", 0, "DEVICE",
                     "read a board from this serial port, in place of a program"},
         [BAUD] = {"baud", 0, "N", "the port's speed (default: 115200)"},
         [ELF] = {"elf", 0, "FILE", "the board's program, to name its functions"}},
    .headings = {[OUTPUT] = "What to record, and where",
                 [SAMPLE] = "Where the time goes",
                 [CALLS] = "Every call",
                 [HEAP] = "Memory",
                 [LOCKS] = "Parallel programs",
                 [CATEGORIES] = "Long runs, and rare events",
                 [SERIAL] = "A board"},
    .runs_program = true,
    .writes_files = true,
    .run = run,
};
