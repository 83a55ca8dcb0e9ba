/* The entries of .eh_frame, which tell where functions are even in a stripped file. */
#ifndef PATCHING_FRAME_ENTRIES_H
#define PATCHING_FRAME_ENTRIES_H

#include "format/codec.h"
#include "util/containers.h"

#include <gelf.h>

typedef struct frame_entry {
    uint64_t start, end;
    uint64_t handlers;          /* The address of its table for exceptions, or zero. */
    wispi_bytes first, program; /* The instructions of its CIE, and its own. */
    uint32_t step;              /* The unit of their addresses. */
    bool is_special;            /* It is a signal's frame, or has an unusual CIE. */
} frame_entry;

/* Adds frame_entry items, in the order of their addresses. */
void read_frame_entries(Elf *elf, wispi_array *entries);
/* Adds uint64_t addresses. Returns false if the table cannot be read. */
bool read_landing_pads(Elf *elf, const frame_entry *entry, wispi_array *pads);

typedef struct frame_base {
    uint64_t reg, offset;
} frame_base;

/* Follows an entry's rule for the frame's base, through rising addresses. libdw would run the whole
 * program again for each. */
typedef struct frame_cursor {
    wispi_bytes rest;
    uint64_t address, step;
    frame_base base, saved[8];
    size_t depth;
} frame_cursor;

frame_cursor open_frame_cursor(const frame_entry *entry);
frame_base frame_base_at(frame_cursor *cursor, uint64_t address);

#endif
