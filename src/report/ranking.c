/* The order of a report's rows. */
#include "base/memory.h"
#include "report/common.h"
#include "report/report.h"

uint64_t mean_of(const total_row *row)
{
    return row->count ? (row->sum + row->count / 2) / row->count : 0;
}

static uint64_t rank_of(const total_row *row, sort_order order)
{
    if (order == SORT_P50 || order == SORT_P99)
        return percentile(row, order == SORT_P50 ? 50 : 99);
    const uint64_t ranks[] = {
        [SORT_TOTAL] = row->total,  [SORT_SELF] = row->self, [SORT_COUNT] = row->count,
        [SORT_MEAN] = mean_of(row), [SORT_MAX] = row->max,   [SORT_NAME] = 0};
    return ranks[order];
}

static int compare_values(wispi_value a, wispi_value b)
{
    if (wispi_is_finite(a) && wispi_is_finite(b))
        return compare_numbers(a, b);
    if (wispi_is_finite(a) != wispi_is_finite(b) || a.type != b.type || a.type < WISPI_TEXT)
        return COMPARE(wispi_key(!wispi_is_finite(a), a.type),
                       wispi_key(!wispi_is_finite(b), b.type));
    return compare_strings(wispi_string_of(a.as.text, a.size), wispi_string_of(b.as.text, b.size));
}

static int in_report_order(const void *first, const void *second)
{
    const ranked_row *a = first, *b = second;
    int order = a->track ? compare_tracks(a->track, b->track) : 0;
    order = order ? order : COMPARE(b->rank, a->rank);
    order = order ? order : COMPARE(b->tie, a->tie);
    order = order ? order : compare_strings(a->row->name, b->row->name);
    order = order ? order : compare_values(a->row->value, b->row->value);
    order = order ? order : COMPARE(a->row->site, b->row->site);
    return order ? order : COMPARE(a->row->track, b->row->track);
}

wispi_array rank_rows(const report_request *request, const totals *sums)
{
    wispi_array ranked = {0};
    EACH (total_row, row, sums->rows)
        *WISPI_PUSH(ranked_row, ranked) =
            (ranked_row){row,
                         request->by == BY_THREAD && !request->by_process
                             ? wispi_track_at(request->filter->trace, row->track)
                             : NULL,
                         rank_of(row, request->order),
                         row->count || request->order == SORT_NAME ? 0 : row->total};
    sort_items(&ranked, sizeof(ranked_row), in_report_order);
    if (request->top)
        ranked.count = WISPI_MIN(ranked.count, request->top);
    return ranked;
}

uint32_t *find_stand_ins(const report_request *request)
{
    const wispi_trace *trace = request->filter->trace;
    if (!request->by_process)
        return NULL;
    uint32_t *stand_ins = allocate(trace->tracks.count, sizeof *stand_ins);
    wispi_map firsts = {0};
    for (uint32_t track = 0; track < trace->tracks.count; track++) {
        uint32_t *first = wispi_map_at(&firsts, wispi_track_at(trace, track)->process);
        stand_ins[track] = (*first = *first ? *first : track + 1) - 1;
    }
    wispi_map_free(&firsts);
    return stand_ins;
}

void choose_track_columns(column *first, const report_request *request)
{
    enum { THREAD = 1, PID, TID, COUNT };
    if (request->by != BY_THREAD)
        memset(first, 0, COUNT * sizeof *first);
    if (!request->by_process)
        return;
    first->expendable = 0;
    first[THREAD] = first[TID] = (column){0};
    first[PID].title = "Pid";
}
