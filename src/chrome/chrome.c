#include "chrome/writing.h"

/* Every string makes sure of room for itself and for this much punctuation and numbers after it. */
enum { WISPI_CHROME_SLACK = 512, WISPI_SPARE_IDS = 1 << 30 };

WISPI_PRIVATE void wispi_flush(wispi_chrome *chrome)
{
    char *start = (char *)chrome->buffer.items;
    if (!chrome->failed && !chrome->write(chrome->context, start, (size_t)(chrome->at - start)))
        chrome->failed = true;
    chrome->at = start;
}

WISPI_INLINE void wispi_need(wispi_chrome *chrome, size_t size)
{
    size_t used = (size_t)(chrome->at - (char *)chrome->buffer.items);
    if (WISPI_UNLIKELY(used + size + WISPI_CHROME_SLACK > WISPI_CHROME_BUFFER))
        wispi_flush(chrome);
}

WISPI_INTERNAL void wispi_put_number(wispi_chrome *chrome, uint64_t number)
{
    char digits[40] = {0}, *first = digits + 20;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    WISPI_MEMCPY(chrome->at, first, 20); /* A fixed size is a few moves, and there is slack. */
    chrome->at += digits + 20 - first;
}

/* Trace Compass ignores backslashes and misreads raw UTF-8. Perfetto rejects surrogates. */
WISPI_INTERNAL void wispi_put_string(wispi_chrome *chrome, wispi_string text)
{
    char *at;
    wispi_need(chrome, 6 * text.size);
    at = chrome->at;
    *at++ = '"';
    while (text.size) {
        const char *start = text.bytes;
        uint32_t character = (unsigned char)*start;
        int shift;
        if (character >= ' ' && character < 0x7f && character != '"' && character != '\\') {
            *at++ = *text.bytes++;
            text.size--;
            continue;
        }
        character = wispi_take_character(&text);
        character = character == WISPI_INVALID_UTF8 ? 0xfffd : character;
        if (character > 0xffff) {
            at = (char *)memcpy(at, start, 4) + 4;
            continue;
        }
        *at++ = '\\';
        *at++ = 'u';
        for (shift = 12; shift >= 0; shift -= 4)
            *at++ = "0123456789abcdef"[character >> shift & 15];
    }
    *at++ = '"';
    chrome->at = at;
}

WISPI_INTERNAL void wispi_put_name(wispi_chrome *chrome, uint32_t string)
{
    wispi_put_string(chrome, wispi_trace_string(chrome->trace, string));
}

WISPI_PRIVATE void wispi_put_json_value(wispi_chrome *chrome, wispi_value value)
{
    wispi_builder text = wispi_build(chrome->scratch, sizeof chrome->scratch);
    wispi_render_value(&text, value);
    if (wispi_is_finite(value))
        wispi_put(chrome, text.bytes, text.size);
    else
        wispi_put_string(chrome, wispi_built(&text));
}

/* Both viewers multiply a double by 1000; one rounds and one truncates. A last digit of 2 makes
 * both exact. */
WISPI_INTERNAL void wispi_open_event(wispi_chrome *chrome, char phase, int64_t time,
                                     const wispi_row *row)
{
    unsigned ns = (unsigned)((uint64_t)time % 1000);
    char fraction[] = {'.', (char)('0' + ns / 100), (char)('0' + ns / 10 % 10),
                       (char)('0' + ns % 10), '2'};
    wispi_need(chrome, 0);
    if (chrome->has_events)
        WISPI_PUT(chrome, ",\n");
    chrome->has_events = true;
    WISPI_PUT(chrome, "{\"ph\":\"?\",\"ts\":");
    chrome->at[-8] = phase;
    wispi_put_number(chrome, (uint64_t)time / 1000);
    wispi_put(chrome, fraction, sizeof fraction);
    WISPI_MEMCPY(chrome->at, row->text, sizeof row->text);
    chrome->at += row->size;
}

/* Ids must be distinct, positive and below 2^31. A system's are reused, and may be larger. */
WISPI_PRIVATE uint32_t wispi_distinct_id(wispi_chrome *chrome, bool is_thread, uint64_t wanted)
{
    if (wanted && wanted < WISPI_SPARE_IDS &&
        !(*wispi_map_at(&chrome->taken_ids, wispi_key(is_thread, (uint32_t)wanted)))++)
        return (uint32_t)wanted;
    return WISPI_SPARE_IDS + chrome->next_spare_id++;
}

WISPI_PRIVATE void wispi_put_label(wispi_chrome *chrome, const wispi_row *row, int64_t time,
                                   const char *what, wispi_string name)
{
    wispi_open_event(chrome, 'M', time, row);
    WISPI_PUT(chrome, ",\"name\":");
    wispi_put_string(chrome, wispi_c_string(what));
    WISPI_PUT(chrome, ",\"args\":{\"name\":");
    wispi_put_string(chrome, name);
    WISPI_PUT(chrome, "}}");
}

WISPI_INTERNAL void wispi_begin_row(wispi_chrome *chrome, wispi_row *row, uint32_t process,
                                    uint64_t tid, wispi_string name, int64_t time)
{
    const wispi_process_info *info = wispi_process_at(chrome->trace, process);
    uint32_t *pid = WISPI_AT(uint32_t, chrome->pids, process);
    wispi_builder text = wispi_build(row->text, sizeof row->text);
    bool is_first = !*pid;
    if (is_first)
        *pid = wispi_distinct_id(chrome, false, info->pid);
    wispi_add(&text, ",\"pid\":");
    wispi_add_number(&text, *pid);
    wispi_add(&text, ",\"tid\":");
    wispi_add_number(&text, wispi_distinct_id(chrome, true, tid));
    row->size = text.size;
    if (is_first)
        wispi_put_label(chrome, row, time, "process_name",
                        wispi_trace_string(chrome->trace, info->program));
    wispi_put_label(chrome, row, time, "thread_name", name);
}

WISPI_PRIVATE const wispi_row *wispi_add_row(wispi_chrome *chrome, uint32_t number, uint32_t lane,
                                             int64_t time)
{
    const wispi_track_info *track = wispi_track_at(chrome->trace, number);
    wispi_row *row = WISPI_PUSH(wispi_row, chrome->rows);
    wispi_builder text = wispi_build(chrome->scratch, sizeof chrome->scratch);
    wispi_string name = wispi_trace_string(chrome->trace, track->name);
    *wispi_map_at(&chrome->row_numbers, wispi_key(lane, number)) = (uint32_t)chrome->rows.count;
    wispi_add_bytes(&text, name.bytes, name.size);
    if (lane) {
        wispi_add(&text, " #");
        wispi_add_number(&text, (uint64_t)lane + 1);
    }
    wispi_begin_row(chrome, row, track->process, track->tid, wispi_built(&text), time);
    if (track->has_order) {
        wispi_open_event(chrome, 'M', time, row);
        WISPI_PUT(chrome, ",\"name\":\"thread_sort_index\",\"args\":{\"sort_index\":");
        wispi_put_json_value(chrome,
                             wispi_int(WISPI_MAX(WISPI_MIN(track->order, INT32_MAX), INT32_MIN)));
        WISPI_PUT(chrome, "}}");
    }
    return row;
}

WISPI_INTERNAL void wispi_chrome_begin(wispi_chrome *chrome, const wispi_trace *trace,
                                       wispi_output *write, void *context)
{
    uint32_t i;
    memset(chrome, 0, sizeof *chrome);
    chrome->trace = trace;
    chrome->write = write;
    chrome->context = context;
    wispi_reserve(&chrome->buffer, WISPI_CHROME_BUFFER);
    chrome->at = (char *)chrome->buffer.items;
    wispi_extend(&chrome->pids, sizeof(uint32_t), trace->processes.count);
    WISPI_PUT(chrome, "{\"traceEvents\":[\n");
    for (i = 0; i < trace->tracks.count; i++)
        if (!wispi_track_at(trace, i)->hidden)
            wispi_add_row(chrome, i, 0, 0);
}

WISPI_PRIVATE void wispi_put_title(wispi_chrome *chrome, const wispi_event *event,
                                   const char *category)
{
    wispi_builder scratch = wispi_build(chrome->scratch, sizeof chrome->scratch);
    wispi_string own =
        wispi_trace_string(chrome->trace, wispi_site_at(chrome->trace, event->site)->category);
    WISPI_PUT(chrome, ",\"name\":");
    wispi_put_string(chrome, wispi_label(chrome->trace, event->site, event->values, &scratch));
    if (category || own.size) {
        WISPI_PUT(chrome, ",\"cat\":");
        wispi_put_string(chrome, category ? wispi_c_string(category) : own);
    }
}

/* Work and remarks share an object with the arguments, whose names come first. */
WISPI_PRIVATE void wispi_put_free_key(wispi_chrome *chrome, wispi_bytes details, wispi_string key,
                                      const char *suffix)
{
    wispi_builder text = wispi_build(chrome->scratch, sizeof chrome->scratch);
    wispi_detail other;
    wispi_add_bytes(&text, key.bytes, key.size);
    while (wispi_take_detail(&details, &other))
        if (other.kind == WISPI_ARG &&
            wispi_same(wispi_trace_string(chrome->trace, other.key), key))
            wispi_add(&text, suffix);
    wispi_put_string(chrome, wispi_built(&text));
}

/* Arguments arrive after the begin is written, and both viewers take them from the end. */
WISPI_PRIVATE void wispi_put_details(wispi_chrome *chrome, const wispi_event *event)
{
    uint32_t flags = event->span->flags;
    wispi_bytes rest = event->values;
    wispi_detail detail;
    bool any = false;
    while (rest.at != rest.end && wispi_take_detail(&rest, &detail)) {
        if (detail.kind == WISPI_BEGIN)
            continue;
        wispi_put(chrome, any ? "," : ",\"args\":{", any ? 1 : 9);
        any = true;
        if (detail.kind == WISPI_ARG)
            wispi_put_name(chrome, detail.key);
        else
            wispi_put_free_key(chrome, event->values, wispi_trace_string(chrome->trace, detail.key),
                               " (work)");
        WISPI_PUT(chrome, ":");
        wispi_put_json_value(chrome, wispi_take_value(&detail.values));
    }
    if (flags && *wispi_span_remark(flags)) {
        wispi_put(chrome, any ? "," : ",\"args\":{", any ? 1 : 9);
        any = true;
        wispi_put_free_key(chrome, event->values, wispi_c_string("wisp"), " (remark)");
        WISPI_PUT(chrome, ":");
        wispi_put_string(chrome, wispi_c_string(wispi_span_remark(flags)));
    }
    if (any)
        WISPI_PUT(chrome, "}");
}

WISPI_INTERNAL const wispi_row *wispi_row_of(wispi_chrome *chrome, const wispi_event *event)
{
    uint32_t number = wispi_map_get(&chrome->row_numbers, wispi_key(event->lane, event->track));
    return number ? WISPI_AT(wispi_row, chrome->rows, number - 1)
                  : wispi_add_row(chrome, event->track, event->lane, event->time);
}

WISPI_INTERNAL void wispi_put_event(wispi_chrome *chrome, const wispi_event *event)
{
    const wispi_row *row = wispi_row_of(chrome, event);
    wispi_bytes values = event->values;
    wispi_value value;
    switch (event->kind) {
    case WISPI_BEGIN:
        wispi_open_event(chrome, 'B', event->time, row);
        wispi_put_title(chrome, event, NULL);
        break;
    case WISPI_END:
        wispi_open_event(chrome, 'E', event->time, row);
        wispi_put_details(chrome, event);
        break;
    case WISPI_MARK:
    case WISPI_NOTE:
        wispi_open_event(chrome, 'i', event->time, row);
        wispi_put_title(chrome, event, event->kind == WISPI_NOTE ? "note" : NULL);
        break;
    case WISPI_COUNTER:
        value = wispi_take_value(&values);
        if (!wispi_is_finite(value))
            return;
        wispi_open_event(chrome, 'C', event->time, row);
        wispi_put_title(chrome, event, NULL);
        WISPI_PUT(chrome, ",\"args\":{\"value\":");
        wispi_put_json_value(chrome, value);
        WISPI_PUT(chrome, "}");
        break;
    case WISPI_FRAME_BEGIN:
    case WISPI_FRAME_END:
        wispi_put_frame(chrome, event);
        return;
    default:
        return;
    }
    WISPI_PUT(chrome, "}");
    chrome->last_time = event->time;
}

WISPI_PRIVATE void wispi_put_ending(wispi_chrome *chrome)
{
    const wispi_trace *trace = chrome->trace;
    uint64_t lost = wispi_count_losses(trace).events;
    size_t i;
    if (lost && chrome->rows.count) {
        wispi_open_event(chrome, 'i', chrome->last_time, WISPI_AT(wispi_row, chrome->rows, 0));
        WISPI_PUT(chrome, ",\"s\":\"g\",\"name\":\"wisp: ");
        wispi_put_number(chrome, lost);
        WISPI_PUT(chrome, " events were lost\"}");
    }
    wispi_need(chrome, 0);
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
    wispi_close_arrows(chrome);
    wispi_close_frame_rows(chrome);
    wispi_put_ending(chrome);
    wispi_flush(chrome);
    wispi_array_free(&chrome->buffer);
    wispi_array_free(&chrome->pids);
    wispi_array_free(&chrome->rows);
    wispi_map_free(&chrome->row_numbers);
    wispi_map_free(&chrome->taken_ids);
    return !chrome->failed;
}
