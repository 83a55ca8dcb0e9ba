/* A function is recorded as a module and an address. Its name comes later, if at all. */
#include "reader/index/render.h"

#include <stdio.h>

/* A runtime's construct, such as a task, is named by its kind and its place. */
WISPI_PRIVATE void wispi_add_construct(wispi_builder *name, const wispi_trace *trace,
                                       const wispi_site_info *site)
{
    wispi_string kind = wispi_trace_string(trace, site->name);
    size_t size = 0;
    while (size < kind.size && size < 16 && kind.bytes[size] != ' ')
        size++;
    wispi_add_bytes(name, kind.bytes, size);
    wispi_add(name, " ");
}

WISPI_INTERNAL void wispi_place_function(wispi_trace *trace, uint32_t module_site, uint64_t address,
                                         wispi_site_info *site)
{
    char bytes[300], offset[24];
    wispi_builder name = wispi_build(bytes, sizeof bytes);
    wispi_string module;
    site->module = module_site;
    site->address = address;
    site->flags |= WISPI_SITE_UNNAMED;
    module = wispi_file_name(wispi_trace_string(trace, wispi_site_at(trace, site->module)->file));
    if (site->flags & WISPI_SITE_RUNTIME)
        wispi_add_construct(&name, trace, site);
    wispi_add_bytes(&name, module.bytes, WISPI_MIN(module.size, sizeof bytes - 2 * sizeof offset));
    snprintf(offset, sizeof offset, "%s0x%llx", module.size ? "+" : "",
             (unsigned long long)site->address);
    wispi_add(&name, offset);
    site->name = wispi_intern(&trace->strings, wispi_built(&name));
}

WISPI_INTERNAL void wispi_read_function(wispi_trace *trace, uint32_t process, wispi_bytes values,
                                        wispi_site_info *site)
{
    uint32_t id = (uint32_t)wispi_take_integer(&values);
    wispi_place_function(trace, wispi_map_get(&trace->site_numbers, wispi_key(process, id)),
                         wispi_take_integer(&values), site);
}

WISPI_INTERNAL void wispi_name_function(wispi_trace *trace, uint32_t site,
                                        const wispi_site_info *symbol)
{
    wispi_site_info *function = WISPI_AT(wispi_site_info, trace->sites.bytes, site);
    char bytes[300];
    wispi_builder name = wispi_build(bytes, sizeof bytes);
    wispi_string file = wispi_file_name(wispi_trace_string(trace, symbol->file));
    if (function->flags & WISPI_SITE_RUNTIME) {
        wispi_add_construct(&name, trace, function);
        wispi_add_bytes(&name, file.bytes, WISPI_MIN(file.size, 256));
        wispi_add(&name, ":");
        wispi_add_number(&name, symbol->line);
    }
    function->name = name.size ? wispi_intern(&trace->strings, wispi_built(&name)) : symbol->name;
    function->file = symbol->file;
    function->line = symbol->line;
    function->flags &= ~(uint32_t)WISPI_SITE_UNNAMED;
}

WISPI_PRIVATE uint64_t wispi_symbol_key(const wispi_site_info *site)
{
    return site->address ^ (uint64_t)site->module << 40;
}

WISPI_INTERNAL void wispi_apply_symbols(wispi_trace *trace)
{
    const wispi_site_info *symbols = (const wispi_site_info *)trace->symbols.items;
    wispi_map numbers;
    uint32_t i;
    memset(&numbers, 0, sizeof numbers);
    for (i = 0; i < trace->symbols.count; i++)
        *wispi_map_at(&numbers, wispi_symbol_key(symbols + i)) = i + 1;
    for (i = 0; i < trace->sites.ends.count; i++) {
        const wispi_site_info *site = wispi_site_at(trace, i);
        uint32_t number = wispi_map_get(&numbers, wispi_symbol_key(site));
        if (number && site->flags & WISPI_SITE_UNNAMED)
            wispi_name_function(trace, i, symbols + number - 1);
    }
    wispi_map_free(&numbers);
    wispi_array_free(&trace->symbols);
}
