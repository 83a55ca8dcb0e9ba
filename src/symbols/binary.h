/* Programs and libraries on disk, and what their symbols and debug information say. */
#ifndef SYMBOLS_BINARY_H
#define SYMBOLS_BINARY_H

#include "format/codec.h"
#include "format/unwinding.h"
#include "util/containers.h"

typedef struct binary binary;

typedef struct symbol {
    char *name;
    char *file; /* NULL without debug information. */
    uint32_t line;
} symbol;

/* Opens the file only if it has this build id, in hexadecimal. If other builds may have that id
 * too, it must not have been written or moved after `recorded`, in nanoseconds since 1970. A NULL
 * id takes any program. Otherwise gives NULL and says why, in words that follow the file's name. */
binary *open_binary(const char *path, const char *build_id, uint64_t recorded, const char **why);
void close_binary(binary *file);

/* The function that starts at an address of the file. Free the result if there is one. */
bool find_function(binary *file, uint64_t address, symbol *found);
void free_symbol(symbol *found);

/* Adds planned_argument items for that function. False if no debug information describes it. */
bool find_parameters(binary *file, uint64_t address, wispi_array *arguments);

/* How many functions are open at an address: 1, and one more for each that was inlined there.
 * Zero if it is not known. */
uint32_t nesting_at(binary *file, uint64_t address);

/* Those functions from the innermost out, each with the line that it has reached; or the variable
 * that lies there. Returns how many, and each is to be freed. */
size_t frames_at_address(binary *file, uint64_t address, symbol frames[WISPI_MAX_INLINED]);
/* Needs no symbols. Gives the address itself if it cannot tell. */
uint64_t start_of_function(binary *file, uint64_t address);

/* False in a build without libdw. */
bool can_find_rules(void);
/* It reads only the file itself, never a debug file. The file may be NULL. */
unwind_rule rule_at(binary *file, uint64_t address);

/* The address of the code at an offset of the file, or else the offset. The file may be NULL. */
uint64_t address_of_offset(binary *file, uint64_t offset);
/* The bytes from an address to the end of its segment. Empty if there are none. The file may be
 * NULL. */
wispi_bytes loaded_bytes(binary *file, uint64_t address);
/* Also true of variables that begin as zeros, and so have no bytes. The file may be NULL. */
bool is_loaded_address(binary *file, uint64_t address);
/* Once names have been asked for: what is wrong with its debug information, in words that follow
 * the file's name, or NULL. */
const char *debug_fault(const binary *file);
/* False unless it is an ELF file. The id may be empty. */
bool read_elf_id(const char *path, char build_id[WISPI_MAX_BUILD_ID]);

#define VDSO_NAME "linux-vdso.so.1"

/* Is this the code that Linux maps into every process? open_binary takes ours for it. */
bool is_vdso(const char *path);

#endif
