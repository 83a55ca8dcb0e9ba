#include "report/cores.h"

#include "base/memory.h"
#include "load/open.h"
#include "query/thread_states.h"
#include "report/common.h"

/* How one thread used a core, or how all did. */
typedef struct core_use {
    uint32_t core;
    const wispi_track_info *track;
    uint64_t busy, switches, preemptions, migrations;
} core_use;

typedef struct core_survey {
    const wispi_trace *trace;
    wispi_range range;
    wispi_array uses;  /* core_use */
    wispi_map numbers; /* By core and track, plus one. */
    bool has_switches;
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

static void count_stretch(void *context, const state_stretch *stretch)
{
    core_survey *survey = context;
    bool starts_in_range =
        stretch->start >= survey->range.from && stretch->start <= survey->range.to;
    survey->has_switches = true;
    if (stretch->state == THREAD_RUNNING) {
        int64_t end = stretch->end == WISPI_END_OF_TIME ? survey->trace->end : stretch->end;
        int64_t busy = wispi_within(survey->range, stretch->start, end);
        if (busy)
            use_of(survey, stretch->core, stretch->track)->busy += (uint64_t)busy;
        if (starts_in_range && stretch->has_migrated)
            use_of(survey, stretch->core, stretch->track)->migrations++;
    } else if (starts_in_range && stretch->state != THREAD_ENDED) {
        core_use *use = use_of(survey, stretch->core, stretch->track);
        use->switches++;
        use->preemptions += stretch->state == THREAD_PREEMPTED;
    }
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

void report_cores(output *out, const trace_filter *filter, size_t top, work_status *status)
{
    const wispi_trace *trace = filter->trace;
    core_survey survey = {.trace = trace, .range = filter->range};
    uint64_t whole = (uint64_t)wispi_within(filter->range, 0, trace->end);
    visit_thread_states(trace, count_stretch, &survey);
    wispi_map_free(&survey.numbers);
    warn_of_damage(trace);
    if (!survey.has_switches) {
        set_error(
            status,
            "the trace has no context switches; `wisp record --sample` records them on Linux, "
            "where perf events are allowed");
        wispi_array_free(&survey.uses);
        return;
    }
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
