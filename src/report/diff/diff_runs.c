/* Boils each run down to a few figures a name, so that only one trace is open at a time. */
#include "base/memory.h"
#include "base/message.h"
#include "base/progress.h"
#include "load/gaps.h"
#include "load/open.h"
#include "model/heap/heap_tallies.h"
#include "query/stacks.h"
#include "report/common.h"
#include "report/diff/diff.h"
#include "report/heap.h"
#include "report/samples.h"

#include <stdlib.h>

static diff_row *row_named(diff_table *table, diff_side side, wispi_string name)
{
    diff_row *row = item_at(&table->rows, sizeof *row, wispi_intern(&table->names, name));
    row->sides[side].is_present = true;
    return row;
}

typedef struct span_reading {
    const trace_filter *filter;
    totals sums;
    bool has_blocks;
} span_reading;

static void visit_span(void *state, const wispi_event *end)
{
    span_reading *part = state;
    totals_add(&part->sums, part->filter, end);
}

static void visit_fast(void *state, uint32_t track, const fast_span *spans, size_t count)
{
    totals_add_fast(&((span_reading *)state)->sums, track, spans, count);
}

static void visit_point(void *state, const wispi_event *event)
{
    ((span_reading *)state)->has_blocks |= event->kind == WISPI_ALLOC;
}

static void gather(void *result, void *state, const scan_worker *worker)
{
    span_reading *whole = result, *part = state;
    totals_gather(&whole->sums, &part->sums, worker);
    whole->has_blocks |= part->has_blocks;
}

static diff_row *add_times(run_diff *both, diff_side side, const total_row *found)
{
    diff_row *row = row_named(&both->times, side, found->name);
    row->this_run[MEASURE_COUNT] += (double)found->count;
    row->this_run[MEASURE_TOTAL] += (double)found->total;
    row->this_run[MEASURE_SELF] += (double)found->self;
    return row;
}

static void add_calls(run_diff *both, diff_side side, total_row *found)
{
    diff_row *row = add_times(both, side, found);
    total_row *calls = &row->sides[side].calls;
    double typical = (double)found->total;
    if (found->count >= ENOUGH_CALLS && found->sum) {
        double mean = (double)found->sum / (double)found->count;
        typical *= trim_calls(found).ns / mean;
        both->runs[side].stray_ns +=
            (double)found->self * WISPI_MAX(1 - (double)percentile(found, 50) / mean, 0);
    }
    row->this_run[MEASURE_TYPICAL] += typical;
    calls->count += found->count;
    calls->max = WISPI_MAX(calls->max, found->max);
    histogram_merge(&calls->durations, &found->durations);
}

/* Returns whether it met an allocation. */
static bool add_spans(run_diff *both, diff_side side, const trace_filter *filter)
{
    span_reading whole = {.filter = filter, .sums.nests_by_time = filter->tests.count};
    scan(&(scan_plan){.filter = filter,
                      .workers = both->workers,
                      .whole_threads = whole.sums.nests_by_time,
                      .state_size = sizeof whole,
                      .span = visit_span,
                      .fast_spans = whole.sums.nests_by_time ? NULL : visit_fast,
                      .point = visit_point,
                      .gather = gather},
         &whole);
    EACH (total_row, found, whole.sums.rows)
        add_calls(both, side, found);
    wispi_strings incomplete = list_incomplete_names(filter->trace);
    for (uint32_t i = 0; i < incomplete.ends.count; i++) {
        uint32_t number = wispi_find_string(&both->times.names, wispi_string_at(&incomplete, i));
        if (number != WISPI_NONE)
            diff_row_at(&both->times, number)->is_incomplete = true;
    }
    wispi_strings_free(&incomplete);
    totals_free(&whole.sums);
    return whole.has_blocks;
}

static void add_samples(run_diff *both, diff_side side, const trace_filter *filter)
{
    stack_tally samples = tally_samples(filter, both->workers);
    totals sums = add_up_frames(filter, &samples, BY_NAME);
    both->runs[side].samples += samples.count;
    both->runs[side].sampled_ns += samples.amount;
    EACH (total_row, found, sums.rows)
        add_times(both, side, found);
    totals_free(&sums);
    free_stack_tally(&samples);
}

/* A block with no stack goes by its pool's name. */
static void add_heap(run_diff *both, diff_side side, const trace_filter *filter)
{
    const wispi_trace *trace = filter->trace;
    suppressions none = {0};
    heap_request request = {
        .filter = filter, .live_at = WISPI_END_OF_TIME, .counts_runtime = true, .accepted = &none};
    heap_tallies found;
    tally_heap(&found, &request);
    progress_end();
    diff_runs *runs = both->runs + side;
    runs->with_heap += found.blocks.origins.count || has_heap_probe(trace);
    if (both->gates & GATE_ALLOCATIONS && (!runs->count || runs->empty_option))
        runs->empty_option =
            both->heap.rows.count || found.tallies.count ? NULL : option_without_subject(filter);
    EACH (heap_tally, tally, found.tallies) {
        const block_origin *origin = origin_at(&found.blocks, tally->origin);
        uint32_t site = origin->stack ? allocating_frame(trace, origin->stack, NULL) : origin->site;
        diff_row *row = row_named(&both->heap, side,
                                  wispi_trace_string(trace, wispi_site_at(trace, site)->name));
        row->this_run[MEASURE_ALLOCATIONS] += (double)tally->sums.allocated.blocks;
        row->this_run[MEASURE_BYTES] += (double)tally->sums.allocated.bytes;
    }
    free_heap_tallies(&found);
    free_suppressions(&none);
}

/* Welford's method, by which equal runs have no spread at all. */
static void end_run(diff_table *table, diff_side side, size_t runs)
{
    EACH (diff_row, row, table->rows) {
        for (size_t i = 0; i < MEASURES; i++) {
            moments *so_far = row->sides[side].of + i;
            double step = row->this_run[i] - so_far->mean;
            so_far->mean += step / (double)runs;
            so_far->squares += step * (row->this_run[i] - so_far->mean);
            row->this_run[i] = 0;
        }
    }
}

static void settle_subject(run_diff *both, const wispi_trace *trace, const char *path,
                           work_status *status)
{
    if (both->is_subject_chosen) {
        if (both->subject == COMPARE_SAMPLES && !has_samples(trace))
            set_error(status, "%s: it has no samples; `wisp record --sample` takes them", path);
        return;
    }
    bool has_spans = has_own_sites(trace);
    diff_subject own = !has_spans && has_samples(trace) ? COMPARE_SAMPLES : COMPARE_SPANS;
    if (both->subject == COMPARE_EITHER)
        both->subject = own;
    if (own != both->subject && !has_spans && own == COMPARE_SPANS && !was_sampled(trace))
        set_error(status, "%s: it was not sampled, unlike the first run; record both alike", path);
    else if (own != both->subject && (has_spans || own == COMPARE_SAMPLES))
        set_error(status,
                  "%s: it has %s, unlike the first run; record both alike, or choose --spans or "
                  "--samples",
                  path, has_spans ? "spans" : "only samples");
}

static void settle_unit(run_diff *both, const wispi_trace *trace, const char *path,
                        work_status *status)
{
    wispi_string unit = copy_string(sampled_unit(trace));
    if (!both->unit) {
        both->unit = copy_text(unit.bytes);
        both->is_count = counted_event(trace);
    }
    if (strcmp(both->unit, unit.bytes) != 0 || both->is_count != (counted_event(trace) != NULL))
        set_error(status, "%s: its samples count %s, and those of the first run %s", path,
                  unit.size ? unit.bytes : "CPU time", *both->unit ? both->unit : "CPU time");
    free_string(unit);
}

static void check_whole_run(const run_diff *both, const wispi_trace *trace, const char *path,
                            work_status *status)
{
    unsigned evidence = OWN_EVENTS;
    if (both->gates & GATE_TIME && both->subject == COMPARE_SAMPLES)
        evidence |= CPU_SAMPLES;
    if (both->gates & GATE_ALLOCATIONS && has_heap_probe(trace))
        evidence |= MALLOC_EVENTS;
    char *why = why_incomplete(trace, evidence);
    if (why)
        set_error(status, "%s: the gate cannot judge, because %s", path, why);
    free(why);
}

void add_run(run_diff *both, diff_side side, const trace_filter *filter, const char *path,
             work_status *status)
{
    const wispi_trace *trace = filter->trace;
    diff_runs *runs = both->runs + side;
    bool may_have_heap = is_filtering(filter) || has_heap_probe(trace);
    settle_subject(both, trace, path, status);
    if (both->subject == COMPARE_SAMPLES)
        settle_unit(both, trace, path, status);
    if (should_stop(status))
        return;
    if (both->subject == COMPARE_SAMPLES)
        add_samples(both, side, filter);
    else
        may_have_heap |= add_spans(both, side, filter);
    if (may_have_heap)
        add_heap(both, side, filter);
    if (both->gates)
        check_whole_run(both, trace, path, status);
    warn_of_damage(trace);
    wispi_losses losses = wispi_count_losses(trace);
    runs->lost += losses.events;
    runs->is_damaged |= losses.damage;
    EACH (wispi_source, source, trace->sources)
        runs->failed += source->has_result && (source->result_signal || source->result_status);
    runs->count++;
    end_run(&both->times, side, runs->count);
    end_run(&both->heap, side, runs->count);
}

static void free_table(diff_table *table)
{
    EACH (diff_row, row, table->rows)
        for (size_t side = 0; side < SIDE_COUNT; side++)
            histogram_free(&row->sides[side].calls.durations);
    wispi_array_free(&table->rows);
    wispi_strings_free(&table->names);
}

void free_diff(run_diff *both)
{
    free(both->unit);
    free_table(&both->times);
    free_table(&both->heap);
    wispi_array_free(&both->regressions);
}
