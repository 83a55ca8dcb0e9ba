#include "query/growth.h"

#include "base/memory.h"
#include "base/system.h"
#include "load/open.h"

/* Clears what wispi_add_source and wispi_finish_trace add to, and would otherwise count twice. */
static void clear_index(wispi_trace *trace)
{
    trace->sources.count = trace->chunks.count = trace->process_ends.count = 0;
    trace->uncounted_lost = trace->text_bytes = 0;
    EACH (wispi_array, text, trace->texts)
        text->count = 0;
    EACH (wispi_process_info, process, trace->processes) {
        process->first_end = process->end_count = process->state = 0;
        process->names_incomplete = false;
    }
    EACH (wispi_track_info, track, trace->tracks) {
        track->first_chunk = track->chunk_count = 0;
        track->is_mentioned = track->hidden = false;
    }
}

bool grow_trace(wispi_trace *trace, const wispi_live *live, work_status *status)
{
    wispi_source old = *WISPI_AT(wispi_source, trace->sources, 0);
    uint64_t size = 0;
    uint32_t version;
    kind_of(file_of(&old)->handle, &size);
    clear_index(trace);
    if (wispi_add_source(trace, old.read, old.context, size, live, &version) != WISPI_OPENED) {
        *WISPI_PUSH(wispi_source, trace->sources) = old;
        return set_error(status, "%s: the file was emptied or overwritten while it was read",
                         file_of(&old)->path);
    }
    wispi_array_free(&old.pieces);
    wispi_array_free(&old.copies);
    wispi_finish_trace(trace);
    return !should_stop(status);
}

static void rename_fiber(wispi_trace *trace, wispi_track_info *track, uint32_t name)
{
    WISPI_AT(wispi_site_info, trace->sites.bytes, track->run_site)->name = track->name = name;
}

/* Returns where the last strings begin that are in no index. Only fibers' names are such. */
static uint32_t first_loose_string(const wispi_strings *strings)
{
    uint32_t first = 0;
    for (size_t i = 0; i <= strings->by_hash.mask; i++)
        first = WISPI_MAX(first, strings->by_hash.entries[i].value);
    return first;
}

/* Drops the names that no fiber has any more, once they are most of the last strings. */
static void compact_names(wispi_trace *trace)
{
    wispi_strings *strings = &trace->strings, kept = {0};
    uint32_t first = first_loose_string(strings);
    if (strings->ends.count - first <= 2 * trace->tracks.count)
        return;
    EACH (wispi_track_info, track, trace->tracks) {
        if (track->name < first)
            continue;
        track->name = first + wispi_intern(&kept, wispi_trace_string(trace, track->name));
        if (track->is_fiber)
            rename_fiber(trace, track, track->name);
    }
    strings->ends.count = first;
    strings->bytes.count = *WISPI_AT(size_t, strings->ends, first - 1);
    for (uint32_t i = 0; i < kept.ends.count; i++) {
        wispi_string name = wispi_string_at(&kept, i);
        append_items(&strings->bytes, 1, name.bytes, name.size);
        *WISPI_PUSH(size_t, strings->ends) = strings->bytes.count;
    }
    wispi_strings_free(&kept);
}

void forget_ended_fibers(wispi_trace *trace, const wispi_demux *demux)
{
    for (uint32_t i = 0; i < trace->tracks.count; i++) {
        wispi_track_info *track = wispi_track_at(trace, i);
        if (!track->has_run || track->is_mentioned || wispi_map_get(&demux->fibers, i))
            continue;
        wispi_map_remove(&trace->fiber_numbers, wispi_key(track->process, track->stream));
        track->has_run = false;
        rename_fiber(trace, track, 0);
        if (i < trace->naming_ticks.count)
            *WISPI_AT(uint64_t, trace->naming_ticks, i) = 0;
        *WISPI_PUSH(uint32_t, trace->spare_tracks) = i;
    }
    compact_names(trace);
}
