#include "chrome/frames.h"

WISPI_PRIVATE wispi_frame_step *
wispi_set_of_frame(wispi_frame_slices *frames, const wispi_trace *trace, const wispi_event *event)
{
    uint32_t process = wispi_track_at(trace, event->track)->process;
    uint32_t name = wispi_site_at(trace, event->site)->name;
    uint32_t *number = wispi_map_at(&frames->numbers, wispi_key(process, name));
    if (!*number) {
        wispi_frame_step *set = WISPI_PUSH(wispi_frame_step, frames->sets);
        set->process = process;
        set->name = name;
        *number = (uint32_t)frames->sets.count;
    }
    return WISPI_AT(wispi_frame_step, frames->sets, *number - 1);
}

/* Begins a slice, or ends the one that is open. */
WISPI_PRIVATE void wispi_step_frames(wispi_frame_slices *frames, wispi_frame_step *set,
                                     int64_t time, const char *remark)
{
    set->begins = !set->begins;
    set->time = time;
    set->remark = remark;
    frames->write(frames->context, set);
}

WISPI_INTERNAL void wispi_slice_frame(wispi_frame_slices *frames, const wispi_trace *trace,
                                      const wispi_event *event, int64_t last_time)
{
    wispi_frame_step *set = wispi_set_of_frame(frames, trace, event);
    wispi_bytes values = event->values;
    uint64_t index = wispi_take_integer(&values);
    bool ends = event->kind == WISPI_FRAME_END;
    int64_t start = ends ? WISPI_MAX(event->time - event->duration, last_time) : event->time;
    if (ends && set->begins && index < set->index)
        return; /* Another thread began the next at the same time, and that closed this one. */
    if (ends && set->begins && index == set->index) {
        wispi_step_frames(frames, set, event->time, NULL);
        return;
    }
    if (set->begins)
        wispi_step_frames(frames, set, start, "end missing");
    set->index = index;
    wispi_step_frames(frames, set, start, NULL);
    if (ends)
        wispi_step_frames(frames, set, event->time, "begin missing");
}

WISPI_INTERNAL void wispi_end_frame_slices(wispi_frame_slices *frames, int64_t last_time)
{
    size_t i;
    for (i = 0; i < frames->sets.count; i++) {
        wispi_frame_step *set = WISPI_AT(wispi_frame_step, frames->sets, i);
        if (set->begins)
            wispi_step_frames(frames, set, last_time, "still open");
    }
    wispi_array_free(&frames->sets);
    wispi_map_free(&frames->numbers);
}
