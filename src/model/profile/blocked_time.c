#include "model/profile/blocked_time.h"

#include "base/memory.h"
#include "query/enclosing.h"
#include "query/stacks.h"
#include "reader/events/kernel.h"

#include <stdlib.h>

/* No event may claim more, so that sums cannot overflow. */
#define LONGEST_NS (UINT64_C(1) << 50)

static uint64_t take_ns(wispi_bytes *values)
{
    uint64_t ns = wispi_take_integer(values);
    return WISPI_MIN(ns, LONGEST_NS);
}

static wispi_string take_text(wispi_bytes *values)
{
    wispi_value text = wispi_take_value(values);
    return wispi_is_text(text) ? wispi_string_of(text.as.text, text.size) : wispi_c_string("");
}

/* It was spread over the time from `start`. A range that reaches back to zero cuts nothing off. */
static uint64_t part_in_range(wispi_range range, uint64_t ns, int64_t start, int64_t end)
{
    range.from = range.from ? range.from : INT64_MIN;
    int64_t inside = wispi_within(range, start, end);
    return inside == end - start ? ns
                                 : (uint64_t)((double)ns * (double)inside / (double)(end - start));
}

static void begin_accounts(wispi_kernel_reader *reader, const wispi_trace *trace)
{
    wispi_kernel_reader_begin(reader, trace);
    reader->sees_hidden = reader->gives_accounts = true;
}

void visit_blocked_time(const trace_filter *filter,
                        void (*visit)(void *context, const blocked_time *piece), void *context)
{
    const wispi_trace *trace = filter->trace;
    bool needs_spans = filter->within.count || filter->tests.count || trace->fiber_numbers.count;
    trace_filter any_time = *filter;
    wispi_kernel_reader reader;
    enclosing_reader spans;
    wispi_event event;
    any_time.range = wispi_all_time();
    if (needs_spans)
        open_enclosing(&spans, &any_time, "Reading");
    begin_accounts(&reader, trace);
    while (wispi_kernel_reader_next(&reader, WISPI_END_OF_TIME, &event)) {
        if (event.kind != WISPI_BLOCKED_TIME)
            continue;
        enclosing_span around = {.track = event.track,
                                 .is_chosen = !is_hidden(filter, event.track)};
        uint32_t process = wispi_kernel_process(&reader);
        blocked_time piece = {.stack = wispi_take_stack(trace, process, &event.values)};
        uint64_t ns = take_ns(&event.values);
        if (needs_spans)
            find_enclosing(&spans, event.track, event.time, &around);
        piece.track = around.track;
        piece.ns = ns ? part_in_range(filter->range, ns, event.time - (int64_t)ns, event.time) : 0;
        piece.call = take_text(&event.values);
        piece.target = take_text(&event.values);
        piece.lock = wispi_take_stack(trace, process, &event.values);
        if (around.is_chosen && piece.ns)
            visit(context, &piece);
    }
    wispi_kernel_reader_free(&reader);
    if (needs_spans)
        close_enclosing(&spans);
}

/* An address with no symbol is named by its module and offset. */
wispi_string target_name(const wispi_trace *trace, const blocked_time *piece)
{
    const wispi_site_info *variable = wispi_site_at(trace, own_frame(trace, piece->lock));
    wispi_string name = wispi_trace_string(trace, variable->name);
    const char *offset = memchr(name.bytes, '+', name.size);
    /* A condition variable waits on several of its words. */
    if (offset && !wispi_same(wispi_string_of(name.bytes, (size_t)(offset - name.bytes)),
                              wispi_trace_string(trace, variable->category)))
        name.size = (size_t)(offset - name.bytes);
    return piece->lock ? name : piece->target;
}

static void tally_piece(void *tally, const blocked_time *piece)
{
    tally_stack(tally, piece->stack, piece->track, piece->ns);
}

void tally_blocked_time(const trace_filter *filter, stack_tally *tally)
{
    visit_blocked_time(filter, tally_piece, tally);
}

/* An account is written a tenth of a second after the last at most, if there is anything to say. */
bool sum_cpu_time(const trace_filter *filter, uint64_t *total, uint64_t *by_track)
{
    enum { LONGEST_GAP_NS = 100000000 };
    const wispi_trace *trace = filter->trace;
    bool is_whole = !filter->threads.count && !filter->range.from && filter->range.to >= trace->end;
    bool is_told = false;
    wispi_kernel_reader reader;
    wispi_event event;
    *total = 0;
    if (filter->within.count || filter->tests.count ||
        (filter->threads.count && trace->fiber_numbers.count))
        return false;
    int64_t *last = allocate(trace->tracks.count, sizeof *last);
    begin_accounts(&reader, trace);
    while (wispi_kernel_reader_next(&reader, WISPI_END_OF_TIME, &event)) {
        if (event.kind != WISPI_CPU_TIME)
            continue;
        uint64_t ns = take_ns(&event.values);
        bool is_anyones = wispi_take_integer(&event.values) == WISPI_OF_ANY_THREAD;
        int64_t start = WISPI_MAX(last[event.track], event.time - LONGEST_GAP_NS);
        start = WISPI_MIN(start, event.time - (int64_t)WISPI_MAX(ns, 1));
        last[event.track] = event.time;
        is_told = true;
        if (is_anyones ? !is_whole : is_hidden(filter, event.track))
            continue;
        ns = is_anyones ? ns : part_in_range(filter->range, ns, start, event.time);
        *total += ns;
        if (by_track && !is_anyones)
            by_track[event.track] += ns;
    }
    wispi_kernel_reader_free(&reader);
    free(last);
    return is_told;
}
