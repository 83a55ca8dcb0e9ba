#include "model/heap/process_memory.h"

#include "base/memory.h"

#include <stdlib.h>

typedef struct process_finder {
    const wispi_trace *trace;
    wispi_map latest, by_number; /* By source and pid, or number: a process plus one. */
    uint32_t *earlier;           /* By process: the one that had its pid before, plus one. */
    uint64_t *start_ns;
} process_finder;

static process_finder open_finder(const wispi_trace *trace)
{
    process_finder self = {trace, .earlier = allocate(trace->processes.count, sizeof(uint32_t)),
                           .start_ns = allocate(trace->processes.count, sizeof(uint64_t))};
    EACH (const wispi_chunk, chunk, trace->chunks)
        if (!self.start_ns[chunk->process] || chunk->start.ns < self.start_ns[chunk->process])
            self.start_ns[chunk->process] = chunk->start.ns;
    for (uint32_t i = 0; i < trace->processes.count; i++) {
        const wispi_process_info *process = wispi_process_at(trace, i);
        if (process->is_tool || process->is_unjoined)
            continue;
        uint32_t *latest =
            wispi_map_at(&self.latest, wispi_key(process->source, (uint32_t)process->pid));
        self.earlier[i] = *latest;
        *latest = i + 1;
        *wispi_map_at(&self.by_number, wispi_key(process->source, process->number)) = i + 1;
    }
    return self;
}

/* Returns the process plus one, or zero. */
static uint32_t find_process(const process_finder *self, uint32_t source, uint64_t pid,
                             uint64_t number, uint64_t ns)
{
    enum { MAX_EXECS = 64 };
    if (number)
        return wispi_map_get(&self->by_number, wispi_key(source, (uint32_t)number));
    uint32_t found = wispi_map_get(&self->latest, wispi_key(source, (uint32_t)pid));
    for (int i = 0; i < MAX_EXECS && found && self->start_ns[found - 1] > ns; i++)
        found = self->earlier[found - 1];
    return found;
}

static void free_pages(resident_pages *pages)
{
    for (size_t use = 0; use < PAGE_USES; use++)
        wispi_array_free(pages->runs + use);
    *pages = (resident_pages){0};
}

static void keep_larger_pages(process_memory *memory)
{
    if (memory->later_pages.bytes > memory->pages.bytes) {
        resident_pages smaller = memory->pages;
        memory->pages = memory->later_pages;
        memory->later_pages = smaller;
    }
    free_pages(&memory->later_pages);
}

static void take_pages(process_memory *memory, page_use use, int64_t time, pair_reader pairs)
{
    resident_pages *pages = &memory->later_pages;
    if (pages->time != time)
        keep_larger_pages(memory);
    pages->time = time;
    while (next_pair(&pairs)) {
        wispi_array *runs = pages->runs + use;
        page_run last = runs->count ? *WISPI_AT(page_run, *runs, runs->count - 1) : (page_run){0};
        if (pairs.first < last.range.end || pairs.second <= pairs.first)
            continue;
        *WISPI_PUSH(page_run, *runs) = (page_run){{pairs.first, pairs.second},
                                                  last.before + last.range.end - last.range.start};
        pages->bytes += pairs.second - pairs.first;
    }
}

static void take_scan(process_memory *memory, memory_part part, int64_t time, pair_reader pairs)
{
    uint16_t size = (uint16_t)WISPI_MIN(pairs.piece.end - pairs.piece.at, UINT16_MAX);
    if (memory->scan_time != time) {
        memory->pairs_seen = memory->pointers.count = 0;
        memory->roots.count = memory->allocator_roots.count = 0;
        memory->is_scanned = false;
    }
    memory->scan_time = time;
    if (part == MEMORY_POINTERS) {
        append_items(&memory->pointers, 1, &size, sizeof size);
        append_items(&memory->pointers, 1, pairs.piece.at, size);
    }
    for (; next_pair(&pairs); memory->pairs_seen++)
        if (part != MEMORY_POINTERS)
            *WISPI_PUSH(address_range,
                        *(part == MEMORY_ROOTS ? &memory->roots : &memory->allocator_roots)) =
                (address_range){pairs.first, pairs.second};
}

static void take_event(trace_memory *all, const process_finder *finder, uint32_t teller,
                       wispi_raw_event event, bool wants_only_sizes)
{
    const wispi_trace *trace = finder->trace;
    uint64_t pid = wispi_take_integer(&event.values), number = wispi_take_integer(&event.values);
    uint64_t ns = wispi_take_integer(&event.values);
    uint32_t found = find_process(finder, wispi_process_at(trace, teller)->source, pid, number, ns);
    if (!found || (wants_only_sizes && event.site != MEMORY_RESIDENT))
        return;
    process_memory *memory = memory_of(all, found - 1);
    int64_t time = wispi_time_of_ns(wispi_source_of(trace, teller), ns);
    if (event.site <= MEMORY_SCANNED) {
        uint64_t first = wispi_take_integer(&event.values),
                 second = wispi_take_integer(&event.values);
        if (event.site == MEMORY_RESIDENT) {
            *WISPI_PUSH(resident_size, all->sizes) = (resident_size){time, first, found - 1};
            memory->most_resident = WISPI_MAX(memory->most_resident, WISPI_MAX(first, second));
        } else if (event.site == MEMORY_SCANNED) {
            memory->is_scanned = memory->scan_time == time && memory->pairs_seen == first;
            memory->has_older_blocks = second & HAS_OLDER_BLOCKS;
            memory->uses_slack = second & USES_SLACK;
        }
        return;
    }
    wispi_value text = wispi_take_value(&event.values);
    if (!wispi_is_text(text) || event.site >= MEMORY_PAGES + (int)PAGE_USES)
        return;
    const unsigned char *bytes = (const unsigned char *)text.as.text;
    pair_reader pairs = {.piece = {bytes, bytes + text.size}};
    if (event.site >= MEMORY_PAGES)
        take_pages(memory, (page_use)(event.site - MEMORY_PAGES), time, pairs);
    else
        take_scan(memory, (memory_part)event.site, time, pairs);
}

static int by_time(const void *first, const void *second)
{
    const resident_size *a = first, *b = second;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->process, b->process);
}

trace_memory read_trace_memory(const wispi_trace *trace, bool wants_only_sizes)
{
    trace_memory all = {0};
    process_finder finder = open_finder(trace);
    wispi_array buffer = {0};
    wispi_extend(&all.processes, sizeof(process_memory), trace->processes.count);
    EACH (wispi_chunk, chunk, trace->chunks) {
        wispi_bytes rest = {0};
        if (chunk->holds_memory)
            wispi_load_chunk(trace, chunk, &buffer, &rest);
        for (wispi_raw_event event; rest.at && wispi_take_event(&rest, &event);)
            if (event.kind == WISPI_MEMORY)
                take_event(&all, &finder, chunk->process, event, wants_only_sizes);
    }
    EACH (process_memory, memory, all.processes) {
        keep_larger_pages(memory);
        memory->most_resident = WISPI_MAX(memory->most_resident, memory->pages.bytes);
    }
    sort_items(&all.sizes, sizeof(resident_size), by_time);
    wispi_array_free(&buffer);
    wispi_map_free(&finder.latest);
    wispi_map_free(&finder.by_number);
    free(finder.earlier);
    free(finder.start_ns);
    return all;
}

void free_trace_memory(trace_memory *memory)
{
    EACH (process_memory, process, memory->processes) {
        free_pages(&process->pages);
        wispi_array_free(&process->roots);
        wispi_array_free(&process->allocator_roots);
        wispi_array_free(&process->pointers);
    }
    wispi_array_free(&memory->processes);
    wispi_array_free(&memory->sizes);
}

static uint64_t resident_below(const wispi_array *runs, uint64_t address)
{
    const page_run *run = runs->items;
    for (size_t count = runs->count; count > 1; count -= count / 2)
        run += run[count / 2].range.start <= address ? count / 2 : 0;
    return address <= run->range.start
               ? run->before
               : run->before + WISPI_MIN(address, run->range.end) - run->range.start;
}

uint64_t resident_within(const wispi_array *runs, uint64_t start, uint64_t end)
{
    const page_run *all = runs->items;
    return !runs->count || end <= start || end <= all->range.start ||
                   start >= all[runs->count - 1].range.end
               ? 0
               : resident_below(runs, end) - resident_below(runs, start);
}
