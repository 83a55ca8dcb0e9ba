#include "writer/cutting.h"

#include "base/memory.h"
#include "reader/index/chunk_cursor.h"

/* A chunk lasts until its thread's next, or for good. A nested one cannot be read alone. */
bool is_chunk_in_range(const wispi_trace *trace, const wispi_chunk *chunk, wispi_range range)
{
    const wispi_chunk *end = wispi_chunk_at(trace, trace->chunks.count), *next = chunk + 1;
    while (next < end && next->nested && next - chunk < 64)
        next++;
    bool has_next = next < end && next->process == chunk->process && next->stream == chunk->stream;
    return !chunk->stream || chunk->holds_explicit ||
           (chunk->time <= range.to && (!has_next || next->time >= range.from));
}

/* A place between two events, and what a chunk that began there would say. */
typedef struct cut_point {
    wispi_chunk_cursor cursor;
    bool is_kernel;
    wispi_sync_point pair;
    uint32_t events;
    uint64_t depth;
    wispi_array open; /* wispi_listed_span, with the file's own sites. */
} cut_point;

static void end_span(cut_point *point, wispi_bytes values)
{
    bool is_below = wispi_take_integer(&values) == WISPI_ENDED_BELOW;
    uint64_t above = is_below ? wispi_take_integer(&values) : 0;
    point->depth -= point->depth != 0;
    if (above >= point->open.count || above > WISPI_MAX_CARRIED)
        return;
    wispi_listed_span *ended =
        WISPI_AT(wispi_listed_span, point->open, --point->open.count - above);
    memmove(ended, ended + 1, (size_t)above * sizeof *ended);
}

static void follow_spans(cut_point *point, wispi_raw_event event)
{
    uint64_t age = event.kind == WISPI_OPEN_SPAN ? wispi_take_integer(&event.values) : 0;
    if (event.kind == WISPI_BEGIN || event.kind == WISPI_OPEN_SPAN)
        *WISPI_PUSH(wispi_listed_span, point->open) =
            (wispi_listed_span){point->pair.tick - age, event.site};
    if (event.kind == WISPI_END)
        end_span(point, event.values);
    point->depth = event.kind == WISPI_DEPTH ? wispi_take_integer(&event.values)
                                             : point->depth + (event.kind == WISPI_BEGIN);
}

/* Moves past the events that are earlier than a time. A chunk's checkpoint is always passed. */
static void move_to(cut_point *point, int64_t time)
{
    for (wispi_chunk_cursor next = point->cursor; wispi_step_chunk(&next); point->cursor = next) {
        int64_t now = wispi_chunk_time(&next, 0, WISPI_END_OF_TIME);
        uint32_t kind = next.event.kind;
        if (now >= time && kind != WISPI_DEPTH && kind != WISPI_OPEN_SPAN)
            return;
        point->pair.tick = point->is_kernel ? point->pair.tick : next.tick;
        point->pair.ns = next.source->zero_ns + (uint64_t)now;
        point->events += wispi_is_counted(kind);
        follow_spans(point, next.event);
    }
}

static void add_event(wispi_array *bytes, uint32_t kind, uint32_t site, uint64_t first,
                      uint64_t second)
{
    wispi_value values[] = {wispi_uint(first), wispi_uint(second)};
    wispi_reserve(bytes, bytes->count + wispi_event_bound(values, 2, 0));
    bytes->count += wispi_encode((unsigned char *)bytes->items + bytes->count, kind, 0, site,
                                 values, kind == WISPI_DEPTH ? 2 : 1, 0);
}

static void add_checkpoint(wispi_array *bytes, const cut_point *point)
{
    add_event(bytes, WISPI_DEPTH, 0, point->depth, point->open.count);
    EACH (wispi_listed_span, span, point->open)
        add_event(bytes, WISPI_OPEN_SPAN, span->site, point->pair.tick - span->start_tick, 0);
}

/* The first short allocation or free took its step from one that is cut off. */
static void add_kept_events(wispi_array *bytes, wispi_bytes events, uint64_t last_block)
{
    wispi_raw_event event;
    for (wispi_bytes rest = events, before = rest; last_block && wispi_take_event(&rest, &event);
         before = rest) {
        if (!wispi_is_short_block(event.kind))
            continue;
        unsigned char anew[WISPI_MAX_SHORT_BLOCK];
        append_items(bytes, 1, events.at, (size_t)(before.at - events.at));
        append_items(bytes, 1, anew,
                     wispi_put_short_block(anew, event.kind, event.delta,
                                           wispi_read_short_block(event, last_block), 0));
        events = rest;
        break;
    }
    append_items(bytes, 1, events.at, (size_t)(events.end - events.at));
}

void cut_chunk(const wispi_trace *trace, const wispi_chunk *chunk, wispi_range range,
               wispi_array *buffer)
{
    wispi_chunk_header header = *(wispi_chunk_header *)buffer->items;
    const unsigned char *bytes = buffer->items, *first = bytes + sizeof header;
    cut_point point = {.is_kernel = chunk->is_kernel, .pair = chunk->start};
    wispi_array cut = {0};
    uint32_t dropped = 0;
    uint64_t last_block = 0;
    if (!chunk->stream)
        return;
    wispi_enter_chunk(&point.cursor, trace, chunk, (wispi_bytes){first, bytes + chunk->size});
    wispi_extend(&cut, 1, sizeof header);
    bool cuts_head = chunk->time < range.from && !chunk->holds_fibers && !chunk->holds_explicit &&
                     !chunk->nested;
    if (cuts_head)
        move_to(&point, range.from);
    if (cuts_head && point.open.count <= WISPI_LISTED_SPANS) {
        if (!chunk->is_kernel)
            add_checkpoint(&cut, &point);
        header.start = point.pair;
        header.events_before += dropped = point.events;
        first = point.cursor.rest.at;
        last_block = point.cursor.last_block;
    }
    move_to(&point, chunk->holds_explicit ? INT64_MAX : range.to + 1);
    add_kept_events(&cut, (wispi_bytes){first, point.cursor.rest.at}, last_block);
    header.cursor = (uint64_t)(point.events - dropped) << 32 | cut.count;
    /* A reader takes chunk 0 to have nothing before it. */
    header.sequence += range.from != 0;
    memcpy(cut.items, &header, sizeof header);
    wispi_array_free(&point.open);
    wispi_array_free(buffer);
    *buffer = cut;
}
