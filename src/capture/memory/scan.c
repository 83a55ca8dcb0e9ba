#include "capture/memory/scan.h"

#include "base/memory.h"
#include "capture/patching/available.h"

#if CAN_PATCH

#include "base/system.h"
#include "capture/injection/pauses.h"
#include "capture/memory/pages.h"
#include "recorder/storage/ring.h"

#include <dirent.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

/* A running process is paused for about a second for each of these. */
enum { LARGEST_PAUSED = 1 << 30, MAX_POINTERS = 1 << 29, STEP = 1 << 15 };
/* Every process of a database would otherwise read its buffers as it ends. */
enum { LARGEST_SHARED = 64 << 20 };

typedef struct process_scan {
    memory_look look;
    uint32_t tid; /* One that is alive. */
    process_pause pause;
    const heap_ending *ending; /* NULL if it goes on. */
    wispi_array areas;         /* memory_area */
    wispi_array targets;       /* address_range: where blocks may be. */
    wispi_array roots, allocator_roots;
    wispi_array dead; /* The parts of stacks that are not in use. */
    uint64_t locals_size, *words;
    pair_list pointers;
} process_scan;

static int by_start(const void *first, const void *second)
{
    return COMPARE(((const address_range *)first)->start, ((const address_range *)second)->start);
}

/* The items begin with an address_range. */
static int compare_with_range(const void *address, const void *item)
{
    const address_range *range = item;
    return *(const uint64_t *)address < range->start ? -1
                                                     : *(const uint64_t *)address >= range->end;
}

static const memory_area *area_at(const process_scan *self, uint64_t address)
{
    return bsearch(&address, self->areas.items, self->areas.count, sizeof(memory_area),
                   compare_with_range);
}

static void add_range(wispi_array *ranges, uint64_t start, uint64_t end)
{
    if (start < end)
        *WISPI_PUSH(address_range, *ranges) = (address_range){start, end};
}

static void add_module_roots(process_scan *self, const memory_area *area)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[64];
    if (read_memory(self->tid, area->range.start, &header, sizeof header) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return;
    size_t count = WISPI_MIN(header.e_phnum, WISPI_COUNT(segments));
    count = read_memory(self->tid, area->range.start + header.e_phoff, segments,
                        count * sizeof *segments) /
            sizeof *segments;
    uint64_t bias = area->range.start;
    for (size_t i = count; i--;)
        if (segments[i].p_type == PT_LOAD)
            bias = area->range.start - segments[i].p_vaddr + segments[i].p_offset;
    for (const Elf64_Phdr *each = segments; each < segments + count; each++) {
        uint64_t start = bias + each->p_vaddr;
        if (each->p_type == PT_TLS)
            self->locals_size += each->p_memsz + each->p_align;
        if (each->p_type == PT_LOAD && each->p_flags & PF_W)
            add_range(area->use == PAGES_OF_WISP ? &self->dead
                      : area->is_c_library       ? &self->allocator_roots
                                                 : &self->roots,
                      start, start + each->p_memsz);
    }
}

/* A thread that runs on a fiber or a signal stack may need all of its own stack again. */
static void add_thread_roots(process_scan *self, uint64_t sp, uint64_t pointer, bool is_first)
{
    enum { LOADERS_RESERVE = 4096, THREAD_RECORD = 4096 };
    const memory_area *stack = area_at(self, sp), *own = area_at(self, pointer);
    uint64_t size = self->locals_size + LOADERS_RESERVE;
#ifdef __x86_64__
    address_range locals = {pointer - size, pointer + THREAD_RECORD};
#else
    address_range locals = {pointer - THREAD_RECORD, pointer + size};
#endif
    if (own)
        add_range(&self->roots, WISPI_MAX(locals.start, own->range.start),
                  WISPI_MIN(locals.end, own->range.end));
    EACH (const memory_area, area, self->areas)
        own = is_first && area->is_first_stack ? area : own;
    if (own && own != stack)
        add_range(&self->roots, own->range.start, own->range.end);
    if (stack)
        add_range(&self->roots, sp, stack->range.end);
    if (stack && own == stack && stack->use == PAGES_OF_STACKS)
        add_range(&self->dead, stack->range.start, sp);
}

/* Those that are in no memory are stored as if they were at address zero. */
static void add_held_words(process_scan *self, const void *words, size_t size)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)words + at, sizeof word);
        if (area_at(self, word))
            add_pair(&self->pointers, 0, word);
    }
}

static void add_stopped_thread(process_scan *self, const thread_stop *stop)
{
    enum { GET_REGISTERS = 0x4204, RED_ZONE = 128 };
    uint64_t vectors[128] = {0}, pointer = 0;
    struct iovec room = {vectors, sizeof vectors};
    trace_thread(GET_REGISTERS, stop->tid, NT_PRFPREG, (uintptr_t)&room);
#ifdef __x86_64__
    pointer = stop->registers.fs_base;
#else
    trace_thread(GET_REGISTERS, stop->tid, NT_ARM_TLS, (uintptr_t) & (struct iovec){&pointer, 8});
#endif
    if (self->ending && pointer == self->ending->thread_pointer)
        return;
    add_held_words(self, &stop->registers, sizeof stop->registers);
    add_held_words(self, vectors, sizeof vectors);
    add_thread_roots(self, registers_of(stop).sp - RED_ZONE, pointer, stop->tid == stop->pid);
}

/* A server's only pointer to a connection may be the one that it gave to epoll. */
static void add_epoll_data(process_scan *self)
{
    int folder = open_proc("%u/fd", self->tid);
    DIR *listing = folder < 0 ? NULL : fdopendir(folder);
    char link[32], line[256];
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        ssize_t size = readlinkat(folder, entry->d_name, link, sizeof link);
        if (size < 0 || !wispi_same(wispi_string_of(link, (size_t)size),
                                    wispi_c_string("anon_inode:[eventpoll]")))
            continue;
        int handle = open_proc("%u/fdinfo/%s", self->tid, entry->d_name);
        FILE *file = handle < 0 ? NULL : fdopen(handle, "r");
        while (file && fgets(line, sizeof line, file))
            if (strstr(line, "data:"))
                add_held_words(self, &(uint64_t){strtoull(strstr(line, "data:") + 5, NULL, 16)}, 8);
        if (file)
            fclose(file);
    }
    if (listing)
        closedir(listing);
}

static bool is_shared_root(const memory_area *area)
{
    return area->is_shared_memory && area->is_writable && area->use != PAGES_OF_WISP &&
           area->range.end - area->range.start <= LARGEST_SHARED;
}

/* A block may be there. That is so even if it cannot be read, as with a fiber's guard page. */
static bool is_target(const memory_area *area)
{
    return area->is_private && area->use != PAGES_OF_WISP &&
           (area->is_writable || area->use != PAGES_OF_FILES);
}

static void find_roots(process_scan *self)
{
    const heap_ending *ending = self->ending;
    thread_status first;
    EACH (const memory_area, area, self->areas) {
        if (area->begins_file && area->is_private)
            add_module_roots(self, area);
        if (is_shared_root(area))
            add_range(&self->roots, area->range.start, area->range.end);
        if (is_target(area))
            add_range(&self->targets, area->range.start, area->range.end);
    }
    EACH (const held_thread, thread, self->pause.threads)
        add_stopped_thread(self, &thread->stop);
    if (ending) {
        add_held_words(self, ending->registers, sizeof ending->registers);
        add_thread_roots(self, ending->sp, ending->thread_pointer,
                         ending->own_tid == self->look.own_pid);
    }
    /* The environment outlives the first thread. */
    EACH (const memory_area, area, self->areas)
        if (area->is_first_stack && read_status(self->pause.pid, &first) && !first.has_memory)
            add_range(&self->roots, area->range.start, area->range.end);
    add_epoll_data(self);
    sort_items(&self->roots, sizeof(address_range), by_start);
    sort_items(&self->allocator_roots, sizeof(address_range), by_start);
    sort_items(&self->dead, sizeof(address_range), by_start);
}

static bool scan_range(process_scan *self, uint64_t start, uint64_t end)
{
    uint64_t *words = self->words;
    const address_range *all = self->targets.items, *last = all;
    uint64_t low = all->start, span = all[self->targets.count - 1].end - low;
    for (uint64_t at = (start + 7) / 8 * 8; at + 8 <= end; at += 8 * (uint64_t)STEP) {
        size_t count = WISPI_MIN(STEP, (end - at) / 8);
        if (read_memory(self->tid, at, words, 8 * count) != 8 * count)
            return false;
        for (size_t i = 0; i < count; i++) {
            if (words[i] - low >= span)
                continue;
            const address_range *target =
                words[i] - last->start < last->end - last->start
                    ? last
                    : bsearch(words + i, all, self->targets.count, sizeof *all, compare_with_range);
            if (target)
                add_pair(&self->pointers, at + 8 * i, words[i]);
            last = target ? target : last;
        }
    }
    return self->pointers.count < MAX_POINTERS;
}

/* A page that has never been written has no pointer. */
static bool scan_pages(process_scan *self)
{
    wispi_array runs = {0};
    int page_map = open_proc("%u/pagemap", self->tid);
    bool is_whole = page_map >= 0 && self->targets.count;
    EACH (const memory_area, area, self->areas)
        if (is_whole && area->is_readable && (is_target(area) || is_shared_root(area)))
            is_whole = list_pages(page_map, area->range,
                                  area->is_private ? WRITTEN_PAGES : RESIDENT_PAGES, &runs);
    size_t next_dead = 0;
    self->words = allocate(STEP, sizeof *self->words);
    EACH (address_range, run, runs) {
        while (is_whole && run->start < run->end) {
            const address_range *dead = next_dead < self->dead.count
                                            ? WISPI_AT(address_range, self->dead, next_dead)
                                            : &(address_range){UINT64_MAX, UINT64_MAX};
            is_whole = scan_range(self, run->start, WISPI_MIN(run->end, dead->start));
            run->start = WISPI_MAX(run->start, dead->end);
            next_dead += dead->end <= run->end;
        }
    }
    if (page_map >= 0)
        close(page_map);
    free(self->words);
    wispi_array_free(&runs);
    return is_whole;
}

static bool is_moving_a_block(const process_scan *self)
{
    busy_stripe stripes[BUSY_STRIPES] = {0};
    uint32_t count = 0;
    if (self->ending)
        read_memory(self->tid, self->ending->stripes, stripes, sizeof stripes);
    for (size_t i = 0; i < BUSY_STRIPES; i++)
        count |= stripes[i].count;
    return count;
}

/* Returns false if its threads cannot be stopped. A single one that ends is waiting for us. */
static bool hold_still(process_scan *self)
{
    enum { TRIES = 20 };
    wispi_array tids = {0};
    list_threads(self->pause.pid, &tids);
    bool is_still = self->ending && tids.count == 1;
    wispi_array_free(&tids);
    for (unsigned tries = 1; !is_still; tries++) {
        if (pause_process(&self->pause, (hazard){0}))
            return false;
        self->tid = WISPI_AT(held_thread, self->pause.threads, 0)->stop.tid;
        is_still = tries == TRIES || !is_moving_a_block(self);
        if (!is_still) {
            resume_process(&self->pause);
            wait_for_thread(20 * tries);
        }
    }
    return true;
}

/* Returns why it could not be scanned, or NULL. */
static const char *scan_heap(process_scan *self, const thread_status *status)
{
    if (!self->ending && status->anonymous > LARGEST_PAUSED)
        return "has more than 1 GiB of data, and would have to be paused for too long";
    if (!hold_still(self))
        return "has threads that could not be stopped";
    self->look.ns = wispi_os_monotonic_ns();
    self->areas = list_areas(self->tid, self->look.writer->recording);
    if (!self->areas.count)
        return "cannot be looked into, or has more than 512 GiB mapped";
    self->pointers = (pair_list){.look = &self->look, .part = MEMORY_POINTERS};
    find_roots(self);
    if (!scan_pages(self))
        return "cannot be read, or has more than 500 million pointers";
    end_pairs(&self->pointers);
    store_ranges(&self->look, MEMORY_ROOTS, &self->roots);
    store_ranges(&self->look, MEMORY_ALLOCATOR_ROOTS, &self->allocator_roots);
    store_numbers(&self->look, MEMORY_SCANNED,
                  self->pointers.count + self->roots.count + self->allocator_roots.count,
                  (!self->ending || self->ending->has_older_blocks ? HAS_OLDER_BLOCKS : 0) |
                      (self->ending && self->ending->uses_slack ? USES_SLACK : 0));
    return NULL;
}

static uint64_t scan_process(metadata_writer *writer, uint32_t tid, const heap_ending *ending)
{
    thread_status status;
    if (wispi_is_ring(writer->recording) || !read_status(tid, &status))
        return 0;
    process_scan self = {
        .look = {writer, status.own_pid, ending ? ending->process : 0, wispi_os_monotonic_ns()},
        .tid = tid,
        .pause.pid = status.pid,
        .ending = ending};
    page_census census = take_census(tid, writer->recording);
    store_census(&self.look, &census);
    store_numbers(&self.look, MEMORY_RESIDENT, status.resident,
                  ending && !ending->has_older_blocks ? status.most_resident : 0);
    const char *why =
        writer->recording->page->probes.heap_sample ? NULL : scan_heap(&self, &status);
    end_pause(&self.pause);
    char *words = why ? format_text("process %u (%s) %s", status.pid, status.name, why) : NULL;
    if (words)
        store_fact(writer, WISPI_UNSCANNED_FACT, words);
    free(words);
    flush_names(writer);
    wispi_array *arrays[] = {&self.areas, &self.targets, &self.roots, &self.allocator_roots,
                             &self.dead};
    for (size_t i = 0; i < WISPI_COUNT(arrays); i++)
        wispi_array_free(arrays[i]);
    return self.pause.longest_ns;
}

/* Returns a thread of the process that is alive, if that is the one that asks. */
static uint32_t read_ending(const metadata_writer *writer, uint32_t pid, uint32_t own_pid,
                            uint64_t address, heap_ending *ending)
{
    wispi_array tids = {0};
    thread_status status;
    uint32_t found = 0;
    if (read_status(pid, &status) && status.own_pid == own_pid)
        list_threads(pid, &tids);
    EACH (uint32_t, tid, tids)
        if (!found && read_memory(*tid, address, ending, sizeof *ending) == sizeof *ending &&
            ending->trace_id == writer->recording->file.id && read_status(*tid, &status) &&
            status.own_tid == ending->own_tid)
            found = *tid;
    wispi_array_free(&tids);
    return found;
}

static bool is_descendant(uint32_t pid, uint32_t root)
{
    enum { MAX_GENERATIONS = 256 };
    thread_status status;
    for (int i = 0; i < MAX_GENERATIONS && pid != root && read_status(pid, &status); i++)
        pid = status.parent_pid;
    return pid == root;
}

/* A process must not make us read one that we do not record. */
void scan_ending_process(metadata_writer *writer, uint32_t root, uint32_t own_pid, uint64_t address)
{
    heap_ending ending;
    wispi_array pids = {0};
    uint32_t tid =
        is_descendant(own_pid, root) ? read_ending(writer, own_pid, own_pid, address, &ending) : 0;
    *WISPI_PUSH(uint32_t, pids) = root;
    if (!tid)
        add_descendants(&pids);
    EACH (uint32_t, pid, pids)
        tid = tid ? tid : read_ending(writer, *pid, own_pid, address, &ending);
    wispi_array_free(&pids);
    if (tid)
        scan_process(writer, tid, &ending);
}

uint64_t scan_running_process(metadata_writer *writer, uint32_t pid)
{
    return scan_process(writer, pid, NULL);
}

#else

void scan_ending_process(metadata_writer *writer, uint32_t root, uint32_t own_pid, uint64_t address)
{
    (void)writer, (void)root, (void)own_pid, (void)address;
}

uint64_t scan_running_process(metadata_writer *writer, uint32_t pid)
{
    (void)writer, (void)pid;
    return 0;
}

#endif
