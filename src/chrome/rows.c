/* Every track, lane and set of frames is a thread to the viewer. */
#include "chrome/writing.h"

WISPI_PRIVATE void wispi_put_label(wispi_chrome *chrome, wispi_phrase row, int64_t time,
                                   const char *what, wispi_string name)
{
    wispi_open_event(chrome, 'M', time, row);
    WISPI_PUT(chrome, ",\"name\":");
    wispi_put_string(chrome, wispi_c_string(what));
    WISPI_PUT(chrome, ",\"args\":{\"name\":");
    wispi_put_string(chrome, name);
    WISPI_PUT(chrome, "}}");
}

/* Trace Compass labels a row only by its ids, but shows a pid that is a string as it is written. */
WISPI_PRIVATE void wispi_put_named_pid(wispi_chrome *chrome, uint32_t program, uint32_t pid,
                                       wispi_string name)
{
    char *seam;
    wispi_put_name(chrome, program);
    chrome->at[-1] = ' ';
    wispi_put_number(chrome, pid);
    WISPI_PUT(chrome, ":");
    seam = chrome->at;
    wispi_put_string(chrome, name);
    *seam = ' ';
}

/* Gives a row its ids and its name, and returns its number. */
WISPI_PRIVATE uint32_t wispi_begin_row(wispi_chrome *chrome, uint32_t process, uint64_t tid,
                                       wispi_string name, int64_t time)
{
    const wispi_process_info *info = wispi_process_at(chrome->trace, process);
    wispi_string program = wispi_trace_string(chrome->trace, info->program);
    uint32_t *pid = WISPI_AT(uint32_t, chrome->pids, process);
    bool is_first = !*pid;
    wispi_phrase row;
    char *start;
    if (is_first)
        *pid = wispi_distinct_id(&chrome->ids, false, info->pid);
    wispi_need(chrome, WISPI_LONGEST_ESCAPE * (program.size + name.size) + WISPI_CHROME_SLACK);
    start = chrome->at;
    WISPI_PUT(chrome, ",\"pid\":");
    if (chrome->for_compass)
        wispi_put_named_pid(chrome, info->program, *pid, name);
    else
        wispi_put_number(chrome, *pid);
    WISPI_PUT(chrome, ",\"tid\":");
    wispi_put_number(chrome, wispi_distinct_id(&chrome->ids, true, tid));
    row = wispi_keep_phrase(chrome, start);
    *WISPI_PUSH(wispi_phrase, chrome->rows) = row;
    if (is_first && !chrome->for_compass)
        wispi_put_label(chrome, row, time, "process_name", program);
    wispi_put_label(chrome, row, time, "thread_name", name);
    return (uint32_t)chrome->rows.count;
}

WISPI_INTERNAL uint32_t wispi_add_row(wispi_chrome *chrome, uint32_t track, uint32_t lane,
                                      int64_t time)
{
    const wispi_track_info *info = wispi_track_at(chrome->trace, track);
    wispi_builder text = wispi_build(chrome->scratch, sizeof chrome->scratch);
    wispi_string name = lane == WISPI_COUNTER_LANE ? wispi_c_string("counters")
                                                   : wispi_trace_string(chrome->trace, info->name);
    uint32_t number;
    wispi_add_bytes(&text, name.bytes, name.size);
    if (lane == WISPI_SAMPLE_LANE) {
        wispi_add(&text, " (samples)");
    } else if (lane && lane != WISPI_COUNTER_LANE) {
        wispi_add(&text, " #");
        wispi_add_number(&text, (uint64_t)lane + 1);
    }
    number = wispi_begin_row(chrome, info->process, lane ? 0 : info->tid, wispi_built(&text), time);
    *wispi_map_at(&chrome->row_numbers, wispi_key(lane, track)) = number;
    if (info->has_order) {
        wispi_open_event(chrome, 'M', time, *WISPI_AT(wispi_phrase, chrome->rows, number - 1));
        WISPI_PUT(chrome, ",\"name\":\"thread_sort_index\",\"args\":{\"sort_index\":");
        wispi_put_json_value(chrome,
                             wispi_int(WISPI_MAX(WISPI_MIN(info->order, INT32_MAX), INT32_MIN)));
        WISPI_PUT(chrome, "}}");
    }
    return number;
}

WISPI_INTERNAL wispi_phrase wispi_row_of_frames(wispi_chrome *chrome, const wispi_frame_step *step)
{
    uint32_t *number = wispi_map_at(&chrome->frame_rows, wispi_key(step->process, step->name));
    if (!*number) {
        wispi_builder name = wispi_build(chrome->scratch, sizeof chrome->scratch);
        wispi_string own = wispi_trace_string(chrome->trace, step->name);
        wispi_add(&name, "Frames: ");
        wispi_add_bytes(&name, own.bytes, own.size);
        *number = wispi_begin_row(chrome, step->process, 0, wispi_built(&name), step->time);
    }
    return *WISPI_AT(wispi_phrase, chrome->rows, *number - 1);
}
