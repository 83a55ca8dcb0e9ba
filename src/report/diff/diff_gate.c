/* A row fails if it grew by more than both the threshold and the noise. */
#include "base/memory.h"
#include "report/diff/diff.h"

/* For each gate. It is shared out among that gate's tests, by Bonferroni's rule. */
static const double chance_of_false_alarm = 0.05;
/* What is assumed of a span whose noise cannot be measured. */
static const double noise_of_few_calls = 0.15;

static bool is_on_both_sides(const diff_row *row)
{
    return row->sides[OLD_SIDE].is_present && row->sides[NEW_SIDE].is_present;
}

static double larger_mean(const diff_row *row, diff_measure measure)
{
    return WISPI_MAX(mean_on(row, OLD_SIDE, measure), mean_on(row, NEW_SIDE, measure));
}

static double growth_of(const diff_row *row, diff_measure measure)
{
    return mean_on(row, NEW_SIDE, measure) - mean_on(row, OLD_SIDE, measure);
}

/* The margin keeps rounding from failing a growth of exactly the threshold. */
static double allowed_growth(const run_diff *both, const diff_row *row, diff_measure measure)
{
    return (both->threshold + 1e-13) * mean_on(row, OLD_SIDE, measure);
}

static bool judge(run_diff *both, diff_table *table, diff_row *row, diff_measure measure,
                  double noise)
{
    if (growth_of(row, measure) <= WISPI_MAX(allowed_growth(both, row, measure), noise))
        return false;
    *WISPI_PUSH(regression, both->regressions) =
        (regression){table,
                     (uint32_t)(row - diff_row_at(table, 0)),
                     measure,
                     mean_on(row, OLD_SIDE, measure),
                     mean_on(row, NEW_SIDE, measure),
                     noise};
    row->has_failed = true;
    return true;
}

static void judge_one_run(run_diff *both, diff_row *row, double chance)
{
    if (WISPI_MIN(row->sides[OLD_SIDE].calls.count, row->sides[NEW_SIDE].calls.count) >=
        ENOUGH_CALLS) {
        judge(both, &both->times, row, MEASURE_TYPICAL, noise_within_runs(row, chance));
        return;
    }
    /* What held up the calls of other names may have held up this one. */
    double stray = both->runs[NEW_SIDE].stray_ns - both->runs[OLD_SIDE].stray_ns;
    judge(both, &both->times, row, MEASURE_TOTAL,
          noise_of_few_calls * mean_on(row, OLD_SIDE, MEASURE_TOTAL) + WISPI_MAX(stray, 0));
}

/* The typical total is the steadier, and the total sees what happens to rare calls. */
static void judge_several_runs(run_diff *both, diff_row *row, double chance)
{
    double noise = noise_across_runs(both, row, MEASURE_TOTAL, chance / 2);
    if (!judge(both, &both->times, row, MEASURE_TOTAL, noise) &&
        growth_of(row, MEASURE_TOTAL) + noise > allowed_growth(both, row, MEASURE_TOTAL))
        judge(both, &both->times, row, MEASURE_TYPICAL,
              noise_across_runs(both, row, MEASURE_TYPICAL, chance / 2));
}

static void judge_time(run_diff *both, diff_row *row, double chance)
{
    if (both->subject == COMPARE_SAMPLES) {
        double across = noise_across_runs(both, row, MEASURE_TOTAL, chance);
        double within = noise_of_samples(both, row, chance);
        judge(both, &both->times, row, MEASURE_TOTAL, WISPI_MAX(across, within));
    } else if (both->runs[OLD_SIDE].count + both->runs[NEW_SIDE].count > 2) {
        judge_several_runs(both, row, chance);
    } else {
        judge_one_run(both, row, chance);
    }
    row->is_noisy = growth_of(row, MEASURE_TOTAL) > allowed_growth(both, row, MEASURE_TOTAL);
}

static bool is_timed(const diff_row *row, double floor_ns)
{
    return is_on_both_sides(row) && !row->is_incomplete &&
           larger_mean(row, MEASURE_TOTAL) >= floor_ns;
}

static void gate_time(run_diff *both)
{
    double whole = 0;
    EACH (diff_row, row, both->times.rows)
        whole += mean_on(row, OLD_SIDE, MEASURE_SELF);
    double floor_ns = WISPI_MAX(whole * both->min_share, (double)both->min_ns);
    EACH (diff_row, row, both->times.rows)
        both->timed_rows += is_timed(row, floor_ns);
    EACH (diff_row, row, both->times.rows)
        if (is_timed(row, floor_ns))
            judge_time(both, row, chance_of_false_alarm / (double)both->timed_rows);
}

/* Judges the measures from `count` to `last`. */
static void gate_exact(run_diff *both, diff_table *table, diff_measure count, diff_measure last)
{
    double tests = (double)table->rows.count * (last - count + 1);
    EACH (diff_row, row, table->rows) {
        if (row->is_incomplete || larger_mean(row, count) < (double)both->min_count)
            continue;
        for (diff_measure measure = count; measure <= last; measure++)
            if (growth_of(row, measure) > allowed_growth(both, row, measure))
                row->is_noisy |=
                    !judge(both, table, row, measure,
                           noise_across_runs(both, row, measure, chance_of_false_alarm / tests));
    }
}

static void check_shared_names(const run_diff *both, work_status *status)
{
    bool has_old = false, has_shared = false, has_complete = false;
    EACH (diff_row, row, both->times.rows) {
        has_old |= row->sides[OLD_SIDE].is_present;
        has_shared |= is_on_both_sides(row);
        has_complete |= !row->is_incomplete;
    }
    if (!both->times.rows.count)
        set_error(
            status,
            "neither side has a span or a sample that passes the filters, so the gate has nothing "
            "to judge%s",
            compares_heaps(both) ? "; --gate allocations judges the heap" : "");
    if (both->times.rows.count && !has_complete)
        set_error(status, "all the calls are incomplete, so the gate has nothing to judge; record "
                          "with --budget none");
    if (has_old && !has_shared)
        set_error(status,
                  "the two sides have no name in common, so the gate has nothing to compare");
}

/* A gate that passes must have judged something, and a run that stops early does less. */
static void check_evidence(const run_diff *both, work_status *status)
{
    const diff_runs *before = both->runs + OLD_SIDE, *after = both->runs + NEW_SIDE;
    if (after->failed && !before->failed)
        set_error(
            status,
            "a new run crashed or failed, and no old one did, so the gate cannot compare them; "
            "`wisp info` tells how it ended");
    if (both->gates & GATE_COUNTS && both->subject == COMPARE_SAMPLES)
        set_error(status, "--gate counts needs spans, but samples are being compared");
    if (both->gates & GATE_ALLOCATIONS && !compares_heaps(both))
        set_error(status,
                  "--gate allocations needs a heap in every run; `wisp record --heap` records one");
    if (before->empty_option && after->empty_option)
        set_error(status, "%s, so the gate has nothing to judge", after->empty_option);
    if (both->gates & (GATE_TIME | GATE_COUNTS))
        check_shared_names(both, status);
}

void apply_gates(run_diff *both, work_status *status)
{
    if (both->gates)
        check_evidence(both, status);
    if (should_stop(status))
        return;
    if (both->gates & GATE_TIME)
        gate_time(both);
    if (both->gates & GATE_COUNTS)
        gate_exact(both, &both->times, MEASURE_COUNT, MEASURE_COUNT);
    if (both->gates & GATE_ALLOCATIONS)
        gate_exact(both, &both->heap, MEASURE_ALLOCATIONS, MEASURE_BYTES);
}
