#include "load/naming.h"

#include "base/memory.h"
#include "base/status.h"
#include "load/places.h"

#include <stdlib.h>

enum { MAX_HINTS = 5 };

/* On the heap of what is to be named, this is added to the number of a place. */
#define A_PLACE (UINT64_C(1) << 32)

typedef struct known_module {
    char *path;
    binary *file;
    const char *why; /* There is no file. */
    bool was_explained;
    wispi_map symbol_numbers; /* By address, plus one. */
    wispi_array symbols;      /* symbol, with no name if none was found. */
    place_cache places;
} known_module;

static uint64_t end_of_recording(const wispi_trace *trace)
{
    uint64_t latest = 0;
    EACH (wispi_source, source, trace->sources)
        latest = WISPI_MAX(latest, source->header.wall_ns);
    return latest + (uint64_t)trace->end;
}

/* A runtime's construct is known by the line that calls the runtime. */
static bool find_line(binary *file, uint64_t address, symbol *found)
{
    symbol frames[WISPI_MAX_INLINED];
    size_t count = frames_at_address(file, address, frames),
           kept = count && frames[0].file && frames[0].line;
    for (size_t i = kept; i < count; i++)
        free_symbol(frames + i);
    if (kept)
        *found = frames[0];
    return kept;
}

/* A std::thread starts in a template, whose tuple begins with what the thread is to call. */
static void name_by_callable(symbol *found)
{
    static const char *const starts[] = {"_Invoker<std::tuple<", "__thread_struct> >, "};
    const char *start = NULL;
    for (size_t i = 0; i < WISPI_COUNT(starts); i++) {
        const char *at = strstr(found->name, starts[i]);
        start = at ? at + strlen(starts[i]) : start;
    }
    const char *end = start;
    for (int depth = 0; end && *end && (depth || !strchr(",>", *end)); end++)
        depth += (strchr("<({", *end) != NULL) - (strchr(">)}", *end) != NULL);
    while (end != start && end[-1] == ' ')
        end--;
    if (end == start)
        return;
    symbol callable = {.name = format_text("%.*s", (int)(end - start), start)};
    free_symbol(found);
    *found = callable;
}

static const symbol *find_symbol(known_module *module, uint64_t address, uint32_t flags)
{
    uint32_t *number = wispi_map_at(&module->symbol_numbers, address);
    if (!*number) {
        symbol found;
        bool is_found = module->file && (flags & WISPI_SITE_RUNTIME ? find_line : find_function)(
                                            module->file, address, &found);
        if (is_found && flags & WISPI_SITE_PROBE && !(flags & WISPI_SITE_RUNTIME))
            name_by_callable(&found);
        *WISPI_PUSH(symbol, module->symbols) = is_found ? found : (symbol){0};
        *number = (uint32_t)module->symbols.count;
    }
    return WISPI_AT(symbol, module->symbols, *number - 1);
}

static void forget_symbols(known_module *module)
{
    EACH (symbol, each, module->symbols)
        free_symbol(each);
    wispi_array_free(&module->symbols);
    wispi_map_free(&module->symbol_numbers);
    free_place_cache(&module->places);
    close_binary(module->file);
    *module = (known_module){.path = module->path};
}

/* A board gives no build id. But in another build, few functions would start where they did. */
static void open_firmware(known_module *module, const char *elf, const wispi_trace *trace,
                          uint32_t site)
{
    size_t functions = 0, missing = 0;
    module->path = copy_text(elf ? elf : "--elf");
    module->why = "was not given, to name the board's program";
    if (elf && !(module->file = open_binary(elf, NULL, 0, &module->why)))
        set_current_error("--elf: %s %s", elf, module->why);
    for (uint32_t i = 0; module->file && i < trace->sites.ends.count; i++) {
        const wispi_site_info *function = wispi_site_at(trace, i);
        functions += function->module == site;
        missing += function->module == site && !find_symbol(module, function->address, 0)->name;
    }
    if (missing * 8 <= functions)
        return;
    forget_symbols(module);
    module->why = "is stripped, or is not the build that the board ran";
}

static known_module *find_module(function_namer *namer, const wispi_trace *trace, uint32_t site)
{
    wispi_string path = copy_string(wispi_trace_string(trace, wispi_site_at(trace, site)->file));
    wispi_string id = copy_string(wispi_trace_string(trace, wispi_site_at(trace, site)->name));
    char *key = format_text("%s %s", id.bytes, path.bytes);
    known_module *module = item_at(&namer->modules, sizeof *module,
                                   wispi_intern(&namer->module_keys, wispi_c_string(key)));
    if (!module->path && wispi_is_firmware(wispi_site_at(trace, site))) {
        open_firmware(module, namer->elf, trace, site);
    } else if (!module->path) {
        module->path = copy_text(path.bytes);
        module->file = open_binary(path.bytes, id.bytes, end_of_recording(trace), &module->why);
    }
    free(key);
    free_string(path);
    free_string(id);
    return module;
}

static void forget_module(known_module *module)
{
    forget_symbols(module);
    free(module->path);
    *module = (known_module){0};
}

/* The sampler names that code when its process ends. */
static bool is_jit(const char *path)
{
    return *path != '/' && !strcmp(wispi_file_name(wispi_c_string(path)).bytes, WISPI_JIT_MODULE);
}

/* Takes one module's functions and places off the heap. */
static void name_module(function_namer *namer, wispi_trace *trace, wispi_array *heap,
                        wispi_array *named)
{
    uint64_t number = wispi_heap_top(heap)->rank;
    known_module *module = find_module(namer, trace, (uint32_t)number);
    size_t missing = 0;
    bool lacks_places = false;
    while (heap->count && wispi_heap_top(heap)->rank == number) {
        wispi_ranked next = wispi_heap_pop(heap);
        if (next.item >= A_PLACE) {
            wispi_place *place = wispi_place_at(trace, (uint32_t)next.item);
            if (module->file)
                name_place(&module->places, module->file, trace, place);
            lacks_places = lacks_places ||
                           (!place->is_named && !is_vdso(module->path) && !is_jit(module->path));
            continue;
        }
        uint32_t flags = wispi_site_at(trace, (uint32_t)next.item)->flags;
        const symbol *found = find_symbol(module, next.tie, flags);
        if (!found->name) {
            /* A thread's start routine is often in a library that is not the user's to mend. */
            missing += !module->file || !(flags & WISPI_SITE_PROBE);
            continue;
        }
        wispi_site_info site = intern_symbol(trace, found);
        wispi_name_function(trace, (uint32_t)next.item, &site);
        *WISPI_PUSH(uint32_t, *named) = (uint32_t)next.item;
    }
    bool explains = (missing || lacks_places) && !namer->is_quiet && !should_current_stop() &&
                    !module->was_explained && namer->hints++ < MAX_HINTS;
    if (explains && !missing)
        say("warning: functions in stacks are shown as module+offset, because %s %s", module->path,
            module->why);
    else if (explains)
        say("warning: %zu function%s shown as %s, because %s %s", missing,
            missing == 1 ? " is" : "s are",
            wispi_is_firmware(wispi_site_at(trace, (uint32_t)number)) ? "addresses"
                                                                      : "module+offset",
            module->path,
            module->file ? "is stripped; keep its symbols, or put its debug file beside it"
                         : module->why);
    const char *fault = namer->is_quiet || module->was_explained ? NULL : debug_fault(module->file);
    if (fault && !explains && namer->hints++ < MAX_HINTS)
        say("warning: lines or inlined functions are missing, because %s %s", module->path, fault);
    module->was_explained = module->was_explained || missing || lacks_places || fault;
    if (namer->is_used_once)
        forget_module(module);
}

wispi_array name_functions_with(function_namer *namer, wispi_trace *trace)
{
    wispi_array heap = {0}, named = {0};
    for (uint32_t i = 0; i < trace->sites.ends.count; i++) {
        const wispi_site_info *site = wispi_site_at(trace, i);
        if (site->flags & WISPI_SITE_UNNAMED && site->module)
            wispi_heap_push(&heap, site->module, site->address, i);
    }
    for (uint32_t i = 0; i < trace->places.count; i++) {
        const wispi_place *place = wispi_place_at(trace, i);
        if (wants_name(trace, place))
            wispi_heap_push(&heap, place->module, place->address, A_PLACE + i);
    }
    while (heap.count)
        name_module(namer, trace, &heap, &named);
    wispi_array_free(&heap);
    return named;
}

void free_namer(function_namer *namer)
{
    if (namer->hints > MAX_HINTS)
        say("warning: so are functions of %zu more module%s", namer->hints - MAX_HINTS,
            namer->hints > MAX_HINTS + 1 ? "s" : "");
    EACH (known_module, module, namer->modules)
        forget_module(module);
    wispi_array_free(&namer->modules);
    wispi_strings_free(&namer->module_keys);
}

wispi_array name_functions(wispi_trace *trace, const char *elf)
{
    function_namer namer = {.elf = elf, .is_used_once = true};
    wispi_array named = name_functions_with(&namer, trace);
    free_namer(&namer);
    return named;
}
