/* Starts, pauses and stops a board's recording. */
#include "recorder/bare/board.h"

enum { WISPI_MAX_KEPT = 256 * 1024 };

/* Names may take up to half of them. */
WISPI_INLINE void wispi_cut_slots(wispi_board_state *board, uint32_t left)
{
    uint32_t size = board->slot_size;
    wispi_slot_header *slot = (wispi_slot_header *)(board->file + 1);
    board->keepable = (int32_t)(WISPI_MIN(left / 2, (uint32_t)WISPI_MAX_KEPT) - size);
    board->first = (wispi_head *)(slot + 1);
    for (; left >= size; left -= size) {
        slot->magic = WISPI_SLOT_MAGIC;
        slot->size = size;
        slot->check = wispi_slot_check(slot);
        slot = (wispi_slot_header *)wispi_offset(slot, size);
    }
    board->end = (wispi_head *)(slot + 1);
}

WISP_API WISPI_SMALL int wispi_start_board(const wisp_options *options, uint32_t slot_size,
                                           uint64_t mask)
{
    wispi_board_state *board = &wispi_board;
    wispi_file_header *file = (wispi_file_header *)options->buffer;
    if (wispi_awake || board->is_flushing)
        return WISP_ERROR_RECORDING;
    wispi_copy_words(file, NULL, (uint32_t)options->buffer_size);
    (void)wispi_lock();
    wispi_copy_words(&board->now, NULL, sizeof *board - offsetof(wispi_board_state, now));
    board->file = file;
    board->slot_size = slot_size;
    board->mask = mask;
    board->next_id = WISPI_FIRST_ID;
    board->write = options->write;
    board->flushes_itself = options->write && !options->manual_flush;
    board->has_frames = false;
    wispi_context = options->context;
    wispi_clock = options->clock;
    wispi_cut_slots(board, (uint32_t)(options->buffer_size - sizeof *file));
    wispi_forget_names();
    wispi_read_clock();

    ((wispi_word *)file)[0] = 0x53495789; /* WISPI_FILE_MAGIC */
    ((wispi_word *)file)[1] = 0x1a0a0d50;
    file->version = WISPI_FORMAT_VERSION;
    file->size = sizeof *file;
    file->clock = WISPI_CLOCK_CUSTOM;
    file->flags = board->write ? WISPI_FILE_BOARD : WISPI_FILE_BOARD | WISPI_FILE_RING;
    file->ticks_per_second = options->ticks_per_second;
    file->start.tick = board->now;
    file->check = wispi_file_check(file);
    wispi_awake = options->paused ? 1 : 2;
    wispi_unlock();
    return WISP_OK;
}

/* The header goes last, since it tells a reader that there is no more to come. */
WISP_API WISPI_SMALL int wisp_stop(void)
{
    wispi_board_state *board = &wispi_board;
    int error = WISP_ERROR_RECORDING;
    size_t i;
    if (!wispi_enter(WISPI_RUNNING))
        return WISP_ERROR_STOPPED;
    if (!board->is_flushing) {
        wispi_awake = 0;
        wispi_unlink_all();
        wispi_excuse_ends();
        for (i = 0; i < WISPI_COUNT(board->tracks); i++) {
            wispi_catch_up(board->tracks + i);
            wispi_close_chunk(board->tracks + i);
        }
        board->is_flushing = true;
        board->until_repeat = 0;
        error = wispi_drain();
        board->file->stopped = board->now + 1;
        error = error || !board->write ? error : wispi_send_header();
        board->is_flushing = false;
    }
    wispi_unlock();
    return error;
}

WISPI_PRIVATE WISPI_SMALL int wispi_set_awake(uint8_t awake)
{
    if (!wispi_enter(WISPI_RUNNING))
        return WISP_ERROR_STOPPED;
    wispi_awake = awake;
    wispi_unlink_all();
    wispi_unlock();
    return WISP_OK;
}

WISP_API int wisp_pause(void)
{
    return wispi_set_awake(1);
}

WISP_API int wisp_resume(void)
{
    return wispi_set_awake(2);
}

WISP_API WISPI_SMALL size_t wisp_buffer_used(void)
{
    const wispi_board_state *board = &wispi_board;
    return board->file
               ? (size_t)((char *)board->end - (char *)board->file) - sizeof(wispi_slot_header)
               : 0;
}

WISP_API WISPI_SMALL uint64_t wisp_now(void)
{
    uint64_t now, rate;
    if (!wispi_enter(WISPI_RUNNING))
        return 0;
    now = wispi_board.now;
    rate = wispi_board.file->ticks_per_second;
    wispi_unlock();
    return now / rate * 1000000000u + now % rate * 1000000000u / rate;
}

WISP_API int wispi_is_recording(void)
{
    return wispi_is_awake();
}
