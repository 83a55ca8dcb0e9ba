#include "capture/serial/board_file.h"

#include "base/memory.h"
#include "base/message.h"
#include "base/system.h"
#include "files/destination.h"
#include "load/naming.h"
#include "load/open.h"
#include "recorder/storage/claim.h"
#include "writer/metadata.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

/* A board repeats its header long before this many bytes have gone by. */
enum { MAX_WAITING = 64 << 20 };

static void check_written(FILE *file, const char *path)
{
    if (fflush(file) || ferror(file))
        fail("%s: %s", path, strerror(errno));
}

/* The file is whole after every block. */
static void append(board_file *board, const void *bytes, size_t size)
{
    fseek(board->file, 0, SEEK_END);
    if (size)
        fwrite(bytes, 1, size, board->file);
    board->header.written += size;
    board->header.check = wispi_file_check(&board->header);
    fseek(board->file, 0, SEEK_SET);
    fwrite(&board->header, sizeof board->header, 1, board->file);
    check_written(board->file, board->path);
}

static char *numbered_path(const char *path, size_t number)
{
    const char *dot = strrchr(wispi_file_name(wispi_c_string(path)).bytes, '.');
    int stem = (int)(dot ? (size_t)(dot - path) : strlen(path));
    return number > 1 ? format_text("%.*s.%zu%s", stem, path, number, path + stem)
                      : copy_text(path);
}

/* It is written in place, so that it can be read while the board runs. */
static FILE *create_file(const char *path, wispi_privacy *privacy)
{
    char *place = behind_links(path);
    int handle, error = 0;
    insist_on_own(place);
    wispi_add_privacy_at(privacy, place);
    wispi_found found = found_at(place);
    if (found == WISPI_FOUND_NOTHING)
        wispi_os_remove(place);
    else
        error = wispi_keep_old(place, is_writing_forced());
    if (error || (error = wispi_create_private(place, privacy, &handle)))
        fail("cannot record to %s: %s", path, wispi_output_error_text(error));
    FILE *file = stream_for(handle);
    if (!file)
        fail("%s: %s", path, strerror(errno));
    free(place);
    return file;
}

static void begin_file(board_file *board, const wispi_file_header *header)
{
    if (header->version > WISPI_FORMAT_VERSION)
        fail("the board sends format version %" PRIu32 "; get a newer wisp", header->version);
    board->path = numbered_path(board->first_path, ++board->count);
    board->file = create_file(board->path, &board->privacy);
    board->header = *header;
    board->header.id = board->header.wall_ns = wispi_os_wall_ns();
    board->header.written = board->header.size = sizeof *header;
    board->header.seal = 0;
    append(board, NULL, 0);
    append(board, board->waiting.items, board->waiting.count);
    board->waiting.count = board->waiting_count = 0;
}

void finish_board_file(board_file *board)
{
    if (board->file) {
        fclose(board->file);
        board->finished(board->context, board->path);
        free(board->path);
    }
    wispi_array_free(&board->waiting);
    wispi_map_free(&board->names_sizes);
    wispi_map_free(&board->sequences);
    *board = (board_file){.first_path = board->first_path,
                          .finished = board->finished,
                          .context = board->context,
                          .count = board->count,
                          .privacy = board->privacy,
                          .has_stopped = board->has_stopped,
                          .early_chunks = board->early_chunks + board->waiting_count};
}

static void add_header(board_file *board, const wispi_file_header *header)
{
    bool has_begun = board->file || board->waiting_count;
    if ((has_begun && (int32_t)(header->chunks - board->newest) < 0) ||
        (board->file && !wispi_continues(&board->header, header)))
        finish_board_file(board);
    if (!board->file)
        begin_file(board, header);
    wispi_take_progress(&board->header, header);
    append(board, NULL, 0);
    board->has_stopped = header->stopped != 0;
}

/* A chunk cannot come before it was begun, so the earliest start that they all allow is the best
 * guess at the board's. */
static void note_arrival(board_file *board, const wispi_chunk_header *chunk)
{
    wispi_file_header *header = &board->header;
    double ago = (double)(chunk->start.tick - header->start.tick) * 1e9 /
                 (double)WISPI_MAX(header->ticks_per_second, 1);
    uint64_t now = wispi_os_wall_ns();
    if (ago < (double)now)
        header->wall_ns = WISPI_MIN(header->wall_ns, now - (uint64_t)ago);
}

/* Names come again and again, and grow. A thread's chunks come once, unless the board was reset and
 * its new header was lost. */
static bool is_news(board_file *board, const line_block *block)
{
    const wispi_chunk_header *chunk = &block->chunk;
    if (!chunk->stream) {
        uint32_t *size = wispi_map_at(&board->names_sizes, chunk->sequence);
        if (block->kind == DAMAGED_BLOCK || wispi_used(chunk->cursor) <= *size)
            return false;
        *size = wispi_used(chunk->cursor);
        return true;
    }
    if ((uint32_t)chunk->sequence + 1 < wispi_map_get(&board->sequences, chunk->stream))
        finish_board_file(board);
    *wispi_map_at(&board->sequences, chunk->stream) = (uint32_t)chunk->sequence + 1;
    return true;
}

/* A damaged chunk is kept with zeros for events, so that a reader can say what is missing. */
static void add_chunk(board_file *board, const line_block *block)
{
    const wispi_chunk_header *chunk = &block->chunk;
    size_t size = wispi_used(chunk->cursor);
    if (board->waiting.count > MAX_WAITING)
        finish_board_file(board);
    if (!is_news(board, block))
        return;
    if ((!board->file && !board->waiting_count) || (int32_t)(chunk->serial - board->newest) > 0)
        board->newest = chunk->serial;
    unsigned char *copy = wispi_extend(&board->waiting, 1, size);
    memcpy(copy, chunk, sizeof *chunk);
    if (block->kind == CHUNK_BLOCK)
        memcpy(copy + sizeof *chunk, block->events, size - sizeof *chunk);
    if (!board->file) {
        board->waiting_count++;
        return;
    }
    note_arrival(board, chunk);
    append(board, copy, size);
    board->waiting.count = 0;
}

void add_block(board_file *board, const line_block *block)
{
    if (block->kind == HEADER_BLOCK)
        add_header(board, &block->header);
    else
        add_chunk(board, block);
}

static void append_chunk(void *file, wispi_chunk_header *chunk)
{
    fwrite(chunk, 1, wispi_used(chunk->cursor), file);
}

void name_board_functions(wispi_trace *trace, const char *path, const char *elf)
{
    wispi_array named = name_functions(trace, elf);
    metadata_writer writer = {.put = append_chunk,
                              .context = fopen(path, "ab"),
                              .pair = WISPI_AT(wispi_source, trace->sources, 0)->header.start};
    if (!writer.context)
        fail("%s: %s", path, strerror(errno));
    store_symbols(&writer, trace, &named);
    check_written(writer.context, path);
    fclose(writer.context);
    wispi_array_free(&named);
}
