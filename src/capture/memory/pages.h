/* Finds which pages of a process are in memory, and stores lists of addresses in a trace. Only a
 * build with CAN_PATCH has this. */
#ifndef MEMORY_PAGES_H
#define MEMORY_PAGES_H

#include "format/memory.h"
#include "writer/metadata.h"

typedef struct memory_area {
    address_range range;
    page_use use;
    bool is_private, is_readable, is_writable, is_first_stack;
    bool is_shared_memory; /* No file or device is behind it. */
    bool begins_file, is_c_library;
} memory_area;

/* Gives a memory_area for each mapping, or none if they are too vast to search. */
wispi_array list_areas(uint32_t tid, const wispi_recording *recording);

typedef enum {
    RESIDENT_PAGES,
    UNSHARED_PAGES, /* Resident, and mapped nowhere else. */
    WRITTEN_PAGES   /* Those that no file has, in memory or swapped. */
} page_choice;

/* Adds an address_range for each run of such pages. Takes the handle of /proc/PID/pagemap. */
bool list_pages(int page_map, address_range area, page_choice choice, wispi_array *runs);

/* One moment of one process. Its number in the trace is zero if that is not known. */
typedef struct memory_look {
    metadata_writer *writer;
    uint64_t own_pid, process, ns;
} memory_look;

void store_numbers(const memory_look *look, memory_part part, uint64_t first, uint64_t second);

/* Set the first two, and zero the rest. The first numbers of the pairs may not fall. */
typedef struct pair_list {
    const memory_look *look;
    memory_part part;
    uint64_t count, last[2];
    size_t size;
    unsigned char bytes[WISP_MAX_TEXT];
} pair_list;

void add_pair(pair_list *list, uint64_t first, uint64_t second);
void end_pairs(pair_list *list);
void store_ranges(const memory_look *look, memory_part part, const wispi_array *ranges);

/* The runs of resident pages, by their use. */
typedef struct page_census {
    wispi_array runs[PAGE_USES];
} page_census;

page_census take_census(uint32_t tid, const wispi_recording *recording);
/* Frees it too. With no writer, that is all. */
void store_census(const memory_look *look, page_census *census);

#endif
