/* Puts the sources together: names, tracks, one time line, and the count of what is missing. */
#include "reader/events/explicit_times.h"

WISPI_PRIVATE void wispi_add_placeholders(wispi_trace *trace)
{
    wispi_site_info unknown = {0, 0, 0, 0, 0, 0, 0};
    wispi_intern(&trace->strings, wispi_c_string(""));
    unknown.name = wispi_intern(&trace->strings, wispi_c_string("(name lost)"));
    wispi_add_site(trace, &unknown);
}

WISPI_PRIVATE void wispi_sort_out_chunks(wispi_trace *trace, wispi_array *buffer)
{
    size_t i;
    for (i = 0; i < trace->chunks.count; i++) {
        wispi_chunk *chunk = wispi_chunk_at(trace, i);
        wispi_process_info *process = wispi_process_at(trace, chunk->process);
        bool is_first = !i || chunk[-1].process != chunk->process;
        wispi_track_info *track;
        if (chunk->is_kernel)
            continue;
        wispi_note_pair(wispi_source_of(trace, chunk->process), chunk->start);
        if (!chunk->stream) {
            wispi_read_names(trace, chunk, buffer);
            if (chunk->sequence >= WISPI_LABELS_SEQUENCE) {
                track = wispi_thread_track(trace, chunk->process, (uint32_t)chunk->sequence);
                track->events = chunk->events_before;
            } else if (chunk->damaged || chunk->sequence != (is_first ? 0 : chunk[-1].sequence + 1))
                process->names_incomplete = true;
            continue;
        }
        if (wispi_is_board(wispi_source_of(trace, chunk->process)))
            wispi_survey_board_chunk(trace, chunk, buffer);
        else /* A board that traces only functions needs no names. */
            process->names_incomplete = process->names_incomplete || is_first;
        track = wispi_thread_track(trace, chunk->process, chunk->stream);
        process->has_threads = true;
        if (!track->chunk_count++) {
            track->first_chunk = i;
            track->events = 0; /* Its chunks know better than its labels. */
        }
        track->events = WISPI_MAX(track->events, chunk->events_before + chunk->events);
    }
}

WISPI_PRIVATE bool wispi_is_snapshot(const wispi_source *source)
{
    return source->is_live || source->header.flags & WISPI_FILE_SNAPSHOT;
}

/* In a snapshot, a thread's end may be newer than its chunks. */
WISPI_PRIVATE void wispi_settle_ends(wispi_trace *trace)
{
    wispi_map latest;
    uint32_t i;
    memset(&latest, 0, sizeof latest);
    for (i = 0; i < trace->tracks.count; i++) {
        wispi_track_info *track = wispi_track_at(trace, i);
        if (!wispi_is_snapshot(wispi_source_of(trace, track->process)))
            track->events = WISPI_MAX(track->events, track->events_at_end);
        track->has_ended = track->has_ended && track->events >= track->events_at_end;
    }
    for (i = (uint32_t)trace->processes.count; i--;) {
        wispi_process_info *process = wispi_process_at(trace, i);
        if (process->is_unjoined)
            continue;
        process->was_replaced =
            (*wispi_map_at(&latest, wispi_key(process->source, (uint32_t)process->pid)))++ != 0;
    }
    wispi_map_free(&latest);
}

/* With no time of day, starts within a day are taken to be on one clock. Others are lined up. */
WISPI_PRIVATE uint64_t wispi_guess_lag(const wispi_source *source, const wispi_source *first)
{
    const uint64_t day = UINT64_C(86400000000000);
    uint64_t apart = wispi_start_ns(first) - wispi_start_ns(source);
    bool is_dated = source->header.wall_ns || first->header.wall_ns;
    return !is_dated && apart + day < 2 * day ? 0 : apart;
}

/* How far a source's system clock is behind the first source's. Within one boot of one machine it
 * is the same clock; otherwise the time of day is all there is to go by. */
WISPI_PRIVATE uint64_t wispi_clock_lag(const wispi_source *source, const wispi_source *first)
{
    uint64_t lag = (source->header.wall_ns - wispi_start_ns(source)) -
                   (first->header.wall_ns - wispi_start_ns(first));
    bool same_clock =
        !strcmp(source->header.host, first->header.host) && lag + 1000000000u < 2000000000u;
    if (wispi_is_imported(source) || wispi_is_imported(first))
        return source->header.wall_ns && first->header.wall_ns ? lag
                                                               : wispi_guess_lag(source, first);
    return same_clock ? 0 : lag;
}

WISPI_PRIVATE void wispi_choose_zero(wispi_trace *trace, wispi_array *buffer)
{
    wispi_source *sources = (wispi_source *)trace->sources.items;
    uint64_t zero = wispi_start_ns(sources), end = zero;
    size_t i;
    for (i = 0; i < trace->sources.count; i++) {
        uint64_t start = wispi_start_ns(sources + i) + wispi_clock_lag(sources + i, sources);
        zero = (int64_t)(start - zero) < 0 ? start : zero;
    }
    for (i = 0; i < trace->chunks.count; i++) {
        wispi_chunk *chunk = wispi_chunk_at(trace, i);
        uint64_t lag, last;
        if (!chunk->holds_explicit || !chunk->stream)
            continue;
        lag = wispi_clock_lag(wispi_source_of(trace, chunk->process), sources);
        last = wispi_survey_explicit(trace, chunk, buffer) + lag;
        if (chunk->holds_explicit && (int64_t)(chunk->explicit_from_ns + lag - zero) < 0)
            zero = chunk->explicit_from_ns + lag;
        if (chunk->holds_explicit && (int64_t)(last - end) > 0)
            end = last;
    }
    for (i = 0; i < trace->sources.count; i++)
        sources[i].zero_ns = zero - wispi_clock_lag(sources + i, sources);
    trace->end = wispi_time_of_ns(sources, end);
}

WISPI_PRIVATE void wispi_time_process(wispi_trace *trace, uint32_t number)
{
    wispi_process_info *process = wispi_process_at(trace, number);
    const wispi_source *source = wispi_source_of(trace, number);
    int64_t time = 0;
    size_t i;
    for (i = 0; i < process->end_count; i++) {
        wispi_process_end *end =
            WISPI_AT(wispi_process_end, trace->process_ends, process->first_end + i);
        int64_t exact = wispi_time_of(source, end->at);
        time = end->time = WISPI_MAX(time, exact);
    }
    /* A program that hung was in its open spans until it was killed, or until now. */
    if (!process->state && source->has_result && source->result_signal &&
        source->result_pid == process->pid)
        time = wispi_time_of(source, source->result_at);
    else if (!process->state && !process->was_replaced && process->has_threads &&
             source->header.taken_ns && source->header.clock != WISPI_CLOCK_CUSTOM)
        time = wispi_time_of_ns(source, source->header.taken_ns);
    process->last_time = time;
    process->event_ns =
        (int64_t)WISPI_MIN((double)process->event_ticks * source->rate / 256 + 0.5, 1e5);
}

WISPI_PRIVATE void wispi_time_track(wispi_trace *trace, uint32_t number, wispi_walk *walk)
{
    const wispi_track_info *track = wispi_track_at(trace, number);
    const wispi_source *source = wispi_source_of(trace, track->process);
    wispi_process_info *process = wispi_process_at(trace, track->process);
    size_t end = track->first_chunk + track->chunk_count, i;
    int64_t time = 0, ended = track->has_ended ? wispi_time_of(source, track->ended_at) : 0;
    wispi_event event;
    for (i = track->first_chunk; i < end; i++) {
        int64_t exact = wispi_time_of(source, wispi_chunk_at(trace, i)->start);
        time = wispi_chunk_at(trace, i)->time = WISPI_MAX(time, exact);
    }
    /* With no word of its end, only its last chunk tells how long it ran. */
    if (track->chunk_count && !track->has_ended && !process->state) {
        wispi_walk_shard(walk, trace, number, end - 1, end, wispi_all_time());
        while (wispi_walk_next(walk, &event))
            time = WISPI_MAX(time, event.time);
    }
    process->last_time = WISPI_MAX(process->last_time, WISPI_MAX(time, ended));
}

WISPI_INTERNAL void wispi_time_trace(wispi_trace *trace)
{
    wispi_walk walk;
    int64_t kernel_end;
    uint32_t i;
    memset(&walk, 0, sizeof walk);
    for (i = 0; i < trace->processes.count; i++)
        wispi_time_process(trace, i);
    for (i = 0; i < trace->tracks.count; i++)
        wispi_time_track(trace, i, &walk);
    for (i = 0; i < trace->processes.count; i++)
        trace->end = WISPI_MAX(trace->end, wispi_process_at(trace, i)->last_time);
    kernel_end = wispi_end_of_kernel(trace);
    trace->end = WISPI_MAX(trace->end, kernel_end);
    wispi_walk_free(&walk);
}

WISPI_INTERNAL void wispi_finish_trace(wispi_trace *trace)
{
    wispi_array buffer = {NULL, 0, 0};
    uint32_t i;
    wispi_add_placeholders(trace);
    wispi_sort_out_chunks(trace, &buffer);
    wispi_finish_boards(trace);
    wispi_settle_ends(trace);
    wispi_place_tasks(trace);
    wispi_name_threads(trace);
    wispi_survey_fibers(trace, &buffer);
    wispi_finish_places(trace);
    wispi_apply_symbols(trace);
    for (i = 0; i < trace->sources.count; i++) {
        wispi_source *source = WISPI_AT(wispi_source, trace->sources, i);
        if (!source->header_damaged)
            wispi_note_pair(source, source->header.start);
        wispi_fit_clock(source);
    }
    wispi_choose_zero(trace, &buffer);
    wispi_array_free(&buffer);
    wispi_time_trace(trace);
}

WISPI_INTERNAL uint64_t wispi_lost_on_track(const wispi_trace *trace, const wispi_track_info *track)
{
    uint64_t kept = 0;
    size_t i;
    for (i = 0; i < track->chunk_count; i++) {
        const wispi_chunk *chunk = wispi_chunk_at(trace, track->first_chunk + i);
        kept += chunk->damaged ? 0 : chunk->events;
    }
    return track->events - WISPI_MIN(kept, track->events);
}

/* Those of a damaged chunk, and of any that are missing before it. */
WISPI_PRIVATE uint64_t wispi_lost_kernel_events(const wispi_trace *trace, size_t number)
{
    const wispi_chunk *chunk = wispi_chunk_at(trace, number);
    bool follows = number && chunk[-1].is_kernel && chunk[-1].process == chunk->process;
    uint64_t known = follows ? chunk[-1].events_before + chunk[-1].events : 0;
    return chunk->events_before - WISPI_MIN(known, chunk->events_before) +
           (chunk->damaged ? chunk->events : 0);
}

WISPI_INTERNAL wispi_losses wispi_count_losses(const wispi_trace *trace)
{
    wispi_losses losses;
    size_t i;
    memset(&losses, 0, sizeof losses);
    losses.events = trace->uncounted_lost;
    for (i = 0; i < trace->sources.count; i++) {
        const wispi_source *source = WISPI_AT(wispi_source, trace->sources, i);
        losses.events += source->header.lost;
        losses.unknown += source->unknown_chunks;
        losses.by_design =
            losses.by_design || source->header.flags & (WISPI_FILE_RING | WISPI_FILE_SNAPSHOT);
        losses.damage = losses.damage || source->header_damaged || source->unreadable_bytes ||
                        source->size < source->header.written;
    }
    for (i = 0; i < trace->chunks.count; i++) {
        const wispi_chunk *chunk = wispi_chunk_at(trace, i);
        losses.damage = losses.damage || chunk->damaged;
        losses.unknown += chunk->unknown_events;
        losses.events += chunk->is_kernel ? wispi_lost_kernel_events(trace, i) : 0;
    }
    for (i = 0; i < trace->tracks.count; i++)
        losses.events += wispi_lost_on_track(trace, wispi_track_at(trace, i));
    /* A ring overwrites a process's names once its threads are gone. */
    for (i = 0; i < trace->processes.count; i++) {
        const wispi_process_info *process = wispi_process_at(trace, i);
        losses.names = losses.names ||
                       (process->names_incomplete && (process->has_threads || !losses.by_design));
    }
    return losses;
}

WISPI_INTERNAL void wispi_free_trace(wispi_trace *trace)
{
    size_t i;
    for (i = 0; i < trace->sources.count; i++) {
        wispi_array_free(&WISPI_AT(wispi_source, trace->sources, i)->pairs);
        wispi_array_free(&WISPI_AT(wispi_source, trace->sources, i)->pieces);
        wispi_array_free(&WISPI_AT(wispi_source, trace->sources, i)->copies);
    }
    for (i = 0; i < trace->texts.count; i++)
        wispi_array_free(WISPI_AT(wispi_array, trace->texts, i));
    wispi_array_free(&trace->texts);
    wispi_map_free(&trace->text_numbers);
    wispi_array_free(&trace->sources);
    wispi_array_free(&trace->processes);
    wispi_array_free(&trace->process_ends);
    wispi_array_free(&trace->tracks);
    wispi_array_free(&trace->chunks);
    wispi_array_free(&trace->facts);
    wispi_array_free(&trace->clock_fits);
    wispi_array_free(&trace->removed_probes);
    wispi_strings_free(&trace->strings);
    wispi_strings_free(&trace->sites);
    wispi_map_free(&trace->site_numbers);
    wispi_map_free(&trace->track_numbers);
    wispi_map_free(&trace->explicit_numbers);
    wispi_map_free(&trace->fiber_numbers);
    wispi_array_free(&trace->naming_ticks);
    wispi_array_free(&trace->spare_tracks);
    wispi_map_free(&trace->fact_numbers);
    wispi_array_free(&trace->places);
    wispi_array_free(&trace->frames);
    wispi_array_free(&trace->stacks);
    wispi_array_free(&trace->tasks);
    wispi_map_free(&trace->place_numbers);
    wispi_map_free(&trace->inner_stacks);
    wispi_map_free(&trace->stack_numbers);
    wispi_map_free(&trace->task_numbers);
}
