/* What is usual for a set of frames, and why one span or frame took longer. */
#include "base/memory.h"
#include "reader/index/render.h"
#include "report/frames.h"
#include "serve/hits.h"

static void explain_span(api_call *call, const trace_filter *filter, const hit *found,
                         const item_set *set)
{
    char bytes[WISPI_MAX_RENDERED];
    wispi_builder scratch = wispi_build(bytes, sizeof bytes);
    wispi_string name = copy_string(
        span_name(call->trace, found->item.site, values_of_item(set, &found->item), &scratch));
    one_call place = place_of_span(call->trace, found);
    explain_one_call(call->out, filter, name.bytes, &place, call->status);
    free_string(name);
}

static void explain_frame_of(api_call *call, trace_filter *filter, const hit *found)
{
    wispi_string set = copy_string(wispi_trace_string(call->trace, found->row->detail));
    hide_other_processes(filter, found->row->owner);
    show_one_frame(
        call->out,
        &(frames_request){
            .filter = filter, .set = set.bytes, .index = found->item.value, .limits.percent = 100},
        call->status);
    free_string(set);
}

void answer_causes(api_call *call)
{
    item_set twins = {0};
    hit found = find_hit(call, &twins);
    trace_filter filter = no_filter();
    apply_filter(&filter, call->trace);
    if (found.row && found.row->kind == ROW_SPANS)
        explain_span(call, &filter, &found, &twins);
    else if (found.row && found.row->kind == ROW_FRAMES)
        explain_frame_of(call, &filter, &found);
    else
        set_error(call->status, "that is no span or frame");
    free_filter(&filter);
    free_items(&twins);
}

void answer_frames(api_call *call)
{
    enum { SLOW = 2 }; /* Times the median. */
    const zoom_row *row = row_parameter(call);
    wispi_array durations = {0};
    item_set set = {0};
    hit slowest = {0};
    if (row && row->kind == ROW_FRAMES)
        call->found_damage |= !read_range(call->index, row, wispi_all_time(), &set);
    EACH (zoom_item, item, set.items) {
        *WISPI_PUSH(uint64_t, durations) = (uint64_t)(item->end - item->start);
        if (!slowest.row || outlasts(item, &slowest.item))
            slowest = (hit){row, *item, 0};
    }
    sort_items(&durations, sizeof(uint64_t), by_number);
    uint64_t median =
        durations.count ? *WISPI_AT(uint64_t, durations, (durations.count - 1) / 2) : 0;
    size_t slow = 0;
    EACH (uint64_t, ns, durations)
        slow += *ns > SLOW * median;
    put_fact(call->out, "count", NULL, COUNT_CELL(durations.count));
    put_fact(call->out, "p50_ns", NULL, DURATION_CELL(median));
    put_fact(call->out, "slow_above_ns", NULL, DURATION_CELL(SLOW * median));
    put_fact(call->out, "slow", NULL, COUNT_CELL(slow));
    put_hit(call, "slowest", &slowest);
    wispi_array_free(&durations);
    free_items(&set);
}
