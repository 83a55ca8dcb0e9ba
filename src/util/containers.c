#include "util/containers.h"

WISPI_INTERNAL void wispi_reserve(wispi_array *array, size_t bytes)
{
    if (bytes > array->capacity || !array->items) {
        size_t capacity = WISPI_MAX(WISPI_MAX(bytes, array->capacity / 2 * 3), (size_t)64);
        array->items = wispi_resize(array->items, array->capacity, capacity);
        array->capacity = capacity;
    }
}

WISPI_INTERNAL void *wispi_extend(wispi_array *array, size_t item_size, size_t count)
{
    size_t used = array->count * item_size;
    wispi_reserve(array, used + count * item_size);
    array->count += count;
    return memset((char *)array->items + used, 0, count * item_size);
}

WISPI_INTERNAL void wispi_array_free(wispi_array *array)
{
    wispi_resize(array->items, array->capacity, 0);
    memset(array, 0, sizeof *array);
}

/* Odd, and drawn from where the system put our code. */
WISPI_PRIVATE uint64_t wispi_seed(void)
{
    static const char somewhere = 0;
    uint64_t drawn = (uint64_t)(uintptr_t)&somewhere * UINT64_C(0xd6e8feb86659fd93);
    /* The golden ratio's top bits spread consecutive keys evenly. */
    return UINT64_C(0x9e3779b97f4a7c15) ^ (drawn >> 24 << 1);
}

WISPI_PRIVATE void wispi_map_grow(wispi_map *map)
{
    wispi_map old = *map;
    size_t i, old_size = old.entries ? old.mask + 1 : 0, size = old.entries ? 2 * old_size : 16;
    map->entries = (wispi_map_entry *)wispi_resize(NULL, 0, size * sizeof *map->entries);
    memset(map->entries, 0, size * sizeof *map->entries);
    map->mask = size - 1;
    map->shift = old.entries ? old.shift - 1 : 60;
    map->multiplier = wispi_seed();
    for (i = 0; i < old_size; i++)
        if (old.entries[i].taken)
            *wispi_map_probe(map, old.entries[i].key) = old.entries[i];
    wispi_map_free(&old);
}

WISPI_INTERNAL uint32_t *wispi_map_at(wispi_map *map, uint64_t key)
{
    wispi_map_entry *entry;
    if (!map->entries || 2 * map->count > map->mask)
        wispi_map_grow(map);
    entry = wispi_map_probe(map, key);
    map->count += !entry->taken;
    entry->taken = 1;
    entry->key = key;
    return &entry->value;
}

WISPI_INTERNAL uint32_t wispi_map_index(wispi_map *map, uint64_t key)
{
    uint32_t *number = wispi_map_at(map, key);
    if (!*number)
        *number = (uint32_t)map->count;
    return *number - 1;
}

/* Entries that were pushed past the gap move back into it. */
WISPI_INTERNAL void wispi_map_remove(wispi_map *map, uint64_t key)
{
    wispi_map_entry *entries = map->entries;
    size_t gap = map->count ? (size_t)(wispi_map_probe(map, key) - entries) : 0, at;
    if (!map->count || !entries[gap].taken)
        return;
    for (at = (gap + 1) & map->mask; entries[at].taken; at = (at + 1) & map->mask) {
        size_t home = (size_t)(entries[at].key * map->multiplier >> map->shift);
        if (((at - home) & map->mask) >= ((at - gap) & map->mask)) {
            entries[gap] = entries[at];
            gap = at;
        }
    }
    memset(entries + gap, 0, sizeof *entries);
    map->count--;
}

WISPI_INTERNAL void wispi_map_free(wispi_map *map)
{
    wispi_resize(map->entries, (map->mask + 1) * sizeof *map->entries, 0);
    memset(map, 0, sizeof *map);
}

WISPI_INTERNAL wispi_string wispi_string_at(const wispi_strings *strings, uint32_t number)
{
    const size_t *ends = (const size_t *)strings->ends.items;
    size_t start = number ? ends[number - 1] : 0;
    return wispi_string_of((const char *)strings->bytes.items + start, ends[number] - start);
}

/* Strings with equal hashes take consecutive keys. */
WISPI_PRIVATE uint32_t wispi_seek_string(const wispi_strings *strings, wispi_string text,
                                         uint64_t *key)
{
    uint64_t seed = wispi_seed();
    uint32_t found;
    size_t i;
    for (*key = seed + text.size, i = 0; i < text.size; i += 8) {
        uint64_t word = 0;
        if (text.size - i >= 8)
            memcpy(&word, text.bytes + i, 8);
        else
            memcpy(&word, text.bytes + i, text.size - i);
        *key = (*key ^ word) * seed;
        *key = (*key ^ *key >> 29) * seed;
    }
    while ((found = wispi_map_get(&strings->by_hash, *key)) != 0 &&
           !wispi_same(wispi_string_at(strings, found - 1), text))
        ++*key;
    return found - 1;
}

WISPI_INTERNAL uint32_t wispi_find_string(const wispi_strings *strings, wispi_string text)
{
    uint64_t key;
    return wispi_seek_string(strings, text, &key);
}

WISPI_INTERNAL uint32_t wispi_intern(wispi_strings *strings, wispi_string text)
{
    uint64_t key;
    uint32_t number = wispi_seek_string(strings, text, &key);
    void *copy;
    if (number != WISPI_NONE)
        return number;
    copy = wispi_extend(&strings->bytes, 1, text.size);
    if (text.size)
        memcpy(copy, text.bytes, text.size);
    *WISPI_PUSH(size_t, strings->ends) = strings->bytes.count;
    *wispi_map_at(&strings->by_hash, key) = (uint32_t)strings->ends.count;
    return (uint32_t)strings->ends.count - 1;
}

WISPI_INTERNAL void wispi_strings_free(wispi_strings *strings)
{
    wispi_array_free(&strings->bytes);
    wispi_array_free(&strings->ends);
    wispi_map_free(&strings->by_hash);
}

WISPI_INLINE bool wispi_ranks_before(const wispi_ranked *a, const wispi_ranked *b)
{
    if (a->rank != b->rank)
        return a->rank < b->rank;
    return a->tie != b->tie ? a->tie < b->tie : a->item < b->item;
}

WISPI_INTERNAL void wispi_heap_push(wispi_array *heap, uint64_t rank, uint64_t tie, uint64_t item)
{
    wispi_ranked entry = {rank, tie, item}, *entries;
    size_t at = heap->count++;
    wispi_reserve(heap, heap->count * sizeof entry);
    entries = (wispi_ranked *)heap->items;
    for (; at && wispi_ranks_before(&entry, entries + (at - 1) / 2); at = (at - 1) / 2)
        entries[at] = entries[(at - 1) / 2];
    entries[at] = entry;
}

WISPI_INTERNAL wispi_ranked wispi_heap_pop(wispi_array *heap)
{
    wispi_ranked *entries = (wispi_ranked *)heap->items;
    wispi_ranked top = entries[0], last = entries[--heap->count];
    size_t at = 0, child;
    for (; (child = 2 * at + 1) < heap->count; at = child) {
        child +=
            child + 1 < heap->count && wispi_ranks_before(entries + child + 1, entries + child);
        if (!wispi_ranks_before(entries + child, &last))
            break;
        entries[at] = entries[child];
    }
    entries[at] = last;
    return top;
}
