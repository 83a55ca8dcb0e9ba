/* Describes each of Perfetto's tracks ahead of its first event. */
#include "base/memory.h"
#include "export/perfetto.h"
#include "model/heap/heap_sizes.h"

enum track_descriptor {
    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_THREAD = 4,
    TRACK_PARENT_UUID = 5,
    TRACK_COUNTER = 8,
    TRACK_SIBLING_MERGE_BEHAVIOR = 15
};
enum process_descriptor { PROCESS_PID = 1, PROCESS_CMDLINE = 2, PROCESS_NAME = 6 };
enum thread_descriptor { THREAD_PID = 1, THREAD_TID = 2, THREAD_SORT_INDEX = 3, THREAD_NAME = 5 };
enum counter_descriptor { COUNTER_UNIT = 3 };
enum { UNIT_BYTES = 3, NEVER_MERGE = 2 };

/* Perfetto drops a slice that is nested too deep, and its end then closes another. */
enum { TRACK_DEPTH = 250 };

static size_t open_track(perfetto *writer)
{
    open_packet(writer);
    size_t track = pb_open(&writer->out, PACKET_TRACK_DESCRIPTOR);
    pb_varint(&writer->out, TRACK_UUID, ++writer->last_uuid);
    return track;
}

static uint32_t close_track(perfetto *writer, size_t track)
{
    pb_close(&writer->out, track);
    close_packet(writer);
    return writer->last_uuid;
}

static void put_name(perfetto *writer, unsigned field, uint32_t string)
{
    pb_string(&writer->out, field, wispi_trace_string(writer->trace, string));
}

const perfetto_process *describe_process(perfetto *writer, uint32_t process)
{
    perfetto_process *known = item_at(&writer->processes, sizeof *known, process);
    if (known->uuid)
        return known;
    const wispi_process_info *info = wispi_process_at(writer->trace, process);
    known->pid = wispi_distinct_id(&writer->ids, false, info->pid);
    size_t track = open_track(writer), descriptor = pb_open(&writer->out, TRACK_PROCESS);
    pb_varint(&writer->out, PROCESS_PID, known->pid);
    put_name(writer, PROCESS_CMDLINE, info->command);
    put_name(writer, PROCESS_NAME, info->program);
    pb_close(&writer->out, descriptor);
    known->uuid = close_track(writer, track);
    return known;
}

static size_t open_track_in(perfetto *writer, uint32_t process, wispi_string name)
{
    uint32_t parent = describe_process(writer, process)->uuid;
    size_t track = open_track(writer);
    pb_varint(&writer->out, TRACK_PARENT_UUID, parent);
    pb_string(&writer->out, TRACK_NAME, name);
    return track;
}

static perfetto_thread *thread_at(perfetto *writer, uint32_t track)
{
    return item_at(&writer->threads, sizeof(perfetto_thread), track);
}

static uint32_t write_thread(perfetto *writer, uint32_t number)
{
    const wispi_track_info *info = wispi_track_at(writer->trace, number);
    uint32_t pid = describe_process(writer, info->process)->pid;
    uint32_t tid = wispi_distinct_id(&writer->ids, true, info->tid);
    size_t track = open_track(writer), descriptor = pb_open(&writer->out, TRACK_THREAD);
    pb_varint(&writer->out, THREAD_PID, pid);
    pb_varint(&writer->out, THREAD_TID, tid);
    put_name(writer, THREAD_NAME, info->name);
    if (info->has_order)
        pb_varint(&writer->out, THREAD_SORT_INDEX,
                  (uint64_t)WISPI_MAX(WISPI_MIN(info->order, INT32_MAX), INT32_MIN));
    pb_close(&writer->out, descriptor);
    thread_at(writer, number)->tid = tid;
    return close_track(writer, track);
}

/* A track's lanes share its name, so that the viewer shows them as one. Two fibers are not one. */
static uint32_t write_lane(perfetto *writer, const wispi_track_info *info)
{
    size_t track =
        open_track_in(writer, info->process, wispi_trace_string(writer->trace, info->name));
    if (info->is_fiber)
        pb_varint(&writer->out, TRACK_SIBLING_MERGE_BEHAVIOR, NEVER_MERGE);
    return close_track(writer, track);
}

perfetto_row *describe_row(perfetto *writer, uint32_t track, uint32_t lane)
{
    perfetto_row *row =
        lane ? item_at(&writer->lane_rows, sizeof *row,
                       wispi_map_index(&writer->lane_numbers, wispi_key(lane, track)))
             : item_at(&writer->rows, sizeof *row, track);
    if (WISPI_UNLIKELY(!row->uuid)) {
        const wispi_track_info *info = wispi_track_at(writer->trace, track);
        row->uuid =
            info->is_thread && !lane ? write_thread(writer, track) : write_lane(writer, info);
    }
    return row;
}

perfetto_thread *describe_thread(perfetto *writer, uint32_t track)
{
    describe_row(writer, track, 0);
    return thread_at(writer, track);
}

uint32_t track_at_depth(perfetto *writer, perfetto_row *row, const wispi_event *event)
{
    if (WISPI_LIKELY(row->depth < TRACK_DEPTH))
        return row->uuid;
    uint32_t *uuid =
        wispi_map_at(&writer->deep_tracks, wispi_key(row->uuid, row->depth / TRACK_DEPTH));
    if (!*uuid) {
        const wispi_track_info *info = wispi_track_at(writer->trace, event->track);
        wispi_builder name = wispi_build(writer->scratch, sizeof writer->scratch);
        wispi_string own = wispi_trace_string(writer->trace, info->name);
        wispi_add_bytes(&name, own.bytes, own.size);
        wispi_add(&name, ", from depth ");
        wispi_add_number(&name, row->depth);
        *uuid = close_track(writer, open_track_in(writer, info->process, wispi_built(&name)));
    }
    return *uuid;
}

uint32_t describe_frames(perfetto *writer, const wispi_frame_step *step)
{
    uint32_t *uuid = wispi_map_at(&writer->frame_tracks, wispi_key(step->process, step->name));
    if (!*uuid) {
        wispi_builder name = wispi_build(writer->scratch, sizeof writer->scratch);
        wispi_string own = wispi_trace_string(writer->trace, step->name);
        wispi_add(&name, "Frames: ");
        wispi_add_bytes(&name, own.bytes, own.size);
        *uuid = close_track(writer, open_track_in(writer, step->process, wispi_built(&name)));
    }
    return *uuid;
}

uint32_t describe_counter(perfetto *writer, const wispi_event *event)
{
    wispi_builder scratch = wispi_build(writer->scratch, sizeof writer->scratch);
    wispi_string name = counter_name(writer->trace, event, &scratch);
    uint32_t process = wispi_track_at(writer->trace, event->track)->process;
    uint32_t *uuid = wispi_map_at(&writer->counters,
                                  wispi_key(process, wispi_intern(&writer->counter_names, name)));
    if (!*uuid) {
        size_t track = open_track_in(writer, process, name);
        size_t descriptor = pb_open(&writer->out, TRACK_COUNTER);
        if (event->kind == HEAP_SIZE)
            pb_varint(&writer->out, COUNTER_UNIT, UNIT_BYTES);
        pb_close(&writer->out, descriptor);
        *uuid = close_track(writer, track);
    }
    return *uuid;
}

void free_tracks(perfetto *writer)
{
    wispi_array_free(&writer->threads);
    wispi_array_free(&writer->lane_rows);
    wispi_array_free(&writer->rows);
    wispi_array_free(&writer->processes);
    wispi_map_free(&writer->lane_numbers);
    wispi_map_free(&writer->deep_tracks);
    wispi_map_free(&writer->frame_tracks);
    wispi_map_free(&writer->counters);
    wispi_strings_free(&writer->counter_names);
    wispi_map_free(&writer->ids.taken);
}
