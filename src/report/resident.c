#include "report/resident.h"

#include "base/memory.h"
#include "base/units.h"
#include "report/common.h"

enum { BLOCKS, ALLOCATOR, MAPPINGS, STACKS, FILES, WISP, SHARES };

static const struct {
    const char *key, *words;
} shares[SHARES] = {[BLOCKS] = {"rss_blocks_bytes", "live blocks"},
                    [ALLOCATOR] = {"rss_overhead_bytes", "the allocator's overhead and the rest"},
                    [MAPPINGS] = {"rss_mappings_bytes", "the program's mappings"},
                    [STACKS] = {"rss_stacks_bytes", "stacks"},
                    [FILES] = {"rss_files_bytes", "code, data and files"},
                    [WISP] = {"rss_wisp_bytes", "Wisp"}};

/* An estimate of the blocks may be more than there is. */
static void divide_pages(const resident_pages *pages, const process_blocks *blocks, uint64_t *bytes)
{
    static const int owners[PAGE_USES] = {[PAGES_ANONYMOUS] = ALLOCATOR,
                                          [PAGES_OF_STACKS] = STACKS,
                                          [PAGES_OF_FILES] = FILES,
                                          [PAGES_OF_WISP] = WISP};
    for (size_t use = 0; use < PAGE_USES; use++) {
        uint64_t all = resident_within(pages->runs + use, 0, UINT64_MAX);
        uint64_t in_blocks = WISPI_MIN(blocks->in_blocks[use], all);
        uint64_t in_mappings = WISPI_MIN(blocks->in_mappings[use], all - in_blocks);
        bytes[BLOCKS] += in_blocks;
        bytes[MAPPINGS] += in_mappings;
        bytes[owners[use]] += all - in_blocks - in_mappings;
    }
}

static void add_size(wispi_builder *out, uint64_t bytes)
{
    add_amount(out, (double)bytes, wispi_c_string("bytes"));
}

void put_resident(output *out, const heap_tallies *found)
{
    const process_memory *most = &(process_memory){0};
    uint64_t bytes[SHARES] = {0};
    char line[256];
    EACH (const process_memory, memory, found->memory.processes)
        most = memory->most_resident > most->most_resident ? memory : most;
    bool has_older_blocks =
        most->has_older_blocks || find_fact(found->request->filter->trace, WISPI_ATTACHED_FACT);
    bool has_pages = most->pages.bytes;
    if (has_pages)
        divide_pages(&most->pages,
                     blocks_of(found, (uint32_t)(most - memory_of(&found->memory, 0))), bytes);
    wispi_builder text = wispi_build(line, sizeof line);
    add_size(&text, most->most_resident);
    wispi_add(&text, " at most");
    if (has_pages) {
        wispi_add(&text, "; of the ");
        add_size(&text, most->pages.bytes);
        wispi_add(&text, " at ");
        add_time(&text, (uint64_t)most->pages.time);
        wispi_add(&text, ":");
    }
    put_fact(out, "peak_rss_bytes", NULL,
             most->most_resident ? BYTES_CELL(most->most_resident) : NO_CELL);
    put_fact(out, "rss_ns", NULL, has_pages ? TIME_CELL(most->pages.time) : NO_CELL);
    put_fact(out, NULL, most->most_resident ? "Resident" : NULL, TEXT_CELL(wispi_built(&text)));
    for (size_t share = 0; share < SHARES; share++) {
        text = wispi_build(line, sizeof line);
        wispi_add(&text, "  ");
        add_size(&text, bytes[share]);
        add_formatted(&text, ": %s",
                      share == ALLOCATOR && has_older_blocks
                          ? "older blocks, the allocator's overhead and the rest"
                          : shares[share].words);
        put_fact(out, shares[share].key, NULL, has_pages ? BYTES_CELL(bytes[share]) : NO_CELL);
        put_fact(out, NULL, bytes[share] ? "" : NULL, TEXT_CELL(wispi_built(&text)));
    }
}
