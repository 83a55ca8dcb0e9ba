#include "report/regions.h"

#include "base/memory.h"
#include "base/units.h"
#include "model/sched/work_clocks.h"
#include "query/span_names.h"
#include "report/common.h"

#include <stdlib.h>

typedef struct region {
    uint32_t site, threads;
    uint64_t count, total;    /* On the thread that began it. */
    uint64_t worked, stalled; /* On all of its threads. The second is their time in barriers. */
} region;

typedef struct region_survey {
    const trace_filter *filter;
    wispi_map numbers;   /* By name. */
    wispi_array regions; /* region */
    wispi_array *open;   /* By track: the numbers of the regions that it is in. */
    uint64_t *parallel;  /* By track: its time in the outermost regions that it began. */
    uint32_t threads_key;
    work_clocks clocks;
} region_survey;

static bool is_probed(const wispi_trace *trace, uint32_t site, const char *word)
{
    const wispi_site_info *info = wispi_site_at(trace, site);
    wispi_string name = wispi_trace_string(trace, info->name);
    size_t size = strlen(word);
    return info->flags & WISPI_SITE_PROBE && name.size >= size && !memcmp(name.bytes, word, size) &&
           is_in_category(trace, site, "openmp");
}

static void end_region(region_survey *survey, region *sums, const wispi_event *end,
                       bool is_outermost)
{
    uint64_t ns = (uint64_t)wispi_within(survey->filter->range, end->span->start, end->time);
    wispi_value threads;
    const work_clock *clock = survey->clocks.tracks + end->track;
    const open_span *span = innermost_span(&clock->open);
    sums->worked += span ? clock->work - span->tag : 0;
    if (!find_arg(end->values, survey->threads_key, &threads))
        return;
    sums->count += !(end->span->flags & WISPI_SPAN_CARRIED);
    sums->total += ns;
    sums->threads = WISPI_MAX(sums->threads, (uint32_t)threads.as.bits);
    survey->parallel[end->track] += is_outermost ? ns : 0;
}

static bool visit(void *context, const wispi_event *event, const filter_result *seen)
{
    region_survey *survey = context;
    const wispi_trace *trace = survey->filter->trace;
    wispi_array *open = survey->open + event->track;
    uint32_t *last = open->count ? WISPI_AT(uint32_t, *open, open->count - 1) : NULL;
    if ((event->kind != WISPI_BEGIN && event->kind != WISPI_END) || !seen->shown)
        return true;
    if (event->kind == WISPI_BEGIN && is_probed(trace, event->site, "parallel ")) {
        uint32_t number =
            wispi_map_index(&survey->numbers, wispi_site_at(trace, event->site)->name);
        ((region *)item_at(&survey->regions, sizeof(region), number))->site = event->site;
        *WISPI_PUSH(uint32_t, *open) = number;
    } else if (event->kind == WISPI_END && last && is_probed(trace, event->site, "parallel ")) {
        end_region(survey, WISPI_AT(region, survey->regions, *last), event, !--open->count);
    } else if (event->kind == WISPI_END && last && is_probed(trace, event->site, "barrier") &&
               !(event->span->flags & WISPI_SPAN_OPEN)) {
        int64_t ns = wispi_within(survey->filter->range, event->span->start, event->time);
        WISPI_AT(region, survey->regions, *last)->stalled +=
            (uint64_t)WISPI_MAX(ns - event->span->children, 0);
    }
    return true;
}

static int longest_first(const void *first, const void *second)
{
    const region *a = first, *b = second;
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->site, b->site);
}

/* Each thread that begins regions is measured against its own life. */
static void put_serial_share(output *out, const region_survey *survey)
{
    const wispi_trace *trace = survey->filter->trace;
    uint64_t parallel = 0, whole = 0;
    for (size_t i = 0; i < trace->tracks.count; i++) {
        const wispi_track_info *track = wispi_track_at(trace, i);
        if (!survey->parallel[i] || !track->chunk_count)
            continue;
        int64_t end = track->has_ended
                          ? wispi_time_of(wispi_source_of(trace, track->process), track->ended_at)
                          : wispi_process_at(trace, track->process)->last_time;
        parallel += survey->parallel[i];
        whole += (uint64_t)wispi_within(survey->filter->range,
                                        wispi_chunk_at(trace, track->first_chunk)->time, end);
    }
    uint64_t serial = whole - WISPI_MIN(parallel, whole);
    end_paragraph(out);
    put_fact(out, "serial_ns", "Serial", DURATION_CELL(serial));
    put_fact(out, "serial_share", "Serial%", share_cell(serial, whole));
}

static void put_table(output *out, const wispi_trace *trace, const wispi_array *regions)
{
    static const column columns[] = {{"name", "Region", true, 0},
                                     {"count", "Count", false, 1},
                                     {"threads", "Threads", false, 0},
                                     {"total_ns", "Total", false, 0},
                                     {"work_ns", "Work", false, 2},
                                     {"barrier_ns", "In barriers", false, 2},
                                     {"imbalance", "Imbalance", false, 0},
                                     {.key = "file"},
                                     {.key = "line"}};
    begin_table(out, "regions", columns, WISPI_COUNT(columns));
    EACH (const region, row, *regions) {
        const wispi_site_info *site = wispi_site_at(trace, row->site);
        put_row(out, (cell[]){string_cell(trace, site->name), COUNT_CELL(row->count),
                              COUNT_CELL(row->threads), DURATION_CELL(row->total),
                              DURATION_CELL(row->worked), DURATION_CELL(row->stalled),
                              share_cell(row->stalled, row->worked + row->stalled),
                              string_cell(trace, site->file), line_cell(site)});
    }
    end_table(out);
}

/* Filters of spans would hide the barriers, so only threads and times are chosen here. */
void put_regions(output *out, const trace_filter *filter)
{
    const wispi_trace *trace = filter->trace;
    bool has_regions = false;
    for (uint32_t site = 0; site < trace->sites.ends.count && !has_regions; site++)
        has_regions = is_probed(trace, site, "parallel ");
    if (!has_regions || filter->names.count || filter->categories || filter->tests.count ||
        filter->hides_waits)
        return;
    region_survey survey = {.filter = filter,
                            .clocks = new_clocks(filter),
                            .open = allocate(trace->tracks.count, sizeof *survey.open),
                            .parallel = allocate(trace->tracks.count, sizeof *survey.parallel),
                            .threads_key =
                                wispi_find_string(&trace->strings, wispi_c_string("threads"))};
    run_clocks(&survey.clocks, "Reading regions", visit, NULL, &survey);
    free_clocks(&survey.clocks);
    sort_items(&survey.regions, sizeof(region), longest_first);
    put_table(out, trace, &survey.regions);
    put_serial_share(out, &survey);
    for (size_t i = 0; i < trace->tracks.count; i++)
        wispi_array_free(survey.open + i);
    free(survey.open);
    free(survey.parallel);
    wispi_map_free(&survey.numbers);
    wispi_array_free(&survey.regions);
}
