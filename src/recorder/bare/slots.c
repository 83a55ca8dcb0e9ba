/* The buffer's slots, and the chunks in them. A debugger may copy them between any two stores. */
#include "recorder/bare/board.h"

WISPI_INLINE wispi_track *wispi_owner(wispi_head *head)
{
    return wispi_board.tracks + wispi_chunk_in(head)->stream - 1;
}

/* A ring overwrites the track that has most, so that a quiet one keeps its history. */
WISPI_INTERNAL WISPI_SMALL wispi_head *wispi_take_slot(uint32_t use)
{
    const wispi_board_state *board = &wispi_board;
    wispi_head *head, *taken = NULL;
    uint32_t most = 0;
    for (head = board->first; head != board->end && head->use; head = wispi_next_slot(head)) {
        uint32_t full = head->use == WISPI_FULL && !board->write ? wispi_owner(head)->full : 0;
        if (full > most || (full && full == most && wispi_is_older(head, taken))) {
            most = full;
            taken = head;
        }
    }
    if (head != board->end)
        taken = head;
    else if (taken)
        wispi_owner(taken)->full--;
    else
        return NULL;
    wispi_chunk_in(taken)->magic = 0;
    WISPI_BARRIER();
    taken->use = use;
    taken->sent = 0;
    taken->limit = (unsigned char *)wispi_bottom(taken) - WISPI_END_SLACK;
    wispi_top_of(taken)->key = WISPI_KEY_BOTTOM;
    return taken;
}

WISPI_INTERNAL wispi_head *wispi_keep_slot(uint32_t use)
{
    wispi_head *head = wispi_board.keepable > 0 ? wispi_take_slot(use) : NULL;
    if (head)
        wispi_board.keepable -= (int32_t)wispi_board.slot_size;
    return head;
}

/* The fields that are not set here are zero for good. */
WISPI_INTERNAL WISPI_SMALL void wispi_open_chunk(wispi_head *head, uint32_t stream,
                                                 uint32_t sequence, uint64_t events)
{
    wispi_chunk_header *chunk = wispi_chunk_in(head);
    chunk->magic = 0;
    WISPI_BARRIER();
    chunk->kind = stream ? WISPI_CHUNK_THREAD : WISPI_CHUNK_NAMES;
    chunk->process = 1;
    chunk->stream = stream;
    chunk->sequence = sequence;
    chunk->events_before = events;
    chunk->start.tick = wispi_board.now;
    chunk->serial = ++wispi_board.file->chunks;
    chunk->check = wispi_chunk_check(chunk);
    chunk->cursor = 0;
    chunk->holds = chunk->seal = 0;
    head->origin = (uint32_t)(uintptr_t)chunk;
    head->at = (unsigned char *)(chunk + 1);
    WISPI_BARRIER();
    chunk->magic = WISPI_CHUNK_MAGIC;
}

/* It goes upwards, so the two may overlap if `to` is lower. With no `from`, it writes zeros. */
WISPI_INTERNAL WISPI_SMALL void wispi_copy_words(void *to, const void *from, uint32_t bytes)
{
    uint32_t i;
    for (i = 0; i < bytes / 4; i++)
        ((volatile wispi_word *)to)[i] = from ? ((const wispi_word *)from)[i] : 0;
}
