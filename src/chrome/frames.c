/* Each set of frames is a row of slices. A frame's begin or end may be lost or filtered out, and
 * the row is kept balanced and in time order all the same. */
#include "chrome/writing.h"

typedef struct wispi_frame_row {
    wispi_row row;
    uint64_t index; /* Of the last frame that began. */
    bool is_open;
} wispi_frame_row;

WISPI_PRIVATE wispi_frame_row *wispi_frame_row_of(wispi_chrome *chrome, const wispi_event *event)
{
    uint32_t process = wispi_track_at(chrome->trace, event->track)->process;
    uint32_t set = wispi_site_at(chrome->trace, event->site)->name;
    uint32_t *number = wispi_map_at(&chrome->frame_row_numbers, wispi_key(process, set));
    if (!*number) {
        wispi_builder name = wispi_build(chrome->scratch, sizeof chrome->scratch);
        wispi_string own = wispi_trace_string(chrome->trace, set);
        wispi_add(&name, "Frames: ");
        wispi_add_bytes(&name, own.bytes, own.size);
        wispi_begin_row(chrome, &WISPI_PUSH(wispi_frame_row, chrome->frame_rows)->row, process, 0,
                        wispi_built(&name), chrome->last_time);
        *number = (uint32_t)chrome->frame_rows.count;
    }
    return WISPI_AT(wispi_frame_row, chrome->frame_rows, *number - 1);
}

WISPI_PRIVATE void wispi_open_slice(wispi_chrome *chrome, wispi_frame_row *set, uint32_t site,
                                    uint64_t index, int64_t time)
{
    wispi_open_event(chrome, 'B', time, &set->row);
    WISPI_PUT(chrome, ",\"name\":");
    wispi_put_name(chrome, wispi_site_at(chrome->trace, site)->name);
    WISPI_PUT(chrome, ",\"cat\":\"frame\",\"args\":{\"index\":");
    wispi_put_number(chrome, index);
    WISPI_PUT(chrome, "}}");
    set->index = index;
    set->is_open = true;
}

/* `remark` may be NULL. */
WISPI_PRIVATE void wispi_close_slice(wispi_chrome *chrome, wispi_frame_row *set, int64_t time,
                                     const char *remark)
{
    wispi_open_event(chrome, 'E', time, &set->row);
    if (remark) {
        WISPI_PUT(chrome, ",\"args\":{\"wisp\":");
        wispi_put_string(chrome, wispi_c_string(remark));
        WISPI_PUT(chrome, "}");
    }
    WISPI_PUT(chrome, "}");
    set->is_open = false;
}

WISPI_INTERNAL void wispi_put_frame(wispi_chrome *chrome, const wispi_event *event)
{
    wispi_frame_row *set = wispi_frame_row_of(chrome, event);
    wispi_bytes values = event->values;
    uint64_t index = wispi_take_integer(&values);
    bool ends = event->kind == WISPI_FRAME_END;
    int64_t start =
        ends ? WISPI_MAX(event->time - event->duration, chrome->last_time) : event->time;
    if (ends && set->is_open && index < set->index)
        return; /* Another thread began the next at the same time, and that closed this one. */
    if (ends && set->is_open && index == set->index) {
        wispi_close_slice(chrome, set, event->time, NULL);
    } else {
        if (set->is_open)
            wispi_close_slice(chrome, set, start, "end missing");
        wispi_open_slice(chrome, set, event->site, index, start);
        if (ends)
            wispi_close_slice(chrome, set, event->time, "begin missing");
    }
    chrome->last_time = event->time;
}

WISPI_INTERNAL void wispi_close_frame_rows(wispi_chrome *chrome)
{
    size_t i;
    for (i = 0; i < chrome->frame_rows.count; i++) {
        wispi_frame_row *set = WISPI_AT(wispi_frame_row, chrome->frame_rows, i);
        if (set->is_open)
            wispi_close_slice(chrome, set, chrome->last_time, "still open");
    }
    wispi_array_free(&chrome->frame_rows);
    wispi_map_free(&chrome->frame_row_numbers);
}
