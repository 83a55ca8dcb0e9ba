#include "capture/sampling/kernel_symbols.h"

#if CAN_UNWIND

#include "base/memory.h"
#include "symbols/demangle.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct kernel_function {
    uint64_t address;
    size_t name; /* An offset. */
} kernel_function;

/* A line is an address, a letter for its type, a name and perhaps a module. */
bool read_kernel_symbols(kernel_symbols *symbols, code_map *code)
{
    FILE *file = fopen("/proc/kallsyms", "re");
    char line[1024], *at;
    uint64_t last = 0;
    bool is_sorted = true;
    *symbols = (kernel_symbols){.module = module_without_file(code, WISPI_KERNEL_MODULE)};
    while (file && fgets(line, sizeof line, file)) {
        uint64_t address = strtoull(line, &at, 16);
        if (strlen(at) < 4 || !strchr("tTwW", at[1]) ||
            !strncmp(at + 3, "__pfx_", strlen("__pfx_")))
            continue;
        if (!address)
            break;
        at[3 + strcspn(at + 3, "\t\n")] = 0;
        *WISPI_PUSH(kernel_function, symbols->functions) =
            (kernel_function){address, symbols->names.count};
        append_items(&symbols->names, 1, at + 3, size_without_suffixes(at + 3));
        wispi_extend(&symbols->names, 1, 1);
        is_sorted = is_sorted && address >= last;
        last = address;
    }
    if (file)
        fclose(file);
    if (!is_sorted)
        sort_items(&symbols->functions, sizeof(kernel_function), by_number);
    return symbols->functions.count;
}

uint32_t place_in_kernel(const kernel_symbols *symbols, code_map *code, uint64_t address)
{
    const kernel_function *all = symbols->functions.items;
    size_t low = 0, high = symbols->functions.count;
    WISPI_BISECT(low, high, all[middle].address <= address);
    return named_place(code, symbols->module, low,
                       low ? (char *)symbols->names.items + all[low - 1].name : "(kernel)");
}

void free_kernel_symbols(kernel_symbols *symbols)
{
    wispi_array_free(&symbols->functions);
    wispi_array_free(&symbols->names);
}

#endif
