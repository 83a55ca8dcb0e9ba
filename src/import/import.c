#include "base/memory.h"
#include "base/message.h"
#include "import/formats.h"
#include "import/importer.h"
#include "import/profiles/readers.h"

#include <inttypes.h>

const char *skipped_name(skipped_kind kind)
{
    static const char *const names[SKIPPED_KINDS] = {
        [SKIPPED_UNTIMED] = "events with no usable ts",
        [SKIPPED_NEGATIVE] = "spans with no usable dur",
        [SKIPPED_STRAY_ENDS] = "ends with no begin",
        [SKIPPED_STRAY_ASYNC] = "async ends with no begin",
        [SKIPPED_WITHOUT_ID] = "async and flow events with no id",
        [SKIPPED_STRAY_FLOWS] = "flows with no start",
        [SKIPPED_COUNTERS] = "counter values that are not numbers",
        [SKIPPED_INSTANT_ARGS] = "arguments of instants",
        [SKIPPED_SURPLUS_ARGS] = "arguments past an event's limit",
        [SKIPPED_METADATA] = "other metadata",
        [SKIPPED_SAMPLES] = "samples",
        [SKIPPED_OBJECTS] = "object events",
        [SKIPPED_MEMORY] = "memory dumps",
        [SKIPPED_ASYNC_STEPS] = "async steps",
        [SKIPPED_SYSTEM] = "system traces",
        [SKIPPED_TOTALS] = "Clang's own totals",
        [SKIPPED_UNKNOWN] = "events with an unknown ph",
        [SKIPPED_NO_EVENT] = "entries with no ph",
        [SKIPPED_EARLIER_BUILDS] = "jobs of earlier builds",
        [SKIPPED_DEEP_FRAMES] = "frames inside very deep stacks"};
    return names[kind];
}

static void begin_import(importer *import, const import_request *request, bool sorts_edges)
{
    record_sorter empty = {.run_records = request->run_records};
    *import = (importer){.request = request,
                         .first_time = INT64_MAX,
                         .last_time = INT64_MIN,
                         .sorts_edges = sorts_edges,
                         .records = empty,
                         .edges = empty,
                         .links = empty};
    import_string(import, wispi_c_string(""));
}

static void free_import(importer *import)
{
    EACH (imported_thread, thread, import->threads) {
        wispi_array_free(&thread->open);
        wispi_array_free(&thread->open_args);
    }
    free_sorter(&import->records);
    free_sorter(&import->edges);
    free_sorter(&import->links);
    wispi_array_free(&import->args);
    wispi_array_free(&import->joined_args);
    wispi_array_free(&import->header_args);
    wispi_strings_free(&import->strings);
    wispi_array_free(&import->sites);
    wispi_array_free(&import->last_sites);
    wispi_map_free(&import->site_numbers);
    wispi_strings_free(&import->process_ids);
    wispi_strings_free(&import->thread_ids);
    wispi_array_free(&import->processes);
    wispi_array_free(&import->threads);
}

static bool import_timeline(const import_request *request, bool (*read)(importer *),
                            scratch_file *out)
{
    importer import;
    begin_import(&import, request, false);
    bool is_trace = read(&import);
    /* Nearly every writer keeps a thread's Bs and Es in order, so only the others pay for it. */
    if (import.has_unsorted_edges && !should_stop(request->status)) {
        free_import(&import);
        begin_import(&import, request, true);
        is_trace = read(&import);
    }
    if (is_trace && !should_stop(request->status)) {
        if (import.cut_at)
            say("warning: %s: the file was cut short at byte %" PRIu64
                "; the whole events before that were read",
                request->path, import.cut_at);
        if (!import.order)
            import.first_time = import.last_time = 0;
        finish_events(&import);
        write_records(&import, out);
        for (size_t i = 0; i < SKIPPED_KINDS; i++)
            request->skipped[i] += import.skipped[i];
    }
    free_import(&import);
    return is_trace;
}

static bool import_profile(const import_request *request, profile_reader *read, scratch_file *out)
{
    profile_builder profile;
    input_file input;
    open_input(&input, request);
    begin_profile(&profile, &input, out);
    read(&profile, &input);
    check_unpacking(&input);
    finish_profile(&profile);
    close_input(&input);
    return true;
}

bool import_trace(const import_request *request, scratch_file *out)
{
    static bool (*const timelines[FORMAT_COUNT])(importer *) = {
        [CHROME_JSON] = read_json, [PERFETTO] = read_perfetto, [NINJA_LOG] = read_ninja_log};
    static profile_reader *const profiles[FORMAT_COUNT] = {[PERF_DATA] = read_perf_data,
                                                           [PERF_SCRIPT] = read_perf_script,
                                                           [PPROF] = read_pprof,
                                                           [GPERFTOOLS_CPU] = read_gperftools_cpu,
                                                           [GPERFTOOLS_HEAP] = read_gperftools_heap,
                                                           [FOLDED] = read_folded,
                                                           [CPUPROFILE] = read_cpuprofile,
                                                           [CALLGRIND] = read_callgrind};
    work_status *outer = work_for(request->status);
    file_format format = find_format(request);
    bool is_read = timelines[format]  ? import_timeline(request, timelines[format], out)
                   : profiles[format] ? import_profile(request, profiles[format], out)
                                      : false;
    work_for(outer);
    return is_read && !should_stop(request->status);
}
