/* Items that cannot be read again from one chunk, and so are all stored. */
#include "base/memory.h"
#include "model/heap/heap_sizes.h"
#include "model/spans/frame_list.h"
#include "query/thread_states.h"
#include "reader/events/flows.h"
#include "zoom/nodes.h"

static const wispi_bytes no_text = {NULL, NULL};

void row_buffer_span(item_bags *bags, const wispi_event *end)
{
    bool stacks_lanes = end->lane && wispi_is_async_track(bags->writer->index->trace, end->track);
    uint32_t depth = stacks_lanes ? end->lane : end->span->level - 1;
    if (depth >= DEEPEST_SHOWN)
        return;
    item_set *set =
        row_buffer_for(bags, row_key(ROW_SPANS, end->track, stacks_lanes ? 0 : end->lane));
    add_item(set,
             (zoom_item){.start = end->span->start,
                         .end = end->time,
                         .site = end->span->site,
                         .depth = (uint16_t)depth,
                         .flags = (uint16_t)(end->span->flags & ~(uint32_t)WISPI_SPAN_INHERITED)},
             no_text);
    if (end->values.at)
        set_span_text(set, WISPI_AT(zoom_item, set->items, set->items.count - 1), end->values);
}

static void row_buffer_value(item_bags *bags, uint64_t row, int64_t time, double value)
{
    add_item(row_buffer_for(bags, row),
             (zoom_item){
                 .start = time, .end = time, .value = wispi_float(value).as.bits, .depth = LATEST},
             no_text);
}

uint32_t row_buffer_point(item_bags *bags, const wispi_event *event)
{
    const wispi_trace *trace = bags->writer->index->trace;
    uint32_t process = wispi_track_at(trace, event->track)->process;
    uint32_t name = wispi_site_at(trace, event->site)->name;
    zoom_item item = {.start = event->time, .end = event->time, .site = event->site};
    wispi_bytes values = event->values;
    switch (event->kind) {
    case WISPI_MARK:
    case WISPI_NOTE:
        item.value = event->kind;
        add_item(row_buffer_for(bags, row_key(ROW_MARKS, event->track, 0)), item, values);
        return 0;
    case WISPI_SAMPLE:
        item.value = event->stack;
        add_item(row_buffer_for(bags, row_key(ROW_SAMPLES, event->track, 0)), item, no_text);
        return 0;
    case WISPI_FRAME_END: {
        frame ended = read_frame(trace, event);
        item.start = ended.start;
        item.value = ended.index;
        add_item(row_buffer_for(bags, row_key(ROW_FRAMES, ended.process, ended.set)), item,
                 no_text);
        return 0;
    }
    case WISPI_COUNTER: {
        wispi_value value = wispi_take_value(&values);
        if (wispi_is_finite(value))
            row_buffer_value(bags, row_key(ROW_COUNTER, process, name), event->time,
                             wispi_to_double(value));
        return 0;
    }
    default:
        return wispi_is_flow(event->kind)     ? SAW_FLOWS
               : wispi_is_pooled(event->kind) ? SAW_BLOCKS
                                              : 0;
    }
}

static void row_buffer_state(void *context, const state_stretch *stretch)
{
    item_bags *bags = context;
    const wispi_trace *trace = bags->writer->index->trace;
    if (stretch->state == THREAD_ENDED)
        return;
    uint32_t source =
        wispi_process_at(trace, wispi_track_at(trace, stretch->track)->process)->source;
    zoom_item item = {.start = stretch->start,
                      .end = WISPI_MIN(stretch->end, WISPI_MAX(trace->end, stretch->start)),
                      .value = stretch->core,
                      .flags = (uint16_t)stretch->state};
    add_item(row_buffer_for(bags, row_key(ROW_STATES, stretch->track, 0)), item, no_text);
    item.value = stretch->track;
    if (stretch->state == THREAD_RUNNING)
        add_item(row_buffer_for(bags, row_key(ROW_CORE, source, stretch->core)), item, no_text);
}

uint32_t index_timed(zoom_writer *writer)
{
    const wispi_trace *trace = writer->index->trace;
    item_bags bags = {.writer = writer};
    wispi_explicit_walk walk;
    wispi_event event;
    uint32_t seen = 0;
    wispi_explicit_begin(&walk, trace, wispi_all_time());
    while (wispi_explicit_next(&walk, &event)) {
        if (event.kind == WISPI_END)
            row_buffer_span(&bags, &event);
        else if (event.kind != WISPI_BEGIN)
            seen |= row_buffer_point(&bags, &event);
    }
    wispi_explicit_free(&walk);
    visit_thread_states(trace, row_buffer_state, &bags);
    flush_bags(&bags);
    return seen;
}

void index_heaps(zoom_writer *writer, wispi_trace *trace)
{
    item_bags bags = {.writer = writer};
    trace_filter everything = no_filter();
    size_reader reader;
    apply_filter(&everything, trace);
    open_sizes(&reader, &everything);
    for (size_change change; next_size_change(&reader, &change);)
        row_buffer_value(&bags, row_key(ROW_HEAP, change.owner.process, change.owner.pool),
                         change.time, (double)change.bytes);
    close_sizes(&reader);
    flush_bags(&bags);
    free_filter(&everything);
}

/* A holder's name and a point's stamp are how many spans are open there, waits among them. */
static wispi_tags tags_of(const wispi_event *event)
{
    uint32_t level = event->span ? event->span->level : 0;
    return (wispi_tags){.stamp = level, .name = level};
}

static void match_flows(wispi_flows *flows, const wispi_trace *trace)
{
    wispi_merge merge;
    wispi_flows_begin(flows, trace);
    wispi_merge_begin(&merge, trace);
    for (const wispi_event *event; (event = wispi_merge_next(&merge));)
        wispi_flows_event(flows, event, tags_of(event));
    wispi_merge_free(&merge);
    wispi_flows_finish(flows);
}

void index_arrows(zoom_writer *writer)
{
    item_bags bags = {.writer = writer};
    wispi_flows flows;
    match_flows(&flows, writer->index->trace);
    EACH (wispi_edge, edge, flows.edges) {
        const wispi_point *points[] = {wispi_point_at(&flows, edge->from),
                                       wispi_point_at(&flows, edge->to)};
        const wispi_holder *spans[] = {
            wispi_holder_at(&flows, points[0]->holder),
            wispi_holder_at(&flows, edge->reader ? edge->reader : points[1]->holder)};
        /* A wake's arrow ends in a wait, which is no holder. */
        const uint32_t depths[] = {spans[0]->begin ? spans[0]->name : 0,
                                   edge->kind == WISPI_WAKE ? (uint32_t)points[1]->stamp
                                   : spans[1]->begin        ? spans[1]->name
                                                            : 0};
        for (int end = 0; edge->from && edge->to && end < 2; end++)
            add_tip(row_buffer_for(&bags, row_key(ROW_ARROWS, spans[end]->track, 0)),
                    points[end]->time, end,
                    &(arrow_tip){points[!end]->time, spans[!end]->track, depths[end], depths[!end],
                                 spans[end]->begin ? wispi_point_at(&flows, spans[end]->begin)->time
                                                   : -1,
                                 edge->name, edge->kind});
    }
    flush_bags(&bags);
    wispi_flows_free(&flows);
}
