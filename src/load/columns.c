#include "load/columns.h"

#include "base/status.h"
#include "format/short_blocks.h"

bool can_compress(void)
{
    return HAVE_ZSTD;
}

#if HAVE_ZSTD

#include <stdlib.h>
#include <zstd.h>

/* docs/reference/format.md says what each holds. */
enum { SYMBOLS, DELTAS, WIDE_DELTAS, HEADS, SIZES, VALUES, PLAIN_COLUMNS };
/* Distances and steps each have a column for allocations, and the next for frees. */
enum {
    BLOCK_DELTAS = PLAIN_COLUMNS,
    BLOCK_SIZES,
    DISTANCES,
    STEPS = DISTANCES + 2,
    COLUMN_COUNT = STEPS + 2
};
enum { SHORT_END, RAW_BYTES, FIRST_HEAD };
enum { SHORT_BEGIN = 64, BLOCK_ALLOC, BLOCK_FREE };
enum { WIDE = 255, LEVEL = 6, MAX_COLUMN_BYTES = 4 * WISPI_MAX_CHUNK };

static void add_bytes(wispi_array *column, const void *bytes, size_t size)
{
    wispi_reserve(column, column->count + size);
    memcpy((char *)column->items + column->count, bytes, size);
    column->count += size;
}

static inline void add_varint(wispi_array *column, uint64_t number)
{
    if (WISPI_UNLIKELY(column->count + WISPI_MAX_VARINT > column->capacity))
        wispi_reserve(column, column->count + WISPI_MAX_VARINT);
    unsigned char *bytes = column->items;
    column->count = (size_t)(wispi_put_varint(bytes + column->count, number) - bytes);
}

static void add_delta(wispi_array *columns, uint64_t delta)
{
    add_bytes(columns + DELTAS, &(unsigned char){(unsigned char)WISPI_MIN(delta, WIDE)}, 1);
    if (delta >= WIDE)
        add_varint(columns + WIDE_DELTAS, delta - WIDE);
}

static void add_head(wispi_array *columns, wispi_map *heads, uint32_t kind, uint32_t site)
{
    uint32_t *symbol = wispi_map_at(heads, wispi_key(kind, site));
    if (!*symbol) {
        *symbol = FIRST_HEAD + (uint32_t)heads->count - 1;
        add_varint(columns + HEADS, kind);
        add_varint(columns + HEADS, site);
    }
    add_varint(columns + SYMBOLS, *symbol);
}

static void add_values(wispi_array *columns, wispi_bytes values)
{
    add_varint(columns + SIZES, (uint64_t)(values.end - values.at));
    add_bytes(columns + VALUES, values.at, (size_t)(values.end - values.at));
}

/* Would its fields alone give the same bytes again? */
static bool is_usual(const unsigned char *start, const wispi_raw_event *event)
{
    unsigned char head[2 * WISPI_MAX_VARINT];
    size_t size =
        (size_t)(wispi_put_varint(wispi_put_varint(head, event->delta), event->site) - head);
    return start[1] && start + 2 + size == event->values.at && !memcmp(start + 2, head, size);
}

/* Most addresses come again, at distances that repeat with the program's loops. */
typedef struct block_history {
    uint64_t last, last_new[2];
    uint32_t count;
    wispi_map numbers;     /* To pack: by address, its latest event, from 1. */
    wispi_array addresses; /* To unpack: those of all events. */
} block_history;

/* False if the columns would not give the same bytes again. */
static bool add_block(wispi_array *columns, wispi_map *heads, block_history *past,
                      const unsigned char *start, wispi_raw_event event)
{
    unsigned char again[WISPI_MAX_SHORT_BLOCK];
    wispi_block block = wispi_read_short_block(event, past->last);
    uint32_t size = wispi_put_short_block(again, event.kind, event.delta, block, past->last);
    if (size != event.values.end - start || memcmp(again, start, size) != 0 || event.delta >> 63)
        return false;
    bool frees = event.kind == WISPI_SHORT_FREE;
    add_head(columns, heads, BLOCK_ALLOC + frees, block.stack_id);
    add_varint(columns + BLOCK_DELTAS, event.delta % WISPI_TSC_GRAIN
                                           ? event.delta * 2 + 1
                                           : event.delta / WISPI_TSC_GRAIN * 2);
    if (!frees)
        add_varint(columns + BLOCK_SIZES, block.size);
    uint32_t *latest = wispi_map_at(&past->numbers, block.address + 1);
    past->count++;
    add_varint(columns + DISTANCES + frees, *latest ? past->count - *latest : 0);
    if (!*latest) {
        add_varint(columns + STEPS + frees, wispi_step_to(block.address, past->last_new[frees]));
        past->last_new[frees] = block.address;
    }
    *latest = past->count;
    past->last = block.address;
    return true;
}

static void split_events(wispi_bytes events, wispi_array *columns)
{
    wispi_map heads = {0};
    block_history past = {0};
    wispi_raw_event event;
    while (events.at < events.end) {
        const unsigned char *start = events.at;
        bool is_event = wispi_take_event(&events, &event), is_long = (*start & 3) == 3;
        if (is_event && wispi_is_short_block(event.kind) &&
            add_block(columns, &heads, &past, start, event))
            continue;
        if (!is_event || (is_long && !is_usual(start, &event))) {
            events.at = is_event ? events.at : events.end;
            add_varint(columns + SYMBOLS, RAW_BYTES);
            add_values(columns, (wispi_bytes){start, events.at});
            continue;
        }
        if (wispi_is_short_end(*start))
            add_varint(columns + SYMBOLS, SHORT_END);
        else
            add_head(columns, &heads, is_long ? event.kind : SHORT_BEGIN, event.site);
        add_delta(columns, event.delta);
        if (is_long)
            add_values(columns, event.values);
    }
    wispi_map_free(&heads);
    wispi_map_free(&past.numbers);
}

void pack_events(wispi_bytes events, wispi_array *packed)
{
    wispi_array columns[COLUMN_COUNT] = {0};
    split_events(events, columns);
    bool has_blocks = columns[BLOCK_DELTAS].count;
    if (has_blocks)
        add_varint(packed, 0);
    for (size_t i = 0; i < (has_blocks ? COLUMN_COUNT : PLAIN_COLUMNS); i++)
        add_varint(packed, columns[i].count);
    for (wispi_array *column = columns; column < columns + COLUMN_COUNT; column++) {
        if (!column->count)
            continue;
        size_t room = ZSTD_compressBound(column->count);
        wispi_reserve(packed, packed->count + room);
        size_t size = ZSTD_compress((char *)packed->items + packed->count, room, column->items,
                                    column->count, LEVEL);
        if (ZSTD_isError(size))
            set_current_error("cannot compress: %s", ZSTD_getErrorName(size));
        else
            packed->count += size;
    }
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        wispi_array_free(columns + i);
}

/* Zero past the end. */
static inline uint64_t take_number(wispi_bytes *column)
{
    uint64_t number;
    if (WISPI_LIKELY(column->at < column->end && *column->at < 0x80))
        return *column->at++;
    wispi_take_varint(column, &number);
    return number;
}

/* Gives the memory that the columns lie in, or NULL. */
static void *expand_columns(wispi_bytes packed, wispi_bytes *columns)
{
    size_t sizes[COLUMN_COUNT], total = 0;
    bool has_blocks = packed.at < packed.end && !*packed.at;
    packed.at += has_blocks;
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        uint64_t size = i < PLAIN_COLUMNS || has_blocks ? take_number(&packed) : 0;
        if (size > MAX_COLUMN_BYTES)
            return NULL;
        total += sizes[i] = (size_t)size;
    }
    unsigned char *bytes = wispi_resize(NULL, 0, total + 1), *at = bytes;
    for (size_t i = 0; i < COLUMN_COUNT; at += sizes[i++])
        columns[i] = (wispi_bytes){at, at + sizes[i]};
    if (ZSTD_decompress(bytes, total, packed.at, (size_t)(packed.end - packed.at)) == total)
        return bytes;
    free(bytes);
    return NULL;
}

typedef struct event_head {
    uint32_t kind, site;
} event_head;

/* These give the end of what they wrote, or NULL if it does not fit. */
static unsigned char *copy_values(wispi_bytes *columns, unsigned char *out,
                                  const unsigned char *end)
{
    uint64_t size = take_number(columns + SIZES);
    if (size > (size_t)(end - out) || size > (size_t)(columns[VALUES].end - columns[VALUES].at))
        return NULL;
    memcpy(out, columns[VALUES].at, (size_t)size);
    columns[VALUES].at += size;
    return out + size;
}

static unsigned char *join_long_event(wispi_bytes *columns, event_head head, uint64_t delta,
                                      unsigned char *out, const unsigned char *end)
{
    unsigned char bytes[2 + 2 * WISPI_MAX_VARINT] = {(unsigned char)(head.kind << 2 | 3)};
    size_t size = (size_t)(wispi_put_varint(wispi_put_varint(bytes + 2, delta), head.site) - bytes);
    if (size > (size_t)(end - out))
        return NULL;
    unsigned char *after =
        copy_values(columns, (unsigned char *)memcpy(out, bytes, size) + size, end);
    if (after)
        out[1] = (unsigned char)((after - out) / 2);
    return after;
}

static unsigned char *join_block(wispi_bytes *columns, event_head head, block_history *past,
                                 unsigned char *out, const unsigned char *end)
{
    unsigned char bytes[WISPI_MAX_SHORT_BLOCK];
    bool frees = head.kind == BLOCK_FREE;
    uint64_t delta = take_number(columns + BLOCK_DELTAS),
             distance = take_number(columns + DISTANCES + frees);
    wispi_block block = {.size = frees ? 0 : take_number(columns + BLOCK_SIZES),
                         .stack_id = head.site};
    if (distance > past->addresses.count)
        return NULL;
    if (distance)
        block.address = *WISPI_AT(uint64_t, past->addresses, past->addresses.count - distance);
    else
        block.address = past->last_new[frees] =
            wispi_after_step(past->last_new[frees], take_number(columns + STEPS + frees));
    *WISPI_PUSH(uint64_t, past->addresses) = block.address;
    uint32_t size =
        wispi_put_short_block(bytes, WISPI_SHORT_ALLOC + frees,
                              delta / 2 * (delta % 2 ? 1 : WISPI_TSC_GRAIN), block, past->last);
    past->last = block.address;
    return size <= end - out ? (unsigned char *)memcpy(out, bytes, size) + size : NULL;
}

static bool join_events(wispi_bytes *columns, const wispi_array *heads, block_history *past,
                        unsigned char *out, const unsigned char *end)
{
    wispi_bytes symbols = columns[SYMBOLS], deltas = columns[DELTAS];
    const event_head *known = heads->items;
    while (out && symbols.at < symbols.end) {
        uint64_t symbol = take_number(&symbols);
        if (WISPI_UNLIKELY(symbol == RAW_BYTES)) {
            out = copy_values(columns, out, end);
            continue;
        }
        if (WISPI_UNLIKELY(symbol >= heads->count))
            return false;
        if (WISPI_UNLIKELY(known[symbol].kind > SHORT_BEGIN)) {
            out = join_block(columns, known[symbol], past, out, end);
            continue;
        }
        if (WISPI_UNLIKELY(deltas.at == deltas.end))
            return false;
        uint64_t delta = *deltas.at++;
        if (WISPI_UNLIKELY(delta == WIDE))
            delta += take_number(columns + WIDE_DELTAS);
        if (WISPI_UNLIKELY(known[symbol].kind != SHORT_BEGIN)) {
            out = join_long_event(columns, known[symbol], delta, out, end);
            continue;
        }
        uint32_t word =
            symbol ? wispi_short_begin(known[symbol].site, delta) : wispi_short_end(delta);
        size_t size = symbol ? 4 : 2;
        if (WISPI_LIKELY(end - out >= 4))
            memcpy(out, &word, 4);
        else if (size <= (size_t)(end - out))
            memcpy(out, &word, 2);
        else
            return false;
        out += size;
    }
    return out == end;
}

bool unpack_events(wispi_bytes packed, unsigned char *events, size_t size)
{
    wispi_bytes columns[COLUMN_COUNT];
    wispi_array heads = {0}; /* By symbol. */
    void *memory = expand_columns(packed, columns);
    if (!memory)
        return false;
    for (int symbol = 0; symbol < FIRST_HEAD; symbol++)
        WISPI_PUSH(event_head, heads)->kind = SHORT_BEGIN;
    while (columns[HEADS].at < columns[HEADS].end) {
        event_head *head = WISPI_PUSH(event_head, heads);
        head->kind = (uint32_t)take_number(columns + HEADS);
        head->site = (uint32_t)take_number(columns + HEADS);
    }
    block_history past = {0};
    bool is_whole = join_events(columns, &heads, &past, events, events + size);
    wispi_array_free(&past.addresses);
    wispi_array_free(&heads);
    free(memory);
    return is_whole;
}

#else

void pack_events(wispi_bytes events, wispi_array *packed)
{
    (void)events, (void)packed;
    set_current_error("this wisp was built without zstd, so it cannot compress");
}

bool unpack_events(wispi_bytes packed, unsigned char *events, size_t size)
{
    (void)packed, (void)events, (void)size;
    set_current_error("this trace is compressed, and this wisp was built without zstd; "
                      "use one that has it, or pack the trace again there with --plain");
    return false;
}

#endif
