/* The kernel's own functions, from /proc/kallsyms. */
#ifndef SAMPLING_KERNEL_SYMBOLS_H
#define SAMPLING_KERNEL_SYMBOLS_H

#include "capture/sampling/code_map.h"

typedef struct kernel_symbols {
    wispi_array functions, names;
    uint32_t module;
} kernel_symbols;

/* Returns false if the kernel hides their addresses. */
bool read_kernel_symbols(kernel_symbols *symbols, code_map *code);
/* The place is a function's number. Its address would tell readers where the kernel lies. */
uint32_t place_in_kernel(const kernel_symbols *symbols, code_map *code, uint64_t address);
void free_kernel_symbols(kernel_symbols *symbols);

#endif
