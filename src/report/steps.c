#include "report/steps.h"

#include "base/memory.h"
#include "base/units.h"
#include "model/sched/work_clocks.h"
#include "report/common.h"

typedef struct name_total {
    uint32_t name;
    uint64_t steps, work;
} name_total;

typedef struct listing {
    output *out;
    const steps_request *request;
    const wispi_strings *names;
    wispi_array totals; /* name_total, by name */
    uint64_t count;

    /* While stretches are cut into spans. */
    work_clocks clocks;
    size_t next;
    int64_t now;
    stretch growing;
} listing;

static void put_step(listing *list, const stretch *step)
{
    const trace_filter *filter = list->request->filter;
    if (!step->work)
        return;
    name_total *total = item_at(&list->totals, sizeof *total, step->name);
    *total = (name_total){step->name, total->steps + 1, total->work + step->work};
    if (list->count++ >= list->request->top && list->request->top)
        return;
    put_row(list->out,
            (cell[]){TEXT_CELL(wispi_string_at(list->names, step->name)), DURATION_CELL(step->work),
                     share_cell(step->work, list->request->path->length),
                     TIME_CELL(WISPI_MAX(step->start, filter->range.from)),
                     TIME_CELL(WISPI_MIN(step->end, filter->range.to)),
                     THREAD_CELLS(filter->trace, wispi_track_at(filter->trace, step->track))});
}

static void grow_step(listing *list, const stretch *whole, int64_t start, int64_t end)
{
    const work_clock *clock = list->clocks.tracks + whole->track;
    int64_t ns = wispi_within(list->request->filter->range, start, end);
    if (!ns || !is_working(clock))
        return;
    uint32_t name = working_name(clock, whole->depth);
    stretch *step = &list->growing;
    if (!step->work || step->name != name || step->track != whole->track) {
        put_step(list, step);
        *step = (stretch){.start = start, .name = name, .track = whole->track};
    }
    step->work += (uint64_t)ns;
    step->end = end;
}

/* No track changes between one event and the next, so the path is followed up to each. */
static bool cut_stretches(void *context, const wispi_event *event, const filter_result *seen)
{
    listing *list = context;
    const wispi_paged *stretches = &list->request->path->stretches;
    for (; list->next < stretches->count; list->next++) {
        stretch whole = stretch_at(list->request->path, list->next);
        grow_step(list, &whole, WISPI_MAX(whole.start, list->now),
                  WISPI_MIN(whole.end, event->time));
        if (whole.end > event->time)
            break;
    }
    list->now = event->time;
    if (advance_clock(&list->clocks, event, seen))
        follow_work(&list->clocks, event, seen);
    return list->next < stretches->count;
}

static int compare_totals(const void *a, const void *b)
{
    const name_total *x = a, *y = b;
    return x->work != y->work ? COMPARE(y->work, x->work) : COMPARE(x->name, y->name);
}

static void put_names(listing *list)
{
    static const column columns[] = {{"name", "Most of the path", true, 0},
                                     {"steps", "Steps", false, 0},
                                     {"duration_ns", "Work", false, 0},
                                     {"share", "Path%", false, 0}};
    size_t top = list->request->top ? list->request->top : SIZE_MAX;
    sort_items(&list->totals, sizeof(name_total), compare_totals);
    begin_table(list->out, "names", columns, WISPI_COUNT(columns));
    EACH (const name_total, total, list->totals)
        if (total->steps && list->out->rows < top)
            put_row(list->out, (cell[]){TEXT_CELL(wispi_string_at(list->names, total->name)),
                                        COUNT_CELL(total->steps), DURATION_CELL(total->work),
                                        share_cell(total->work, list->request->path->length)});
    end_table(list->out);
}

void put_steps(output *out, const steps_request *request)
{
    static const column columns[] = {{"name", "Step", true, 0},  {"duration_ns", "Work", false, 0},
                                     {NULL, "Path%", false, 2},  {"start_ns", "Start", false, 1},
                                     {"end_ns", NULL, false, 0}, THREAD_COLUMNS(NULL)};
    listing list = {.out = out, .request = request, .clocks = new_clocks(request->filter)};
    list.names = request->names ? request->names : &list.clocks.lanes.names;
    begin_table(out, "steps", columns, WISPI_COUNT(columns));
    if (request->names) {
        for (size_t i = 0; i < request->path->stretches.count; i++) {
            stretch step = stretch_at(request->path, i);
            put_step(&list, &step);
        }
    } else {
        visit_everything(request->filter, NULL, cut_stretches, &list);
        put_step(&list, &list.growing);
    }
    end_table(out);
    if (request->top && list.count > request->top) {
        char bytes[128];
        wispi_builder sentence = wispi_build(bytes, sizeof bytes);
        wispi_add(&sentence, "The path has ");
        add_count(&sentence, list.count);
        wispi_add(&sentence, " steps. --top 0 shows them all.");
        put_sentence(out, false, wispi_built(&sentence));
    }
    put_names(&list);
    free_clocks(&list.clocks);
    wispi_array_free(&list.totals);
}
