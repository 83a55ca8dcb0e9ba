#include "query/scan.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "base/stage.h"
#include "query/shards.h"
#include "query/span_names.h"
#include "query/worker.h"
#include "reader/events/explicit_times.h"
#include "reader/index/render.h"

#include <stdlib.h>

typedef struct scanner {
    scan_worker **workers;
    wispi_array parts;
} scanner;

wispi_string group_name(const scan_worker *worker, uint64_t group)
{
    const wispi_trace *trace = worker->plan->filter->trace;
    uint32_t number = (uint32_t)(group - FIRST_GROUP), known = (uint32_t)trace->strings.ends.count;
    if (worker->plan->by_site)
        number = wispi_site_at(trace, number)->name;
    return number < known ? wispi_trace_string(trace, number)
                          : wispi_string_at(&worker->texts, number - known);
}

path_step last_step(const scan_worker *worker, uint32_t path)
{
    return *WISPI_AT(path_step, worker->steps, path);
}

static bool is_overfull(const scan_worker *worker)
{
    return worker->plan->max_paths && worker->paths.count > worker->plan->max_paths;
}

bool has_wrong_paths(const scan_worker *worker)
{
    return worker->has_misplaced || is_overfull(worker);
}

uint32_t add_path(scan_worker *worker, uint32_t parent, uint32_t group)
{
    if (is_overfull(worker))
        return 1;
    uint32_t path = (uint32_t)worker->paths.count + 1;
    *(path_step *)item_at(&worker->steps, sizeof(path_step), path) = (path_step){parent, group};
    *wispi_map_at(&worker->paths, wispi_key(parent, group)) = path;
    return path;
}

static uint32_t fixed_group(const scan_plan *plan, uint32_t site)
{
    return FIRST_GROUP + (plan->by_site ? site : wispi_site_at(plan->filter->trace, site)->name);
}

static bool groups_by_text(const scan_plan *plan, uint32_t site)
{
    return !plan->by_site && is_named_by_text(plan->filter->trace, site);
}

static uint32_t *group_sites(const scan_plan *plan)
{
    size_t count = plan->filter->trace->sites.ends.count;
    uint32_t *groups = allocate(count, sizeof *groups);
    for (uint32_t site = 0; site < count; site++) {
        site_verdict verdict = plan->filter->verdicts[site];
        if (verdict == SITE_ACCEPTED && !groups_by_text(plan, site))
            groups[site] = fixed_group(plan, site);
        else if (verdict != SITE_REJECTED)
            groups[site] = GROUP_BY_TEXT;
    }
    return groups;
}

static uint32_t group_by_text(scan_worker *worker, uint32_t site, wispi_bytes values)
{
    const wispi_trace *trace = worker->plan->filter->trace;
    wispi_builder scratch = wispi_build(worker->scratch, sizeof worker->scratch);
    if (!accepts_name(worker->plan->filter, site, values))
        return NO_GROUP;
    if (!groups_by_text(worker->plan, site))
        return fixed_group(worker->plan, site);
    wispi_string text = wispi_label(trace, site, values, &scratch);
    uint32_t number = wispi_find_string(&trace->strings, text);
    if (number == WISPI_NONE)
        number = (uint32_t)trace->strings.ends.count + wispi_intern(&worker->texts, text);
    item_at(&worker->open_counts, sizeof(uint32_t), FIRST_GROUP + number);
    return FIRST_GROUP + number;
}

static inline uint32_t group_of(scan_worker *worker, uint32_t site, wispi_bytes values)
{
    uint32_t group = worker->site_groups[site];
    return WISPI_LIKELY(group != GROUP_BY_TEXT) ? group : group_by_text(worker, site, values);
}

static uint32_t path_of_track(const scan_plan *plan, uint32_t track)
{
    return NO_PARENT + (plan->paths_by_thread ? track : 0);
}

static void enter_path_under(scan_worker *worker, const wispi_event *begin, uint64_t parent)
{
    uint32_t group =
        places_late(worker->plan) ? NO_GROUP : group_of(worker, begin->site, begin->values);
    begin->span->tag = path_into(worker, parent, group);
    begin->span->marks = group == NO_GROUP ? SPAN_TRANSPARENT : 0;
}

/* `parent` is NULL for an outermost span. */
static void enter_path(scan_worker *worker, const wispi_event *begin, const wispi_span *parent)
{
    enter_path_under(worker, begin,
                     parent ? parent->tag : path_of_track(worker->plan, begin->track));
}

static uint32_t group_if_accepted(scan_worker *worker, uint32_t site, wispi_bytes details)
{
    return passes_tests(worker->plan->filter, details)
               ? group_of(worker, site, wispi_begin_values(details))
               : NO_GROUP;
}

/* Returns NULL for an outermost span. Entry 0 of a stack, at level 0, is no span. */
static wispi_span *span_around(wispi_span *span)
{
    wispi_span *parent = wispi_parent_of(span);
    return parent && parent->level ? parent : NULL;
}

/* Gives a path to each span around the one that ends, judged by the arguments that it has so far.
 * Returns the innermost one's path. A span's details lie just before those of its child. */
static uint32_t place_parents(scan_worker *worker, const wispi_event *end)
{
    const unsigned char *details = end->values.at - end->span->details;
    wispi_span *span = end->span, *parent;
    while ((parent = span_around(span)) && !(parent->marks & SPAN_PLACED))
        span = parent;
    uint32_t path = parent ? (uint32_t)parent->tag : path_of_track(worker->plan, end->track);
    for (; span < end->span; span++) {
        uint32_t group = group_if_accepted(
            worker, span->site, (wispi_bytes){details + span->details, details + span[1].details});
        span->tag = path = path_into(worker, path, group);
        span->marks = SPAN_PLACED | (group == NO_GROUP ? SPAN_TRANSPARENT : 0);
    }
    return path;
}

/* Only its end tells whether a span passes the tests of arguments. So a span gets its path when it
 * ends, or sooner if an accepted span inside it does, which is then a guess to check. */
static void finish_tested_span(scan_worker *worker, const wispi_event *end)
{
    wispi_span *span = end->span;
    const trace_filter *filter = worker->plan->filter;
    uint32_t group = accepts_end(filter, end)
                         ? group_of(worker, end->site, wispi_begin_values(end->values))
                         : NO_GROUP;
    if (span->marks & SPAN_PLACED)
        worker->has_misplaced |= (group == NO_GROUP) != !!(span->marks & SPAN_TRANSPARENT);
    else if (group != NO_GROUP)
        span->tag = path_into(worker, place_parents(worker, end), group);
    if (group != NO_GROUP && !worker->has_misplaced)
        worker->plan->span(worker->state, end);
}

static inline void finish_span(scan_worker *worker, const wispi_event *end)
{
    if (places_late(worker->plan))
        finish_tested_span(worker, end);
    else if (end->span->tag != NO_GROUP && !(end->span->marks & SPAN_TRANSPARENT) &&
             accepts_end(worker->plan->filter, end))
        worker->plan->span(worker->state, end);
}

static void visit_point(scan_worker *worker, const wispi_event *event)
{
    const scan_plan *plan = worker->plan;
    if (plan->point && (event->kind == WISPI_STRAY_END ? is_in_range(plan->filter, event->time)
                                                       : accepts_point(plan->filter, event)))
        plan->point(worker->state, event);
}

/* The fast loop takes only spans that lie wholly in the walk's range. */
static void take_fast_on_core(scan_worker *worker, uint32_t track)
{
    wispi_walk *walk = &worker->walk;
    wispi_range whole = walk->range, on = on_core_around(worker->plan->switches, track, walk->now);
    walk->range = (wispi_range){WISPI_MAX(whole.from, on.from), WISPI_MIN(whole.to, on.to)};
    take_fast_spans(worker, track);
    walk->range = whole;
}

static void scan_shard(scan_worker *worker, trace_shard *part)
{
    const trace_filter *filter = worker->plan->filter;
    const bool by_path = worker->plan->by_path;
    wispi_walk *walk = &worker->walk;
    wispi_event event = {.track = part->track};
    wispi_walk_shard(walk, filter->trace, part->track, part->first_chunk, part->stop_chunk,
                     filter->range);
    walk->uses = worker->plan->uses;
    wispi_top(walk)->tag = path_of_track(worker->plan, part->track);
    for (;;) {
        if (worker->plan->fast_spans || filter->tests.count)
            (worker->plan->switches ? take_fast_on_core : take_fast_spans)(worker, part->track);
        if (!wispi_walk_next(walk, &event))
            break;
        wispi_span *span = event.span;
        if (event.kind == WISPI_BEGIN && by_path) {
            enter_path_under(worker, &event, span[-1].tag);
        } else if (event.kind == WISPI_BEGIN) {
            span->tag = group_of(worker, event.site, event.values);
            span->marks =
                (*WISPI_AT(uint32_t, worker->open_counts, span->tag))++ ? SPAN_RECURSIVE : 0;
        } else if (event.kind == WISPI_END) {
            if (!by_path)
                --*WISPI_AT(uint32_t, worker->open_counts, span->tag);
            if (WISPI_UNLIKELY(span->flags & WISPI_SPAN_INHERITED))
                keep_ended(part, &event);
            else
                finish_span(worker, &event);
        } else {
            visit_point(worker, &event);
        }
    }
    flush_fast_spans(worker, part->track);
    keep_left(part, walk);
    if (by_path)
        return;
    EACH (span_fragment, piece, part->left)
        --*WISPI_AT(uint32_t, worker->open_counts, piece->span.tag);
}

/* These come from many lanes at once, so each lane counts its own open spans. */
static void scan_timed(scan_worker *worker)
{
    wispi_map lanes = {0}, open_counts = {0};
    wispi_explicit_walk walk;
    wispi_event event;
    wispi_explicit_begin(&walk, worker->plan->filter->trace, worker->plan->filter->range);
    while (wispi_explicit_next(&walk, &event)) {
        if (!event.span || (event.kind != WISPI_BEGIN && event.kind != WISPI_END)) {
            visit_point(worker, &event);
            continue;
        }
        if (worker->plan->by_path) {
            if (event.kind == WISPI_BEGIN)
                enter_path(worker, &event, wispi_parent_of(event.span));
            else
                finish_span(worker, &event);
            continue;
        }
        uint32_t *lane = wispi_map_at(&lanes, wispi_key(event.track, event.lane));
        *lane = *lane ? *lane : (uint32_t)lanes.count;
        if (event.kind == WISPI_BEGIN)
            event.span->tag = group_of(worker, event.site, event.values);
        uint64_t key = wispi_key(*lane, (uint32_t)event.span->tag);
        uint32_t *open = wispi_map_at(&open_counts, key);
        if (event.kind == WISPI_BEGIN) {
            event.span->marks = (*open)++ ? SPAN_RECURSIVE : 0;
        } else {
            if (!--*open)
                wispi_map_remove(&open_counts, key);
            finish_span(worker, &event);
        }
    }
    wispi_explicit_free(&walk);
    wispi_map_free(&lanes);
    wispi_map_free(&open_counts);
}

static void run_job(void *context, size_t worker, size_t job)
{
    scanner *all = context;
    if (job)
        scan_shard(all->workers[worker], WISPI_AT(trace_shard, all->parts, job - 1));
    else
        scan_timed(all->workers[worker]);
}

/* Its tag was another worker's. */
static void begin_joined(void *context, const wispi_event *begin, const wispi_span *parent)
{
    scan_worker *worker = context;
    if (worker->plan->by_path)
        enter_path(worker, begin, parent);
    else
        begin->span->tag = group_of(worker, begin->site, begin->values);
}

static void finish_joined(void *context, const wispi_event *end)
{
    finish_span(context, end);
}

static scan_worker *new_worker(const scan_plan *plan, const uint32_t *site_groups,
                               const void *model)
{
    const wispi_trace *trace = plan->filter->trace;
    scan_worker *worker = allocate(1, sizeof *worker);
    worker->plan = plan;
    worker->site_groups = site_groups;
    worker->state = allocate(1, plan->state_size + 128); /* Clear of the next one's cache lines. */
    memcpy(worker->state, model, plan->state_size);
    item_at(&worker->open_counts, sizeof(uint32_t),
            FIRST_GROUP + trace->strings.ends.count + trace->sites.ends.count + 32);
    return worker;
}

static void free_worker(scan_worker *worker)
{
    wispi_walk_free(&worker->walk);
    wispi_array_free(&worker->open_counts);
    wispi_array_free(&worker->known_ids);
    wispi_strings_free(&worker->texts);
    wispi_array_free(&worker->steps);
    wispi_map_free(&worker->paths);
    free(worker->state);
    free(worker);
}

static void scan_chosen(const scan_plan *plan, void *result)
{
    size_t count = plan->workers ? plan->workers : core_count();
    uint32_t *site_groups = group_sites(plan);
    scanner all = {.parts = cut_shards(plan, count)};
    count = WISPI_MIN(count, WISPI_MAX(all.parts.count, 1));
    all.workers = allocate(count, sizeof(scan_worker *));
    for (size_t i = 0; i < count; i++)
        all.workers[i] = new_worker(plan, site_groups, result);

    progress_begin("Reading", chosen_bytes(plan->filter->trace, plan->uses));
    run_jobs(count, all.parts.count + 1, run_job, &all);
    progress_end();
    begin_stage("join");
    join_shards(&all.parts, plan->filter->range, begin_joined, finish_joined, all.workers[0]);

    for (size_t i = 0; i < count; i++) {
        plan->gather(result, all.workers[i]->state, all.workers[i]);
        free_worker(all.workers[i]);
    }
    end_stage();
    free(all.workers);
    free(site_groups);
}

void scan(const scan_plan *plan, void *result)
{
    scan_plan own = *plan;
    unsigned char *uses = plan->reads_all ? NULL : choose_chunks(plan->filter, plan->ignores);
    own.uses = uses;
    own.whole_threads |= places_late(plan);
    scan_chosen(&own, result);
    free(uses);
}
