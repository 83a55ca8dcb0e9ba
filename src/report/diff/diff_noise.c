/* How much might a figure grow by chance alone? docs/analysis/diff.md says it in words. */
#include "report/diff/diff.h"

#include <math.h>

enum { MAX_FREEDOM = 200, MAX_RANKS = 200 };

/* The chance that Student's t is above sqrt(freedom) * tan(angle). Abramowitz and Stegun, 26.7.3
 * and 26.7.4. */
static double tail_at(double angle, uint64_t freedom)
{
    bool is_odd = freedom % 2;
    double cosine = cos(angle), term = is_odd ? cosine : 1, sum = 0;
    for (uint64_t power = is_odd; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    return (1 - (is_odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum)) / 2;
}

/* The t that is exceeded with this chance. */
static double critical_t(double chance, uint64_t freedom)
{
    double low = 0, high = M_PI_2;
    freedom = WISPI_MIN(freedom, MAX_FREEDOM);
    for (int step = 0; step < 40; step++) {
        double middle = (low + high) / 2;
        *(tail_at(middle, freedom) > chance ? &low : &high) = middle;
    }
    return sqrt((double)freedom) * tan(low);
}

/* The duration in the middle of one of `parts` equal parts of the sorted calls. */
static double duration_in_part(const total_row *calls, uint64_t part, uint64_t parts)
{
    double rank = ((double)part + 0.5) / (double)parts * (double)calls->count;
    return (double)histogram_at_rank(&calls->durations, (uint64_t)rank + 1);
}

static uint64_t kept_of(uint64_t parts)
{
    return parts - (parts + 9) / 10;
}

/* As in Yuen's test, the variance has the slowest calls cut down to the slowest that is kept. */
trimmed_mean trim_calls(const total_row *calls)
{
    uint64_t parts = WISPI_MIN(calls->count, MAX_RANKS), kept = kept_of(parts);
    double sum = 0, squares = 0, ns = 0;
    for (uint64_t part = 0; part < kept; part++) {
        ns = duration_in_part(calls, part, parts);
        sum += ns;
        squares += ns * ns;
    }
    double cut = (double)(parts - kept), mean = (sum + cut * ns) / (double)parts;
    double variance = WISPI_MAX((squares + cut * ns * ns) / (double)parts - mean * mean, 0);
    return (trimmed_mean){sum / (double)kept, sum > 0 ? sqrt(variance) * (double)parts / sum : 0};
}

/* The standard deviation of the logarithm of new over old, rank by rank. */
static double spread_of_ratios(const total_row *before, const total_row *after, uint64_t calls)
{
    uint64_t parts = WISPI_MIN(calls, MAX_RANKS), kept = kept_of(parts);
    double sum = 0, squares = 0;
    for (uint64_t part = 0; part < kept; part++) {
        double ratio = log((duration_in_part(after, part, parts) + 1) /
                           (duration_in_part(before, part, parts) + 1));
        sum += ratio;
        squares += ratio * ratio;
    }
    return sqrt(WISPI_MAX(squares - sum * sum / (double)kept, 0) / (double)(kept - 1));
}

/* The calls of a run share the machine's state, so however many they are, all of them may drift as
 * far as one does. But calls may also differ because their work does: if every rank grew alike,
 * their spread is no noise. */
double noise_within_runs(const diff_row *row, double chance)
{
    const double max_drift = 0.3;
    const total_row *before = &row->sides[OLD_SIDE].calls, *after = &row->sides[NEW_SIDE].calls;
    uint64_t calls = WISPI_MIN(before->count, after->count);
    double t = critical_t(chance, kept_of(calls) - 1);
    double old_spread = trim_calls(before).spread, new_spread = trim_calls(after).spread;
    double error = hypot(old_spread / sqrt((double)before->count - 1),
                         new_spread / sqrt((double)after->count - 1));
    double drift = fmin(t * hypot(old_spread, new_spread), max_drift);
    double by_rank = 2 * t * spread_of_ratios(before, after, calls);
    return fmin(fmax(t * error, drift), by_rank) * mean_on(row, OLD_SIDE, MEASURE_TYPICAL);
}

/* Student's test with a pooled variance, which also serves when one side has a single run. */
double noise_across_runs(const run_diff *both, const diff_row *row, diff_measure measure,
                         double chance)
{
    size_t before = both->runs[OLD_SIDE].count, after = both->runs[NEW_SIDE].count;
    size_t freedom = before + after - 2;
    double squares =
        row->sides[OLD_SIDE].of[measure].squares + row->sides[NEW_SIDE].of[measure].squares;
    if (!freedom || squares <= 0)
        return 0;
    return critical_t(chance, freedom) *
           sqrt(squares / (double)freedom * (1 / (double)before + 1 / (double)after));
}

/* A function's samples are counted as Poisson's events are. If a profile does not tell of its
 * samples, each unit is taken for one. */
double noise_of_samples(const run_diff *both, const diff_row *row, double chance)
{
    double variance = 0;
    for (diff_side side = OLD_SIDE; side < SIDE_COUNT; side++) {
        const diff_runs *runs = both->runs + side;
        double interval = runs->samples ? (double)runs->sampled_ns / (double)runs->samples : 1;
        variance += mean_on(row, side, MEASURE_TOTAL) * interval / (double)runs->count;
    }
    return critical_t(chance, MAX_FREEDOM) * sqrt(variance);
}
