/* The charts of lines: counters, and the histogram of events. */
#include "tsp/tsp.h"

#ifdef CAN_SERVE_TSP

#include "base/parallel.h"

#include <math.h>
#include <stdlib.h>

/* The times are spread evenly, from the range's start to its end. */
static int64_t time_at(const requested_times *times, size_t index)
{
    uint64_t length = (uint64_t)(times->given.to - times->given.from),
             steps = WISPI_MAX(times->count - 1, 1);
    return times->given.from + (int64_t)(length / steps * index + length % steps * index / steps);
}

static void put_series(const tsp_call *call, int64_t id, wispi_string name,
                       const requested_times *times, const double *values)
{
    put_comma(call);
    PUT_JSON(call,
             "{'seriesId':?,'seriesName':?,'style':{'values':{'series-type':'line'}},"
             "'xValuesDescription':{'label':'Time','unit':'ns','dataType':'TIMESTAMP'},"
             "'yValuesDescription':{'label':'','unit':'','dataType':'NUMBER'},'xValues':[",
             INTEGER_CELL(id), TEXT_CELL(name));
    for (size_t i = 0; i < times->count; i++)
        PUT_JSON(call, i ? ",?" : "?", INTEGER_CELL(time_at(times, i)));
    put_json(call, "],'yValues':[");
    for (size_t i = 0; i < times->count; i++) {
        char text[32]; /* The client loses a whole answer over a fraction of 16 characters. */
        snprintf(text, sizeof text,
                 fabs(values[i]) < 1e14 && values[i] == floor(values[i]) ? "%.0f" : "%.8g",
                 values[i]);
        put_comma(call);
        put_json(call, text);
    }
    put_json(call, "]}");
}

static int by_time(const void *first, const void *second)
{
    const zoom_item *a = first, *b = second;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->depth, b->depth);
}

static void read_counter(api_call *api, const zoom_row *row, const requested_times *times,
                         double *values)
{
    item_set set = {0};
    size_t next = 0;
    double value = 0;
    api->found_damage |= !query_zoom(
        api->index, row,
        (zoom_view){times->range, level_for(times->range, 2 * times->count), 0, COUNTER_DEPTHS},
        &set);
    sort_items(&set.items, sizeof(zoom_item), by_time);
    const zoom_item *items = set.items.items;
    for (size_t i = 0; i < times->count; i++) {
        for (; next < set.items.count && items[next].start <= time_at(times, i); next++)
            value = isfinite(number_of_item(items + next)) ? number_of_item(items + next) : value;
        values[i] = value;
    }
    free_items(&set);
}

typedef struct histogram_job {
    api_call *api;
    wispi_array leaves;
    int64_t *edges;
    size_t count;
    double *counts; /* For each worker. */
} histogram_job;

/* A time has the events from it to the next, and the last those at it. Others get `count`. */
static size_t bucket_of(const histogram_job *job, int64_t time)
{
    size_t low = 0, high = job->count;
    if (time < *job->edges || time > job->edges[job->count - 1])
        return job->count;
    while (high - low > 1)
        *(job->edges[(low + high) / 2] <= time ? &low : &high) = (low + high) / 2;
    return low;
}

static void count_leaf(void *context, size_t worker, size_t number)
{
    histogram_job *job = context;
    const zoom_leaf *leaf = WISPI_AT(zoom_leaf, job->leaves, number);
    double *counts = job->counts + worker * (job->count + 1);
    size_t bucket = bucket_of(job, leaf->starts.from);
    item_set set = {0};
    if (leaf->starts.to < *job->edges || leaf->starts.from > job->edges[job->count - 1] ||
        should_stop(job->api->status))
        return;
    if (bucket < job->count && bucket == bucket_of(job, leaf->starts.to))
        counts[bucket] += (double)leaf->count;
    else if (!read_leaf(job->api->index, leaf, &set))
        WISPI_STORE(&job->api->found_damage, true);
    EACH (zoom_item, item, set.items) {
        if (bucket + 1 >= job->count || item->start < job->edges[bucket] ||
            item->start >= job->edges[bucket + 1])
            bucket = bucket_of(job, item->start);
        counts[bucket]++;
    }
    free_items(&set);
}

static void read_histogram(api_call *api, const requested_times *times, double *values)
{
    size_t workers = core_count(), width = times->count + 1;
    histogram_job job = {api, list_event_leaves(api->index), allocate(width, sizeof(int64_t)),
                         times->count, allocate(workers * width, sizeof(double))};
    for (size_t i = 0; i < times->count; i++)
        job.edges[i] = time_at(times, i);
    run_jobs(workers, job.leaves.count, count_leaf, &job);
    for (size_t i = 0; i < workers * width; i++)
        values[i % width] += job.counts[i];
    wispi_array_free(&job.leaves);
    free(job.edges);
    free(job.counts);
}

void answer_series(tsp_call *call)
{
    requested_times times = times_of(call);
    yajl_val ids = member_of(call->parameters, "requested_items");
    double *values = allocate(times.count + 1, sizeof *values);
    PUT_JSON(call, "{'title':?,'series':[",
             WORDS_CELL(call->output == HISTOGRAM ? "Histogram" : "Counters"));
    if (call->output == HISTOGRAM && count_items(ids)) {
        read_histogram(call->api, &times, values);
        put_series(call, 0, wispi_c_string("Events"), &times, values);
    }
    for (size_t i = 0;
         call->output == COUNTERS && i < count_items(ids) && !should_stop(call->api->status); i++) {
        const tree_entry *entry = entry_with(call, ids->u.array.values[i]);
        if (!entry || !entry->row)
            continue;
        read_counter(call->api, entry->row, &times, values);
        put_series(call, id_of_entry(call, entry), entry->label, &times, values);
    }
    put_json(call, "]}");
    free(values);
}

#endif
