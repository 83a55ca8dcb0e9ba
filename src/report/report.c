/* Gathers totals, counters and problems in one pass, and lays the totals out. */
#include "report/report.h"

#include "base/memory.h"
#include "base/units.h"
#include "load/gaps.h"
#include "load/open.h"
#include "report/advice.h"
#include "report/common.h"
#include "report/counters.h"
#include "report/locks.h"
#include "report/problems.h"
#include "report/regions.h"
#include "report/traffic.h"

#include <stdlib.h>

typedef struct report {
    const trace_filter *filter;
    report_part only;
    totals sums;
    counters ranges;
    problems found;
    traffic messages;
} report;

static void visit_span(void *state, const wispi_event *end)
{
    report *part = state;
    totals_add(&part->sums, part->filter, end);
    if (WISPI_UNLIKELY(end->span->flags))
        problems_add(&part->found, part->filter->trace, end);
}

static void visit_fast(void *state, uint32_t track, const fast_span *spans, size_t count)
{
    totals_add_fast(&((report *)state)->sums, track, spans, count);
}

static void visit_point(void *state, const wispi_event *event)
{
    report *part = state;
    const wispi_trace *trace = part->filter->trace;
    if (event->kind == WISPI_COUNTER && part->only != ONLY_TRAFFIC)
        counters_add(&part->ranges, trace, event);
    else if (event->kind == WISPI_STRAY_END)
        problems_add(&part->found, trace, event);
    else if (event->kind == WISPI_SEND && part->only != ONLY_COUNTERS)
        traffic_add(&part->messages, trace, event);
}

static void gather(void *result, void *state, const scan_worker *worker)
{
    report *whole = result, *part = state;
    totals_gather(&whole->sums, &part->sums, worker);
    counters_gather(&whole->ranges, &part->ranges);
    problems_gather(&whole->found, &part->found);
    traffic_gather(&whole->messages, &part->messages);
}

static int by_unit(const void *first, const void *second)
{
    return COMPARE(((const work_total *)first)->unit, ((const work_total *)second)->unit);
}

typedef struct layout {
    const wispi_trace *trace;
    grouping by;
    uint64_t all_self;
    bool shows_overhead;
    wispi_strings incomplete;
    wispi_array amounts, rates; /* named_value */
} layout;

static void list_work(layout *page, const total_row *row, wispi_builder *text)
{
    page->amounts.count = page->rates.count = 0;
    EACH (work_total, work, row->work) {
        wispi_string unit = wispi_trace_string(page->trace, work->unit);
        *WISPI_PUSH(named_value, page->amounts) = (named_value){unit, wispi_float(work->amount)};
        if (!row->total)
            continue;
        double rate = work->amount * 1e9 / (double)row->total;
        *WISPI_PUSH(named_value, page->rates) = (named_value){unit, wispi_float(rate)};
        wispi_add(text, text->size ? ", " : "");
        add_amount(text, rate, unit);
        wispi_add(text, "/s");
    }
}

/* The first seven depend on the grouping. */
enum { THREAD_COLUMN = 0, NAME_COLUMN = 4, VALUE_COLUMN, PLACE_COLUMN, CORE_COLUMN = 17 };
static const column total_columns[] = {
    PROGRAM_COLUMN,
    THREAD_COLUMNS("Tid"),
    {"name", "Name", true, 0},
    {"value", "Value", true, 0},
    {NULL, "Place", true, 0},
    {"count", "Count", false, 0},
    {NULL, "Calls", true, 0},
    {"complete", NULL, false, 0},
    {"total_ns", "Total", false, 0},
    {"self_ns", "Self", false, 1},
    {NULL, "Self%", false, 7},
    {NULL, "Waiting", false, 2},
    {NULL, "Suspended", false, 2},
    {"waiting_ns", NULL, false, 0},
    {"suspended_ns", NULL, false, 0},
    [CORE_COLUMN] = CORE_COLUMNS,
    {"is_wait", NULL, false, 0},
    {"mean_ns", "Mean", false, 5},
    {"p50_ns", "p50", false, 4},
    {"p99_ns", "p99", false, 3},
    {"max_ns", "Max", false, 2},
    {"open", NULL, false, 0},
    {NULL, "Open", false, 0},
    {NULL, "Rate", false, 1},
    {"work", NULL, false, 0},
    {"work_per_second", NULL, false, 0},
    {NULL, "Overhead%", false, 3},
    {"overhead_ns", NULL, false, 0},
    {"self_overhead_ns", NULL, false, 0},
    {"category", NULL, false, 0},
    {"file", NULL, false, 0},
    {"line", NULL, false, 0},
};

/* An async span passes time, but on no thread. */
static bool is_work(const wispi_trace *trace, const total_row *row)
{
    return !row->is_async && !(wispi_site_at(trace, row->site)->flags & WISPI_SITE_WAIT);
}

static void put_total(output *out, layout *page, const total_row *row)
{
    const wispi_trace *trace = page->trace;
    const wispi_site_info *site = wispi_site_at(trace, row->site);
    const wispi_track_info *track = wispi_track_at(trace, row->track);
    char rate_bytes[256], place_bytes[256];
    wispi_builder rates = wispi_build(rate_bytes, sizeof rate_bytes);
    wispi_builder place = wispi_build(place_bytes, sizeof place_bytes);
    bool is_wait = site->flags & WISPI_SITE_WAIT;
    bool is_complete = wispi_find_string(&page->incomplete, row->name) == WISPI_NONE;
    list_work(page, row, &rates);
    if (page->by == BY_SITE)
        add_place(&place, trace, site);
    cell cells[] = {
        PROGRAM_CELL(trace, track),
        THREAD_CELLS(trace, track),
        TEXT_CELL(row->name),
        VALUE_CELL(row->value),
        TEXT_CELL(wispi_built(&place)),
        COUNT_CELL(row->count),
        is_complete ? NO_CELL : WORDS_CELL("incomplete"),
        FLAG_CELL(is_complete),
        DURATION_CELL(row->total),
        DURATION_CELL(row->self),
        !is_work(trace, row) ? NO_CELL
                             : SHARE_CELL((double)row->self / (double)WISPI_MAX(page->all_self, 1)),
        row->waited ? DURATION_CELL(row->waited) : NO_CELL,
        row->suspended ? DURATION_CELL(row->suspended) : NO_CELL,
        DURATION_CELL(row->waited),
        DURATION_CELL(row->suspended),
        [CORE_COLUMN + CORE_COLUMN_COUNT] = FLAG_CELL(is_wait),
        DURATION_CELL(mean_of(row)),
        DURATION_CELL(percentile(row, 50)),
        DURATION_CELL(percentile(row, 99)),
        DURATION_CELL(row->max),
        COUNT_CELL(row->open),
        row->open ? COUNT_CELL(row->open) : NO_CELL,
        TEXT_CELL(wispi_built(&rates)),
        PAIRS_CELL(page->amounts),
        PAIRS_CELL(page->rates),
        page->shows_overhead
            ? SHARE_CELL((double)row->total_overhead / (double)WISPI_MAX(row->total, 1))
            : NO_CELL,
        DURATION_CELL(row->total_overhead),
        DURATION_CELL(WISPI_MIN(row->self_overhead, WISPI_MIN(row->self, row->total_overhead))),
        string_cell(trace, site->category),
        string_cell(trace, site->file),
        line_cell(site)};
    fill_core_cells(cells + CORE_COLUMN, row->total - WISPI_MIN(row->suspended, row->total),
                    row->off_core, !row->is_threadless);
    put_row(out, cells);
}

static void put_footnotes(output *out, const report_request *request, const totals *sums)
{
    char bytes[256];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    uint64_t open = 0;
    EACH (total_row, row, sums->rows)
        open += row->open;
    if (request->top && sums->rows.count > request->top) {
        put_rows_left_out(out, sums->rows.count - request->top, "--top 0");
    } else if (!sums->rows.count && request->by == BY_ARG) {
        add_formatted(&text, "No span has an argument \"%s\".", request->arg_key);
    } else if (!sums->rows.count) {
        wispi_add(&text, why_no_spans(request->filter));
    }
    if (text.size)
        put_sentence(out, false, wispi_built(&text));
    if (open)
        put_sentence(out, false,
                     wispi_c_string(
                         "Open spans had no end recorded, and count up to when recording ended."));
}

static void put_totals(output *out, const report_request *request, totals *sums)
{
    layout page = {.trace = request->filter->trace,
                   .by = request->by,
                   .incomplete = list_incomplete_names(request->filter->trace)};
    column columns[WISPI_COUNT(total_columns)];
    memcpy(columns, total_columns, sizeof columns);
    choose_track_columns(columns + THREAD_COLUMN, request);
    if (request->by == BY_ARG)
        columns[VALUE_COLUMN].title = request->arg_key;
    else
        columns[VALUE_COLUMN] = (column){0};
    if (request->by != BY_SITE)
        columns[PLACE_COLUMN] = (column){0};
    if (!sums->switches)
        hide_core_columns(columns + CORE_COLUMN);
    mark_self_if_bound(out, page.trace, columns, WISPI_COUNT(columns));

    EACH (total_row, row, sums->rows) {
        page.all_self += is_work(page.trace, row) ? row->self : 0;
        page.shows_overhead = page.shows_overhead || row->total_overhead > row->total / 100;
        sort_items(&row->work, sizeof(work_total), by_unit);
    }
    wispi_array ranked = rank_rows(request, sums);
    begin_table(out, "spans", columns, WISPI_COUNT(columns));
    EACH (ranked_row, entry, ranked)
        put_total(out, &page, entry->row);
    end_table(out);
    put_footnotes(out, request, sums);
    if (page.incomplete.ends.count)
        put_sentence(
            out, false,
            wispi_c_string("A caller's Self includes the calls that incomplete rows lack. To rank "
                           "by it, record with --sample."));
    if (request->by == BY_NAME)
        put_skip_advice(out, page.trace, sums);
    wispi_array_free(&ranked);
    wispi_array_free(&page.amounts);
    wispi_array_free(&page.rates);
    wispi_strings_free(&page.incomplete);
}

static void put_tables(output *out, const report_request *request, report *whole)
{
    enum { FIRST_FEW = 10 };
    const wispi_trace *trace = request->filter->trace;
    bool is_brief = out->format == AS_TEXT && request->only != ONLY_TRAFFIC;
    if (!request->only) {
        put_totals(out, request, &whole->sums);
        put_regions(out, request->filter);
        put_worst_locks(out, request->filter);
    } else if (request->only == ONLY_COUNTERS && !whole->ranges.rows.count) {
        put_sentence(out, false,
                     wispi_c_string(is_filtering(request->filter)
                                        ? "No counter matches the filters."
                                        : "The trace has no counters; WISP_COUNTER records one."));
    } else if (request->only == ONLY_TRAFFIC && !whole->messages.routes.count) {
        put_sentence(
            out, false,
            wispi_c_string(
                !find_fact(trace, WISPI_RANK_FACT)
                    ? "The trace has no MPI ranks; `wisp record --mpi` records their messages."
                : is_filtering(request->filter) ? "No message matches the filters."
                                                : "No rank sent a message to another."));
    }
    put_traffic(out, trace, &whole->messages,
                is_brief        ? FIRST_FEW
                : request->only ? request->top
                                : 0);
    put_counters(out, trace, &whole->ranges);
    put_problems(out, trace, &whole->found);
}

void report_totals(output *out, const report_request *request)
{
    const wispi_trace *trace = request->filter->trace;
    uint32_t *stand_ins = find_stand_ins(request);
    report whole = {.filter = request->filter,
                    .only = request->only,
                    .sums = {.by = request->by, .stand_ins = stand_ins}};
    schedule switches = request->only ? (schedule){0} : build_schedule(trace);
    whole.sums.switches = has_switches(&switches) ? &switches : NULL;
    whole.sums.nests_by_time = request->by == BY_ARG || request->filter->tests.count;
    if (request->by == BY_ARG)
        whole.sums.arg_key = wispi_find_string(&trace->strings, wispi_c_string(request->arg_key));
    scan(&(scan_plan){.filter = request->filter,
                      .workers = request->workers,
                      .ignores = request->by == BY_ARG ? 0 : IGNORES_ARGS,
                      .by_site = request->by == BY_SITE,
                      .whole_threads = whole.sums.nests_by_time,
                      .state_size = sizeof whole,
                      .span = visit_span,
                      .fast_spans = whole.sums.nests_by_time ? NULL : visit_fast,
                      .switches = whole.sums.switches,
                      .point = visit_point,
                      .gather = gather},
         &whole);

    warn_of_damage(trace);
    put_losses(out, trace);
    put_fact(out, "duration_ns", NULL, DURATION_CELL(trace->end));
    put_tables(out, request, &whole);
    totals_free(&whole.sums);
    free_schedule(&switches);
    free(stand_ins);
}
