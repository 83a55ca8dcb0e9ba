/* The table of `wisp report`, for the whole trace or a range. Cells are exact, so that they sort.
 */
#include "tsp/tsp.h"

#ifdef CAN_SERVE_TSP

#include "report/common.h"
#include "report/requests/subject.h"
#include "report/samples.h"

enum { OF_SAMPLES = 3 };

static void put_headers(const tsp_call *call, bool has_spans)
{
    static const char *const titles[] = {"Count", "Total", "Self", "Mean", "p50", "p99", "Max"};
    put_json(call, "{'headers':[{'name':'Name','tooltip':'','dataType':'STRING'}");
    for (size_t i = 0; i < (has_spans ? WISPI_COUNT(titles) : OF_SAMPLES); i++) {
        char title[16];
        bool is_time = i && (has_spans || !counted_event(call->api->trace));
        snprintf(title, sizeof title, "%s%s", titles[i], is_time ? " ns" : "");
        PUT_JSON(call, ",{'name':?,'tooltip':'','dataType':'NUMBER'}", WORDS_CELL(title));
    }
    put_json(call, "],'entries':[");
}

void answer_statistics(tsp_call *call)
{
    trace_filter filter = no_filter();
    if (member_of(call->parameters, "requested_timerange"))
        filter.range = times_of(call).range;
    apply_filter(&filter, call->api->trace);
    bool has_spans = !shows_samples(SUBJECT_BY_TRACE, &filter, call->api->status);
    stack_tally samples = has_spans ? (stack_tally){0} : tally_samples(&filter, 0);
    totals sums =
        has_spans ? add_up_spans(&filter, 0, BY_NAME) : add_up_frames(&filter, &samples, BY_NAME);
    wispi_array ranked = rank_rows(&(report_request){.filter = &filter, .order = SORT_SELF}, &sums);
    put_headers(call, has_spans);
    for (size_t i = 0; i < ranked.count; i++) {
        const total_row *row = WISPI_AT(ranked_row, ranked, i)->row;
        put_comma(call);
        PUT_JSON(call, "{'id':?,'parentId':-1,'labels':[?,'?','?','?'", COUNT_CELL(i),
                 TEXT_CELL(row->name), COUNT_CELL(row->count), COUNT_CELL(row->total),
                 COUNT_CELL(row->self));
        if (has_spans)
            PUT_JSON(call, ",'?','?','?','?'", COUNT_CELL(mean_of(row)),
                     COUNT_CELL(percentile(row, 50)), COUNT_CELL(percentile(row, 99)),
                     COUNT_CELL(row->max));
        put_json(call, "]}");
    }
    put_json(call, "]}");
    wispi_array_free(&ranked);
    totals_free(&sums);
    free_stack_tally(&samples);
    free_filter(&filter);
}

#endif
