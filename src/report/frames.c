#include "report/frames.h"

#include "base/memory.h"
#include "base/units.h"
#include "load/open.h"
#include "report/call_list.h"
#include "report/common.h"
#include "report/samples.h"
#include "report/slow_frame.h"

#include <inttypes.h>
#include <math.h>

enum { BINS = 12, LONGEST_BAR = 40 };

static void add_other_sets(wispi_builder *text, const wispi_trace *trace, const frame_list *list)
{
    const char *separator = "'";
    EACH (uint32_t, set, list->sets) {
        wispi_string name = wispi_trace_string(trace, *set);
        if (*set == list->set)
            continue;
        wispi_add(text, separator);
        wispi_add_bytes(text, name.bytes, name.size);
        wispi_add(text, "'");
        separator = ", '";
    }
    if (text->overflowed)
        wispi_mark_cut(text);
}

static bool read_set(const frames_request *request, frame_list *list, work_status *status)
{
    *list = find_frames(request->filter, request->set);
    warn_of_damage(request->filter->trace);
    if (list->set != WISPI_NONE || !list->sets.count)
        return true;
    char bytes[512];
    wispi_builder others = wispi_build(bytes, sizeof bytes);
    add_other_sets(&others, request->filter->trace, list);
    free_frames(list);
    return set_error(status, "no set of frames is called '%s'; the trace has %s", request->set,
                     bytes);
}

/* Of equals, the earliest. NULL if there is no frame. */
static const frame *slowest_frame(const frame_list *list)
{
    const frame *slowest = NULL;
    EACH (frame, one, list->frames)
        if (!slowest || frame_duration(one) > frame_duration(slowest))
            slowest = one;
    return slowest;
}

static int costliest_first(const void *first, const void *second)
{
    const frame *a = first, *b = second;
    int order = COMPARE(frame_duration(b), frame_duration(a));
    order = order ? order : COMPARE(a->start, b->start);
    return order ? order : COMPARE(a->index, b->index);
}

static cell percentile_cell(const wispi_array *sorted, size_t percent)
{
    size_t rank = (sorted->count * percent + 99) / 100;
    return rank ? DURATION_CELL(*WISPI_AT(uint64_t, *sorted, rank - 1)) : NO_CELL;
}

static void put_summary(output *out, cell set, const wispi_array *sorted)
{
    uint64_t sum = 0;
    EACH (uint64_t, ns, *sorted)
        sum += *ns;
    put_fact(out, "set", "Set", set);
    put_fact(out, "count", sorted->count ? "Frames" : NULL, COUNT_CELL(sorted->count));
    put_fact(out, "mean_ns", "Mean", mean_cell(sum, sorted->count));
    put_fact(out, "p50_ns", "p50", percentile_cell(sorted, 50));
    put_fact(out, "p90_ns", "p90", percentile_cell(sorted, 90));
    put_fact(out, "p99_ns", "p99", percentile_cell(sorted, 99));
    put_fact(out, "max_ns", "Max", percentile_cell(sorted, 100));
}

typedef struct bin {
    uint64_t from, below, count;
} bin;

/* Bins widen by equal ratios, so that one spike does not put all other frames in the first. */
static size_t fill_bins(bin *bins, const uint64_t *sorted, size_t count)
{
    uint64_t from = sorted[0], end = sorted[count - 1] + 1;
    double base = (double)WISPI_MAX(from, 1);
    size_t used = 0, next = 0;
    for (int step = 1; step <= BINS; step++) {
        uint64_t below = (uint64_t)(base * pow((double)end / base, (double)step / (double)BINS));
        below = step == BINS ? end : WISPI_MIN(below, end);
        if (below <= from)
            continue;
        bins[used] = (bin){from, below, 0};
        for (; next < count && sorted[next] < below; next++)
            bins[used].count++;
        from = bins[used++].below;
    }
    return used;
}

static void put_histogram(output *out, const wispi_array *sorted)
{
    static const column columns[] = {{"from_ns", "From", false, 0},
                                     {"to_ns", "Below", false, 0},
                                     {"count", "Frames", false, 0},
                                     {NULL, "", true, 0}};
    char bar[LONGEST_BAR];
    bin bins[BINS];
    size_t used = sorted->count ? fill_bins(bins, sorted->items, sorted->count) : 0;
    uint64_t most = 1;
    memset(bar, '#', sizeof bar);
    for (size_t i = 0; i < used; i++)
        most = WISPI_MAX(most, bins[i].count);
    begin_table(out, "histogram", columns, WISPI_COUNT(columns));
    for (size_t i = 0; i < used; i++) {
        size_t length = (size_t)((bins[i].count * LONGEST_BAR + most - 1) / most);
        put_row(out, (cell[]){DURATION_CELL(bins[i].from), DURATION_CELL(bins[i].below),
                              COUNT_CELL(bins[i].count), TEXT_CELL(wispi_string_of(bar, length))});
    }
    end_table(out);
}

static void put_frames(output *out, const wispi_trace *trace, const frame *frames, size_t count)
{
    static const column columns[] = {
        {"index", "Frame", false, 0},
        {"duration_ns", "Duration", false, 0},
        {"start_ns", "Start", false, 0},
        {"set", NULL, false, 0},
        THREAD_COLUMNS(NULL),
        {"partial", NULL, false, 0},
        {NULL, "Remark", true, 0},
    };
    begin_table(out, "frames", columns, WISPI_COUNT(columns));
    for (size_t i = 0; i < count; i++) {
        const frame *one = frames + i;
        const wispi_track_info *track = wispi_track_at(trace, one->track);
        put_row(out,
                (cell[]){VALUE_CELL(wispi_uint(one->index)), DURATION_CELL(frame_duration(one)),
                         TIME_CELL(one->start), TEXT_CELL(wispi_trace_string(trace, one->set)),
                         THREAD_CELLS(trace, track), FLAG_CELL(one->is_partial),
                         one->is_partial ? WORDS_CELL("partial") : NO_CELL});
    }
    end_table(out);
}

static void put_footnotes(output *out, const trace_filter *filter, const frame_list *list,
                          size_t shown)
{
    char bytes[512];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    if (shown < list->frames.count) {
        add_count(&text, list->frames.count - shown);
        wispi_add(&text, " more frames are left out; --top 0 shows all.");
    } else if (!shown && is_filtering(filter)) {
        wispi_add(&text, "No frame matches the filters.");
    } else if (!list->sets.count && has_samples(filter->trace)) {
        wispi_add(&text, "The trace has no frames. Put WISP_FRAME() at the top of your main loop, "
                         "or see its samples: wisp report");
    } else if (!list->sets.count) {
        wispi_add(&text, "The trace has no frames. Put WISP_FRAME() at the top of your main loop, "
                         "or ask about any span: wisp report --explain NAME");
    }
    if (text.size)
        put_sentence(out, false, wispi_built(&text));
    put_fact(out, "open", NULL, COUNT_CELL(list->open.count));
    EACH (frame, one, list->open) {
        text = wispi_build(bytes, sizeof bytes);
        add_formatted(&text, "Frame %" PRIu64 " was still open at the end, and is not counted.",
                      one->index);
        put_sentence(out, false, wispi_built(&text));
    }
    if (list->sets.count > 1) {
        text = wispi_build(bytes, sizeof bytes);
        wispi_add(&text, "Other sets, for --set: ");
        add_other_sets(&text, filter->trace, list);
        put_sentence(out, false, wispi_built(&text));
    }
}

static void put_set_names(output *out, const wispi_trace *trace, const frame_list *list)
{
    static const column columns[] = {{"name", NULL, false, 0}};
    if (out->format == AS_TEXT)
        return;
    begin_table(out, "sets", columns, WISPI_COUNT(columns));
    EACH (uint32_t, set, list->sets)
        put_row(out, &TEXT_CELL(wispi_trace_string(trace, *set)));
    end_table(out);
}

void show_frames(output *out, const frames_request *request, work_status *status)
{
    const wispi_trace *trace = request->filter->trace;
    frame_list list;
    if (!read_set(request, &list, status))
        return;
    const frame *slowest = slowest_frame(&list);
    size_t shown = request->top ? WISPI_MIN(request->top, list.frames.count) : list.frames.count;
    wispi_array durations = {0};
    put_losses(out, trace);
    if (slowest && request->explains_slowest)
        explain_frame(out, request->filter, &list, slowest);
    end_paragraph(out);
    EACH (frame, one, list.frames)
        *WISPI_PUSH(uint64_t, durations) = (uint64_t)frame_duration(one);
    sort_items(&durations, sizeof(uint64_t), by_number);
    put_summary(out, list.sets.count ? string_cell(trace, list.set) : NO_CELL, &durations);
    put_histogram(out, &durations);
    if (request->by_cost)
        sort_items(&list.frames, sizeof(frame), costliest_first);
    put_frames(out, trace, list.frames.items, shown);
    put_set_names(out, trace, &list);
    put_footnotes(out, request->filter, &list, shown);
    wispi_array_free(&durations);
    free_frames(&list);
}

static const frame *choose_frame(const frame_list *list, const frames_request *request,
                                 work_status *status)
{
    EACH (frame, one, list->frames)
        if (!request->wants_slowest && one->index == request->index)
            return one;
    const frame *slowest = slowest_frame(list);
    if (slowest && request->wants_slowest)
        return slowest;
    const char *filtered = is_filtering(request->filter) ? " that passes the filters" : "";
    if (slowest)
        set_error(status, "there is no finished frame %" PRIu64 "%s; `wisp frames` lists them",
                  request->index, filtered);
    else
        set_error(status, "there is no finished frame%s; WISP_FRAME() ends one and begins the next",
                  filtered);
    return NULL;
}

static void put_one_frame(output *out, const frames_request *request, const frame_list *list,
                          const frame *chosen)
{
    const wispi_trace *trace = request->filter->trace;
    trace_filter of_process = copy_filter(request->filter);
    hide_other_processes(&of_process, chosen->process);
    trace_filter inside = of_process;
    inside.range = (wispi_range){chosen->start, chosen->end};
    put_losses(out, trace);
    explain_frame(out, &of_process, list, chosen);
    if (out->format != AS_TEXT)
        put_frames(out, trace, chosen, 1);
    list_calls(out, &(calls_request){
                        .filter = &inside, .limits = request->limits, .without_neighbours = true});
    release_filter(&of_process);
}

void show_one_frame(output *out, const frames_request *request, work_status *status)
{
    frame_list list;
    if (!read_set(request, &list, status))
        return;
    const frame *chosen = choose_frame(&list, request, status);
    if (chosen)
        put_one_frame(out, request, &list, chosen);
    free_frames(&list);
}
