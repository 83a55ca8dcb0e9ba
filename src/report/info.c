#include "report/info.h"

#include "base/memory.h"
#include "base/units.h"
#include "load/open.h"
#include "query/scan.h"
#include "query/stacks.h"
#include "report/clock_fits.h"
#include "report/common.h"
#include "report/last_moments.h"
#include "report/samples.h"

#include <inttypes.h>
#include <time.h>

typedef struct track_count {
    const wispi_track_info *track;
    uint64_t spans, open, samples;
} track_count;

static void count_span(void *state, const wispi_event *end)
{
    track_count *count = item_at(state, sizeof *count, end->track);
    count->spans += !(end->span->flags & (WISPI_SPAN_CARRIED | WISPI_SPAN_MADE_UP));
    count->open += end->span->flags & (WISPI_SPAN_OPEN | WISPI_SPAN_CUT) &&
                   !(end->span->flags & WISPI_SPAN_MADE_UP);
}

static void count_fast(void *state, uint32_t track, const fast_span *spans, size_t count)
{
    (void)spans;
    ((track_count *)item_at(state, sizeof(track_count), track))->spans += count;
}

static void count_sample(void *state, const wispi_event *event)
{
    if (event->kind == WISPI_SAMPLE)
        ((track_count *)item_at(state, sizeof(track_count), event->track))->samples +=
            samples_in(event);
}

static void gather(void *result, void *state, const scan_worker *worker)
{
    wispi_array *part = state;
    (void)worker;
    for (size_t i = 0; i < part->count; i++) {
        track_count *count = item_at(result, sizeof *count, i);
        count->spans += WISPI_AT(track_count, *part, i)->spans;
        count->samples += WISPI_AT(track_count, *part, i)->samples;
        count->open += WISPI_AT(track_count, *part, i)->open;
    }
    wispi_array_free(part);
}

static const char *clock_name(const wispi_source *source)
{
    static const char *const names[] = {"monotonic", "tsc", "cntvct_el0", "custom"};
    return source->header.clock < WISPI_COUNT(names) ? names[source->header.clock] : "unknown";
}

static void put_files(output *out, const wispi_trace *trace)
{
    static const column columns[] = {{"path", "File", true, 0},        {"bytes", "Size", false, 0},
                                     {"started", "Started", false, 2}, {"host", "Host", true, 3},
                                     {"clock", "Clock", true, 0},      {NULL, "Rate", false, 1},
                                     {.key = "ticks_per_second"},      {.key = "format_version"}};
    begin_table(out, "files", columns, WISPI_COUNT(columns));
    EACH (wispi_source, source, trace->sources) {
        time_t seconds = (time_t)(source->header.wall_ns / 1000000000);
        char started[32] = "", rate_bytes[32];
        wispi_builder rate = wispi_build(rate_bytes, sizeof rate_bytes);
        if (seconds)
            strftime(started, sizeof started, "%Y-%m-%dT%H:%M:%SZ", gmtime(&seconds));
        if (!wispi_is_imported(source))
            add_amount(&rate, 1e9 / source->rate, wispi_c_string("Hz"));
        put_row(out, (cell[]){WORDS_CELL(file_of(source)->path), BYTES_CELL(size_on_disk(source)),
                              WORDS_CELL(started), WORDS_CELL(source->header.host),
                              WORDS_CELL(clock_name(source)), TEXT_CELL(wispi_built(&rate)),
                              VALUE_CELL(wispi_float(1e9 / source->rate)),
                              COUNT_CELL(source->header.version)});
    }
    end_table(out);
}

static void add_ending(wispi_builder *text, const wispi_source *source,
                       const wispi_process_info *process)
{
    bool has_result =
        source->has_result && source->result_pid == process->pid && !process->was_replaced;
    if (wispi_is_imported(source)) {
        wispi_add(text, "not known");
        return;
    }
    if (has_result && source->result_signal)
        add_formatted(text, "killed by signal %" PRIu64, source->result_signal);
    else if (has_result && source->result_status > INT32_MAX) /* Windows' own are known in hex. */
        add_formatted(text, "exited with status 0x%" PRIX64, source->result_status);
    else if (has_result)
        add_formatted(text, "exited with status %" PRIu64, source->result_status);
    else if (process->state)
        wispi_add(text, process->state == WISPI_PROCESS_EXITED ? "exited" : "stopped recording");
    else if (process->was_replaced)
        wispi_add(text, "replaced by exec");
    else if (process->is_unjoined)
        wispi_add(text, "not known");
    else if (source->is_live)
        wispi_add(text, "still running");
    else if (source->header.taken_ns)
        wispi_add(text, "running at the snapshot");
    else
        wispi_add(text, "no normal exit");
}

static void put_processes(output *out, const wispi_trace *trace)
{
    static const column columns[] = {{"pid", "Process", false, 0},
                                     {"parent_pid", "Parent", false, 1},
                                     {"ending", "Ending", true, 0},
                                     {"command", "Command", true, 0}};
    begin_table(out, "processes", columns, WISPI_COUNT(columns));
    EACH (wispi_process_info, process, trace->processes) {
        char bytes[64];
        wispi_builder ending = wispi_build(bytes, sizeof bytes);
        add_ending(&ending, WISPI_AT(wispi_source, trace->sources, process->source), process);
        if (process->pid) /* `wisp record` itself gives none. */
            put_row(out, (cell[]){VALUE_CELL(wispi_uint(process->pid)),
                                  VALUE_CELL(wispi_uint(process->parent_pid)),
                                  TEXT_CELL(wispi_built(&ending)),
                                  string_cell(trace, process->command)});
    }
    end_table(out);
}

static int in_track_order(const void *first, const void *second)
{
    return compare_tracks(((const track_count *)first)->track,
                          ((const track_count *)second)->track);
}

static void put_threads(output *out, const wispi_trace *trace, wispi_array *counts, bool is_sampled)
{
    static const column columns[] = {
        THREAD_COLUMNS("Tid"),          {"spans", "Spans", false, 0},
        {"open", "Open", false, 1},     {"samples", "Samples", false, 1},
        {"events", "Events", false, 2}, {"lost", "Lost", false, 0}};
    sort_items(counts, sizeof(track_count), in_track_order);
    begin_table(out, "threads", columns, WISPI_COUNT(columns));
    EACH (track_count, count, *counts) {
        uint64_t lost = wispi_lost_on_track(trace, count->track);
        if (!count->track->hidden)
            put_row(out, (cell[]){THREAD_CELLS(trace, count->track), COUNT_CELL(count->spans),
                                  COUNT_CELL(count->open),
                                  is_sampled ? COUNT_CELL(count->samples) : NO_CELL,
                                  count->track->is_thread ? COUNT_CELL(count->track->events - lost)
                                                          : NO_CELL,
                                  COUNT_CELL(lost)});
    }
    end_table(out);
}

static void put_facts(output *out, const wispi_trace *trace)
{
    static const column columns[] = {
        {"key", "Info", true, 0}, {"value", "Value", true, 0}, {.key = "pid"}};
    begin_table(out, "info", columns, WISPI_COUNT(columns));
    EACH (wispi_fact, fact, trace->facts)
        put_row(out, (cell[]){TEXT_CELL(wispi_trace_string(trace, fact->key)),
                              TEXT_CELL(wispi_trace_string(trace, fact->text)),
                              VALUE_CELL(wispi_uint(wispi_process_at(trace, fact->process)->pid))});
    end_table(out);
}

void describe_trace(output *out, const trace_filter *filter, size_t workers, size_t last_events)
{
    const wispi_trace *trace = filter->trace;
    wispi_array counts = {0};
    uint64_t spans = 0, events = 0, samples = 0;
    scan(&(scan_plan){.filter = filter,
                      .workers = workers,
                      .reads_all = true,
                      .by_site = true,
                      .state_size = sizeof counts,
                      .span = count_span,
                      .fast_spans = count_fast,
                      .point = may_have_samples(trace) ? count_sample : NULL,
                      .gather = gather},
         &counts);
    for (size_t i = 0; i < trace->tracks.count; i++) {
        track_count *count = item_at(&counts, sizeof *count, i);
        count->track = wispi_track_at(trace, i);
        spans += count->spans;
        samples += count->samples;
        events += count->track->hidden
                      ? 0
                      : count->track->events - wispi_lost_on_track(trace, count->track);
    }
    warn_of_damage(trace);
    put_losses(out, trace);
    put_fact(out, "duration_ns", has_timeline(trace) ? "Duration" : NULL, length_cell(trace));
    put_fact(out, "spans", "Spans", COUNT_CELL(spans));
    put_fact(out, "samples", samples ? "Samples" : NULL, COUNT_CELL(samples));
    put_fact(out, "events", "Events", COUNT_CELL(events));
    put_fact(out, "clock", NULL, WORDS_CELL(clock_name(trace->sources.items)));
    put_files(out, trace);
    put_clock_fits(out, trace);
    put_processes(out, trace);
    put_threads(out, trace, &counts, samples);
    put_facts(out, trace);
    put_last_moments(out, filter, last_events);
    wispi_array_free(&counts);
}
