/* The tool's memory. Running out ends the command with a message, so nothing here returns NULL. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include "util/containers.h"

/* Passes on what a library has allocated, unless that is NULL. */
void *checked_memory(void *bytes);
/* Returns zeroed memory. */
void *allocate(size_t count, size_t size);
char *format_text(const char *format, ...) WISPI_PRINTF(1);
char *copy_text(const char *text);

/* A terminated copy. */
wispi_string copy_string(wispi_string text);
void free_string(wispi_string text);

/* The item at this index, after zeroed items have been added up to it. */
static inline void *item_at(wispi_array *array, size_t item_size, size_t index)
{
    if (WISPI_UNLIKELY(index >= array->count))
        wispi_extend(array, item_size, index + 1 - array->count);
    return (char *)array->items + index * item_size;
}

static inline void append_items(wispi_array *array, size_t item_size, const void *items,
                                size_t count)
{
    if (count)
        memcpy(wispi_extend(array, item_size, count), items, count * item_size);
}

/* Empties it, but keeps its room. */
static inline void clear_map(wispi_map *map)
{
    if (map->entries)
        memset(map->entries, 0, (map->mask + 1) * sizeof *map->entries);
    map->count = 0;
}

void sort_items(wispi_array *array, size_t item_size, int (*compare)(const void *, const void *));
/* Rising orders for it: of uint64_t, of uint32_t, and of char *. */
int by_number(const void *first, const void *second);
int by_small_number(const void *first, const void *second);
int by_text(const void *first, const void *second);

int compare_strings(wispi_string a, wispi_string b);

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* NOLINTBEGIN(bugprone-macro-parentheses): these are a type and a name. */
#define EACH(type, item, array)                                                                    \
    for (type *item = (array).items; item && item < (type *)(array).items + (array).count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
