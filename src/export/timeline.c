#include "export/timeline.h"

#include "base/pager.h"
#include "export/longest.h"
#include "export/sample_slices.h"
#include "model/heap/heap_sizes.h"
#include "query/cursor.h"

/* What matching and planning arrows need beyond this goes to disk. */
enum { ARROW_MEMORY = 48 << 20 };

typedef struct timeline timeline;

/* `event` is NULL if the trace does not hold it, and `shown` if the filter rejects it. */
typedef void event_taker(timeline *line, const wispi_event *event, const wispi_event *shown);

struct timeline {
    const trace_filter *filter;
    const timeline_reader *reader;
    work_status *status;
    bool has_flows;
    bool is_direct; /* Every begin and end goes to the reader as it is. */
    event_taker *take;
    wispi_arrows arrows;
    event_budget budget;
    heap_sizes heaps;
    sample_slices slices;
    int64_t due; /* The time of the next event that is made up here. */
};

static void take_made_up(void *context, const wispi_event *event)
{
    timeline *line = context;
    line->take(line, NULL, event);
}

static void find_due(timeline *line)
{
    line->due = WISPI_MIN(next_heap_time(&line->heaps), next_slice_end(&line->slices));
}

/* Made-up events follow all others of their time, so every pass gives the same order. */
static void catch_up(timeline *line, int64_t time)
{
    for (; line->due < time; find_due(line)) {
        if (line->due == next_heap_time(&line->heaps)) {
            wispi_event size = take_heap_size(&line->heaps);
            line->take(line, NULL, &size);
        } else {
            end_due_slices(&line->slices);
        }
    }
}

static void take_sample(timeline *line, const wispi_event *event, const filter_result *seen)
{
    wispi_event sample = *seen->shown;
    sample.track = seen->thread;
    line->take(line, event, line->reader->wants_sample_slices ? NULL : &sample);
    if (line->reader->wants_sample_slices)
        slice_sample(&line->slices, &sample);
    find_due(line);
}

static void run_pass(timeline *line, const char *activity, event_taker *take)
{
    const wispi_event *event;
    event_cursor cursor;
    filter_result seen;
    line->take = take;
    line->heaps.next = 0;
    line->slices = (sample_slices){.filter = line->filter, .write = take_made_up, .context = line};
    rewind_budget(&line->budget);
    find_due(line);
    open_cursor(&cursor, line->filter, activity, line->has_flows);
    while (!*line->reader->failed && (event = next_event(&cursor, &seen))) {
        if (line->is_direct && (event->kind == WISPI_BEGIN || event->kind == WISPI_END) &&
            event->time <= line->due) {
            line->reader->write(line->reader->context, event, NULL, 0);
            continue;
        }
        /* Only now is it known that the heap is worth a pass. */
        if (WISPI_UNLIKELY(event->kind == WISPI_ALLOC) && !line->heaps.is_read) {
            read_heap_sizes(&line->heaps, line->filter, event->time);
            find_due(line);
        }
        if (seen.shown && WISPI_UNLIKELY(line->due < seen.shown->time))
            catch_up(line, seen.shown->time);
        if (seen.shown && WISPI_UNLIKELY(event->kind == WISPI_SAMPLE))
            take_sample(line, event, &seen);
        else
            take(line, event, seen.shown);
        if (should_stop(line->status))
            break;
    }
    catch_up(line, INT64_MAX);
    close_cursor(&cursor);
    free_sample_slices(&line->slices);
}

static void count(timeline *line, const wispi_event *event, const wispi_event *shown)
{
    (void)event;
    if (shown)
        count_event(&line->budget, shown);
}

static void choose(timeline *line, const wispi_event *event, const wispi_event *shown)
{
    (void)event;
    if (shown)
        choose_event(&line->budget, shown);
}

static bool is_kept(timeline *line, const wispi_event *shown)
{
    return shown && (!line->budget.is_exceeded || keeps_event(&line->budget, shown));
}

static void survey(timeline *line, const wispi_event *event, const wispi_event *shown)
{
    wispi_arrows_survey(&line->arrows, event, is_kept(line, shown));
}

static void hand_on(timeline *line, const wispi_event *event, const wispi_event *shown)
{
    (void)event;
    if (!is_kept(line, shown))
        return;
    if (line->has_flows)
        wispi_arrows_event(&line->arrows, shown);
    else
        line->reader->write(line->reader->context, shown, NULL, 0);
}

void read_timeline(const export_request *request, const timeline_reader *reader)
{
    const wispi_trace *trace = request->filter->trace;
    work_status own = {0};
    timeline line = {
        .status = current_work() ? current_work() : &own,
        .filter = request->filter,
        .reader = reader,
        .has_flows = wispi_has_flows(trace),
        .budget = {.trace = trace, .from = request->filter->range.from, .max_arrows = UINT64_MAX}};
    uint64_t dropped_arrows = 0;
    wispi_arrows_begin(&line.arrows, trace, reader->write, reader->context);
    line.arrows.pager = open_pager(ARROW_MEMORY, line.status);
    if (request->max_events) {
        run_pass(&line, "Counting", count);
        share_budget(&line.budget, request->max_events);
    }
    if (line.budget.is_exceeded)
        run_pass(&line, "Choosing", choose);
    if (line.has_flows) {
        run_pass(&line, "Matching", survey);
        dropped_arrows =
            wispi_arrows_plan(&line.arrows, line.filter->range, line.budget.max_arrows);
    }
    line.is_direct = !line.has_flows && !line.budget.is_exceeded && !is_filtering(line.filter);
    if (!should_stop(line.status))
        run_pass(&line, "Exporting", hand_on);
    wispi_arrows_end(&line.arrows);
    close_pager(line.arrows.pager);
    if (!*reader->failed && !should_stop(line.status))
        tell_of_dropped(&line.budget, dropped_arrows);
    free_budget(&line.budget);
    wispi_array_free(&line.heaps.points);
    fail_on_error(&own);
}
