#include "trace/naming.h"

#include "base/memory.h"
#include "base/message.h"
#include "symbols/binary.h"

#include <stdlib.h>

enum { MOST_HINTS = 5 };

static uint32_t intern_text(wispi_trace *trace, const char *text)
{
    char bytes[WISP_MAX_TEXT];
    wispi_builder kept = wispi_build(bytes, sizeof bytes);
    wispi_add(&kept, text ? text : "");
    if (kept.overflowed)
        wispi_mark_cut(&kept);
    return wispi_intern(&trace->strings, wispi_built(&kept));
}

static uint64_t end_of_recording(const wispi_trace *trace)
{
    uint64_t latest = 0;
    EACH (wispi_source, source, trace->sources)
        latest = WISPI_MAX(latest, source->header.wall_ns);
    return latest + (uint64_t)trace->end;
}

/* Takes one module's functions off the heap. */
static void name_module(wispi_trace *trace, wispi_array *heap, wispi_array *named, size_t *hints)
{
    uint64_t number = wispi_heap_top(heap)->rank;
    const wispi_site_info *module = wispi_site_at(trace, (uint32_t)number);
    wispi_string path = copy_string(wispi_trace_string(trace, module->file));
    wispi_string build_id = copy_string(wispi_trace_string(trace, module->name));
    const char *why;
    binary *file = open_binary(path.bytes, build_id.bytes, end_of_recording(trace), &why);
    size_t missing = 0;
    while (heap->count && wispi_heap_top(heap)->rank == number) {
        wispi_ranked next = wispi_heap_pop(heap);
        symbol found;
        if (!file || !find_function(file, next.tie, &found)) {
            missing++;
            continue;
        }
        wispi_name_function(trace, (uint32_t)next.item,
                            &(wispi_site_info){.name = intern_text(trace, found.name),
                                               .file = intern_text(trace, found.file),
                                               .line = found.line});
        *WISPI_PUSH(uint32_t, *named) = (uint32_t)next.item;
        free_symbol(&found);
    }
    if (missing && (*hints)++ < MOST_HINTS)
        say("warning: %zu function%s shown as module+offset, because %s %s", missing,
            missing == 1 ? " is" : "s are", path.bytes,
            file ? "is stripped; keep its symbols, or put its debug file beside it" : why);
    close_binary(file);
    free_string(path);
    free_string(build_id);
}

wispi_array name_functions(wispi_trace *trace)
{
    wispi_array heap = {0}, named = {0};
    size_t hints = 0;
    for (uint32_t i = 0; i < trace->sites.ends.count; i++) {
        const wispi_site_info *site = wispi_site_at(trace, i);
        if (site->flags & WISPI_SITE_UNNAMED && site->module)
            wispi_heap_push(&heap, site->module, site->address, i);
    }
    while (heap.count)
        name_module(trace, &heap, &named, &hints);
    if (hints > MOST_HINTS)
        say("warning: so are functions of %zu more modules", hints - MOST_HINTS);
    wispi_array_free(&heap);
    return named;
}
