/* Reads call frame information with libdw. Only a build with HAVE_LIBDW has these. */
#ifndef SYMBOLS_CFI_H
#define SYMBOLS_CFI_H

#include "format/unwinding.h"

#include <elfutils/libdw.h>

typedef struct frame_tables {
    Elf *elf;
    Dwarf_CFI *for_exceptions; /* .eh_frame */
    Dwarf *debug;              /* Only if the file itself has .debug_frame. */
    bool has_sought_debug;
    uint16_t machine;
    const unsigned char *starts; /* The sorted table in .eh_frame_hdr. */
    uint64_t starts_base;
    size_t start_count;
} frame_tables;

void open_frame_tables(frame_tables *tables, Elf *elf);
void close_frame_tables(frame_tables *tables);

/* What a segment of this type holds from the address on, or from its start if that is zero. */
const unsigned char *segment_bytes(Elf *elf, uint32_t type, uint64_t *address, size_t *size);

unwind_rule find_rule(frame_tables *tables, uint64_t address);
/* Of the function around the address, or zero. */
uint64_t find_function_start(frame_tables *tables, uint64_t address);

#endif
