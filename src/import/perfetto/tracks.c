/* A thread's track is that thread. Any other becomes a thread of the process that it is under. */
#include "base/memory.h"
#include "import/perfetto/reading.h"

enum { UUID = 1, NAME = 2, PROCESS = 3, THREAD = 4, PARENT = 5, COUNTER = 8, STATIC_NAME = 10 };
enum { PID = 1, TID = 2, THREAD_NAME = 5, PROCESS_NAME = 6, UNIT = 4, IS_INCREMENTAL = 5 };
enum { DEEPEST_TRACK = 32, MAX_TRACKS = 1 << 22 };

static described_track *track_with(perfetto_reader *reader, uint64_t uuid)
{
    described_track *track =
        item_at(&reader->tracks, sizeof *track, wispi_map_index(&reader->track_numbers, uuid));
    if (reader->tracks.count > MAX_TRACKS)
        refuse_input(&reader->input, "it has more tracks than the limit of %d", MAX_TRACKS);
    track->uuid = uuid;
    return track;
}

static void keep_name(perfetto_reader *reader, uint32_t *name, pb_field field)
{
    if (size_of_bytes(field.bytes))
        *name = import_string(reader->import, as_string(field.bytes));
}

void describe_track(perfetto_reader *reader, wispi_bytes descriptor)
{
    described_track *track = track_with(reader, find_field(descriptor, UUID).value);
    EACH_FIELD (field, descriptor) {
        if (field.number == NAME || field.number == STATIC_NAME) {
            keep_name(reader, &track->name, field);
        } else if (field.number == PARENT) {
            track->parent = field.value;
        } else if (field.number == PROCESS) {
            track->is_process = true;
            track->pid = find_field(field.bytes, PID).value;
            keep_name(reader, &track->process_name, find_field(field.bytes, PROCESS_NAME));
        } else if (field.number == THREAD) {
            track->is_thread = true;
            track->pid = find_field(field.bytes, PID).value;
            track->tid = find_field(field.bytes, TID).value;
            keep_name(reader, &track->thread_name, find_field(field.bytes, THREAD_NAME));
        } else if (field.number == COUNTER) {
            track->unit = (int64_t)find_field(field.bytes, UNIT).value;
            track->is_incremental = find_field(field.bytes, IS_INCREMENTAL).value;
        }
    }
    if (track->process_name) {
        json_event event = {.pid.number = track->pid};
        uint32_t thread = import_thread(reader->import, &event);
        WISPI_AT(imported_process, reader->import->processes,
                 imported_thread_at(reader->import, thread)->process)
            ->name = track->process_name;
    }
}

described_track *place_event(perfetto_reader *reader, uint64_t uuid, json_event *event)
{
    described_track owner = *track_with(reader, uuid);
    uint32_t name = owner.name;
    for (int i = 0; i < DEEPEST_TRACK && !owner.is_thread && !owner.is_process && owner.parent;
         i++) {
        owner = *track_with(reader, owner.parent);
        name = name ? name : owner.name;
    }
    described_track *track = track_with(reader, uuid);
    bool is_on_thread = track->is_thread || (event->phase == 'C' && owner.is_thread);
    event->pid = (given_id){owner.pid, 0};
    event->has_tid = is_on_thread || event->phase != 'C';
    event->tid =
        is_on_thread
            ? (given_id){owner.tid, 0}
            : (given_id){uuid,
                         name ? name : import_string(reader->import, wispi_c_string("track"))};
    name = owner.thread_name ? owner.thread_name : owner.name;
    if (is_on_thread && name && !track->is_named) {
        uint32_t thread = import_thread(reader->import, event);
        imported_thread_at(reader->import, thread)->name = name;
    }
    track->is_named = true;
    return track;
}
