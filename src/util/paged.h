/* Arrays that may outgrow memory. In the tool, one that is given a pager is kept in pages, and the
 * pager moves those that are not in use to a temporary file. One with no pager is an ordinary
 * array, as all are in the single header. All zeros is an empty one.
 *
 * A pointer to an item lasts until its array grows, or until the next wispi_trim_pager. */
#ifndef WISPI_PAGED_H
#define WISPI_PAGED_H

#include "util/containers.h"

typedef struct wispi_pager wispi_pager;

#define WISPI_GET(type, array, index) ((const type *)wispi_item(&(array), sizeof(type), index, 0))
#define WISPI_EDIT(type, array, index) ((type *)wispi_item(&(array), sizeof(type), index, 1))
#define WISPI_APPEND(type, array) ((type *)wispi_append(&(array), sizeof(type)))

#ifdef WISPI_SINGLE_HEADER

typedef wispi_array wispi_paged;
#define wispi_item(array, size, index, changes) (void *)((char *)(array)->items + (size) * (index))
#define wispi_append(array, size) wispi_extend(array, size, 1)
#define wispi_paged_extend wispi_extend
#define wispi_paged_free wispi_array_free
#define wispi_use_pager(array, pager) (void)(pager)
#define wispi_trim_pager(pager) true

#else /* base/pager.c has the functions. */

enum { WISPI_PAGE_BYTES = 8192 };

typedef struct wispi_array_page {
    char *bytes;   /* NULL unless it is in memory. */
    uint32_t slot; /* Its place in the file, from 1, or zero if it was never written. */
    bool is_used, is_changed;
} wispi_array_page;

/* It must not move while it has a pager. */
typedef struct wispi_paged {
    void *items;  /* Without a pager, the array. With one, its pages. */
    size_t count; /* It only grows while items are being added. */
    size_t room;  /* The items that it can hold as it is. */
    wispi_pager *pager;
} wispi_paged;

/* Adds zeroed items. */
void wispi_paged_extend(wispi_paged *array, size_t item_size, size_t count);
void wispi_paged_free(wispi_paged *array);
void wispi_load_page(const wispi_paged *array, size_t number);
/* Moves pages out of memory until the pager is within its budget. Returns false once it has failed:
 * items may then read as zeros, and the work must stop. The pager may be NULL. */
bool wispi_trim_pager(wispi_pager *pager);

/* The array is empty, and the pager may be NULL. */
WISPI_INLINE void wispi_use_pager(wispi_paged *array, wispi_pager *pager)
{
    array->pager = pager;
}

WISPI_INLINE void *wispi_item(const wispi_paged *array, size_t size, size_t index, bool changes)
{
    size_t per_page = WISPI_PAGE_BYTES / size;
    wispi_array_page *page;
    if (!array->pager)
        return (char *)array->items + size * index;
    page = (wispi_array_page *)array->items + index / per_page;
    if (WISPI_UNLIKELY(!page->bytes))
        wispi_load_page(array, index / per_page);
    page->is_used = true;
    if (changes)
        page->is_changed = true;
    return page->bytes + index % per_page * size;
}

WISPI_INLINE void *wispi_append(wispi_paged *array, size_t size)
{
    if (WISPI_LIKELY(array->count < array->room))
        array->count++;
    else
        wispi_paged_extend(array, size, 1);
    return memset(wispi_item(array, size, array->count - 1, true), 0, size);
}

/* Finds a key's value in one of the maps that share `nodes`, and adds it as zero if it is new.
 * `root` stands for that map, and begins as zero. base/paged_map.c has this. */
uint32_t *wispi_paged_map_at(wispi_paged *nodes, uint32_t *root, uint64_t key);

#endif
#endif
