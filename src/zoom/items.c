#include "zoom/items.h"

#include "base/memory.h"

/* More than a recorder writes for one event. */
enum { MAX_TEXT = 2 * WISP_MAX_TEXT };

void set_text(item_set *set, zoom_item *item, wispi_bytes values)
{
    size_t size = values.at ? (size_t)(values.end - values.at) : 0;
    item->text_size = size > MAX_TEXT || set->bytes.count > INT32_MAX ? 0 : (uint16_t)size;
    item->text_at = (uint32_t)set->bytes.count;
    if (item->text_size)
        memcpy(wispi_extend(&set->bytes, 1, size), values.at, size);
}

void set_span_text(item_set *set, zoom_item *item, wispi_bytes details)
{
    wispi_bytes rest = details;
    wispi_detail detail;
    while (rest.end - details.at <= MAX_TEXT && wispi_take_detail(&rest, &detail))
        item->flags |= detail.kind == WISPI_ARG ? HAS_DETAILS : 0;
    set_text(set, item, item->flags & HAS_DETAILS ? details : wispi_begin_values(details));
}

void add_item(item_set *set, zoom_item item, wispi_bytes values)
{
    set_text(set, &item, values);
    wispi_reserve(&set->items, (set->items.count + 1) * sizeof item);
    *WISPI_AT(zoom_item, set->items, set->items.count++) = item;
}

void empty_items(item_set *set)
{
    set->items.count = set->bytes.count = 0;
}

void free_items(item_set *set)
{
    wispi_array_free(&set->items);
    wispi_array_free(&set->bytes);
}

void add_tip(item_set *set, int64_t time, bool is_head, const arrow_tip *tip)
{
    const uint32_t numbers[] = {tip->other_track, tip->depth, tip->other_depth, tip->name,
                                tip->kind};
    unsigned char bytes[(WISPI_COUNT(numbers) + 1) * WISPI_MAX_VARINT], *at = bytes;
    for (size_t i = 0; i < WISPI_COUNT(numbers); i++)
        at = wispi_put_varint(at, numbers[i]);
    at = wispi_put_varint(at, (uint64_t)(time - tip->span_start));
    add_item(set,
             (zoom_item){
                 .start = time, .end = time, .value = (uint64_t)tip->other_time, .depth = is_head},
             (wispi_bytes){bytes, at});
}

bool read_tip(const wispi_trace *trace, const item_set *set, const zoom_item *item, arrow_tip *tip)
{
    uint32_t *numbers[] = {&tip->other_track, &tip->depth, &tip->other_depth, &tip->name,
                           &tip->kind};
    wispi_bytes bytes = text_of_item(set, item);
    uint64_t number;
    for (size_t i = 0; i < WISPI_COUNT(numbers); i++) {
        wispi_take_varint(&bytes, &number);
        *numbers[i] = (uint32_t)number;
    }
    wispi_take_varint(&bytes, &number);
    tip->span_start = (int64_t)((uint64_t)item->start - number);
    tip->other_time = (int64_t)WISPI_MIN(item->value, (uint64_t)WISPI_END_OF_TIME);
    return tip->other_track < trace->tracks.count && tip->name < trace->strings.ends.count;
}

/* So that any number can be read as a whole word. */
enum { PADDING = sizeof(uint64_t) };

static unsigned bytes_in(uint64_t number)
{
    return 8 - (unsigned)__builtin_clzll(number | 1) / 8;
}

/* Two numbers, after a byte with their sizes. A varint's size would be a branch that is often
 * missed. */
static unsigned char *put_pair(unsigned char *at, uint64_t first, uint64_t second)
{
    *at++ = (unsigned char)((bytes_in(first) - 1) << 4 | (bytes_in(second) - 1));
    memcpy(at, &first, sizeof first);
    memcpy(at + bytes_in(first), &second, sizeof second);
    return at + bytes_in(first) + bytes_in(second);
}

static inline bool take_pair(wispi_bytes *bytes, uint64_t *first, uint64_t *second)
{
    const unsigned char *at = bytes->at;
    if (at == bytes->end)
        return false;
    unsigned first_size = (*at >> 4 & 7u) + 1, second_size = (*at & 7u) + 1;
    if ((size_t)(bytes->end - ++at) < first_size + second_size)
        return false;
    memcpy(first, at, sizeof *first);
    memcpy(second, at + first_size, sizeof *second);
    *first &= UINT64_MAX >> (64 - 8 * first_size);
    *second &= UINT64_MAX >> (64 - 8 * second_size);
    bytes->at = at + first_size + second_size;
    return true;
}

/* An item is its depth with a bit for the rare fields, its start as a step from the last item's,
 * its duration and its site. */
void encode_items(const item_set *set, wispi_array *bytes)
{
    wispi_reserve(bytes, bytes->count + set->items.count * 7 * WISPI_MAX_VARINT + set->bytes.count +
                             PADDING);
    unsigned char *start = bytes->items, *at = start + bytes->count;
    int64_t last = 0;
    EACH (zoom_item, item, set->items) {
        bool has_more = item->value || item->flags || item->text_size;
        uint64_t step = (uint64_t)(item->start - last);
        at = wispi_put_varint(at, (uint64_t)item->depth << 1 | has_more);
        at = put_pair(at, step << 1 ^ (0 - (step >> 63)), (uint64_t)(item->end - item->start));
        at = wispi_put_varint(at, item->site);
        last = item->start;
        if (!has_more)
            continue;
        at = wispi_put_varint(wispi_put_varint(at, item->value), item->flags);
        at = wispi_put_varint(at, item->text_size);
        wispi_bytes text = text_of_item(set, item);
        if (text.at)
            memcpy(at, text.at, item->text_size);
        at += item->text_size;
    }
    memset(at, 0, PADDING);
    bytes->count = (size_t)(at - start) + PADDING;
}

bool decode_items(wispi_bytes bytes, item_set *set)
{
    const uint64_t latest = WISPI_END_OF_TIME;
    uint64_t start = 0;
    if (bytes.end - bytes.at < PADDING)
        return false;
    bytes.end -= PADDING;
    wispi_reserve(&set->items,
                  (set->items.count + (size_t)(bytes.end - bytes.at) / 5) * sizeof(zoom_item));
    while (bytes.at < bytes.end) {
        uint64_t head, step, duration, site, value = 0, flags = 0, size = 0;
        if (!wispi_take_varint(&bytes, &head) || !take_pair(&bytes, &step, &duration) ||
            !wispi_take_varint(&bytes, &site) ||
            (head & 1 && (!wispi_take_varint(&bytes, &value) ||
                          !wispi_take_varint(&bytes, &flags) || !wispi_take_varint(&bytes, &size))))
            return false;
        start += step >> 1 ^ (0 - (step & 1));
        if (start > latest || duration > latest - start || head >> 1 >= DEEPEST_SHOWN ||
            size > (size_t)(bytes.end - bytes.at))
            return false;
        zoom_item *item = WISPI_AT(zoom_item, set->items, set->items.count++);
        *item = (zoom_item){.start = (int64_t)start,
                            .end = (int64_t)(start + duration),
                            .value = value,
                            .site = (uint32_t)site,
                            .depth = (uint16_t)(head >> 1),
                            .flags = (uint16_t)flags};
        if (size)
            set_text(set, item, (wispi_bytes){bytes.at, bytes.at + size});
        bytes.at += size;
    }
    return true;
}
