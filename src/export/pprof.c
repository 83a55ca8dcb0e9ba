/* pprof's profile.proto, gzipped. Its lists may come in any order, so each entry is written as soon
 * as it is first needed. */
#include "base/memory.h"
#include "base/message.h"
#include "export/gzip.h"
#include "export/profiles.h"
#include "export/protobuf.h"
#include "load/facts.h"
#include "query/stacks.h"

#include <stdlib.h>

/* Field numbers. */
enum { SAMPLE_TYPE = 1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING, DURATION = 10 };
enum { DEFAULT_TYPE = 14 };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { ID = 1, MAPPING_FILE = 5, HAS_FUNCTIONS = 7, HAS_FILES, HAS_LINES, HAS_INLINED };
enum { LOCATION_MAPPING = 2, LOCATION_LINE = 4 };
enum { FUNCTION_NAME = 2, FUNCTION_FILE = 4 };

/* Each sample lists its whole stack. Past this depth, a name that it already has is left out. */
enum { FULL_DEPTH = 1024, WRITTEN_AT = 64 << 10 };

typedef struct known_name {
    uint32_t site, location; /* The last that it had. */
    uint64_t covered_end;    /* Paths before this one, counted through all pieces, lie under it. */
} known_name;

typedef struct pprof_writer {
    const trace_filter *filter;
    gzip_writer *gzip;
    bool has_failed;
    protobuf out;
    wispi_strings strings;
    wispi_map functions; /* By name and file. */
    wispi_map locations; /* By name and site, or by WISPI_NONE and place. */
    wispi_array text;
    wispi_array known_names; /* known_name, by the tree's names. */
    uint64_t paths_before;   /* In earlier pieces. */
} pprof_writer;

static uint32_t string_of(pprof_writer *writer, wispi_string text)
{
    size_t count = writer->strings.ends.count;
    uint32_t number = wispi_intern(&writer->strings, text);
    writer->text.count = 0;
    if (number == count)
        pb_string(&writer->out, STRING,
                  text.size ? add_escaped(&writer->text, text, "", "") : text);
    return number;
}

static uint32_t word_of(pprof_writer *writer, const char *word)
{
    return string_of(writer, wispi_c_string(word));
}

/* A message of two numbers, which are its fields 1 and 2. */
static void put_pair(protobuf *out, unsigned field, uint64_t first, uint64_t second)
{
    size_t start = pb_open(out, field);
    pb_varint(out, 1, first);
    pb_varint(out, 2, second);
    pb_close(out, start);
}

static void put_type(pprof_writer *writer, const char *name, const char *unit, bool is_default)
{
    uint32_t type = word_of(writer, name);
    put_pair(&writer->out, SAMPLE_TYPE, type, word_of(writer, unit));
    if (is_default)
        pb_varint(&writer->out, DEFAULT_TYPE, type);
}

/* One for everything, which tells pprof that there is nothing left to look up. */
static void put_mapping(pprof_writer *writer)
{
    uint32_t program = string_of(writer, program_of(writer->filter->trace));
    size_t start = pb_open(&writer->out, MAPPING);
    pb_varint(&writer->out, ID, 1);
    pb_varint(&writer->out, MAPPING_FILE, program);
    for (unsigned field = HAS_FUNCTIONS; field <= HAS_INLINED; field++)
        pb_varint(&writer->out, field, true);
    pb_close(&writer->out, start);
}

typedef struct source_line {
    uint32_t function, number;
} source_line;

static source_line line_of(pprof_writer *writer, wispi_string text, uint32_t site)
{
    const wispi_trace *trace = writer->filter->trace;
    uint32_t name = string_of(writer, text.size ? text : wispi_c_string("(no name)"));
    uint32_t file = string_of(writer, wispi_trace_string(trace, wispi_site_at(trace, site)->file));
    uint32_t *id = wispi_map_at(&writer->functions, wispi_key(name, file));
    if (!*id) {
        size_t start = pb_open(&writer->out, FUNCTION);
        pb_varint(&writer->out, ID, *id = (uint32_t)writer->functions.count);
        pb_varint(&writer->out, FUNCTION_NAME, name);
        pb_varint(&writer->out, FUNCTION_FILE, file);
        pb_close(&writer->out, start);
    }
    return (source_line){*id, wispi_site_at(trace, site)->line};
}

/* The lines go from the innermost inlined function out. */
static uint32_t add_location(pprof_writer *writer, uint64_t key, const source_line *lines,
                             size_t count)
{
    uint32_t *id = wispi_map_at(&writer->locations, key);
    size_t start = pb_open(&writer->out, LOCATION);
    pb_varint(&writer->out, ID, *id = (uint32_t)writer->locations.count);
    pb_varint(&writer->out, LOCATION_MAPPING, 1);
    for (size_t i = 0; i < count; i++)
        put_pair(&writer->out, LOCATION_LINE, lines[i].function, lines[i].number);
    pb_close(&writer->out, start);
    return *id;
}

static uint32_t location_of_name(pprof_writer *writer, wispi_string name, uint32_t site)
{
    source_line line = line_of(writer, name, site);
    uint64_t key = wispi_key(line.function, site);
    uint32_t id = wispi_map_get(&writer->locations, key);
    return id ? id : add_location(writer, key, &line, 1);
}

static wispi_string name_of(const wispi_trace *trace, uint32_t site)
{
    return wispi_trace_string(trace, wispi_site_at(trace, site)->name);
}

/* Zero if the filter accepts none of its frames. */
static uint32_t location_of_place(pprof_writer *writer, uint32_t number)
{
    const wispi_trace *trace = writer->filter->trace;
    const wispi_place *place = wispi_place_at(trace, number);
    uint32_t id = wispi_map_get(&writer->locations, wispi_key(WISPI_NONE, number));
    source_line lines[WISPI_MAX_INLINED];
    size_t count = 0;
    for (uint32_t i = 0; !id && i < place->frame_count && count < WISPI_MAX_INLINED; i++) {
        uint32_t frame = frame_at(trace, place, i);
        if (accepts_frame(writer->filter, frame))
            lines[count++] = line_of(writer, name_of(trace, frame), frame);
    }
    return count ? add_location(writer, wispi_key(WISPI_NONE, number), lines, count) : id;
}

static void write_out(pprof_writer *writer)
{
    writer->has_failed |= !gzip_write(writer->gzip, writer->out.items, writer->out.count);
    writer->out.count = 0;
}

/* `stack` holds locations as uint64_t, from the innermost out. */
static void put_sample(pprof_writer *writer, const wispi_array *stack, uint32_t track,
                       const uint64_t *values, size_t count)
{
    const wispi_trace *trace = writer->filter->trace;
    uint32_t key = word_of(writer, "thread");
    uint32_t thread =
        string_of(writer, wispi_trace_string(trace, wispi_track_at(trace, track)->name));
    size_t start = pb_open(&writer->out, SAMPLE);
    pb_packed(&writer->out, SAMPLE_LOCATIONS, stack->items, stack->count);
    pb_packed(&writer->out, SAMPLE_VALUES, values, count);
    if (thread)
        put_pair(&writer->out, SAMPLE_LABEL, key, thread);
    pb_close(&writer->out, start);
    if (writer->out.count >= WRITTEN_AT)
        write_out(writer);
}

static void put_spans(void *context, const call_tree *tree)
{
    pprof_writer *writer = context;
    uint32_t *locations = allocate(tree->paths.count, sizeof *locations);
    uint32_t *listed = allocate(tree->paths.count, sizeof *listed); /* It, or the nearest above. */
    wispi_array stack = {0};
    for (uint32_t number = 1; number < tree->paths.count && !writer->has_failed; number++) {
        const call_path *path = path_at(tree, number);
        known_name *known = item_at(&writer->known_names, sizeof *known, path->name);
        bool is_new = writer->paths_before + number >= known->covered_end;
        if (is_new)
            known->covered_end = writer->paths_before + path->end;
        listed[number] = is_new || path->depth < FULL_DEPTH ? number : listed[path->parent];
        if (!known->location || known->site != path->site)
            known->location =
                location_of_name(writer, wispi_string_at(&tree->names, path->name), path->site);
        known->site = path->site;
        locations[number] = known->location;
        stack.count = 0;
        for (uint32_t at = number; at; at = listed[path_at(tree, at)->parent])
            *WISPI_PUSH(uint64_t, stack) = locations[at];
        put_sample(writer, &stack, path->track, (uint64_t[]){path->times.count, path->times.self},
                   2);
    }
    wispi_array_free(&stack);
    free(locations);
    free(listed);
    writer->paths_before += tree->paths.count;
}

/* Of a sample's `count` values, the amount goes to `place`, and any number just before it. */
static void put_stacks(pprof_writer *writer, const stack_tally *tally, size_t place, size_t count)
{
    const trace_filter *filter = writer->filter;
    wispi_array stack = {0};
    EACH (weighted_stack, entry, tally->stacks) {
        uint64_t values[4] = {0};
        values[place - 1] = entry->count;
        values[place] = entry->amount;
        stack.count = 0;
        for (uint32_t at = entry->stack; at; at = wispi_stack_at(filter->trace, at)->parent) {
            uint32_t location = location_of_place(writer, wispi_stack_at(filter->trace, at)->place);
            if (location)
                *WISPI_PUSH(uint64_t, stack) = location;
        }
        if (!stack.count && stands_on_pool(filter, entry))
            *WISPI_PUSH(uint64_t, stack) =
                location_of_name(writer, name_of(filter->trace, entry->pool), entry->pool);
        else if (!entry->stack && accepts_every_frame(filter))
            *WISPI_PUSH(uint64_t, stack) =
                location_of_name(writer, wispi_c_string(NO_STACK_NAME), 0);
        if (stack.count && !writer->has_failed)
            put_sample(writer, &stack, entry->track, values, count);
    }
    wispi_array_free(&stack);
}

static void put_heap(pprof_writer *writer, const profile *built)
{
    size_t count = built->kind == PROFILE_PEAK ? 3 : 4; /* Blocks are not counted at the peak. */
    put_type(writer, "alloc_objects", "count", false);
    put_type(writer, "alloc_space", "bytes", built->kind == PROFILE_HEAP);
    if (built->kind != PROFILE_PEAK)
        put_type(writer, "inuse_objects", "count", false);
    put_type(writer, "inuse_space", "bytes", built->kind != PROFILE_HEAP);
    put_stacks(writer, &built->allocated, 1, count);
    put_stacks(writer, &built->live, count - 1, count);
}

void export_pprof(const export_request *request)
{
    const trace_filter *filter = request->filter;
    if (!can_gzip())
        fail("this wisp was built without zlib, which pprof's format needs");
    pprof_writer writer = {.filter = filter, .gzip = gzip_open(request->file)};
    word_of(&writer, "");
    put_mapping(&writer);
    profile built = profile_to_export(
        request, (paths_request){.by_thread = true, .take_piece = put_spans, .context = &writer});
    if (built.kind == PROFILE_TIME) {
        put_type(&writer, "calls", "count", false);
        put_type(&writer, "time", "nanoseconds", true);
        put_spans(&writer, &built.tree);
    } else if (!is_of_heap(built.kind)) {
        wispi_string own = copy_string(built.kind == PROFILE_SAMPLES ? sampled_unit(filter->trace)
                                                                     : wispi_c_string(""));
        const char *amount = built.kind == PROFILE_BLOCKED       ? "delay"
                             : built.kind == PROFILE_WALL        ? "wall"
                             : !own.size                         ? "cpu"
                             : strcmp(own.bytes, "samples") != 0 ? own.bytes
                                                                 : "events";
        const char *unit = find_fact(filter->trace, WISPI_UNIT_FACT) ? "bytes" : "count";
        put_type(&writer, "samples", "count", false);
        put_type(&writer, amount, built.is_count ? unit : "nanoseconds", true);
        free_string(own);
        put_stacks(&writer, &built.samples, 1, 2);
    } else {
        put_heap(&writer, &built);
    }
    if (!is_of_heap(built.kind))
        pb_varint(&writer.out, DURATION,
                  (uint64_t)wispi_within(filter->range, 0, filter->trace->end));
    write_out(&writer);
    gzip_close(writer.gzip);

    wispi_array_free(&writer.out);
    wispi_array_free(&writer.text);
    wispi_array_free(&writer.known_names);
    wispi_strings_free(&writer.strings);
    wispi_map_free(&writer.functions);
    wispi_map_free(&writer.locations);
    free_profile(&built);
}
