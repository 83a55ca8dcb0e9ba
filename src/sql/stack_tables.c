/* The tables of what carries a stack, and of the stacks themselves. */
#include "base/memory.h"
#include "load/facts.h"
#include "model/heap/heap_tallies.h"
#include "query/stacks.h"
#include "sql/tables.h"

#define FRAME_COLUMNS TEXT_COLUMN("function"), PLACE_COLUMNS, TEXT_COLUMN("module")

/* Fills four cells, which are empty for a frame of zero. */
static void fill_frame(cell *row, const wispi_trace *trace, uint32_t frame)
{
    wispi_site_info site = frame ? *wispi_site_at(trace, frame) : (wispi_site_info){0};
    FILL_ROW(row, trace_string_cell(trace, site.name), PLACE_CELLS(trace, &site),
             trace_string_cell(trace, site.category));
}

static cell span_cell(const enclosing_reader *reader, enclosing_span around)
{
    return around.span ? TEXT_CELL(wispi_string_at(&reader->names, around.span - 1)) : NO_CELL;
}

/* ---- Samples ---- */

static void open_samples(void *reader, const sql_table *table, const row_request *request)
{
    (void)table;
    open_enclosing(reader, request->filter, NULL);
}

static void close_samples(void *reader)
{
    close_enclosing(reader);
}

static bool next_sample(void *state, cell *row)
{
    enclosing_reader *reader = state;
    const wispi_trace *trace = reader->filter->trace;
    const wispi_event *event;
    enclosing_span around;
    do
        event = next_with_enclosing(reader, &around);
    while (event && !(event->kind == WISPI_SAMPLE && around.is_chosen &&
                      has_wanted_frame(reader->filter, &(block_origin){.stack = event->stack})));
    if (!event)
        return false;
    const wispi_place *place =
        event->stack ? wispi_place_at(trace, wispi_stack_at(trace, event->stack)->place) : NULL;
    fill_frame(row, trace, place && place->frame_count ? frame_at(trace, place, 0) : 0);
    FILL_ROW(row + 4, event->time || has_timeline(trace) ? TIME_CELL(event->time) : NO_CELL,
             DURATION_CELL(event->duration), TRACK_CELLS(trace, around.track),
             span_cell(reader, around), known_cell(event->stack),
             known_cell(events_of_sample(event)));
    return true;
}

const sql_table samples_table = {.name = "samples",
                                 .meaning = "a CPU sample",
                                 .columns = {FRAME_COLUMNS, INTEGER_COLUMN("time_ns"),
                                             INTEGER_COLUMN("duration_ns"), TRACK_COLUMNS,
                                             TEXT_COLUMN("span"), INTEGER_COLUMN("stack_id"),
                                             INTEGER_COLUMN("events")},
                                 .rising = "time_ns",
                                 .needed_kinds = KIND_BIT(WISPI_SAMPLE),
                                 .reader_size = sizeof(enclosing_reader),
                                 .open = open_samples,
                                 .next = next_sample,
                                 .close = close_samples};

/* ---- Allocations ---- */

typedef struct judged_origin {
    bool is_known, is_wanted;
    uint32_t frame;
} judged_origin;

typedef struct allocation_reader {
    block_reader blocks;
    wispi_array origins; /* judged_origin */
    /* block_change, by track: its last free, which a failed realloc may yet undo. */
    wispi_array last_frees;
    bool is_drained;
} allocation_reader;

static void open_allocations(void *state, const sql_table *table, const row_request *request)
{
    (void)table;
    open_blocks(&((allocation_reader *)state)->blocks, request->filter, NULL);
}

static void close_allocations(void *state)
{
    allocation_reader *reader = state;
    close_blocks(&reader->blocks);
    wispi_array_free(&reader->origins);
    wispi_array_free(&reader->last_frees);
}

/* Gives a block once its fate is settled. */
static bool next_block(allocation_reader *reader, block_change *block)
{
    while (!reader->is_drained) {
        const block_change *change = next_block_change(&reader->blocks);
        reader->is_drained = !change;
        if (!change || change->fate == BLOCK_ALLOCATED || change->fate == BLOCK_UNKNOWN)
            continue;
        if (change->fate == BLOCK_DISPLACED || change->fate == BLOCK_LEFT) {
            *block = *change;
            return true;
        }
        block_change *last = item_at(&reader->last_frees, sizeof *last, change->track);
        *block = *last;
        *last = *change;
        if (block->fate == BLOCK_FREED && change->fate == BLOCK_FREED)
            return true;
    }
    while (reader->last_frees.count) {
        *block = *WISPI_AT(block_change, reader->last_frees, --reader->last_frees.count);
        if (block->fate == BLOCK_FREED)
            return true;
    }
    return false;
}

static judged_origin judge_origin(allocation_reader *reader, uint32_t number)
{
    const trace_filter *filter = reader->blocks.events.filter;
    const block_origin *origin = origin_at(&reader->blocks, number);
    judged_origin *judged = item_at(&reader->origins, sizeof *judged, number);
    if (!judged->is_known)
        *judged =
            (judged_origin){true, origin->around.is_chosen && has_wanted_frame(filter, origin),
                            allocating_frame(filter->trace, origin->stack, NULL)};
    return *judged;
}

static bool next_allocation(void *state, cell *row)
{
    allocation_reader *reader = state;
    const wispi_trace *trace = reader->blocks.events.filter->trace;
    block_change block;
    do {
        if (!next_block(reader, &block))
            return false;
    } while (!judge_origin(reader, block.origin).is_wanted);
    const block_origin *origin = origin_at(&reader->blocks, block.origin);
    fill_frame(row, trace, judge_origin(reader, block.origin).frame);
    FILL_ROW(row + 4, TIME_CELL(block.born),
             block.fate == BLOCK_LEFT ? NO_CELL : TIME_CELL(block.ended), NUMBER_CELL(block.size),
             VALUE_CELL(wispi_int((int64_t)block.address)),
             trace_string_cell(trace, heap_at(&reader->blocks, block.heap)->pool),
             TRACK_CELLS(trace, origin->around.track),
             span_cell(&reader->blocks.events, origin->around), known_cell(origin->stack));
    return true;
}

const sql_table allocations_table = {
    .name = "allocations",
    .meaning = "a block of memory",
    .columns = {FRAME_COLUMNS, INTEGER_COLUMN("time_ns"), INTEGER_COLUMN("freed_ns"),
                INTEGER_COLUMN("size"), INTEGER_COLUMN("address"), TEXT_COLUMN("pool"),
                TRACK_COLUMNS, TEXT_COLUMN("span"), INTEGER_COLUMN("stack_id")},
    .needed_kinds = KIND_BIT(WISPI_ALLOC),
    .reader_size = sizeof(allocation_reader),
    .open = open_allocations,
    .next = next_allocation,
    .close = close_allocations};

/* ---- Stacks ---- */

typedef struct stack_reader {
    const wispi_trace *trace;
    uint32_t stack;
    wispi_array frames;
    size_t depth;
} stack_reader;

static void open_stacks(void *state, const sql_table *table, const row_request *request)
{
    (void)table;
    ((stack_reader *)state)->trace = request->filter->trace;
}

static void close_stacks(void *state)
{
    wispi_array_free(&((stack_reader *)state)->frames);
}

static bool next_stack_frame(void *state, cell *row)
{
    stack_reader *reader = state;
    for (; reader->depth == reader->frames.count; reader->depth = 0) {
        if (reader->stack == reader->trace->stacks.count)
            return false;
        list_frames(reader->trace, ++reader->stack, &reader->frames);
    }
    FILL_ROW(row, NUMBER_CELL(reader->stack), NUMBER_CELL(reader->depth));
    fill_frame(row + 2, reader->trace, *WISPI_AT(uint32_t, reader->frames, reader->depth++));
    return true;
}

const sql_table stacks_table = {
    .name = "stacks",
    .meaning = "a function in a stack, the innermost at depth 0",
    .columns = {INTEGER_COLUMN("stack_id"), INTEGER_COLUMN("depth"), FRAME_COLUMNS},
    .rising = "stack_id",
    .reader_size = sizeof(stack_reader),
    .open = open_stacks,
    .next = next_stack_frame,
    .close = close_stacks};
