#include "chrome/writing.h"

WISPI_PRIVATE void wispi_put_frame_step(void *context, const wispi_frame_step *step)
{
    wispi_chrome *chrome = (wispi_chrome *)context;
    wispi_open_event(chrome, step->begins ? 'B' : 'E', step->time,
                     wispi_row_of_frames(chrome, step));
    if (step->begins || (step->name && !chrome->for_compass)) {
        WISPI_PUT(chrome, ",\"name\":");
        wispi_put_name(chrome, step->name);
    }
    if (step->begins) {
        WISPI_PUT(chrome, ",\"cat\":\"frame\",\"args\":{\"index\":");
        wispi_put_number(chrome, step->index);
        WISPI_PUT(chrome, "}");
    } else if (step->remark) {
        WISPI_PUT(chrome, ",\"args\":{\"wisp\":");
        wispi_put_string(chrome, wispi_c_string(step->remark));
        WISPI_PUT(chrome, "}");
    }
    WISPI_PUT(chrome, "}");
}

WISPI_INTERNAL void wispi_chrome_begin(wispi_chrome *chrome, const wispi_trace *trace,
                                       bool for_compass, wispi_output *write, void *context)
{
    uint32_t i;
    memset(chrome, 0, sizeof *chrome);
    chrome->trace = trace;
    chrome->for_compass = for_compass;
    chrome->write = write;
    chrome->context = context;
    chrome->frames.write = wispi_put_frame_step;
    chrome->frames.context = chrome;
    wispi_reserve(&chrome->buffer, WISPI_CHROME_BUFFER);
    chrome->at = (char *)chrome->buffer.items;
    wispi_stamp_time(chrome, 0);
    wispi_extend(&chrome->pids, sizeof(uint32_t), trace->processes.count);
    wispi_extend(&chrome->tids, sizeof(uint32_t), trace->tracks.count);
    wispi_extend(&chrome->titles, sizeof(wispi_phrase), 2 * wispi_sites_to_cache(trace));
    WISPI_PUT(chrome, "{\"traceEvents\":"); /* The first event has a bracket for its comma. */
    for (i = 0; i < trace->tracks.count; i++)
        if (!wispi_track_at(trace, i)->hidden)
            wispi_make_row(chrome, i, 0, 0);
}

/* Returns where it begins. speedscope ignores an end that does not repeat its span's name, and
 * Trace Compass one whose name is empty. */
WISPI_PRIVATE char *wispi_put_title(wispi_chrome *chrome, uint32_t kind, uint32_t site,
                                    wispi_bytes values)
{
    wispi_builder scratch = wispi_build(chrome->scratch, sizeof chrome->scratch);
    wispi_string name = wispi_label(chrome->trace, site, values, &scratch);
    wispi_string category =
        wispi_trace_string(chrome->trace, wispi_site_at(chrome->trace, site)->category);
    char *start;
    if (kind == WISPI_NOTE)
        category = wispi_c_string("note");
    wispi_need(chrome, WISPI_LONGEST_ESCAPE * (name.size + category.size) + WISPI_CHROME_SLACK);
    start = chrome->at;
    if (kind != WISPI_END || name.size) {
        WISPI_PUT(chrome, ",\"name\":");
        wispi_put_string(chrome, name);
    }
    if (kind != WISPI_END && category.size) {
        WISPI_PUT(chrome, ",\"cat\":");
        wispi_put_string(chrome, category);
    }
    return start;
}

/* A span with no text of its own has the same two titles every time. */
WISPI_INLINE void wispi_put_span_title(wispi_chrome *chrome, uint32_t kind, uint32_t site,
                                       wispi_bytes values)
{
    size_t number = 2 * (size_t)site + (kind == WISPI_END);
    wispi_phrase *title;
    if (values.at != values.end || number >= chrome->titles.count) {
        wispi_put_title(chrome, kind, site, values);
        return;
    }
    title = WISPI_AT(wispi_phrase, chrome->titles, number);
    if (WISPI_UNLIKELY(!title->size))
        *title = wispi_keep_phrase(chrome, wispi_put_title(chrome, kind, site, values));
    wispi_put_phrase(chrome, *title);
}

WISPI_PRIVATE void wispi_put_argument(void *context, wispi_string key, wispi_value value)
{
    wispi_chrome *chrome = (wispi_chrome *)context;
    if (chrome->has_arguments)
        WISPI_PUT(chrome, ",");
    else
        WISPI_PUT(chrome, ",\"args\":{");
    chrome->has_arguments = true;
    wispi_put_string(chrome, key);
    WISPI_PUT(chrome, ":");
    wispi_put_json_value(chrome, value);
}

/* Arguments arrive after the begin is written, and both viewers take them from the end. */
WISPI_PRIVATE void wispi_put_details(wispi_chrome *chrome, const wispi_event *end)
{
    wispi_builder scratch = wispi_build(chrome->scratch, sizeof chrome->scratch);
    chrome->has_arguments = false;
    wispi_list_arguments(chrome->trace, end, &scratch, wispi_put_argument, chrome);
    if (chrome->has_arguments)
        WISPI_PUT(chrome, "}");
}

WISPI_PRIVATE void wispi_close_counter(wispi_chrome *chrome, const char *key, wispi_value value)
{
    chrome->has_arguments = false;
    wispi_put_argument(chrome, wispi_c_string(key), value);
    WISPI_PUT(chrome, "}}");
}

WISPI_INTERNAL void wispi_chrome_counter(wispi_chrome *chrome, const wispi_event *event,
                                         wispi_string name, const char *key, wispi_value value)
{
    wispi_open_event(chrome, 'C', event->time, wispi_row_of(chrome, event));
    WISPI_PUT(chrome, ",\"name\":");
    wispi_put_string(chrome, name);
    wispi_close_counter(chrome, key, value);
}

WISPI_PRIVATE void wispi_put_point(wispi_chrome *chrome, const wispi_event *event)
{
    wispi_bytes values = event->values;
    wispi_value value;
    switch (event->kind) {
    case WISPI_MARK:
    case WISPI_NOTE:
        wispi_open_event(chrome, 'i', event->time, wispi_row_of(chrome, event));
        wispi_put_title(chrome, event->kind, event->site, event->values);
        WISPI_PUT(chrome, "}");
        break;
    case WISPI_COUNTER:
        value = wispi_take_value(&values);
        if (!wispi_is_finite(value))
            break;
        wispi_open_event(chrome, 'C', event->time, wispi_row_of(chrome, event));
        wispi_put_title(chrome, event->kind, event->site, event->values);
        wispi_close_counter(chrome, "value", value);
        break;
    case WISPI_FRAME_BEGIN:
    case WISPI_FRAME_END:
        wispi_slice_frame(&chrome->frames, chrome->trace, event, chrome->last_time);
        break;
    default:
        break;
    }
}

WISPI_PRIVATE void wispi_put_tips(wispi_chrome *chrome, const wispi_event *event,
                                  const wispi_tip *tips, size_t count)
{
    const wispi_tip *tip;
    for (tip = tips; tip < tips + count; tip++) {
        wispi_open_event(chrome, tip->is_head ? 'f' : 's', event->time,
                         wispi_row_of(chrome, event));
        WISPI_PUT(chrome, ",\"name\":");
        wispi_put_name(chrome, tip->name);
        WISPI_PUT(chrome, ",\"cat\":");
        wispi_put_string(chrome, wispi_c_string(tip->category));
        WISPI_PUT(chrome, ",\"id\":");
        wispi_put_number(chrome, tip->id);
        if (tip->is_head)
            WISPI_PUT(chrome, ",\"bp\":\"e\"");
        WISPI_PUT(chrome, "}");
    }
}

/* Most events are a bare begin or end, on the last one's row and later than it. This writes those
 * with one test for room, and returns false for any other. */
WISPI_INLINE bool wispi_put_plain_event(wispi_chrome *chrome, const wispi_event *event)
{
    bool is_end = event->kind == WISPI_END;
    wispi_phrase row = chrome->last_row, title;
    const char *phrases = (const char *)chrome->phrases.items;
    char *at;
    if ((!is_end && event->kind != WISPI_BEGIN) || event->site >= chrome->titles.count / 2)
        return false;
    title = *WISPI_AT(wispi_phrase, chrome->titles, 2 * (size_t)event->site + is_end);
    /* A size of zero wraps round: that phrase is not made yet. */
    if (((title.size - 1) | (row.size - 1)) >= WISPI_SHORT_PHRASE || event->span->flags ||
        event->values.at != event->values.end || event->time == chrome->last_time ||
        wispi_key(event->lane, event->track) != chrome->last_row_key || !chrome->has_events)
        return false;
    at = wispi_put_head(chrome, is_end ? 'E' : 'B', event->time);
    *at++ = '2';
    WISPI_MEMCPY(at, phrases + row.start, WISPI_SHORT_PHRASE);
    at += row.size;
    WISPI_MEMCPY(at, phrases + title.start, WISPI_SHORT_PHRASE);
    at += title.size;
    *at++ = '}';
    chrome->at = at;
    chrome->ties = 0;
    chrome->last_time = event->time;
    return true;
}

/* Tips go inside the slice: after its begin, and before its end. */
WISPI_INTERNAL void wispi_chrome_event(void *context, const wispi_event *event,
                                       const wispi_tip *tips, size_t count)
{
    wispi_chrome *chrome = (wispi_chrome *)context;
    if (!count && wispi_put_plain_event(chrome, event))
        return;
    if (event->kind == WISPI_BEGIN) {
        wispi_open_event(chrome, 'B', event->time, wispi_row_of(chrome, event));
        wispi_put_span_title(chrome, WISPI_BEGIN, event->site, event->values);
        WISPI_PUT(chrome, "}");
    } else if (event->kind != WISPI_END) {
        wispi_put_point(chrome, event);
    }
    if (WISPI_UNLIKELY(count))
        wispi_put_tips(chrome, event, tips, count);
    if (event->kind == WISPI_END) {
        bool has_details = event->values.at != event->values.end;
        wispi_open_event(chrome, 'E', event->time, wispi_row_of(chrome, event));
        if (!chrome->for_compass)
            wispi_put_span_title(chrome, WISPI_END, event->site,
                                 has_details ? wispi_begin_values(event->values) : event->values);
        if (has_details || event->span->flags)
            wispi_put_details(chrome, event);
        WISPI_PUT(chrome, "}");
    }
}

WISPI_PRIVATE void wispi_put_ending(wispi_chrome *chrome)
{
    const wispi_trace *trace = chrome->trace;
    uint64_t lost = wispi_count_losses(trace).events;
    size_t i;
    if (lost && chrome->rows.count) {
        wispi_open_event(chrome, 'i', chrome->last_time, *WISPI_AT(wispi_phrase, chrome->rows, 0));
        WISPI_PUT(chrome, ",\"s\":\"g\",\"name\":\"wisp: ");
        wispi_put_number(chrome, lost);
        WISPI_PUT(chrome, " events were lost\"}");
    }
    wispi_need(chrome, 0);
    if (!chrome->has_events)
        WISPI_PUT(chrome, "[");
    if (chrome->for_compass) { /* It finds events by their braces alone. */
        WISPI_PUT(chrome, "\n]}\n");
        return;
    }
    WISPI_PUT(chrome, "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"lost\":");
    wispi_put_number(chrome, lost);
    WISPI_PUT(chrome, ",\"info\":[");
    for (i = 0; i < trace->facts.count; i++) {
        const wispi_fact *fact = WISPI_AT(wispi_fact, trace->facts, i);
        wispi_put(chrome, i ? ",[" : "[", i ? 2 : 1);
        wispi_put_name(chrome, fact->key);
        WISPI_PUT(chrome, ",");
        wispi_put_name(chrome, fact->text);
        WISPI_PUT(chrome, "]");
    }
    WISPI_PUT(chrome, "]}}\n");
}

WISPI_INTERNAL bool wispi_chrome_end(wispi_chrome *chrome)
{
    wispi_end_frame_slices(&chrome->frames, chrome->last_time);
    wispi_put_ending(chrome);
    while (chrome->at != chrome->buffer.items)
        wispi_flush_json(chrome);
    wispi_array_free(&chrome->buffer);
    wispi_array_free(&chrome->phrases);
    wispi_array_free(&chrome->titles);
    wispi_array_free(&chrome->pids);
    wispi_array_free(&chrome->rows);
    wispi_array_free(&chrome->tids);
    wispi_map_free(&chrome->row_numbers);
    wispi_map_free(&chrome->frame_rows);
    wispi_map_free(&chrome->ids.taken);
    return !chrome->failed;
}
