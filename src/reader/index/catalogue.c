/* Reads the names streams: processes, sites, threads and facts. */
#include "reader/index/render.h"

WISPI_INTERNAL uint32_t wispi_intern_value(wispi_trace *trace, wispi_value value)
{
    char bytes[WISPI_MAX_RENDERED];
    wispi_builder text = wispi_build(bytes, WISP_MAX_TEXT + sizeof WISPI_ELLIPSIS);
    if (wispi_is_text(value))
        wispi_render_value(&text, value);
    return wispi_intern(&trace->strings, wispi_built(&text));
}

WISPI_INTERNAL uint32_t wispi_intern_label(wispi_trace *trace, wispi_bytes values)
{
    char bytes[WISPI_MAX_RENDERED];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    wispi_value format = wispi_take_value(&values);
    if (!wispi_is_text(format))
        return wispi_intern_value(trace, wispi_take_value(&values));
    wispi_render_format(&text, wispi_string_of(format.as.text, format.size), values);
    return wispi_intern(&trace->strings, wispi_built(&text));
}

WISPI_PRIVATE wispi_sync_point wispi_take_pair(wispi_source *source, wispi_bytes *values)
{
    wispi_sync_point pair;
    pair.tick = wispi_take_integer(values);
    pair.ns = wispi_take_integer(values);
    wispi_note_pair(source, pair);
    return pair;
}

/* A trace that was cut at some time keeps its names, which tell of later ends. */
WISPI_PRIVATE bool wispi_is_after_cut(const wispi_source *source, wispi_sync_point at)
{
    return source->header.taken_ns && at.ns > source->header.taken_ns &&
           !source->header.ticks_per_second;
}

WISPI_PRIVATE void wispi_read_process(wispi_trace *trace, wispi_process_info *process,
                                      wispi_bytes values)
{
    char bytes[WISPI_MAX_RENDERED];
    wispi_builder command = wispi_build(bytes, sizeof bytes);
    wispi_value arguments;
    size_t i;
    process->pid = wispi_take_integer(&values);
    process->parent_pid = wispi_take_integer(&values);
    arguments = wispi_take_value(&values);
    process->event_ticks = wispi_take_integer(&values);
    if (wispi_is_text(arguments))
        wispi_render_value(&command, arguments);
    process->program = wispi_intern(&trace->strings, wispi_file_name(wispi_c_string(bytes)));
    arguments = wispi_take_value(&values);
    if (wispi_is_text(arguments) && arguments.size)
        process->program = wispi_intern_value(trace, arguments);
    while (command.size && !bytes[command.size - 1]) /* A changed title may be padded. */
        command.size--;
    for (i = 0; i < command.size; i++)
        if (!bytes[i])
            bytes[i] = ' ';
    process->command = wispi_intern(&trace->strings, wispi_built(&command));
}

WISPI_PRIVATE void wispi_read_site(wispi_trace *trace, uint32_t process, wispi_raw_event event)
{
    wispi_site_info site = {0, 0, 0, 0, 0, 0, 0};
    const wispi_site_info *known =
        wispi_site_at(trace, wispi_map_get(&trace->site_numbers, wispi_key(process, event.site)));
    wispi_string name;
    uint32_t number;
    site.flags = (uint32_t)wispi_take_integer(&event.values) & 0xffff;
    site.line = (uint32_t)wispi_take_integer(&event.values);
    site.name = wispi_intern_value(trace, wispi_take_value(&event.values));
    site.file = wispi_intern_value(trace, wispi_take_value(&event.values));
    site.category = wispi_intern_value(trace, wispi_take_value(&event.values));
    if (site.flags & WISPI_SITE_FUNCTION)
        wispi_read_function(trace, process, event.values, &site);
    /* A function that is read again may have been named since, and would then seem another. */
    if (site.module && site.module == known->module && site.address == known->address)
        return;
    name = wispi_trace_string(trace, site.name);
    if (site.flags & WISPI_SITE_FORMAT &&
        (wispi_same(name, wispi_c_string("%s")) || wispi_same(name, wispi_c_string("%.*s"))))
        site.flags |= WISPI_SITE_BY_TEXT;
    number = wispi_add_site(trace, &site);
    if (site.flags & WISPI_SITE_PROBE && !(site.flags & WISPI_SITE_FUNCTION) &&
        wispi_same(wispi_trace_string(trace, site.name), wispi_c_string("malloc")))
        wispi_process_at(trace, process)->malloc_pool = number;
    *wispi_map_at(&trace->site_numbers, wispi_key(process, event.site)) = number;
}

WISPI_PRIVATE void wispi_read_symbol(wispi_trace *trace, uint32_t process, wispi_raw_event event)
{
    wispi_site_info *symbol = WISPI_PUSH(wispi_site_info, trace->symbols);
    symbol->module = wispi_map_get(&trace->site_numbers, wispi_key(process, event.site));
    symbol->address = wispi_take_integer(&event.values);
    symbol->line = (uint32_t)wispi_take_integer(&event.values);
    symbol->name = wispi_intern_value(trace, wispi_take_value(&event.values));
    symbol->file = wispi_intern_value(trace, wispi_take_value(&event.values));
}

WISPI_INTERNAL wispi_track_info *wispi_thread_track(wispi_trace *trace, uint32_t process,
                                                    uint32_t stream)
{
    uint32_t *number = wispi_map_at(&trace->track_numbers, wispi_key(process, stream));
    if (!*number) {
        wispi_track_info *track = WISPI_PUSH(wispi_track_info, trace->tracks);
        track->process = process;
        track->stream = stream;
        track->is_thread = true;
        *number = (uint32_t)trace->tracks.count;
    }
    return wispi_track_at(trace, *number - 1);
}

WISPI_PRIVATE void wispi_read_thread(wispi_trace *trace, uint32_t process, wispi_raw_event event)
{
    wispi_track_info *track = wispi_thread_track(trace, process, event.site);
    if (event.kind == WISPI_THREAD) {
        track->tid = wispi_take_integer(&event.values);
        track->name = wispi_intern_value(trace, wispi_take_value(&event.values));
    } else if (event.kind == WISPI_THREAD_NAME) {
        track->name = wispi_intern_label(trace, event.values);
        track->is_named = track->name != 0;
    } else if (event.kind == WISPI_THREAD_ORDER) {
        track->order = (int64_t)wispi_take_integer(&event.values);
        track->has_order = true;
    } else {
        track->ended_at = wispi_take_pair(wispi_source_of(trace, process), &event.values);
        track->events_at_end = wispi_take_integer(&event.values);
        track->has_ended = !wispi_is_after_cut(wispi_source_of(trace, process), track->ended_at);
    }
}

WISPI_PRIVATE void wispi_read_fact(wispi_trace *trace, uint32_t process, wispi_raw_event event)
{
    uint32_t site = wispi_map_get(&trace->site_numbers, wispi_key(process, event.site));
    wispi_fact fact;
    uint32_t *number;
    fact.process = process;
    fact.key = wispi_site_at(trace, site)->name;
    fact.text = wispi_intern_label(trace, event.values);
    number = wispi_map_at(&trace->fact_numbers, wispi_key(process, fact.key));
    if (!*number) {
        (void)WISPI_PUSH(wispi_fact, trace->facts);
        *number = (uint32_t)trace->facts.count;
    }
    *WISPI_AT(wispi_fact, trace->facts, *number - 1) = fact;
}

/* Of several traces that hold a file, the first gives it. */
WISPI_PRIVATE void wispi_read_source_text(wispi_trace *trace, uint32_t process,
                                          wispi_raw_event event)
{
    uint32_t site = wispi_map_get(&trace->site_numbers, wispi_key(process, event.site));
    uint32_t *number = wispi_map_at(&trace->text_numbers, wispi_site_at(trace, site)->file);
    uint64_t offset = wispi_take_integer(&event.values);
    wispi_value piece = wispi_take_value(&event.values);
    wispi_array *text;
    if (!*number) {
        (void)WISPI_PUSH(wispi_array, trace->texts);
        *number = (uint32_t)trace->texts.count;
    }
    text = WISPI_AT(wispi_array, trace->texts, *number - 1);
    if (!wispi_is_text(piece) || offset != text->count ||
        trace->text_bytes + piece.size > WISPI_MAX_SOURCES)
        return;
    memcpy(wispi_extend(text, 1, piece.size), piece.as.text, piece.size);
    trace->text_bytes += piece.size;
}

WISPI_PRIVATE void wispi_read_process_end(wispi_trace *trace, uint32_t number, wispi_bytes values)
{
    wispi_process_info *process = wispi_process_at(trace, number);
    wispi_sync_point at = wispi_take_pair(wispi_source_of(trace, number), &values);
    uint64_t why = wispi_take_integer(&values);
    wispi_process_end *end;
    if (wispi_is_after_cut(wispi_source_of(trace, number), at))
        return;
    process->state =
        why == WISPI_PROCESS_EXITED || why == WISPI_PROCESS_STOPPED ? (uint32_t)why : 0;
    trace->uncounted_lost += wispi_take_integer(&values);
    if (!process->state)
        return;
    if (!process->end_count++)
        process->first_end = trace->process_ends.count;
    end = WISPI_PUSH(wispi_process_end, trace->process_ends);
    end->at = at;
    end->stopped = why == WISPI_PROCESS_STOPPED;
}

WISPI_PRIVATE void wispi_read_result(wispi_source *source, wispi_bytes values)
{
    source->result_at = wispi_take_pair(source, &values);
    source->has_result = !wispi_is_after_cut(source, source->result_at);
    source->result_pid = wispi_take_integer(&values);
    source->result_status = wispi_take_integer(&values);
    source->result_signal = wispi_take_integer(&values);
}

WISPI_INTERNAL void wispi_read_names(wispi_trace *trace, wispi_chunk *chunk, wispi_array *buffer)
{
    uint32_t process = chunk->process;
    wispi_bytes rest;
    wispi_raw_event event;
    wispi_load_chunk(trace, chunk, buffer, &rest);
    while (wispi_take_event(&rest, &event)) {
        switch (event.kind) {
        case WISPI_PROCESS:
            wispi_read_process(trace, wispi_process_at(trace, process), event.values);
            break;
        case WISPI_SITE:
            wispi_read_site(trace, process, event);
            break;
        case WISPI_SYMBOL:
            wispi_read_symbol(trace, process, event);
            break;
        case WISPI_STACK:
            wispi_read_stack(trace, process, event);
            break;
        case WISPI_PLACE:
            wispi_read_place(trace, process, event);
            break;
        case WISPI_SOURCE_TEXT:
            wispi_read_source_text(trace, process, event);
            break;
        case WISPI_PROBE_REMOVED:
            *WISPI_PUSH(uint32_t, trace->removed_probes) =
                wispi_map_get(&trace->site_numbers, wispi_key(process, event.site));
            break;
        case WISPI_MEMORY: /* It is large, and only the heap's readers want it. */
            if (!chunk->holds_memory)
                (void)wispi_intern(&trace->strings, wispi_c_string(WISPI_RESIDENT_NAME));
            chunk->holds_memory = true;
            break;
        case WISPI_TASK:
            wispi_read_task(trace, process, event);
            break;
        case WISPI_THREAD:
        case WISPI_THREAD_NAME:
        case WISPI_THREAD_ORDER:
        case WISPI_THREAD_END:
            wispi_read_thread(trace, process, event);
            break;
        case WISPI_FIBER_LABEL:
            wispi_read_fiber_label(trace, process, event);
            break;
        case WISPI_INFO:
            wispi_read_fact(trace, process, event);
            break;
        case WISPI_PROCESS_END:
            wispi_read_process_end(trace, process, event.values);
            break;
        case WISPI_RESULT:
            wispi_read_result(wispi_source_of(trace, process), event.values);
            break;
        default:
            chunk->unknown_events++;
        }
    }
    chunk->damaged = chunk->damaged || rest.at != rest.end;
}

/* A new thread has its program's name from the system, cut to 15 bytes, which says nothing. */
WISPI_INTERNAL void wispi_name_threads(wispi_trace *trace)
{
    size_t i;
    for (i = 0; i < trace->tracks.count; i++) {
        wispi_track_info *track = wispi_track_at(trace, i);
        const wispi_process_info *process = wispi_process_at(trace, track->process);
        wispi_string program = wispi_trace_string(trace, process->program);
        char bytes[32];
        wispi_builder name = wispi_build(bytes, sizeof bytes);
        program.size = WISPI_MIN(program.size, (size_t)15);
        if (track->is_named || !track->is_thread)
            continue;
        if (wispi_is_board(wispi_source_of(trace, track->process))) {
            wispi_add(&name, "core ");
            wispi_add_number(&name, (track->stream - 1) / 2);
            wispi_add(&name, track->stream % 2 ? "" : " interrupts");
        } else if (track->tid && track->tid == process->pid) {
            wispi_add(&name, "main");
        } else if (!track->name ||
                   (track->tid && wispi_same(wispi_trace_string(trace, track->name), program))) {
            wispi_add(&name, "thread ");
            wispi_add_number(&name, track->tid ? track->tid : i + 1);
        }
        if (name.size)
            track->name = wispi_intern(&trace->strings, wispi_built(&name));
    }
}
