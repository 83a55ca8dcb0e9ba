/* Nests each thread's sorted spans. One that would stick out of its parent goes to a lane beside
 * the thread. */
#include "base/memory.h"
#include "import/chunks.h"

enum {
    NESTING_LANES = 16, /* Each further lane holds one span at a time. */
    MAX_TIED = 1 << 16,
    MAX_TIED_ARGS = 16 << 20
};

typedef struct lane_layout {
    chunk_writer writer;
    uint32_t thread;
    wispi_array lanes;      /* chunk_stream */
    wispi_array lane_ends;  /* A heap of the further lanes. */
    wispi_array tied, args; /* The records of one moment. */
    bool has_complete;
} lane_layout;

static chunk_stream *lane_at(lane_layout *layout, size_t number)
{
    if (WISPI_UNLIKELY(number == layout->lanes.count))
        open_stream(&layout->writer, WISPI_PUSH(chunk_stream, layout->lanes), layout->thread,
                    number);
    return WISPI_AT(chunk_stream, layout->lanes, number);
}

/* What takes no time stays in a span that ends then, if it came before the span's E. */
static inline void end_spans_before(lane_layout *layout, chunk_stream *lane,
                                    const sorted_record *record)
{
    for (const stacked_span *top; (top = top_span(lane)) != NULL && top->end <= record->time;) {
        if (top->end == record->end && top->end_order > record->order)
            break;
        write_end(&layout->writer, lane);
    }
}

static chunk_stream *choose_lane(lane_layout *layout, const sorted_record *span)
{
    const uint64_t sign = (uint64_t)INT64_MIN;
    for (size_t i = 0; i < NESTING_LANES; i++) {
        chunk_stream *lane = lane_at(layout, i);
        end_spans_before(layout, lane, span);
        const stacked_span *top = top_span(lane);
        if (!top || (top->end >= span->end && lane->stack.count < WISP_MAX_DEPTH))
            return lane;
    }
    const wispi_ranked *soonest = wispi_heap_top(&layout->lane_ends);
    bool is_free = soonest && soonest->rank <= ((uint64_t)span->time ^ sign);
    size_t number = is_free ? (size_t)wispi_heap_pop(&layout->lane_ends).item : layout->lanes.count;
    wispi_heap_push(&layout->lane_ends, (uint64_t)span->end ^ sign, 0, number);
    if (is_free)
        write_end(&layout->writer, lane_at(layout, number));
    return lane_at(layout, number);
}

/* Clang reads a token ahead, so its work on a declaration may reach into the next header, or out of
 * its own. That part is the header's alone. Returns where the span ends. */
static int64_t yield_to_headers(lane_layout *layout, const sorted_record *span)
{
    uint32_t header = layout->writer.import->header.site;
    chunk_stream *lane = lane_at(layout, 0);
    end_spans_before(layout, lane, span);
    for (const stacked_span *top; (top = top_span(lane)) != NULL && top->end < span->end;) {
        if (span->site != header || top->site == header)
            return span->site != header && span->end != NEVER_ENDS ? top->end : span->end;
        WISPI_AT(stacked_span, lane->stack, lane->stack.count - 1)->end = span->time;
        write_end(&layout->writer, lane);
    }
    return span->end;
}

static void write_args(lane_layout *layout, chunk_stream *lane, const sorted_record *record,
                       wispi_bytes args)
{
    bool is_async = wispi_is_fiber_event(record->kind);
    wispi_value values[2] = {wispi_uint(record->extra)};
    for (uint32_t key; take_event_arg(&args, &key, values + is_async);)
        write_event(&layout->writer, lane, is_async ? WISPI_ASYNC_ARG : WISPI_ARG, record->time,
                    key, values, is_async ? 2 : 1);
}

static void place_record(lane_layout *layout, const sorted_record *record, wispi_bytes args)
{
    if (record->kind == WISPI_BEGIN || record->kind == COMPLETE_SPAN) {
        sorted_record span = *record;
        if (layout->writer.import->header.site)
            span.end = yield_to_headers(layout, record);
        chunk_stream *lane = choose_lane(layout, &span);
        write_begin(&layout->writer, lane,
                    &(stacked_span){span.time, span.end, span.extra, span.site});
        if (args.at)
            write_args(layout, lane, record, args);
        return;
    }
    chunk_stream *lane = lane_at(layout, 0);
    wispi_value values[2] = {wispi_uint(record->extra)};
    uint32_t key, count = record->kind == WISPI_FRAME_END ? 2 : record->kind != WISPI_MARK;
    end_spans_before(layout, lane, record);
    if (record->kind == WISPI_COUNTER || record->kind == WISPI_FRAME_END)
        take_event_arg(&args, &key, values + count - 1);
    if (record->kind == WISPI_ASYNC_END)
        write_args(layout, lane, record, args);
    write_event(&layout->writer, lane, record->kind, record->time, record->site, values, count);
    if (record->kind == WISPI_ASYNC_BEGIN)
        write_args(layout, lane, record, args);
}

/* ---- Records with one time. Bs and Es tell their nesting by their order, but Xs do not. ---- */

static int64_t reach_of(const sorted_record *record)
{
    return record->kind == WISPI_READ_NEXT ? INT64_MAX : record->end;
}

static int longest_first(const void *first, const void *second)
{
    const sorted_record *a = first, *b = second;
    return reach_of(a) != reach_of(b) ? COMPARE(reach_of(b), reach_of(a))
                                      : COMPARE(a->order, b->order);
}

/* For Xs that were written as they ended: of two equal ones, the later is the parent. */
static int longest_and_latest_first(const void *first, const void *second)
{
    const sorted_record *a = first, *b = second;
    if (reach_of(a) != reach_of(b) || (a->kind != COMPLETE_SPAN && b->kind != COMPLETE_SPAN))
        return longest_first(a, b);
    return a->kind != b->kind ? COMPARE(b->kind, a->kind) : COMPARE(b->order, a->order);
}

static void place_tied(lane_layout *layout)
{
    if (layout->tied.count > 1 && layout->has_complete) {
        const imported_thread *thread = imported_thread_at(layout->writer.import, layout->thread);
        sort_items(&layout->tied, sizeof(sorted_record),
                   thread->starts_fall && !thread->ends_fall ? longest_and_latest_first
                                                             : longest_first);
    }
    EACH (sorted_record, record, layout->tied)
        place_record(layout, record, bytes_in(&layout->args, record->args, record->args_size));
    layout->tied.count = layout->args.count = 0;
    layout->has_complete = false;
}

static void finish_thread(lane_layout *layout)
{
    place_tied(layout);
    EACH (chunk_stream, lane, layout->lanes) {
        while (lane->stack.count && top_span(lane)->end != NEVER_ENDS)
            write_end(&layout->writer, lane);
        close_stream(&layout->writer, lane);
    }
    layout->lanes.count = layout->lane_ends.count = 0;
}

static void take_record(void *context, const sorted_record *record, wispi_bytes args)
{
    lane_layout *layout = context;
    wispi_array *tied = &layout->tied;
    if (record->group != layout->thread)
        finish_thread(layout);
    else if (tied->count && (WISPI_AT(sorted_record, *tied, 0)->time != record->time ||
                             tied->count == MAX_TIED || layout->args.count > MAX_TIED_ARGS))
        place_tied(layout);
    layout->thread = record->group;
    layout->has_complete |= record->kind == COMPLETE_SPAN;
    if ((tied->count + 1) * sizeof *record > tied->capacity)
        wispi_reserve(tied, (tied->count + 1) * sizeof *record);
    sorted_record *kept = WISPI_AT(sorted_record, *tied, tied->count++);
    *kept = *record;
    kept->args = (uint32_t)layout->args.count;
    append_bytes(&layout->args, args);
}

void write_records(importer *import, scratch_file *out)
{
    lane_layout layout = {0};
    begin_chunks(&layout.writer, import, out);
    drain_sorter(&import->records, take_record, &layout);
    finish_thread(&layout);
    finish_chunks(&layout.writer);
    wispi_array_free(&layout.lanes);
    wispi_array_free(&layout.lane_ends);
    wispi_array_free(&layout.tied);
    wispi_array_free(&layout.args);
}
