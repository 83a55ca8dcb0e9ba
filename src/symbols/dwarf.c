#include "base/memory.h"

#if HAVE_LIBDW

#include "symbols/dwarf.h"

#include <dwarf.h>

typedef struct unit {
    Dwarf_Die root;
    bool is_read;
    size_t first_function, end_function;
} unit;

typedef struct unit_range {
    uint64_t start, end;
    size_t unit;
} unit_range;

static int by_start(const void *first, const void *second)
{
    return COMPARE(((const unit_range *)first)->start, ((const unit_range *)second)->start);
}

/* libdw's own lookup needs .debug_aranges, which Clang does not write. */
void index_debug_info(debug_index *index, Dwarf *dwarf)
{
    Dwarf_CU *at = NULL;
    Dwarf_Die root, split;
    uint8_t type;
    while (dwarf && !dwarf_get_units(dwarf, at, &at, NULL, &type, &root, &split)) {
        Dwarf_Addr base, start, end;
        for (ptrdiff_t next = 0; (next = dwarf_ranges(&root, next, &base, &start, &end)) > 0;)
            if (start) /* The linker points what it discards at zero. */
                *WISPI_PUSH(unit_range, index->ranges) =
                    (unit_range){start, end, index->units.count};
        WISPI_PUSH(unit, index->units)->root = type == DW_UT_skeleton && split.addr ? split : root;
    }
    sort_items(&index->ranges, sizeof(unit_range), by_start);
}

void free_debug_index(debug_index *index)
{
    wispi_array_free(&index->units);
    wispi_array_free(&index->ranges);
    wispi_array_free(&index->functions);
    wispi_map_free(&index->by_start);
}

static int note_function(Dwarf_Die *function, void *context)
{
    debug_index *index = context;
    Dwarf_Addr base, start, end;
    size_t number = index->functions.count + 1;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(function, next, &base, &start, &end)) > 0;) {
        *(Dwarf_Die *)item_at(&index->functions, sizeof *function, number - 1) = *function;
        *wispi_map_at(&index->by_start, start) = (uint32_t)number;
    }
    return DWARF_CB_OK;
}

static const unit *unit_at(debug_index *index, uint64_t address)
{
    const unit_range *ranges = index->ranges.items;
    size_t low = 0, high = index->ranges.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low || address >= ranges[low - 1].end)
        return NULL;
    unit *found = WISPI_AT(unit, index->units, ranges[low - 1].unit);
    if (!found->is_read) {
        found->is_read = true;
        found->first_function = index->functions.count;
        dwarf_getfuncs(&found->root, note_function, index, 0);
        found->end_function = index->functions.count;
    }
    return found;
}

Dwarf_Die *function_starting_at(debug_index *index, uint64_t address)
{
    uint32_t number = unit_at(index, address) ? wispi_map_get(&index->by_start, address) : 0;
    return number ? WISPI_AT(Dwarf_Die, index->functions, number - 1) : NULL;
}

static uint32_t nesting_in(Dwarf_Die scope, uint64_t address)
{
    uint32_t nesting = 1;
    for (int status = dwarf_child(&scope, &scope); !status;) {
        if (dwarf_haspc(&scope, address) > 0) {
            nesting += dwarf_tag(&scope) == DW_TAG_inlined_subroutine;
            status = dwarf_child(&scope, &scope);
        } else {
            status = dwarf_siblingof(&scope, &scope);
        }
    }
    return nesting;
}

uint32_t inlined_nesting_at(debug_index *index, uint64_t address)
{
    const unit *found = unit_at(index, address);
    for (size_t i = found ? found->first_function : 0; found && i < found->end_function; i++)
        if (dwarf_haspc(WISPI_AT(Dwarf_Die, index->functions, i), address) > 0)
            return nesting_in(*WISPI_AT(Dwarf_Die, index->functions, i), address);
    return 0;
}

/* dwarf_decl_file takes file 0 for none, but in DWARF 5 it is the unit's own. */
char *declaring_file(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Die root;
    Dwarf_Files *files;
    const char *const *folders;
    size_t count;
    if (dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &number) ||
        !dwarf_cu_die(attribute.cu, &root, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&root, &files, &count) || dwarf_getsrcdirs(files, &folders, &count))
        return NULL;
    const char *path = dwarf_filesrc(files, number, NULL, NULL);
    if (!path)
        return NULL;
    bool is_whole = path[0] == '/' || !count || !folders[0] || folders[0][0] != '/';
    while (!strncmp(path, "./", 2))
        path += 2;
    return is_whole ? format_text("%s", path) : format_text("%s/%s", folders[0], path);
}

#endif
