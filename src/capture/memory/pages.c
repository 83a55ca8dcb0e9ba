#include "base/memory.h"
#include "capture/patching/available.h"

#if CAN_PATCH

#include "base/system.h"
#include "capture/memory/pages.h"
#include "capture/proc/mappings.h"
#include "capture/proc/proc_files.h"
#include "format/settings.h"

#include <sys/stat.h>
#include <unistd.h>

typedef struct area_listing {
    wispi_array areas;
    uint64_t trace_inode, size;
    uint64_t guard_end; /* A thread's stack begins there. */
} area_listing;

static page_use use_of(const area_listing *self, const process_mapping *mapping, wispi_string name)
{
    if (mapping->inode && (mapping->inode == self->trace_inode ||
                           wispi_is_among(name, "libwisp-*.so,memfd:" PLAN_FILE_NAME "*")))
        return PAGES_OF_WISP;
    if (mapping->inode || wispi_is_among(name, "[vdso],[vvar*"))
        return PAGES_OF_FILES;
    return (mapping->start == self->guard_end && !name.size) || wispi_is_among(name, "[stack]")
               ? PAGES_OF_STACKS
               : PAGES_ANONYMOUS;
}

static void take_area(void *context, const process_mapping *mapping)
{
    enum { LARGEST_GUARD = 1 << 16 };
    area_listing *self = context;
    wispi_string path = wispi_string_of(mapping->path, path_size_of(mapping)),
                 name = wispi_file_name(path);
    if (mapping->start >> 63 || (!mapping->is_readable && mapping->inode))
        return;
    if (mapping->is_readable)
        self->size += mapping->end - mapping->start;
    else if (mapping->end - mapping->start <= LARGEST_GUARD)
        self->guard_end = mapping->end;
    *WISPI_PUSH(memory_area, self->areas) = (memory_area){
        {mapping->start, mapping->end},
        use_of(self, mapping, name),
        .is_private = !mapping->is_shared,
        .is_readable = mapping->is_readable,
        .is_shared_memory =
            mapping->is_shared &&
            wispi_is_among(path, "/dev/zero*,/memfd:*,/SYSV*,/dev/shm/*,[anon_shmem:*"),
        .is_writable = mapping->is_writable,
        .is_first_stack = !mapping->inode && wispi_is_among(name, "[stack]"),
        .begins_file = mapping->inode && !mapping->file_offset,
        .is_c_library = wispi_is_among(name, "libc.so*,libc-2*")};
}

wispi_array list_areas(uint32_t tid, const wispi_recording *recording)
{
    const uint64_t most = UINT64_C(1) << 39;
    struct stat trace;
    area_listing self = {.trace_inode = fstat(recording->file.handle, &trace) ? 0 : trace.st_ino};
    visit_mappings(tid, take_area, &self);
    self.areas.count = self.size > most ? 0 : self.areas.count;
    return self.areas;
}

bool list_pages(int page_map, address_range area, page_choice choice, wispi_array *runs)
{
    enum { STEP = 4096, PRESENT = 4, SWAPPED = 2, EXCLUSIVE_BIT = 56 };
    uint64_t entries[STEP], page = (uint64_t)getpagesize();
    for (uint64_t at = area.start; at < area.end;) {
        size_t count = WISPI_MIN(STEP, (area.end - at) / page);
        if (read_at(page_map, at / page * 8, entries, 8 * count) != (int64_t)(8 * count))
            return false;
        for (size_t i = 0; i < count; i++, at += page) {
            uint64_t state = entries[i] >> 61;
            if (choice == WRITTEN_PAGES
                    ? state != PRESENT && state != SWAPPED
                    : !(state & PRESENT) ||
                          (choice == UNSHARED_PAGES && !(entries[i] >> EXCLUSIVE_BIT & 1)))
                continue;
            address_range *last =
                runs->count ? WISPI_AT(address_range, *runs, runs->count - 1) : NULL;
            if (last && last->end == at)
                last->end += page;
            else
                *WISPI_PUSH(address_range, *runs) = (address_range){at, at + page};
        }
    }
    return true;
}

static void store_part(const memory_look *look, memory_part part, wispi_value first,
                       wispi_value second)
{
    wispi_value values[] = {wispi_uint(look->own_pid), wispi_uint(look->process),
                            wispi_uint(look->ns), first, second};
    store_name(look->writer, WISPI_MEMORY, part, values, WISPI_COUNT(values));
}

void store_numbers(const memory_look *look, memory_part part, uint64_t first, uint64_t second)
{
    store_part(look, part, wispi_uint(first), wispi_uint(second));
}

void end_pairs(pair_list *list)
{
    if (list->size)
        store_part(list->look, list->part, wispi_text((char *)list->bytes, list->size),
                   wispi_uint(0));
    list->size = list->last[0] = list->last[1] = 0;
}

void add_pair(pair_list *list, uint64_t first, uint64_t second)
{
    enum { LONGEST_PAIR = 20 };
    if (list->size + LONGEST_PAIR > sizeof list->bytes)
        end_pairs(list);
    uint64_t step = second - list->last[1];
    unsigned char *at = wispi_put_varint(list->bytes + list->size, first - list->last[0]);
    list->size = (size_t)(wispi_put_varint(at, step << 1 ^ (0 - (step >> 63))) - list->bytes);
    list->last[0] = first;
    list->last[1] = second;
    list->count++;
}

void store_ranges(const memory_look *look, memory_part part, const wispi_array *ranges)
{
    pair_list list = {.look = look, .part = part};
    EACH (const address_range, range, *ranges)
        add_pair(&list, range->start, range->end);
    end_pairs(&list);
}

/* Returns how many bytes the census is off from `resident`, or UINT64_MAX if it is cut short. */
static uint64_t count_pages(int page_map, const wispi_array *areas, page_choice of_anonymous,
                            uint64_t resident, page_census *census)
{
    uint64_t bytes = 0;
    EACH (const memory_area, area, *areas)
        if (area->is_readable &&
            !list_pages(page_map, area->range,
                        area->use == PAGES_ANONYMOUS ? of_anonymous : RESIDENT_PAGES,
                        census->runs + area->use))
            return UINT64_MAX;
    for (unsigned use = 0; use < PAGE_USES; use++)
        EACH (const address_range, run, census->runs[use])
            bytes += run->end - run->start;
    return WISPI_MAX(bytes, resident) - WISPI_MIN(bytes, resident);
}

/* Memory that has only been read is the kernel's one page of zeros. That is not resident, but looks
 * like a page that is shared since a fork, so the kernel's total has to decide. */
page_census take_census(uint32_t tid, const wispi_recording *recording)
{
    enum { USUAL_ERROR = 1 << 20 };
    page_census census = {0}, other = {0};
    thread_status status = {0};
    wispi_array areas = list_areas(tid, recording);
    int page_map = open_proc("%u/pagemap", tid);
    uint64_t error = page_map >= 0 && read_status(tid, &status)
                         ? count_pages(page_map, &areas, RESIDENT_PAGES, status.resident, &census)
                         : UINT64_MAX;
    if (error != UINT64_MAX && error > USUAL_ERROR + status.resident / 32 &&
        count_pages(page_map, &areas, UNSHARED_PAGES, status.resident, &other) < error) {
        store_census(&(memory_look){0}, &census);
        census = other;
    } else {
        store_census(&(memory_look){0}, &other);
    }
    /* The list of a process that is ending is cut short. */
    if (error == UINT64_MAX || !read_status(tid, &status) || !status.has_memory)
        store_census(&(memory_look){0}, &census);
    if (page_map >= 0)
        close(page_map);
    wispi_array_free(&areas);
    return census;
}

void store_census(const memory_look *look, page_census *census)
{
    for (unsigned use = 0; use < PAGE_USES; use++) {
        if (look->writer)
            store_ranges(look, (memory_part)(MEMORY_PAGES + use), census->runs + use);
        wispi_array_free(census->runs + use);
    }
    *census = (page_census){0};
}

#endif
