/* How long the spans of one name take, and where the slowest is. */
#include "base/memory.h"
#include "base/parallel.h"
#include "model/spans/histogram.h"
#include "serve/matching.h"

#include <math.h>
#include <stdlib.h>

enum { BUCKETS = 48 };

typedef struct kind_tally {
    item_matcher matcher;
    item_set set;
    histogram durations;
    uint64_t count, sum, shorter;
    hit slowest;
    bool found_damage;
} kind_tally;

typedef struct kind_survey {
    const zoom_index *index;
    wispi_array leaves;
    int64_t duration;
    kind_tally *tallies;
} kind_survey;

static void offer_slowest(kind_tally *tally, hit found)
{
    if (found.row && (!tally->slowest.row || outlasts(&found.item, &tally->slowest.item)))
        tally->slowest = found;
}

static void tally_leaf(void *context, size_t worker, size_t number)
{
    const kind_survey *survey = context;
    const zoom_leaf *leaf = WISPI_AT(zoom_leaf, survey->leaves, number);
    kind_tally *tally = survey->tallies + worker;
    if (should_current_stop())
        return;
    empty_items(&tally->set);
    if (leaf->row->kind == ROW_SPANS && !read_leaf(survey->index, leaf, &tally->set))
        tally->found_damage = true;
    for (size_t i = 0; i < tally->set.items.count && !tally->found_damage; i++) {
        const zoom_item *item = WISPI_AT(zoom_item, tally->set.items, i);
        if (!matches(&tally->matcher, &tally->set, item))
            continue;
        tally->count++;
        tally->sum += (uint64_t)(item->end - item->start);
        tally->shorter += item->end - item->start < survey->duration;
        histogram_add(&tally->durations, (uint64_t)(item->end - item->start));
        offer_slowest(tally, (hit){leaf->row, *item});
    }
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
    const char *group = text_parameter(call, "group");
    int64_t duration = time_parameter(call, "duration");
    if (should_stop(call->status))
        return;
    size_t workers = core_count();
    kind_survey survey = {call->index, list_leaves(call->index), duration,
                          allocate(workers, sizeof(kind_tally))};
    kind_tally all = {0};
    for (size_t i = 0; i < workers; i++)
        survey.tallies[i].matcher = new_matcher(call->trace, group, NULL);
    run_jobs(workers, survey.leaves.count, tally_leaf, &survey);
    for (kind_tally *tally = survey.tallies; tally < survey.tallies + workers; tally++) {
        all.count += tally->count;
        all.sum += tally->sum;
        all.shorter += tally->shorter;
        offer_slowest(&all, tally->slowest);
        histogram_merge(&all.durations, &tally->durations);
        call->found_damage |= tally->found_damage;
        free_matcher(&tally->matcher);
        free_items(&tally->set);
    }
    put_kind(call, &all);
    histogram_free(&all.durations);
    wispi_array_free(&survey.leaves);
    free(survey.tallies);
}
