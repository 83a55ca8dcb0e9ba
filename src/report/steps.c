#include "report/steps.h"

#include "base/memory.h"
#include "base/units.h"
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
    size_t next;
    stretch current, growing;
} listing;

static void put_step(listing *list, const stretch *step)
{
    const trace_filter *filter = list->request->clocks->filter;
    if (!step->work)
        return;
    const wispi_track_info *track = wispi_track_at(filter->trace, step->track);
    name_total *total = item_at(&list->totals, sizeof *total, step->name);
    *total = (name_total){step->name, total->steps + 1, total->work + step->work};
    if (list->count++ >= list->request->top && list->request->top)
        return;
    put_row(list->out,
            (cell[]){TEXT_CELL(wispi_string_at(list->names, step->name)), DURATION_CELL(step->work),
                     share_cell(step->work, list->request->path->length),
                     TIME_CELL(WISPI_MAX(step->start, filter->range.from)),
                     TIME_CELL(WISPI_MIN(step->end, filter->range.to)),
                     THREAD_CELLS(filter->trace, track), PROGRAM_CELL(filter->trace, track)});
}

/* A period lies between two events of its thread, so it is in one stretch or in none. */
static void grow_step(void *context, const period *spent)
{
    listing *list = context;
    stretch *whole = &list->current, *step = &list->growing;
    while (whole->end < spent->end && list->next < list->request->path->stretches.count)
        *whole = stretch_at(list->request->path, list->next++);
    if (spent->doing != WORKING || spent->counted != whole->track || spent->start < whole->start ||
        spent->end > whole->end)
        return;
    uint32_t name = working_name(list->request->clocks, spent, whole->depth);
    if (!step->work || step->name != name || step->track != whole->track) {
        put_step(list, step);
        *step = (stretch){.start = spent->start, .name = name, .track = whole->track};
    }
    step->work += (uint64_t)(spent->end - spent->start);
    step->end = spent->end;
}

static void cut_stretches(listing *list)
{
    work_clocks *clocks = list->request->clocks;
    rewind_clocks(clocks);
    clocks->note = grow_step;
    clocks->context = list;
    run_clocks(clocks, NULL, NULL, NULL, NULL);
    put_step(list, &list->growing);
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
    const column columns[] = {{"name", "Step", true, 0},
                              {"duration_ns", "Work", false, 0},
                              {NULL, "Path%", false, 2},
                              {"start_ns", "Start", false, 1},
                              {"end_ns", NULL, false, 0},
                              THREAD_COLUMNS(NULL),
                              program_column(request->clocks->filter->trace)};
    listing list = {.out = out, .request = request, .names = &request->clocks->lanes.names};
    begin_table(out, "steps", columns, WISPI_COUNT(columns));
    if (request->is_named) {
        for (size_t i = 0; i < request->path->stretches.count; i++) {
            stretch step = stretch_at(request->path, i);
            put_step(&list, &step);
        }
    } else {
        cut_stretches(&list);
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
    wispi_array_free(&list.totals);
}
