/* What changed between two sets of runs, and is it more than noise? */
#ifndef DIFF_DIFF_H
#define DIFF_DIFF_H

#include "base/status.h"
#include "model/spans/totals.h"
#include "table/table.h"

typedef enum { OLD_SIDE, NEW_SIDE, SIDE_COUNT } diff_side;

typedef enum {
    MEASURE_COUNT,
    MEASURE_TOTAL,
    MEASURE_SELF,
    MEASURE_TYPICAL, /* The total, had the slowest tenth of the calls been like the rest. */
    MEASURE_ALLOCATIONS,
    MEASURE_BYTES,
    MEASURES
} diff_measure;

typedef enum { GATE_TIME = 1, GATE_COUNTS = 2, GATE_ALLOCATIONS = 4 } diff_gate;
typedef enum { COMPARE_EITHER, COMPARE_SPANS, COMPARE_SAMPLES } diff_subject;

/* Fewer calls than this tell nothing of their spread. */
enum { ENOUGH_CALLS = 5 };

/* Over a side's runs. A run without the name counts as zero. */
typedef struct moments {
    double mean, squares; /* The sum of the squared differences from the mean. */
} moments;

typedef struct diff_figures {
    moments of[MEASURES];
    total_row calls; /* Of all the runs: only the count, the durations and the longest. */
    bool is_present;
} diff_figures;

typedef struct diff_row {
    diff_figures sides[SIDE_COUNT];
    double this_run[MEASURES];
    bool has_failed, is_noisy;
    bool is_incomplete; /* In some run, its probes were removed. */
} diff_row;

typedef struct diff_table {
    wispi_strings names;
    wispi_array rows; /* diff_row, numbered as the names. */
} diff_table;

/* Amounts are of one run. `noise` is the growth that chance might give. */
typedef struct regression {
    const diff_table *table;
    uint32_t row;
    diff_measure measure;
    double before, after, noise;
} regression;

typedef struct diff_runs {
    size_t count, with_heap;
    size_t failed;            /* The program was killed, or its exit status was not zero. */
    const char *empty_option; /* As option_without_subject gives it, if for every run. */
    uint64_t lost, samples, sampled_ns;
    bool is_damaged;
    double stray_ns; /* By how much calls took longer than their names' medians, in all. */
} diff_runs;

/* Zero it, and then set what is asked. */
typedef struct run_diff {
    diff_subject subject; /* The first run settles it. */
    bool is_subject_chosen;
    size_t workers, top;
    unsigned gates;
    double threshold, min_share; /* 0.1 is 10%. */
    uint64_t min_ns, min_count;

    char *unit; /* What the samples count. Empty for CPU time. */
    bool is_count;
    diff_runs runs[SIDE_COUNT];
    diff_table times, heap;
    wispi_array regressions; /* regression */
    size_t timed_rows;       /* Those above the floor. */
} run_diff;

static inline diff_row *diff_row_at(const diff_table *table, size_t number)
{
    return WISPI_AT(diff_row, table->rows, number);
}

static inline double mean_on(const diff_row *row, diff_side side, diff_measure measure)
{
    return row->sides[side].of[measure].mean;
}

static inline bool compares_heaps(const run_diff *both)
{
    return both->runs[OLD_SIDE].with_heap == both->runs[OLD_SIDE].count &&
           both->runs[NEW_SIDE].with_heap == both->runs[NEW_SIDE].count;
}

/* ---- diff_runs.c ---- */

/* Reads the filter's trace, which may then be closed. `path` is for messages. */
void add_run(run_diff *both, diff_side side, const trace_filter *filter, const char *path,
             work_status *status);
void free_diff(run_diff *both);

/* ---- diff_noise.c ---- */

/* Of the durations with the slowest tenth left out. The spread is a part of the mean. */
typedef struct trimmed_mean {
    double ns, spread;
} trimmed_mean;

trimmed_mean trim_calls(const total_row *calls);

/* Each gives the growth, in the measure's unit, that an unchanged program shows with this chance.
 */
double noise_across_runs(const run_diff *both, const diff_row *row, diff_measure measure,
                         double chance);
double noise_of_samples(const run_diff *both, const diff_row *row, double chance);
/* Of MEASURE_TYPICAL, with one run a side and enough calls in both. */
double noise_within_runs(const diff_row *row, double chance);

/* ---- diff_gate.c ---- */

/* Finds the regressions. Sets the error if a gate has nothing to judge by. */
void apply_gates(run_diff *both, work_status *status);

/* ---- diff_rows.c ---- */

void show_diff(output *out, const run_diff *both);

#endif
