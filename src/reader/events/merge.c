#include "reader/events/merge.h"

typedef struct wispi_cursor {
    wispi_event event;
    wispi_walk walk;
} wispi_cursor;

WISPI_PRIVATE wispi_cursor *wispi_cursor_at(const wispi_merge *merge, uint32_t number)
{
    return *WISPI_AT(wispi_cursor *, merge->cursors, number - 1);
}

WISPI_PRIVATE uint32_t wispi_new_cursor(wispi_merge *merge)
{
    void *cursor;
    if (merge->idle.count)
        return *WISPI_AT(uint32_t, merge->idle, --merge->idle.count);
    cursor = memset(wispi_resize(NULL, 0, sizeof(wispi_cursor)), 0, sizeof(wispi_cursor));
    *WISPI_PUSH(wispi_cursor *, merge->cursors) = (wispi_cursor *)cursor;
    return (uint32_t)merge->cursors.count;
}

WISPI_INTERNAL void wispi_merge_begin(wispi_merge *merge, const wispi_trace *trace)
{
    wispi_merge_within(merge, trace, wispi_all_time());
}

WISPI_INTERNAL void wispi_merge_within(wispi_merge *merge, const wispi_trace *trace,
                                       wispi_range range)
{
    size_t i;
    memset(merge, 0, sizeof *merge);
    merge->trace = trace;
    merge->range = range;
    wispi_explicit_begin(&merge->timed, trace, range);
    merge->current = wispi_new_cursor(merge);
    for (i = 0; i < trace->tracks.count; i++) {
        const wispi_track_info *track = wispi_track_at(trace, i);
        const wispi_chunk *first =
            track->chunk_count ? wispi_chunk_at(trace, track->first_chunk) : NULL;
        /* If earlier chunks are missing, this one may tell of spans that began before it. */
        if (first && !track->hidden)
            wispi_heap_push(&merge->heap, first->sequence ? 0 : (uint64_t)first->time, i, 0);
    }
}

/* Moves the current cursor on. True if its event is the earliest of all. */
WISPI_PRIVATE bool wispi_step_cursor(wispi_merge *merge)
{
    wispi_cursor *cursor = wispi_cursor_at(merge, merge->current);
    const wispi_ranked *top = wispi_heap_top(&merge->heap);
    bool is_timed = merge->current == 1;
    if (is_timed ? !wispi_explicit_next(&merge->timed, &cursor->event)
                 : !wispi_walk_next(&cursor->walk, &cursor->event)) {
        if (!is_timed)
            *WISPI_PUSH(uint32_t, merge->idle) = merge->current;
        return false;
    }
    if (!top || (uint64_t)cursor->event.time <= top->rank)
        return true;
    wispi_heap_push(&merge->heap, (uint64_t)cursor->event.time, cursor->event.track,
                    merge->current);
    return false;
}

WISPI_INTERNAL const wispi_event *wispi_merge_next(wispi_merge *merge)
{
    while (!merge->current || !wispi_step_cursor(merge)) {
        wispi_ranked next;
        wispi_cursor *cursor;
        merge->current = 0;
        if (!merge->heap.count)
            return NULL;
        next = wispi_heap_pop(&merge->heap);
        merge->current = next.item ? (uint32_t)next.item : wispi_new_cursor(merge);
        if (next.item)
            break;
        cursor = wispi_cursor_at(merge, merge->current);
        cursor->event.track = (uint32_t)next.tie;
        wispi_walk_track(&cursor->walk, merge->trace, cursor->event.track, merge->range);
        cursor->walk.uses = merge->uses;
        cursor->walk.gives_accounts = merge->gives_accounts;
    }
    return &wispi_cursor_at(merge, merge->current)->event;
}

WISPI_INTERNAL void wispi_merge_free(wispi_merge *merge)
{
    uint32_t number;
    for (number = 1; number <= merge->cursors.count; number++) {
        wispi_walk_free(&wispi_cursor_at(merge, number)->walk);
        wispi_resize(wispi_cursor_at(merge, number), sizeof(wispi_cursor), 0);
    }
    wispi_explicit_free(&merge->timed);
    wispi_array_free(&merge->cursors);
    wispi_array_free(&merge->heap);
    wispi_array_free(&merge->idle);
}
