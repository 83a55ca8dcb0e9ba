/* CTF with LTTng-UST's names, for Trace Compass and babeltrace2. Every event says whose it is, so
 * all threads share one stream. The heap has another, since its events are put in order by tick. */
#include "base/memory.h"
#include "base/progress.h"
#include "export/ctf_stream.h"
#include "export/export.h"
#include "files/whole_folder.h"
#include "load/shrinking.h"
#include "model/heap/heap_tallies.h"
#include "model/profile/stack_tally.h"
#include "query/stacks.h"
#include "reader/index/render.h"

#include <stdlib.h>

enum { METADATA, EVENTS, HEAP };
static const folder_plan plan = {{"metadata", "events", "heap"}};

/* A trace has addresses as they are in each module's file. Modules are given places above every
 * real address, and a track with no thread an id above every real one. */
#define FIRST_BASE (UINT64_C(1) << 48)
#define LARGEST_MODULE (UINT64_C(1) << 36)
enum { MODULE_ALIGNMENT = 1 << 20, FIRST_MADE_UP_ID = 1 << 30 };

typedef struct mapping {
    uint64_t base, size;
} mapping;

typedef struct ctf_writer {
    const trace_filter *filter;
    const wispi_trace *trace;
    ctf_stream stream;
    mapping *mappings; /* By site. */
    bool has_heap;
} ctf_writer;

static void cover(ctf_writer *writer, uint32_t module, uint64_t address)
{
    mapping *place = writer->mappings + module;
    if (module && wispi_site_at(writer->trace, module)->file && address < LARGEST_MODULE)
        place->size = WISPI_MAX(place->size, (address | (MODULE_ALIGNMENT - 1)) + 1);
}

static void map_modules(ctf_writer *writer)
{
    const wispi_trace *trace = writer->trace;
    uint64_t base = FIRST_BASE;
    writer->mappings = allocate(trace->sites.ends.count, sizeof(mapping));
    for (uint32_t site = 0; site < trace->sites.ends.count; site++)
        cover(writer, wispi_site_at(trace, site)->module, wispi_site_at(trace, site)->address);
    EACH (wispi_place, place, trace->places)
        cover(writer, place->module, place->address);
    for (uint32_t site = 0; site < trace->sites.ends.count; site++) {
        if (writer->mappings[site].size) /* Memory that is never written costs nothing. */
            writer->mappings[site].base = base;
        base += writer->mappings[site].size;
    }
}

static uint64_t mapped(const ctf_writer *writer, uint32_t module, uint64_t address)
{
    const mapping *place = writer->mappings + module;
    return address < place->size ? place->base + address : address;
}

static uint32_t id_or_made_up(uint64_t id, uint32_t number)
{
    return id && id < FIRST_MADE_UP_ID ? (uint32_t)id : FIRST_MADE_UP_ID + number;
}

static ctf_context context_of_process(const ctf_writer *writer, uint32_t number)
{
    const wispi_process_info *process = wispi_process_at(writer->trace, number);
    uint32_t pid = id_or_made_up(process->pid, number);
    return (ctf_context){WISPI_MIN(writer->filter->range.from, writer->trace->end), pid, pid, 0,
                         wispi_trace_string(writer->trace, process->program)};
}

static ctf_context context_of(const ctf_writer *writer, uint32_t number, int64_t time, uint64_t ip)
{
    const wispi_track_info *track = wispi_track_at(writer->trace, number);
    return (ctf_context){
        time, id_or_made_up(wispi_process_at(writer->trace, track->process)->pid, track->process),
        id_or_made_up(track->is_thread ? track->tid : 0, number), ip,
        wispi_trace_string(writer->trace, track->name)};
}

static void put_for_each_process(ctf_writer *writer, ctf_kind kind)
{
    for (uint32_t number = 0; number < writer->trace->processes.count; number++)
        if (!wispi_process_at(writer->trace, number)->is_tool)
            begin_ctf_event(&writer->stream, kind, context_of_process(writer, number));
}

/* Keys of a process and a module that it has, in order. */
static wispi_array list_modules(const ctf_writer *writer)
{
    const wispi_map *sites = &writer->trace->site_numbers;
    wispi_array keys = {0};
    for (size_t i = 0; sites->count && i <= sites->mask; i++) {
        const wispi_map_entry *entry = sites->entries + i;
        if (entry->taken && writer->mappings[entry->value].size)
            *WISPI_PUSH(uint64_t, keys) = wispi_key((uint32_t)(entry->key >> 32), entry->value);
    }
    sort_items(&keys, sizeof(uint64_t), by_number);
    return keys;
}

/* A start empties its process's list, and after exec two processes have one id. So all starts come
 * first. Called position-independent, any module has its base taken off an address. */
static void put_modules(ctf_writer *writer)
{
    ctf_stream *stream = &writer->stream;
    wispi_array keys = list_modules(writer);
    wispi_map told = {0};
    put_for_each_process(writer, CTF_DUMP_START);
    EACH (uint64_t, key, keys) {
        uint32_t process = (uint32_t)(*key >> 32), module = (uint32_t)*key;
        ctf_context context = context_of_process(writer, process);
        if (wispi_process_at(writer->trace, process)->is_tool ||
            (*wispi_map_at(&told, wispi_key(context.pid, module)))++)
            continue;
        begin_ctf_event(stream, CTF_BIN_INFO, context);
        put_ctf_number(stream, writer->mappings[module].base, 8);
        put_ctf_number(stream, writer->mappings[module].size, 8);
        put_ctf_string(
            stream, wispi_trace_string(writer->trace, wispi_site_at(writer->trace, module)->file));
        put_ctf_number(stream, true, 1);
        put_ctf_number(stream, false, 1);
        put_ctf_number(stream, false, 1);
    }
    put_for_each_process(writer, CTF_DUMP_END);
    wispi_array_free(&keys);
    wispi_map_free(&told);
}

static void put_named(ctf_writer *writer, ctf_kind kind, const wispi_event *event,
                      wispi_string name)
{
    begin_ctf_event(&writer->stream, kind, context_of(writer, event->track, event->time, 0));
    put_ctf_string(&writer->stream, name);
}

static void put_span(ctf_writer *writer, const wispi_event *event, wispi_builder *scratch)
{
    ctf_stream *stream = &writer->stream;
    const wispi_site_info *site = wispi_site_at(writer->trace, event->site);
    bool begins = event->kind == WISPI_BEGIN;
    wispi_string name =
        wispi_label(writer->trace, event->site,
                    begins ? event->values : wispi_begin_values(event->values), scratch);
    if (site->flags & WISPI_SITE_FUNCTION) {
        uint64_t address = mapped(writer, site->module, site->address);
        begin_ctf_event(stream, begins ? CTF_FUNC_ENTRY : CTF_FUNC_EXIT,
                        context_of(writer, event->track, event->time, address));
        put_ctf_number(stream, address, 8);
        put_ctf_number(stream, 0, 8); /* The call site is not recorded. */
        put_ctf_string(stream, name);
    } else {
        put_named(writer, begins ? CTF_SPAN_BEGIN : CTF_SPAN_END, event, name);
        put_ctf_string(stream, wispi_trace_string(writer->trace, site->category));
        put_ctf_number(stream, event->lane, 4);
    }
}

static void put_valued(ctf_writer *writer, const wispi_event *event, wispi_builder *scratch)
{
    wispi_string name =
        wispi_trace_string(writer->trace, wispi_site_at(writer->trace, event->site)->name);
    wispi_bytes values = event->values;
    wispi_value value = wispi_take_value(&values);
    if (event->kind == WISPI_ARG) {
        wispi_render_value(scratch, value);
        put_named(writer, CTF_ARG, event, name);
        put_ctf_string(&writer->stream, wispi_built(scratch));
    } else if (wispi_is_number(value)) {
        ctf_kind kind = event->kind == WISPI_FRAME_BEGIN ? CTF_FRAME_BEGIN : CTF_FRAME_END;
        bool fits = value.type == WISPI_INT || (value.type == WISPI_UINT && !(value.as.bits >> 63));
        if (event->kind == WISPI_COUNTER) {
            kind = fits ? CTF_COUNTER : CTF_FLOAT_COUNTER;
            value = fits ? value : wispi_float(wispi_to_double(value));
        }
        put_named(writer, kind, event, name);
        put_ctf_number(&writer->stream, value.as.bits, 8);
    }
}

static bool put_event(void *context, const wispi_event *any, const filter_result *seen)
{
    ctf_writer *writer = context;
    const wispi_event *event = seen->shown;
    char bytes[WISPI_MAX_RENDERED];
    wispi_builder scratch = wispi_build(bytes, sizeof bytes);
    writer->has_heap |= wispi_is_pooled(any->kind);
    if (!event)
        return true;
    switch (event->kind) {
    case WISPI_BEGIN:
    case WISPI_END:
        put_span(writer, event, &scratch);
        break;
    case WISPI_MARK:
    case WISPI_NOTE:
        put_named(writer, event->kind == WISPI_MARK ? CTF_MARK : CTF_NOTE, event,
                  wispi_label(writer->trace, event->site, event->values, &scratch));
        break;
    case WISPI_ARG:
    case WISPI_COUNTER:
    case WISPI_FRAME_BEGIN:
    case WISPI_FRAME_END:
        put_valued(writer, event, &scratch);
        break;
    default:
        break;
    }
    return !writer->stream.has_failed;
}

/* What is the same for all blocks of an origin. */
typedef struct allocator {
    uint64_t ip;
    uint32_t function; /* A string. */
    bool is_wanted;
} allocator;

static allocator allocator_of(const ctf_writer *writer, const block_origin *origin)
{
    const wispi_trace *trace = writer->trace;
    allocator found = {.is_wanted =
                           origin->around.is_chosen && has_wanted_frame(writer->filter, origin)};
    if (origin->stack) {
        const wispi_place *place =
            wispi_place_at(trace, wispi_stack_at(trace, origin->stack)->place);
        found.ip = mapped(writer, place->module, place->address);
        found.function = wispi_site_at(trace, allocating_frame(trace, origin->stack, NULL))->name;
    }
    return found;
}

/* A program's own pool may lie inside a block from malloc, so it has events of its own. */
static void put_block(ctf_writer *writer, const block_change *change, uint32_t pool, allocator by)
{
    ctf_stream *stream = &writer->stream;
    wispi_string pool_name = wispi_trace_string(writer->trace, pool);
    bool is_malloc = wispi_same(pool_name, wispi_c_string("malloc"));
    bool begins = change->fate == BLOCK_ALLOCATED || change->fate == BLOCK_REVIVED;
    ctf_kind begin = is_malloc ? CTF_MALLOC : CTF_POOL_ALLOC;
    ctf_kind end = is_malloc ? CTF_FREE : CTF_POOL_FREE;
    begin_ctf_event(stream, begins ? begin : end,
                    context_of(writer, change->track, change->time, begins ? by.ip : 0));
    if (begins)
        put_ctf_number(stream, change->size, 8);
    put_ctf_number(stream, change->address, 8);
    if (!is_malloc)
        put_ctf_string(stream, pool_name);
    else if (begins)
        put_ctf_string(stream, wispi_trace_string(writer->trace, by.function));
}

static void put_heap(ctf_writer *writer)
{
    const block_change *change;
    block_reader blocks;
    wispi_array allocators = {0};
    open_blocks(&blocks, writer->filter, "Exporting the heap");
    while ((change = next_block_change(&blocks)) && change->fate != BLOCK_LEFT &&
           !writer->stream.has_failed) {
        for (uint32_t i = (uint32_t)allocators.count; i < blocks.origins.count; i++)
            *WISPI_PUSH(allocator, allocators) = allocator_of(writer, origin_at(&blocks, i));
        allocator by = {.is_wanted = change->is_chosen && accepts_every_frame(writer->filter)};
        if (change->fate != BLOCK_UNKNOWN)
            by = *(allocator *)item_at(&allocators, sizeof by, change->origin);
        if (by.is_wanted && change->time <= writer->filter->range.to)
            put_block(writer, change, heap_at(&blocks, change->heap)->pool, by);
    }
    close_blocks(&blocks);
    progress_end();
    wispi_array_free(&allocators);
}

void export_ctf(const export_request *request)
{
    ctf_writer writer = {.filter = request->filter, .trace = request->filter->trace};
    whole_folder_open(request->path, &plan, privacy_of(writer.trace));
    write_ctf_metadata(whole_folder_next(METADATA), writer.trace);
    map_modules(&writer);
    writer.stream = (ctf_stream){.file = whole_folder_next(EVENTS)};
    put_modules(&writer);
    visit_everything(writer.filter, "Exporting", put_event, &writer);
    end_ctf_stream(&writer.stream);
    if (writer.has_heap) {
        writer.stream = (ctf_stream){.file = whole_folder_next(HEAP)};
        put_heap(&writer);
        end_ctf_stream(&writer.stream);
    }
    insist_on_sizes(writer.trace);
    whole_folder_close();
    free(writer.mappings);
}
