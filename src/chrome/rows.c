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

/* Makes the phrase by which events name a row, and announces the row unless it has a tid already.
 */
WISPI_PRIVATE wispi_phrase wispi_name_row(wispi_chrome *chrome, uint32_t process, uint32_t *tid,
                                          uint64_t wanted_tid, wispi_string name, int64_t time)
{
    const wispi_process_info *info = wispi_process_at(chrome->trace, process);
    wispi_string program = wispi_trace_string(chrome->trace, info->program);
    uint32_t *pid = WISPI_AT(uint32_t, chrome->pids, process);
    bool is_first = !*pid, is_new = !*tid;
    wispi_phrase row;
    char *start;
    if (is_first)
        *pid = wispi_distinct_id(&chrome->ids, false, info->pid);
    if (is_new)
        *tid = wispi_distinct_id(&chrome->ids, true, wanted_tid);
    wispi_need(chrome, WISPI_LONGEST_ESCAPE * (program.size + name.size) + WISPI_CHROME_SLACK);
    start = chrome->at;
    WISPI_PUT(chrome, ",\"pid\":");
    if (chrome->for_compass)
        wispi_put_named_pid(chrome, info->program, *pid, name);
    else
        wispi_put_number(chrome, *pid);
    WISPI_PUT(chrome, ",\"tid\":");
    wispi_put_number(chrome, *tid);
    row = wispi_keep_phrase(chrome, start);
    if (is_first && !chrome->for_compass)
        wispi_put_label(chrome, row, time, "process_name", program);
    if (is_new)
        wispi_put_label(chrome, row, time, "thread_name", name);
    return row;
}

WISPI_PRIVATE uint32_t wispi_cache_row(wispi_chrome *chrome, wispi_phrase row)
{
    *WISPI_PUSH(wispi_phrase, chrome->rows) = row;
    return (uint32_t)chrome->rows.count;
}

WISPI_INTERNAL wispi_phrase wispi_make_row(wispi_chrome *chrome, uint32_t track, uint32_t lane,
                                           int64_t time)
{
    const wispi_track_info *info = wispi_track_at(chrome->trace, track);
    wispi_builder text = wispi_build(chrome->scratch, sizeof chrome->scratch);
    wispi_string name = lane == WISPI_COUNTER_LANE ? wispi_c_string("counters")
                                                   : wispi_trace_string(chrome->trace, info->name);
    bool is_cached = lane || !info->is_fiber || chrome->rows.count < WISPI_CACHED_FIBERS, is_new;
    uint32_t unused = 0, *tid = is_cached ? &unused : WISPI_AT(uint32_t, chrome->tids, track);
    wispi_phrase row;
    wispi_add_bytes(&text, name.bytes, name.size);
    if (lane == WISPI_SAMPLE_LANE) {
        wispi_add(&text, " (samples)");
    } else if (lane && lane != WISPI_COUNTER_LANE) {
        wispi_add(&text, " #");
        wispi_add_number(&text, (uint64_t)lane + 1);
    }
    is_new = !*tid;
    row =
        wispi_name_row(chrome, info->process, tid, lane ? 0 : info->tid, wispi_built(&text), time);
    if (is_cached)
        *wispi_map_at(&chrome->row_numbers, wispi_key(lane, track)) = wispi_cache_row(chrome, row);
    else
        chrome->phrases.count = row.start;
    if (is_new && info->has_order) {
        wispi_open_event(chrome, 'M', time, row);
        WISPI_PUT(chrome, ",\"name\":\"thread_sort_index\",\"args\":{\"sort_index\":");
        wispi_put_json_value(chrome,
                             wispi_int(WISPI_MAX(WISPI_MIN(info->order, INT32_MAX), INT32_MIN)));
        WISPI_PUT(chrome, "}}");
    }
    return row;
}

WISPI_INTERNAL wispi_phrase wispi_row_of_frames(wispi_chrome *chrome, const wispi_frame_step *step)
{
    uint32_t *number = wispi_map_at(&chrome->frame_rows, wispi_key(step->process, step->name));
    if (!*number) {
        wispi_builder name = wispi_build(chrome->scratch, sizeof chrome->scratch);
        wispi_string own = wispi_trace_string(chrome->trace, step->name);
        uint32_t tid = 0;
        wispi_add(&name, "Frames: ");
        wispi_add_bytes(&name, own.bytes, own.size);
        *number = wispi_cache_row(
            chrome, wispi_name_row(chrome, step->process, &tid, 0, wispi_built(&name), step->time));
    }
    return *WISPI_AT(wispi_phrase, chrome->rows, *number - 1);
}
