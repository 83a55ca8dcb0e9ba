/* The lines of each chart, under headings for the experiment, its processes and their threads. */
#include "tsp/tsp.h"

#ifdef CAN_SERVE_TSP

#include <inttypes.h>
#include <stdlib.h>

typedef struct tree_builder {
    const wispi_trace *trace;
    wispi_array *tree;
    wispi_map process_entries;
} tree_builder;

static uint32_t add_entry(tree_builder *builder, int64_t parent, wispi_string label,
                          const zoom_row *row, uint32_t depth)
{
    *WISPI_PUSH(tree_entry, *builder->tree) = (tree_entry){parent, copy_string(label), row, depth};
    return (uint32_t)builder->tree->count - 1;
}

static uint32_t entry_of_process(tree_builder *builder, uint32_t number)
{
    const wispi_process_info *process = wispi_process_at(builder->trace, number);
    uint32_t *entry = wispi_map_at(&builder->process_entries, number);
    if (!*entry) {
        wispi_string name = wispi_trace_string(builder->trace, process->program);
        char *label = format_text("%.*s%s%" PRIu64, (int)name.size, name.bytes,
                                  name.size ? " " : "", process->pid);
        *entry = add_entry(builder, 0, wispi_c_string(label), NULL, 0);
        free(label);
    }
    return *entry;
}

static uint32_t add_track(tree_builder *builder, uint32_t number, const zoom_row *row)
{
    const wispi_track_info *track = wispi_track_at(builder->trace, number);
    return add_entry(builder, entry_of_process(builder, track->process),
                     wispi_trace_string(builder->trace, track->name), row, 0);
}

static void add_named_rows(tree_builder *builder, const zoom_index *index, row_kind kind)
{
    EACH (zoom_row, row, index->rows)
        if (row->kind == kind) {
            wispi_string name = wispi_trace_string(builder->trace, row->detail);
            char *label = format_text("%s%.*s", kind == ROW_HEAP ? "bytes in " : "", (int)name.size,
                                      name.bytes);
            add_entry(builder, entry_of_process(builder, row->owner), wispi_c_string(label), row,
                      0);
            free(label);
        }
}

static void add_depths(tree_builder *builder, uint32_t heading, const zoom_row *row)
{
    for (uint32_t depth = 0; depth < row->depths; depth++) {
        char label[32];
        snprintf(label, sizeof label, row->detail ? "%u, lane %u" : "%u", depth, row->detail + 1);
        add_entry(builder, heading, wispi_c_string(label), row, depth);
    }
}

/* A track's heading shows its samples, if it has any. Its depths follow it at once. */
static void build_flame_chart(experiment *opened, tree_builder *builder, const wispi_array *tracks)
{
    const zoom_index *index = &opened->session.current->index;
    const zoom_row *rows = index->rows.items, *end = rows + index->rows.count;
    uint32_t *first_rows = allocate(tracks->count + 1, sizeof *first_rows); /* Plus one. */
    for (const zoom_row *row = end; row-- != rows;)
        if (row->kind <= ROW_ARROWS && row->kind != ROW_STATES)
            first_rows[row->owner] = (uint32_t)(row - rows) + 1;
    add_named_rows(builder, index, ROW_FRAMES);
    EACH (uint32_t, track, *tracks) {
        if (!first_rows[*track])
            continue;
        opened->track_entries[*track] =
            add_track(builder, *track, find_row(index, ROW_SAMPLES, *track, 0));
        for (const zoom_row *row = rows + first_rows[*track] - 1;
             row < end && row->kind == ROW_SPANS && row->owner == *track; row++)
            add_depths(builder, opened->track_entries[*track], row);
    }
    free(first_rows);
}

void list_entries(experiment *opened)
{
    const viewed_trace *viewed = opened->session.current;
    wispi_array tracks = list_tracks(&viewed->trace);
    opened->track_entries = allocate(tracks.count + 1, sizeof *opened->track_entries);
    for (output_kind kind = FLAME_CHART; kind <= COUNTERS; kind++) {
        tree_builder builder = {.trace = &viewed->trace, .tree = opened->trees + kind};
        add_entry(&builder, -1, wispi_c_string(opened->name), NULL, 0);
        if (kind == FLAME_CHART && viewed->index.rows.count)
            build_flame_chart(opened, &builder, &tracks);
        for (row_kind values = ROW_COUNTER; kind == COUNTERS && values <= ROW_HEAP; values++)
            add_named_rows(&builder, &viewed->index, values);
        EACH (uint32_t, track, tracks) {
            const zoom_row *row =
                kind == THREAD_STATES ? find_row(&viewed->index, ROW_STATES, *track, 0) : NULL;
            if (row)
                add_track(&builder, *track, row);
        }
        wispi_map_free(&builder.process_entries);
    }
    wispi_array_free(&tracks);
}

void free_entries(experiment *opened)
{
    for (size_t i = 0; i < WISPI_COUNT(opened->trees); i++) {
        EACH (tree_entry, entry, opened->trees[i])
            free_string(entry->label);
        wispi_array_free(opened->trees + i);
    }
    free(opened->track_entries);
}

/* The viewer places arrows by the first entry's start, so all begin with the experiment. */
void answer_tree(tsp_call *call)
{
    enum { ticked_at_first = 8 };
    size_t with_data = 0;
    put_json(call, "{'headers':[{'name':'Name','tooltip':''}],'entries':[");
    if (call->output == HISTOGRAM) {
        put_json(call,
                 "{'id':0,'parentId':-1,'labels':['Events'],'hasData':true,'isDefault':true}]}");
        return;
    }
    EACH (tree_entry, entry, call->opened->trees[call->output]) {
        with_data += entry->row != NULL;
        put_comma(call);
        PUT_JSON(call, "{'id':?,'parentId':?,'labels':[?],'hasData':?,",
                 INTEGER_CELL(id_of_entry(call, entry)), INTEGER_CELL(entry->parent),
                 TEXT_CELL(entry->label), FLAG_CELL(entry->row != NULL));
        if (call->output == COUNTERS)
            PUT_JSON(call, "'isDefault':?}", FLAG_CELL(entry->row && with_data <= ticked_at_first));
        else
            PUT_JSON(call, "'start':0,'end':?}", TIME_CELL(call->api->trace->end));
    }
    put_json(call, "]}");
}

#endif
