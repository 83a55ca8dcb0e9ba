/* Reads ELF files with libdw. Only a build with HAVE_LIBDW has these. */
#ifndef SYMBOLS_ELF_H
#define SYMBOLS_ELF_H

#include "symbols/binary.h"

typedef struct elf_file elf_file;

/* Takes the handle. NULL if the file is damaged. */
elf_file *open_elf(const char *path, int handle);
void close_elf(elf_file *file);

bool find_elf_function(elf_file *file, uint64_t address, symbol *found);
bool find_elf_parameters(elf_file *file, uint64_t address, wispi_array *arguments);
uint32_t elf_nesting_at(elf_file *file, uint64_t address);
size_t find_elf_frames(elf_file *file, uint64_t address, symbol frames[WISPI_MAX_INLINED]);
/* Zero if it is not known. */
uint64_t elf_function_start(elf_file *file, uint64_t address);
uint64_t elf_address_of_offset(elf_file *file, uint64_t offset);
wispi_bytes elf_loaded_bytes(elf_file *file, uint64_t address);
bool is_elf_address(elf_file *file, uint64_t address);
/* Was it built with -gsplit-dwarf, and are some of those parts not to be found? */
bool lacks_split_units(elf_file *file);
const char *elf_debug_fault(const elf_file *file);
unwind_rule elf_rule_at(elf_file *file, uint64_t address);

#endif
