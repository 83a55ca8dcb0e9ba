#include "writer/cutting.h"

#include "base/memory.h"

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
    const wispi_source *source;
    bool is_kernel;
    wispi_bytes rest;
    wispi_line line;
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

/* Moves past the events that are earlier than a time. A chunk's listing is always passed. */
static void move_to(cut_point *point, int64_t time)
{
    wispi_raw_event event;
    for (wispi_bytes rest = point->rest; wispi_take_event(&rest, &event); point->rest = rest) {
        wispi_sync_point pair = point->pair;
        wispi_line line = point->line;
        *(point->is_kernel ? &pair.ns : &pair.tick) += event.delta;
        if (event.kind == WISPI_CLOCK) {
            pair.tick = wispi_take_integer(&event.values);
            pair.ns = wispi_take_integer(&event.values);
            line = wispi_line_at(point->source, pair);
        }
        int64_t now = point->is_kernel ? wispi_time_of_ns(point->source, pair.ns)
                                       : wispi_time_on(&line, pair.tick, 0, WISPI_END_OF_TIME);
        if (now >= time && event.kind != WISPI_DEPTH && event.kind != WISPI_OPEN_SPAN)
            return;
        point->pair = (wispi_sync_point){pair.tick, point->source->zero_ns + (uint64_t)now};
        point->line = line;
        point->events += wispi_is_counted(event.kind);
        follow_spans(point, event);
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

static void add_listing(wispi_array *bytes, const cut_point *point)
{
    add_event(bytes, WISPI_DEPTH, 0, point->depth, point->open.count);
    EACH (wispi_listed_span, span, point->open)
        add_event(bytes, WISPI_OPEN_SPAN, span->site, point->pair.tick - span->start_tick, 0);
}

void cut_chunk(const wispi_trace *trace, const wispi_chunk *chunk, wispi_range range,
               wispi_array *buffer)
{
    wispi_chunk_header header = *(wispi_chunk_header *)buffer->items;
    const unsigned char *bytes = buffer->items, *first = bytes + sizeof header;
    cut_point point = {.source = wispi_source_of(trace, chunk->process),
                       .is_kernel = chunk->is_kernel,
                       .rest = {first, bytes + chunk->size},
                       .line = wispi_line_at(wispi_source_of(trace, chunk->process), chunk->start),
                       .pair = chunk->start};
    wispi_array cut = {0};
    uint32_t dropped = 0;
    if (!chunk->stream)
        return;
    wispi_extend(&cut, 1, sizeof header);
    bool cuts_head = chunk->time < range.from && !chunk->holds_fibers && !chunk->holds_explicit &&
                     !chunk->nested;
    if (cuts_head)
        move_to(&point, range.from);
    if (cuts_head && point.open.count <= WISPI_LISTED_SPANS) {
        if (!chunk->is_kernel)
            add_listing(&cut, &point);
        header.start = point.pair;
        header.events_before += dropped = point.events;
        first = point.rest.at;
    }
    move_to(&point, chunk->holds_explicit ? INT64_MAX : range.to + 1);
    size_t size = (size_t)(point.rest.at - first);
    append_items(&cut, 1, first, size);
    header.cursor = (uint64_t)(point.events - dropped) << 32 | cut.count;
    /* A reader takes chunk 0 to have nothing before it. */
    header.sequence += range.from != 0;
    memcpy(cut.items, &header, sizeof header);
    wispi_array_free(&point.open);
    wispi_array_free(buffer);
    *buffer = cut;
}
