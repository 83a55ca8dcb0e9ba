#include "base/pager.h"

#include "base/memory.h"
#include "base/system.h"

#include <errno.h>
#include <stdlib.h>

/* Users of paged arrays number their items, and pairs of them, in 32 bits. */
#define MAX_ITEMS ((size_t)INT32_MAX)

/* A page that is in memory. */
typedef struct resident {
    const wispi_paged *array;
    size_t number;
} resident;

struct wispi_pager {
    size_t budget;         /* In pages. */
    wispi_array residents; /* resident */
    size_t next_victim;
    wispi_array spare; /* char *: room for a page each. */
    wispi_array slabs; /* char *: the allocations that all such room is in. */
    int file;          /* Negative until a page is written. */
    uint32_t slots;
    work_status *status;
    bool has_failed;
};

wispi_pager *open_pager(size_t budget, work_status *status)
{
    wispi_pager *pager = allocate(1, sizeof *pager);
    pager->budget = budget / WISPI_PAGE_BYTES;
    pager->file = -1;
    pager->status = status;
    return pager;
}

void close_pager(wispi_pager *pager)
{
    EACH (char *, bytes, pager->slabs)
        free(*bytes);
    if (pager->file >= 0)
        close_handle(pager->file);
    wispi_array_free(&pager->slabs);
    wispi_array_free(&pager->spare);
    wispi_array_free(&pager->residents);
    free(pager);
}

static bool give_up(wispi_pager *pager, const char *verb)
{
    const char *cause = strerror(errno);
    pager->has_failed = true;
    return set_error(pager->status,
                     "cannot %s a temporary file in %s, which a trace with this many flows needs: "
                     "%s; set " TEMPORARY_VARIABLE " to a folder with room",
                     verb, temporary_folder(), cause);
}

static wispi_array_page *page_at(const wispi_paged *array, size_t number)
{
    return (wispi_array_page *)array->items + number;
}

static uint64_t offset_of(const wispi_array_page *page)
{
    return (uint64_t)(page->slot - 1) * WISPI_PAGE_BYTES;
}

static bool write_page(wispi_pager *pager, wispi_array_page *page)
{
    if (pager->file < 0 && (pager->file = create_nameless_file()) < 0)
        return give_up(pager, "make");
    page->slot = page->slot ? page->slot : ++pager->slots;
    for (size_t done = 0; done < WISPI_PAGE_BYTES;) {
        int64_t wrote = write_at(pager->file, offset_of(page) + done, page->bytes + done,
                                 WISPI_PAGE_BYTES - done);
        if (wrote <= 0)
            return give_up(pager, "write");
        done += (size_t)wrote;
    }
    return true;
}

static bool read_page(wispi_pager *pager, const wispi_array_page *page)
{
    errno = EIO;
    return read_at(pager->file, offset_of(page), page->bytes, WISPI_PAGE_BYTES) ==
               WISPI_PAGE_BYTES ||
           give_up(pager, "read");
}

/* Slabs double up to a size that can have huge pages, which speed up scattered reads. */
static void add_slab(wispi_pager *pager)
{
    enum { min_pages = 16, max_pages = 2048 };
    size_t have = pager->residents.count;
    size_t pages = WISPI_MIN(have, pager->budget > have ? pager->budget - have : 0);
    pages = WISPI_MAX(WISPI_MIN(pages, max_pages), min_pages);
    char *slab = wispi_resize(NULL, 0, pages * WISPI_PAGE_BYTES);
    favour_huge_pages(slab, pages * WISPI_PAGE_BYTES);
    *WISPI_PUSH(char *, pager->slabs) = slab;
    while (pages--)
        *WISPI_PUSH(char *, pager->spare) = slab + pages * WISPI_PAGE_BYTES;
}

void wispi_load_page(const wispi_paged *array, size_t number)
{
    wispi_pager *pager = array->pager;
    wispi_array_page *page = page_at(array, number);
    if (!pager->spare.count)
        add_slab(pager);
    page->bytes = *WISPI_AT(char *, pager->spare, --pager->spare.count);
    if (!page->slot || !read_page(pager, page))
        memset(page->bytes, 0, WISPI_PAGE_BYTES);
    *WISPI_PUSH(resident, pager->residents) = (resident){array, number};
}

/* Takes a page out of memory. The last resident gets its place in the list. */
static void drop_page(wispi_pager *pager, resident *leaving)
{
    wispi_array_page *page = page_at(leaving->array, leaving->number);
    *WISPI_PUSH(char *, pager->spare) = page->bytes;
    page->bytes = NULL;
    page->is_used = page->is_changed = false;
    *leaving = *WISPI_AT(resident, pager->residents, --pager->residents.count);
}

/* This is the clock algorithm: a page goes if it was not used since the search last passed it. */
bool wispi_trim_pager(wispi_pager *pager)
{
    if (!pager)
        return true;
    while (WISPI_UNLIKELY(pager->residents.count > pager->budget) && !pager->has_failed) {
        pager->next_victim = (pager->next_victim + 1) % pager->residents.count;
        resident *victim = WISPI_AT(resident, pager->residents, pager->next_victim);
        wispi_array_page *page = page_at(victim->array, victim->number);
        if (should_stop(pager->status))
            pager->has_failed = true;
        else if (page->is_used)
            page->is_used = false;
        else if (!page->is_changed || write_page(pager, page))
            drop_page(pager, victim);
    }
    return !pager->has_failed;
}

void wispi_paged_extend(wispi_paged *array, size_t item_size, size_t count)
{
    size_t per_unit = array->pager ? WISPI_PAGE_BYTES / item_size : 1;
    size_t unit_size = array->pager ? sizeof(wispi_array_page) : item_size;
    size_t units = array->room / per_unit;
    if (array->count + count > array->room) {
        size_t more = WISPI_MAX((array->count + count) / per_unit + 1,
                                WISPI_MIN(units / 2 * 3, MAX_ITEMS / per_unit));
        if (array->pager && array->count + count > MAX_ITEMS)
            array->pager->has_failed =
                !set_error(array->pager->status, "the trace has too many flows to match");
        array->items = wispi_resize(array->items, units * unit_size, more * unit_size);
        array->room = more * per_unit;
        if (array->pager)
            memset(page_at(array, units), 0, (more - units) * unit_size);
    }
    if (!array->pager && count)
        memset((char *)array->items + array->count * item_size, 0, count * item_size);
    array->count += count;
}

void wispi_paged_free(wispi_paged *array)
{
    wispi_pager *pager = array->pager;
    for (size_t i = pager ? pager->residents.count : 0; i--;)
        if (WISPI_AT(resident, pager->residents, i)->array == array)
            drop_page(pager, WISPI_AT(resident, pager->residents, i));
    free(array->items);
    *array = (wispi_paged){0};
}
