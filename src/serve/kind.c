/* How long the spans of one name take, and where the slowest is. */
#include "base/memory.h"
#include "base/parallel.h"
#include "model/spans/histogram.h"
#include "serve/matching.h"

#include <math.h>
#include <stdlib.h>

enum { BUCKETS = 48 };

typedef struct kind_tally {
    int64_t duration;
    histogram durations;
    uint64_t count, sum, shorter;
    hit slowest;
    char padding[64]; /* From the next worker's. */
} kind_tally;

static void offer_slowest(kind_tally *tally, hit found)
{
    if (found.row && (!tally->slowest.row || outlasts(&found.item, &tally->slowest.item)))
        tally->slowest = found;
}

static void tally_span(void *state, const hit *found)
{
    kind_tally *tally = state;
    int64_t duration = found->item.end - found->item.start;
    tally->count++;
    tally->sum += (uint64_t)duration;
    tally->shorter += duration < tally->duration;
    histogram_add(&tally->durations, (uint64_t)duration);
    offer_slowest(tally, *found);
}

/* How many durations are no longer than this. */
static uint64_t count_up_to(const kind_tally *tally, double ns)
{
    uint64_t low = 0, high = tally->count;
    while (low < high) {
        uint64_t middle = high - (high - low) / 2;
        if ((double)histogram_at_rank(&tally->durations, middle) <= ns)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

static void put_buckets(output *out, const kind_tally *tally, uint64_t longest)
{
    static const column columns[] = {{.key = "from_ns"}, {.key = "to_ns"}, {.key = "count"}};
    double edge = (double)WISPI_MAX(histogram_at_rank(&tally->durations, 1), 1) * 0.99;
    double step = pow((double)WISPI_MAX(longest, 1) * 1.01 / edge, 1.0 / (double)BUCKETS);
    uint64_t before = 0;
    begin_table(out, "histogram", columns, WISPI_COUNT(columns));
    for (int i = 1; i <= BUCKETS; i++) {
        uint64_t count = i < BUCKETS ? count_up_to(tally, edge * step) : tally->count;
        put_row(out, (cell[]){VALUE_CELL(wispi_float(edge)), VALUE_CELL(wispi_float(edge * step)),
                              COUNT_CELL(count - before)});
        before = count;
        edge *= step;
    }
    end_table(out);
}

static void put_kind(const api_call *call, const kind_tally *all)
{
    uint64_t longest = (uint64_t)(all->slowest.item.end - all->slowest.item.start);
    output *out = call->out;
    put_fact(out, "count", NULL, COUNT_CELL(all->count));
    put_hit(call, "slowest", &all->slowest);
    if (!all->count)
        return;
    uint64_t median = histogram_at_rank(&all->durations, (all->count + 1) / 2);
    uint64_t p99 = histogram_at_rank(&all->durations, (all->count * 99 + 99) / 100);
    put_fact(out, "shorter", NULL, COUNT_CELL(all->shorter));
    put_fact(out, "mean_ns", NULL, DURATION_CELL(all->sum / all->count));
    put_fact(out, "p50_ns", NULL, DURATION_CELL(WISPI_MIN(median, longest)));
    put_fact(out, "p99_ns", NULL, DURATION_CELL(WISPI_MIN(p99, longest)));
    put_fact(out, "max_ns", NULL, DURATION_CELL(longest));
    put_buckets(out, all, longest);
}

void answer_kind(api_call *call)
{
    int64_t duration = time_parameter(call, "duration");
    size_t workers = core_count();
    kind_tally *tallies = allocate(workers, sizeof *tallies), all = {0};
    text_parameter(call, "group");
    for (size_t i = 0; i < workers; i++)
        tallies[i].duration = duration;
    visit_matches(call, wispi_all_time(), tallies, sizeof *tallies, tally_span);
    for (kind_tally *tally = tallies; tally < tallies + workers; tally++) {
        all.count += tally->count;
        all.sum += tally->sum;
        all.shorter += tally->shorter;
        offer_slowest(&all, tally->slowest);
        histogram_merge(&all.durations, &tally->durations);
    }
    put_kind(call, &all);
    histogram_free(&all.durations);
    free(tallies);
}
