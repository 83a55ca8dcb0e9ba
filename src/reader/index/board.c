/* A board leaves out whatever a reader can work out: its process, the sites of its functions, and
 * the count of events in a chunk that is still in memory. */
#include "reader/index/trace.h"

#include <stdio.h>

WISPI_INTERNAL bool wispi_is_sent_header(const wispi_file_header *header)
{
    return !memcmp(header->magic, WISPI_FILE_MAGIC, sizeof header->magic) &&
           header->check == wispi_file_check(header) && header->flags & WISPI_FILE_BOARD &&
           header->seal == wispi_file_seal(header);
}

WISPI_INTERNAL bool wispi_continues(const wispi_file_header *first, const wispi_file_header *second)
{
    return first->start.tick == second->start.tick && !first->stopped &&
           first->ticks_per_second == second->ticks_per_second &&
           (int32_t)(second->chunks - first->chunks) >= 0;
}

WISPI_INTERNAL void wispi_take_progress(wispi_file_header *first, const wispi_file_header *second)
{
    first->lost = second->lost;
    first->chunks = second->chunks;
    first->events = second->events;
    first->stopped = second->stopped;
}

/* Its id keeps the functions of one recording apart from those of another. */
WISPI_PRIVATE uint32_t wispi_firmware_site(wispi_trace *trace, const wispi_source *source)
{
    wispi_site_info module = {0, 0, 0, 0, WISPI_SITE_MODULE | WISPI_SITE_FIRMWARE, 0, 0};
    char id[24];
    snprintf(id, sizeof id, "%llx", (unsigned long long)source->header.id);
    module.name = wispi_intern(&trace->strings, wispi_c_string(id));
    return wispi_intern(&trace->sites, wispi_string_of((const char *)&module, sizeof module));
}

WISPI_PRIVATE void wispi_add_address_site(wispi_trace *trace, uint32_t process, uint32_t id)
{
    wispi_site_info site = {0, 0, 0, 0, WISPI_SITE_FUNCTION | (uint32_t)WISPI_SITE_SCOPED, 0, 0};
    uint32_t *number = wispi_map_at(&trace->site_numbers, wispi_key(process, id));
    if (*number)
        return;
    site.category = wispi_intern(&trace->strings, wispi_c_string("function"));
    wispi_place_function(trace, wispi_firmware_site(trace, wispi_source_of(trace, process)),
                         (id - WISPI_FIRST_ADDRESS_SITE) & ~1u, &site);
    *number = wispi_intern(&trace->sites, wispi_string_of((const char *)&site, sizeof site));
}

WISPI_INTERNAL void wispi_survey_board_chunk(wispi_trace *trace, wispi_chunk *chunk,
                                             wispi_array *buffer)
{
    wispi_bytes events;
    wispi_raw_event event;
    uint32_t counted = 0;
    wispi_load_chunk(trace, chunk, buffer, &events);
    while (wispi_take_event(&events, &event)) {
        counted += wispi_is_counted(event.kind);
        if (event.kind != WISPI_BEGIN && event.kind != WISPI_OPEN_SPAN)
            continue;
        if (event.site >= WISPI_FIRST_ADDRESS_SITE)
            wispi_add_address_site(trace, chunk->process, event.site);
        else if (!wispi_map_get(&trace->site_numbers, wispi_key(chunk->process, event.site)))
            wispi_process_at(trace, chunk->process)->names_incomplete = true;
    }
    if (chunk->in_slot)
        chunk->events = counted;
}

/* A stopped board says how many events it had, so the loss of its last chunks is counted too. */
WISPI_PRIVATE void wispi_stop_board(wispi_trace *trace, uint32_t number, uint32_t known_events)
{
    wispi_process_info *process = wispi_process_at(trace, number);
    const wispi_file_header *header = &wispi_source_of(trace, number)->header;
    wispi_process_end *end;
    if (!header->stopped || process->end_count)
        return;
    if ((int32_t)(header->events - known_events) > 0)
        trace->uncounted_lost += header->events - known_events;
    process->state = WISPI_PROCESS_STOPPED;
    process->first_end = trace->process_ends.count;
    process->end_count = 1;
    end = WISPI_PUSH(wispi_process_end, trace->process_ends);
    end->at.tick = header->stopped - 1;
    end->stopped = true;
}

WISPI_INTERNAL void wispi_finish_boards(wispi_trace *trace)
{
    wispi_map events; /* By process, modulo 2^32. */
    uint32_t i;
    memset(&events, 0, sizeof events);
    for (i = 0; i < trace->tracks.count; i++) {
        const wispi_track_info *track = wispi_track_at(trace, i);
        *wispi_map_at(&events, track->process) += (uint32_t)track->events;
    }
    for (i = 0; i < trace->processes.count; i++) {
        wispi_process_info *process = wispi_process_at(trace, i);
        if (process->is_tool || !wispi_is_board(wispi_source_of(trace, i)))
            continue;
        process->pid = process->source + 1;
        process->program = process->command =
            wispi_intern(&trace->strings, wispi_c_string("board"));
        wispi_stop_board(trace, i, wispi_map_get(&events, i));
    }
    wispi_map_free(&events);
}
