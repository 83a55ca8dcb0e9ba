#include "report/cores.h"

#include "base/memory.h"
#include "base/message.h"
#include "load/open.h"
#include "query/schedule.h"
#include "reader/events/kernel.h"
#include "report/common.h"

#include <stdlib.h>

/* Of one thread on a core, or of all. */
typedef struct core_use {
    uint32_t core;
    const wispi_track_info *track;
    uint64_t busy, switches, preemptions, migrations;
} core_use;

typedef struct thread_state {
    int64_t since; /* Its last event, or else its start. */
    uint32_t core;
    bool is_seen, is_on;
} thread_state;

typedef struct core_survey {
    const wispi_trace *trace;
    wispi_range range;
    thread_state *threads; /* By track. */
    wispi_array uses;      /* core_use */
    wispi_map numbers;     /* By core and track, plus one. */
    wispi_map occupants;   /* By source and core: the last track to come on it, plus one. */
} core_survey;

static core_use *use_of(core_survey *survey, uint32_t core, uint32_t track)
{
    uint32_t *number = wispi_map_at(&survey->numbers, wispi_key(core, track));
    if (!*number) {
        *WISPI_PUSH(core_use, survey->uses) =
            (core_use){.core = core, .track = wispi_track_at(survey->trace, track)};
        *number = (uint32_t)survey->uses.count;
    }
    return WISPI_AT(core_use, survey->uses, *number - 1);
}

static void end_run(core_survey *survey, uint32_t track, int64_t time)
{
    thread_state *thread = survey->threads + track;
    int64_t ns = thread->is_on ? wispi_within(survey->range, thread->since, time) : 0;
    if (ns)
        use_of(survey, thread->core, track)->busy += (uint64_t)ns;
    thread->is_on = false;
    thread->since = WISPI_MAX(thread->since, time);
}

/* No event says that a thread left its core if the kernel dropped it, or at an exec. */
static void begin_run(core_survey *survey, uint32_t track, uint32_t core, int64_t time)
{
    const wispi_trace *trace = survey->trace;
    uint32_t source = wispi_process_at(trace, wispi_track_at(trace, track)->process)->source;
    uint32_t *occupant = wispi_map_at(&survey->occupants, wispi_key(source, core));
    if (*occupant && survey->threads[*occupant - 1].core == core) {
        if (survey->threads[*occupant - 1].is_on)
            end_run(survey, *occupant - 1, time);
        time = WISPI_MAX(time, survey->threads[*occupant - 1].since);
    }
    *occupant = track + 1;
    end_run(survey, track, time);
    survey->threads[track] = (thread_state){time, core, .is_seen = true, .is_on = true};
}

static void follow_switch(core_survey *survey, const wispi_event *event)
{
    core_switch change = read_switch(event);
    const thread_state *thread = survey->threads + event->track;
    bool is_counted = event->time >= survey->range.from && event->time <= survey->range.to;
    if (event->kind == WISPI_ON_CORE) {
        if (is_counted && thread->is_seen && thread->core != change.core)
            use_of(survey, change.core, event->track)->migrations++;
        begin_run(survey, event->track, change.core, event->time);
        return;
    }
    if (!thread->is_seen) /* It was running when the kernel began to tell of it. */
        begin_run(survey, event->track, change.core, WISPI_MIN(thread->since, event->time));
    end_run(survey, event->track, event->time);
    if (is_counted && change.why != WISPI_TASK_ENDED) {
        core_use *use = use_of(survey, change.core, event->track);
        use->switches++;
        use->preemptions += change.why == WISPI_PREEMPTED;
    }
}

/* Hidden threads are followed too, since they take cores from the others. False if no switch. */
static bool survey_cores(core_survey *survey)
{
    const wispi_trace *trace = survey->trace;
    wispi_trace view = *trace;
    wispi_kernel_reader kernel_reader;
    wispi_event event;
    bool has_any = false;
    view.tracks = (wispi_array){0};
    wispi_extend(&view.tracks, sizeof(wispi_track_info), trace->tracks.count);
    survey->threads = allocate(trace->tracks.count, sizeof *survey->threads);
    for (size_t i = trace->tasks.count; i--;) {
        const wispi_task *task = WISPI_AT(wispi_task, trace->tasks, i);
        survey->threads[task->track - 1].since =
            wispi_time_of_ns(WISPI_AT(wispi_source, trace->sources, task->source), task->since_ns);
    }
    wispi_kernel_reader_begin(&kernel_reader, &view);
    while (wispi_kernel_reader_next(&kernel_reader, WISPI_END_OF_TIME, &event)) {
        if (wispi_is_switch(event.kind))
            follow_switch(survey, &event);
        has_any = has_any || wispi_is_switch(event.kind);
    }
    for (uint32_t track = 0; track < trace->tracks.count; track++)
        end_run(survey, track, trace->end);
    wispi_kernel_reader_free(&kernel_reader);
    wispi_array_free(&view.tracks);
    wispi_map_free(&survey->numbers);
    wispi_map_free(&survey->occupants);
    free(survey->threads);
    return has_any;
}

static int by_core_then_busy(const void *first, const void *second)
{
    const core_use *a = first, *b = second;
    int order = COMPARE(a->core, b->core);
    order = order ? order : COMPARE(b->busy, a->busy);
    return order ? order : compare_tracks(a->track, b->track);
}

#define USE_COLUMNS                                                                                \
    {"busy_ns", "Busy", false, 0}, {"busy_share", "Busy%", false, 0},                              \
        {"switches", "Switches", false, 1}, {"preemptions", "Preemptions", false, 2},              \
    {                                                                                              \
        "migrations", "Migrations", false, 3                                                       \
    }
#define USE_CELLS(use, whole)                                                                      \
    DURATION_CELL((use)->busy), share_cell((use)->busy, whole), COUNT_CELL((use)->switches),       \
        COUNT_CELL((use)->preemptions), COUNT_CELL((use)->migrations)

static void put_cores(output *out, const wispi_array *uses, uint64_t whole)
{
    static const column columns[] = {{"core", "Core", false, 0}, USE_COLUMNS};
    wispi_array cores = {0};
    core_use *sum = NULL;
    EACH (core_use, use, *uses) {
        if (use->track->hidden)
            continue;
        if (!sum || sum->core != use->core)
            sum = WISPI_PUSH(core_use, cores);
        sum->core = use->core;
        sum->busy += use->busy;
        sum->switches += use->switches;
        sum->preemptions += use->preemptions;
        sum->migrations += use->migrations;
    }
    begin_table(out, "cores", columns, WISPI_COUNT(columns));
    EACH (core_use, core, cores)
        put_row(out, (cell[]){VALUE_CELL(wispi_uint(core->core)), USE_CELLS(core, whole)});
    end_table(out);
    wispi_array_free(&cores);
}

static void put_threads(output *out, const core_survey *survey, uint64_t whole, size_t top)
{
    static const column columns[] = {
        {"core", "Core", false, 0}, PROGRAM_COLUMN, THREAD_COLUMNS("Tid"), USE_COLUMNS};
    size_t on_core = 0, left_out = 0;
    begin_table(out, "threads", columns, WISPI_COUNT(columns));
    EACH (core_use, use, survey->uses) {
        on_core = on_core && use[-1].core == use->core ? on_core : 0;
        if (use->track->hidden)
            continue;
        if (++on_core > top && top)
            left_out++;
        else
            put_row(out, (cell[]){VALUE_CELL(wispi_uint(use->core)),
                                  PROGRAM_CELL(survey->trace, use->track),
                                  THREAD_CELLS(survey->trace, use->track), USE_CELLS(use, whole)});
    }
    end_table(out);
    put_rows_left_out(out, left_out, "--top 0");
}

void report_cores(output *out, const trace_filter *filter, size_t top)
{
    const wispi_trace *trace = filter->trace;
    core_survey survey = {.trace = trace, .range = filter->range};
    uint64_t whole = (uint64_t)wispi_within(filter->range, 0, trace->end);
    bool has_any = survey_cores(&survey);
    warn_of_damage(trace);
    if (!has_any)
        fail("the trace has no context switches; `wisp record --sample` records them on Linux, "
             "unless it has to use timers");
    sort_items(&survey.uses, sizeof(core_use), by_core_then_busy);
    put_losses(out, trace);
    put_fact(out, "duration_ns", NULL, DURATION_CELL(whole));
    put_cores(out, &survey.uses, whole);
    put_threads(out, &survey, whole, top);
    put_sentence(out, false,
                 wispi_c_string(out->rows
                                    ? "Only the recorded threads count as keeping a core busy."
                                    : "No thread that matches the filters was on a core."));
    wispi_array_free(&survey.uses);
}
