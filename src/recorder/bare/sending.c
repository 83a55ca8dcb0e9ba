/* Hands chunks to the program's write function, with interrupts as the caller had them. */
#include "recorder/bare/board.h"

/* For each chunk of names, this many of events go between repeats. */
enum { WISPI_REPEAT_AFTER = 8 };

/* Names go before the events that need them, and each kind goes in order. */
WISPI_INLINE wispi_head *wispi_next_to_send(void)
{
    wispi_head *head, *next = NULL;
    for (head = wispi_board.first; head != wispi_board.end; head = wispi_next_slot(head))
        if (head->use >= WISPI_FULL && head->sent != wispi_size_of(head) &&
            (!next || head->use > next->use ||
             (head->use == next->use && wispi_is_older(head, next))))
            next = head;
    return next;
}

/* Others may add to the names meanwhile, but they change no byte that is there. */
WISPI_PRIVATE WISPI_SMALL int wispi_hand_over(const void *bytes, size_t size)
{
    int failed;
    wispi_unlock();
    failed = wispi_board.write(wispi_context, bytes, size);
    (void)wispi_lock();
    return failed ? WISP_ERROR_OUTPUT : WISP_OK;
}

WISPI_INTERNAL WISPI_SMALL int wispi_send_header(void)
{
    wispi_file_header header;
    wispi_copy_words(&header, wispi_board.file, sizeof header);
    header.seal = wispi_file_seal(&header);
    return wispi_hand_over(&header, sizeof header);
}

WISPI_INLINE int wispi_repeat_names(void)
{
    wispi_head *head;
    int error = wispi_send_header();
    for (head = wispi_board.first; head != wispi_board.end; head = wispi_next_slot(head))
        head->sent = head->use == WISPI_NAMES ? 0 : head->sent;
    wispi_board.until_repeat = error ? 0 : WISPI_REPEAT_AFTER * (wispi_board.names_chunks + 1);
    return error;
}

/* The checksum takes too long for the lock. */
WISPI_INLINE int wispi_send_chunk(wispi_head *head)
{
    wispi_chunk_header *chunk = wispi_chunk_in(head);
    uint32_t size = wispi_size_of(head);
    int error;
    *(wispi_word *)&chunk->cursor = size;
    wispi_unlock();
    wispi_seal(chunk, chunk + 1);
    (void)wispi_lock();
    error = wispi_hand_over(chunk, size);
    head->sent = error ? 0 : size;
    if (!error && head->use == WISPI_FULL) {
        head->use = WISPI_VACANT;
        wispi_board.until_repeat--;
    }
    return error;
}

/* It stops at the chunks that are begun meanwhile, since those may come as fast as it sends. */
WISPI_INTERNAL WISPI_SMALL int wispi_drain(void)
{
    wispi_board_state *board = &wispi_board;
    uint32_t newest = board->file->chunks;
    int error = WISP_OK;
    while (!error && board->write) {
        wispi_head *head = wispi_next_to_send();
        if (!board->until_repeat)
            error = wispi_repeat_names();
        else if (head && (head->use == WISPI_NAMES ||
                          (int32_t)(wispi_chunk_in(head)->serial - newest) <= 0))
            error = wispi_send_chunk(head);
        else
            break;
    }
    return error;
}

/* The write function's own calls are hidden: they would make more to send, for ever. */
WISPI_INTERNAL WISPI_SMALL int wispi_send_chunks(void)
{
    wispi_board_state *board = &wispi_board;
    wispi_track *track = wispi_enter(WISPI_RUNNING);
    int error = WISP_OK;
    if (!track)
        return WISP_ERROR_STOPPED;
    if (!board->is_flushing) {
        uint32_t start = (uint32_t)board->now, before = board->until_repeat;
        track->suppressed++;
        board->is_flushing = true;
        error = wispi_drain();
        wispi_unlock();
        track = wispi_enter(WISPI_RUNNING);
        board->is_flushing = false;
        track->suppressed--;
        if (before != board->until_repeat && track->count && wispi_room(track->head) > 0) {
            (void)wispi_start_counted(WISPI_OVERHEAD, 0, 0);
            wispi_add_uint((uint32_t)board->now - start);
            wispi_finish_event();
            track->count--;
        }
    }
    board->must_flush = false;
    wispi_leave();
    return error;
}

WISP_API WISPI_SMALL int wisp_flush(void)
{
    int error = wispi_send_chunks();
    uint32_t which;
    for (which = WISPI_OWN; which <= WISPI_INTERRUPTS && !error && wispi_board.write; which++) {
        const wispi_track *track = wispi_enter(which);
        if (!track)
            return WISP_ERROR_STOPPED;
        if (track->count)
            wispi_rotate(false);
        wispi_leave();
        error = wispi_send_chunks();
    }
    return error;
}
