#include "base/memory.h"

#if HAVE_LIBDW

#include "symbols/dwarf.h"
#include "symbols/ranges.h"

#include <dwarf.h>

enum { MAX_DEPTH = 1024 };

typedef struct unit {
    Dwarf_Die root;
    bool has_functions, has_ranges;
    size_t first_function, end_function; /* Scopes. */
    wispi_array ranges;                  /* Of its scopes. */
} unit;

static void add_ranges_of(wispi_array *ranges, Dwarf_Die *entry, size_t item)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;)
        add_range(ranges, start, end, item);
}

/* libdw's own lookup needs .debug_aranges, which Clang does not write. */
void index_debug_info(debug_index *index, Dwarf *dwarf)
{
    Dwarf_CU *at = NULL;
    Dwarf_Die root, split;
    uint8_t type;
    while (dwarf && !dwarf_get_units(dwarf, at, &at, NULL, &type, &root, &split)) {
        index->lacks_split_units |= type == DW_UT_skeleton && !split.addr;
        add_ranges_of(&index->ranges, &root, index->units.count);
        WISPI_PUSH(unit, index->units)->root = type == DW_UT_skeleton && split.addr ? split : root;
    }
    sort_ranges(&index->ranges);
}

void free_debug_index(debug_index *index)
{
    EACH (unit, each, index->units)
        wispi_array_free(&each->ranges);
    wispi_array_free(&index->units);
    wispi_array_free(&index->ranges);
    wispi_array_free(&index->scopes);
    wispi_map_free(&index->by_start);
}

static debug_scope *scope_at(const debug_index *index, size_t number)
{
    return WISPI_AT(debug_scope, index->scopes, number);
}

static int note_function(Dwarf_Die *function, void *context)
{
    debug_index *index = context;
    Dwarf_Addr base, start, end;
    size_t number = index->scopes.count + 1;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(function, next, &base, &start, &end)) > 0;) {
        if (!start)
            continue;
        ((debug_scope *)item_at(&index->scopes, sizeof(debug_scope), number - 1))->entry =
            *function;
        *wispi_map_at(&index->by_start, start) = (uint32_t)number;
    }
    return DWARF_CB_OK;
}

static unit *unit_at(debug_index *index, uint64_t address)
{
    const address_range *range = range_at(&index->ranges, address);
    unit *found = range ? WISPI_AT(unit, index->units, range->item) : NULL;
    if (found && !found->has_functions) {
        found->has_functions = true;
        found->first_function = index->scopes.count;
        dwarf_getfuncs(&found->root, note_function, index, 0);
        found->end_function = index->scopes.count;
    }
    return found;
}

Dwarf_Die *function_starting_at(debug_index *index, uint64_t address)
{
    uint32_t number = unit_at(index, address) ? wispi_map_get(&index->by_start, address) : 0;
    return number ? &scope_at(index, number - 1)->entry : NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded. */
static void note_inlined(debug_index *index, unit *owner, Dwarf_Die entry, size_t outer, int depth)
{
    for (int status = depth < MAX_DEPTH ? dwarf_child(&entry, &entry) : 1; !status;
         status = dwarf_siblingof(&entry, &entry)) {
        int tag = dwarf_tag(&entry);
        size_t number = index->scopes.count;
        if (tag == DW_TAG_inlined_subroutine) {
            *WISPI_PUSH(debug_scope, index->scopes) = (debug_scope){entry, (uint32_t)outer + 1};
            add_ranges_of(&owner->ranges, &entry, number);
            note_inlined(index, owner, entry, number, depth + 1);
        } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
                   tag == DW_TAG_catch_block) {
            note_inlined(index, owner, entry, outer, depth + 1);
        }
    }
}

debug_scope *innermost_scope_at(debug_index *index, uint64_t address)
{
    unit *found = unit_at(index, address);
    if (found && !found->has_ranges) {
        found->has_ranges = true;
        for (size_t i = found->first_function; i < found->end_function; i++) {
            add_ranges_of(&found->ranges, &scope_at(index, i)->entry, i);
            note_inlined(index, found, scope_at(index, i)->entry, i, 0);
        }
        sort_ranges(&found->ranges);
    }
    const address_range *range = found ? range_at(&found->ranges, address) : NULL;
    return range ? scope_at(index, range->item) : NULL;
}

debug_scope *scope_around(const debug_index *index, const debug_scope *scope)
{
    return scope->outer ? scope_at(index, scope->outer - 1) : NULL;
}

static char *path_among(Dwarf_Files *files, size_t number)
{
    const char *const *folders;
    size_t count;
    const char *path = dwarf_filesrc(files, number, NULL, NULL);
    if (!path || dwarf_getsrcdirs(files, &folders, &count))
        return NULL;
    bool is_whole = path[0] == '/' || !count || !folders[0] || folders[0][0] != '/';
    while (!strncmp(path, "./", 2))
        path += 2;
    return is_whole ? copy_text(path) : format_text("%s/%s", folders[0], path);
}

/* dwarf_decl_file takes file 0 for none, but in DWARF 5 it is the unit's own. */
static char *file_in(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Die root;
    Dwarf_Files *files;
    size_t count;
    if (dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &number) ||
        !dwarf_cu_die(attribute.cu, &root, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&root, &files, &count))
        return NULL;
    return path_among(files, (size_t)number);
}

char *declaring_file(Dwarf_Die *function)
{
    return file_in(function, DW_AT_decl_file);
}

char *source_of_address(debug_index *index, uint64_t address, uint32_t *line)
{
    unit *found = unit_at(index, address);
    Dwarf_Line *row = found ? dwarf_getsrc_die(&found->root, address) : NULL;
    Dwarf_Files *files;
    size_t number;
    int signed_line;
    if (!row || dwarf_lineno(row, &signed_line) || dwarf_line_file(row, &files, &number))
        return NULL;
    *line = (uint32_t)signed_line;
    return path_among(files, number);
}

char *source_of_call(Dwarf_Die *inlined, uint32_t *line)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &number);
    *line = (uint32_t)number;
    return file_in(inlined, DW_AT_call_file);
}

#endif
