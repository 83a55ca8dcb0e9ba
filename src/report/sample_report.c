/* In which functions and lines were the samples? */
#include "base/memory.h"
#include "load/open.h"
#include "report/common.h"
#include "report/locks.h"
#include "report/report.h"
#include "report/samples.h"

enum { THREAD_COLUMN_COUNT = 4 };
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
    char bytes[256];
    wispi_builder place = wispi_build(bytes, sizeof bytes);
    if (request->by == BY_SITE)
        add_place(&place, trace, site);
    put_row(out,
            (cell[]){PROGRAM_CELL(trace, track), THREAD_CELLS(trace, track), TEXT_CELL(row->name),
                     TEXT_CELL(wispi_built(&place)), COUNT_CELL(row->count),
                     DURATION_CELL(row->self), share_cell(row->self, whole),
                     DURATION_CELL(row->total), share_cell(row->total, whole),
                     DURATION_CELL(row->max), string_cell(trace, row->site ? site->category : 0),
                     string_cell(trace, site->file),
                     request->by == BY_SITE ? line_cell(site) : NO_CELL});
}

void report_samples(output *out, const report_request *request)
{
    const trace_filter *filter = request->filter;
    stack_tally samples = tally_samples(filter, request->workers);
    totals sums = add_up_frames(filter, &samples, request->by);
    wispi_array ranked = rank_rows(request, &sums);
    column columns[WISPI_COUNT(sample_columns)];
    memcpy(columns, sample_columns, sizeof columns);
    if (request->by != BY_THREAD)
        memset(columns, 0, THREAD_COLUMN_COUNT * sizeof *columns);

    warn_of_damage(filter->trace);
    put_losses(out, filter->trace);
    put_fact(out, "duration_ns", NULL, DURATION_CELL(filter->trace->end));
    put_sampling(out, filter->trace, &samples);
    begin_table(out, "spans", columns, WISPI_COUNT(columns));
    EACH (ranked_row, entry, ranked)
        put_function(out, request, entry->row, samples.amount);
    end_table(out);
    put_rows_left_out(out, sums.rows.count - ranked.count, "--top 0");
    if (ranked.count)
        put_naming_advice(out, WISPI_AT(ranked_row, ranked, 0)->row->name);
    if (!sums.rows.count)
        put_no_samples(out, filter);
    put_worst_locks(out, filter);
    wispi_array_free(&ranked);
    totals_free(&sums);
    free_stack_tally(&samples);
}
