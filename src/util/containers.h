/* Containers for reading traces. They serve the recorder too, which may not call malloc.
 * All zeros is an empty one. */
#ifndef WISPI_CONTAINERS_H
#define WISPI_CONTAINERS_H

#include "format/text.h"

/* Supplied by whoever reads: realloc, but for a size of zero it frees, and it never returns
 * without the memory. */
WISPI_INTERNAL void *wispi_resize(void *bytes, size_t old_size, size_t new_size);

#define WISPI_NONE UINT32_MAX

/* ---- A growing array ---- */

typedef struct wispi_array {
    void *items;
    size_t count;
    size_t capacity; /* In bytes. */
} wispi_array;

/* Adds zeroed items, and returns the first of them. */
WISPI_INTERNAL void *wispi_extend(wispi_array *array, size_t item_size, size_t count);
WISPI_INTERNAL void wispi_reserve(wispi_array *array, size_t bytes);
WISPI_INTERNAL void wispi_array_free(wispi_array *array);

#define WISPI_AT(type, array, index) ((type *)(array).items + (index))
#define WISPI_PUSH(type, array) ((type *)wispi_extend(&(array), sizeof(type), 1))

/* Brings two indices together at the first that fails a test, which names the index `middle`. */
#define WISPI_BISECT(low, high, test)                                                              \
    while ((low) < (high)) {                                                                       \
        size_t middle = (low) + ((high) - (low)) / 2;                                              \
        if (test)                                                                                  \
            (low) = middle + 1;                                                                    \
        else                                                                                       \
            (high) = middle;                                                                       \
    }

/* ---- A map from 64 bits to 32 ---- */

typedef struct wispi_map_entry {
    uint64_t key;
    uint32_t value;
    uint32_t taken;
} wispi_map_entry;

typedef struct wispi_map {
    wispi_map_entry *entries;
    uint64_t multiplier; /* Differs between runs, so that no file can be made to collide. */
    size_t count, mask;
    unsigned shift;
} wispi_map;

/* The entry that has the key or would get it, in a map that is not empty. */
WISPI_INLINE wispi_map_entry *wispi_map_probe(const wispi_map *map, uint64_t key)
{
    size_t at = (size_t)(key * map->multiplier >> map->shift);
    while (map->entries[at].key != key && map->entries[at].taken)
        at = (at + 1) & map->mask;
    return map->entries + at;
}

/* Zero if the key is not there. */
WISPI_INLINE uint32_t wispi_map_get(const wispi_map *map, uint64_t key)
{
    return map->count ? wispi_map_probe(map, key)->value : 0;
}

/* The key's value, which begins as zero. The pointer lasts until the next call. */
WISPI_INTERNAL uint32_t *wispi_map_at(wispi_map *map, uint64_t key);
/* Numbers keys from zero as they come, and returns this one's number. It is for a map that is
 * changed in no other way. */
WISPI_INTERNAL uint32_t wispi_map_index(wispi_map *map, uint64_t key);
WISPI_INTERNAL void wispi_map_remove(wispi_map *map, uint64_t key);
WISPI_INTERNAL void wispi_map_free(wispi_map *map);

WISPI_INLINE uint64_t wispi_key(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

/* ---- Distinct strings, numbered from zero ---- */

typedef struct wispi_strings {
    wispi_array bytes;
    wispi_array ends; /* size_t */
    wispi_map by_hash;
} wispi_strings;

WISPI_INTERNAL uint32_t wispi_intern(wispi_strings *strings, wispi_string text);
/* WISPI_NONE if it is not there. */
WISPI_INTERNAL uint32_t wispi_find_string(const wispi_strings *strings, wispi_string text);
/* Lasts until the next string is added. */
WISPI_INTERNAL wispi_string wispi_string_at(const wispi_strings *strings, uint32_t number);
WISPI_INTERNAL void wispi_strings_free(wispi_strings *strings);

/* ---- A heap, least first, kept in an array ---- */

typedef struct wispi_ranked {
    uint64_t rank, tie, item; /* Compared in this order. */
} wispi_ranked;

WISPI_INTERNAL void wispi_heap_push(wispi_array *heap, uint64_t rank, uint64_t tie, uint64_t item);
WISPI_INTERNAL wispi_ranked wispi_heap_pop(wispi_array *heap);

WISPI_INLINE const wispi_ranked *wispi_heap_top(const wispi_array *heap)
{
    return heap->count ? (const wispi_ranked *)heap->items : NULL;
}

#endif
