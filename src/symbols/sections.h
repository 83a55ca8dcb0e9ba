/* Finds an ELF file's sections, and makes readable those that libdw cannot read. Only a build with
 * HAVE_LIBDW has these. */
#ifndef SYMBOLS_SECTIONS_H
#define SYMBOLS_SECTIONS_H

#include <gelf.h>

/* Returns NULL if there is none. */
Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *header);

/* Takes a handle. If the file has sections that zstd has compressed, returns that of a copy with
 * them expanded: before 0.189, libdw passes over them in silence. Otherwise returns the same. */
int expand_zstd_sections(int handle);

#endif
