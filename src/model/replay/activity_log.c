#include "model/replay/activity_log.h"

#include "base/memory.h"
#include "load/facts.h"
#include "query/span_names.h"

#include <stdlib.h>

/* The paths of a span's own time, of the spans inside it, and of the tasks that run inside it. A
 * wait is no part of the work in it, nor is a task a part of another that it interrupts. A
 * parallel region is a part of the spans around its fork on all its threads, and of no thread's
 * own. */
typedef struct open_paths {
    uint32_t own, inner, of_tasks, of_regions;
    bool is_in_task;
} open_paths;

static name_path *path_at(const activity_log *log, uint32_t number)
{
    return WISPI_AT(name_path, log->paths, number);
}

static uint32_t add_name(activity_log *log, uint32_t parent, uint32_t name)
{
    uint32_t *known = wispi_map_at(&log->path_numbers, wispi_key(parent, name)), outer = parent;
    if (*known)
        return *known;
    while (outer && path_at(log, outer)->name != name)
        outer = path_at(log, outer)->parent;
    if (!outer)
        *WISPI_PUSH(name_path, log->paths) = (name_path){.parent = parent, .name = name};
    return *known = outer ? parent : (uint32_t)log->paths.count - 1;
}

static open_paths innermost_paths(const activity_log *log, uint32_t track)
{
    const wispi_array *open = &log->tracks[track].open;
    if (!open->count)
        open = &log->tracks[counted_track(&log->graph->clocks, track)].open;
    uint32_t root = log->tracks[track].root;
    return open->count ? *WISPI_AT(open_paths, *open, open->count - 1)
                       : (open_paths){root, root, root, root, false};
}

static void append(activity_log *log, track_log *track, int64_t end, activity doing, uint32_t path)
{
    logged_period *last = WISPI_EDIT(logged_period, log->periods, track->last);
    if (end <= track->end)
        return;
    if (doing <= BLOCKED) {
        path_at(log, path)->ns += (uint64_t)(end - track->end);
        track->busy_until = end;
    }
    track->end = end;
    if (track->last && last->doing == doing && last->path == path) {
        last->end = end;
        return;
    }
    *(track->last ? &last->next : &track->first) = (uint32_t)log->periods.count;
    track->last = (uint32_t)log->periods.count;
    *WISPI_APPEND(logged_period, log->periods) =
        (logged_period){.end = end, .path = path & 0x1fffffff, .doing = doing & 7};
}

/* No period tells of the time in which a track was not running. */
static void fill_gap(activity_log *log, uint32_t track, int64_t time)
{
    track_log *own = log->tracks + track;
    if (time > own->end)
        append(log, own, WISPI_MIN(time, log->graph->clocks.filter->range.to), own->while_away,
               innermost_paths(log, track).own);
}

static void note_period(void *context, const period *spent)
{
    activity_log *log = context;
    fill_gap(log, spent->counted, spent->start);
    append(log, log->tracks + spent->counted, spent->end, spent->doing,
           innermost_paths(log, spent->track).own);
    wispi_trim_pager(log->periods.pager);
}

static void enter_span(activity_log *log, const wispi_event *begin)
{
    span_lanes *lanes = &log->graph->clocks.lanes;
    open_paths paths = innermost_paths(log, begin->track);
    const wispi_site_info *site = wispi_site_at(lanes->trace, begin->site);
    uint32_t name = number_span_name(lanes->trace, begin, &lanes->names, &lanes->site_names);
    bool is_task = site->flags & WISPI_SITE_TASK;
    bool is_region = !is_task && site->flags & WISPI_SITE_RUNTIME && is_work(begin->span);
    bool is_thread = !log->tracks[begin->track].open.count &&
                     is_in_category(lanes->trace, begin->site, "thread");
    bool is_shared = is_task || is_region || paths.of_regions == paths.inner;
    paths.own = add_name(log,
                         is_task     ? paths.of_tasks
                         : is_region ? paths.of_regions
                                     : paths.inner,
                         name);
    paths.is_in_task |= is_task;
    if (is_work(begin->span))
        paths.inner = paths.own;
    if (is_work(begin->span) && !is_thread)
        paths.of_regions = is_shared ? paths.own : add_name(log, paths.of_regions, name);
    if (!paths.is_in_task)
        paths.of_tasks = paths.inner;
    *WISPI_PUSH(open_paths, log->tracks[begin->track].open) = paths;
}

/* A worker has just begun the region's span when it reads the fork. */
static void follow_fork(activity_log *log, const wispi_event *event)
{
    const wispi_trace *trace = log->graph->flows.trace;
    const wispi_site_info *site = wispi_site_at(trace, event->site);
    if (!(site->flags & WISPI_SITE_RUNTIME) || !has_site_name(trace, event->site, "parallel"))
        return;
    wispi_bytes values = event->values;
    uint32_t *forked =
        wispi_map_at(&log->forks, wispi_key(wispi_track_at(trace, event->track)->process,
                                            (uint32_t)wispi_take_integer(&values)));
    wispi_array *open = &log->tracks[event->track].open;
    if (event->kind == WISPI_WRITE) {
        *forked = innermost_paths(log, event->track).of_regions;
    } else if (open->count) {
        open_paths *paths = WISPI_AT(open_paths, *open, open->count - 1);
        uint32_t path = add_name(log, *forked, path_at(log, paths->own)->name);
        *paths = (open_paths){path, path, path, path, false};
    }
}

static bool follow(void *context, const wispi_event *event, const filter_result *seen)
{
    activity_log *log = context;
    const work_clocks *clocks = &log->graph->clocks;
    track_log *track = log->tracks + event->track;
    (void)seen;
    if (counted_track(clocks, event->track) == event->track)
        fill_gap(log, event->track, event->time);
    if (event->kind == WISPI_WRITE || event->kind == WISPI_READ)
        follow_fork(log, event);
    if (wispi_is_flow(event->kind) || event->span->flags & WISPI_SPAN_MADE_UP)
        return true;
    if (event->kind == WISPI_BEGIN)
        enter_span(log, event);
    else
        track->open.count -= track->open.count != 0;
    track->while_away = activity_while_away(clocks->tracks + event->track);
    return true;
}

/* In a script or a build, each program is like a span around its threads. */
static void name_programs(activity_log *log)
{
    span_lanes *lanes = &log->graph->clocks.lanes;
    for (size_t i = 0; i < lanes->trace->tracks.count; i++) {
        uint32_t program =
            wispi_process_at(lanes->trace, wispi_track_at(lanes->trace, i)->process)->program;
        if (program)
            log->tracks[i].root = add_name(
                log, 0, wispi_intern(&lanes->names, wispi_trace_string(lanes->trace, program)));
    }
}

void begin_log(activity_log *log, work_graph *graph)
{
    const trace_filter *filter = graph->clocks.filter;
    *log = (activity_log){.graph = graph,
                          .tracks = allocate(filter->trace->tracks.count, sizeof(track_log)),
                          .periods.pager = graph->flows.pager};
    for (size_t i = 0; i < filter->trace->tracks.count; i++)
        log->tracks[i] = (track_log){.end = filter->range.from, .while_away = AWAY};
    wispi_paged_extend(&log->periods, sizeof(logged_period), 1);
    WISPI_PUSH(name_path, log->paths);
    if (has_several_programs(filter->trace))
        name_programs(log);
    graph->clocks.note = note_period;
    graph->observer = follow;
    graph->clocks.context = graph->context = log;
}

void free_log(activity_log *log)
{
    for (size_t i = 0; i < log->graph->flows.trace->tracks.count; i++)
        wispi_array_free(&log->tracks[i].open);
    free(log->tracks);
    wispi_paged_free(&log->periods);
    wispi_array_free(&log->paths);
    wispi_map_free(&log->path_numbers);
    wispi_map_free(&log->forks);
}

uint64_t *time_in_names(const activity_log *log)
{
    uint64_t *by_name = allocate(log->graph->clocks.lanes.names.ends.count, sizeof *by_name);
    uint64_t *below = allocate(log->paths.count, sizeof *below);
    for (uint32_t i = (uint32_t)log->paths.count; --i;) {
        const name_path *path = path_at(log, i);
        below[i] += path->ns;
        below[path->parent] += below[i];
        by_name[path->name] += below[i];
    }
    free(below);
    return by_name;
}
