/* In which functions and lines were the samples? */
#include "base/memory.h"
#include "load/open.h"
#include "model/profile/blocked_time.h"
#include "report/blocked.h"
#include "report/common.h"
#include "report/locks.h"
#include "report/report.h"
#include "report/samples.h"

#include <stdlib.h>

enum {
    NAME_COLUMN = 4,
    COUNT_COLUMN = 6,
    SELF_COLUMN = 7,
    TOTAL_COLUMN = 9,
    MAX_COLUMN = 11,
    MODULE_COLUMN
};
static const column sample_columns[] = {
    PROGRAM_COLUMN,
    THREAD_COLUMNS("Tid"),
    {"name", "Function", true, 0},
    {NULL, "Place", true, 0},
    {"count", "Samples", false, 3},
    {"self_ns", "Self", false, 1},
    {NULL, "Self%", false, 0},
    {"total_ns", "Total", false, 4},
    {NULL, "Total%", false, 0},
    {"max_ns", NULL, false, 0},
    {"module", "Module", true, 2},
    {"file", NULL, false, 0},
    {"line", NULL, false, 0},
};

static void put_function(output *out, const report_request *request, const total_row *row,
                         uint64_t whole)
{
    const wispi_trace *trace = request->filter->trace;
    const wispi_site_info *site = wispi_site_at(trace, row->site);
    const wispi_track_info *track = wispi_track_at(trace, row->track);
    bool is_count = counted_event(trace);
    char bytes[256];
    wispi_builder place = wispi_build(bytes, sizeof bytes);
    if (request->by == BY_SITE)
        add_place(&place, trace, site);
    put_row(out,
            (cell[]){PROGRAM_CELL(trace, track), THREAD_CELLS(trace, track), TEXT_CELL(row->name),
                     TEXT_CELL(wispi_built(&place)), COUNT_CELL(row->count),
                     time_or_count(row->self, is_count), share_cell(row->self, whole),
                     time_or_count(row->total, is_count), share_cell(row->total, whole),
                     DURATION_CELL(row->max), string_cell(trace, row->site ? site->category : 0),
                     string_cell(trace, site->file),
                     request->by == BY_SITE ? line_cell(site) : NO_CELL});
}

typedef struct process_row {
    uint64_t cpu_ns, count, amount;
    uint32_t track;
} process_row;

static int busiest_first(const void *first, const void *second)
{
    const process_row *a = first, *b = second;
    int order = COMPARE(WISPI_MAX(b->cpu_ns, b->amount), WISPI_MAX(a->cpu_ns, a->amount));
    return order ? order : COMPARE(a->track, b->track);
}

/* The samples' tracks are already those that stand for their processes. */
static void put_processes(output *out, const report_request *request, const stack_tally *samples,
                          const uint32_t *stand_ins)
{
    const wispi_trace *trace = request->filter->trace;
    bool is_count = counted_event(trace);
    const column columns[] = {PROGRAM_COLUMN,
                              {"pid", "Pid", false, 0},
                              {"cpu_ns", "CPU", false, 0},
                              {"count", "Samples", false, 1},
                              {is_count ? "sampled_events" : "sampled_ns", "Sampled", false, 0},
                              {NULL, "Sampled%", false, 0}};
    uint64_t *cpu_ns = allocate(trace->tracks.count, sizeof *cpu_ns), all_cpu_ns;
    bool knows_cpu = sum_cpu_time(request->filter, &all_cpu_ns, cpu_ns);
    wispi_array rows = {0};
    size_t left_out = 0;
    for (uint32_t track = 0; track < trace->tracks.count; track++) {
        process_row *row = item_at(&rows, sizeof *row, stand_ins[track]);
        row->track = stand_ins[track];
        row->cpu_ns += cpu_ns[track];
    }
    EACH (weighted_stack, entry, samples->stacks) {
        WISPI_AT(process_row, rows, entry->track)->count += entry->count;
        WISPI_AT(process_row, rows, entry->track)->amount += entry->amount;
    }
    sort_items(&rows, sizeof(process_row), busiest_first);
    begin_table(out, "processes", columns, WISPI_COUNT(columns));
    EACH (process_row, row, rows) {
        const wispi_track_info *track = wispi_track_at(trace, row->track);
        bool has_run = row->cpu_ns || row->count || row->amount;
        if (has_run && request->top && out->rows >= request->top)
            left_out++;
        else if (has_run)
            put_row(out,
                    (cell[]){PROGRAM_CELL(trace, track),
                             VALUE_CELL(wispi_uint(wispi_process_at(trace, track->process)->pid)),
                             knows_cpu ? DURATION_CELL(row->cpu_ns) : NO_CELL,
                             COUNT_CELL(row->count), time_or_count(row->amount, is_count),
                             share_cell(row->amount, samples->amount)});
    }
    end_table(out);
    put_rows_left_out(out, left_out, "--top 0");
    wispi_array_free(&rows);
    free(cpu_ns);
}

static void choose_columns(column *columns, const report_request *request)
{
    memcpy(columns, sample_columns, sizeof sample_columns);
    choose_track_columns(columns, request);
    if (request->by == BY_MODULE) {
        columns[NAME_COLUMN].title = "Module";
        columns[MODULE_COLUMN].title = NULL;
        columns[MODULE_COLUMN + 1] = columns[MODULE_COLUMN + 2] = (column){0};
    }
    if (counted_event(request->filter->trace)) {
        columns[SELF_COLUMN].key = "self_events";
        columns[TOTAL_COLUMN].key = "total_events";
        columns[MAX_COLUMN] = (column){0};
    }
}

void report_samples(output *out, const report_request *request)
{
    const trace_filter *filter = request->filter;
    stack_tally samples = tally_samples(filter, request->workers);
    uint32_t *stand_ins = find_stand_ins(request);
    EACH (weighted_stack, entry, samples.stacks)
        entry->track = stand_ins ? stand_ins[entry->track] : entry->track;
    totals sums = add_up_frames(filter, &samples, request->by);
    wispi_array ranked = rank_rows(request, &sums);
    column columns[WISPI_COUNT(sample_columns)];
    choose_columns(columns, request);
    if (!samples.count)
        columns[COUNT_COLUMN].title = NULL;

    warn_of_damage(filter->trace);
    put_losses(out, filter->trace);
    put_fact(out, "duration_ns", NULL, length_cell(filter->trace));
    put_sampling(out, filter, &samples);
    if (stand_ins)
        put_processes(out, request, &samples, stand_ins);
    begin_table(out, "spans", columns, WISPI_COUNT(columns));
    EACH (ranked_row, entry, ranked)
        put_function(out, request, entry->row, samples.amount);
    end_table(out);
    put_rows_left_out(out, sums.rows.count - ranked.count, "--top 0");
    if (ranked.count)
        put_naming_advice(out, WISPI_AT(ranked_row, ranked, 0)->row->name);
    if (!sums.rows.count)
        put_no_samples(out, filter);
    if (!counted_event(filter->trace))
        put_worst_waits(out, filter, samples.amount);
    put_worst_locks(out, filter);
    free(stand_ins);
    wispi_array_free(&ranked);
    totals_free(&sums);
    free_stack_tally(&samples);
}
