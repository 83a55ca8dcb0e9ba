#include "capture/serial/line.h"

#include "reader/index/index.h"

/* Noise has stretches that look like text, but they are short. */
enum { MIN_TEXT_IN_NOISE = 6, LONGEST_TEXT = 4096, ESCAPE = 0x1b };

static bool is_text(wispi_string text)
{
    while (text.size) {
        uint32_t character = wispi_take_character(&text);
        if (character == WISPI_INVALID_UTF8 || character == 0x7f ||
            (character < ' ' && character != ESCAPE &&
             (!character || !strchr("\t\r\n", (int)character))))
            return false;
    }
    return true;
}

static void end_text(serial_line *line)
{
    wispi_string text = wispi_string_of(line->text.items, line->text.count);
    if (!text.size)
        return;
    line->is_in_noise = !is_text(text) || (line->is_in_noise && text.size < MIN_TEXT_IN_NOISE);
    if (line->is_in_noise)
        line->noise += text.size;
    else
        fwrite(text.bytes, 1, text.size, line->console);
    line->text.count = 0;
}

static void pass_byte(serial_line *line, unsigned char byte)
{
    /* A long line is cut between characters. */
    if (line->text.count >= LONGEST_TEXT + (byte >> 6 == 2 ? 3u : 0))
        end_text(line);
    *WISPI_PUSH(unsigned char, line->text) = byte;
    if (byte == '\n')
        end_text(line);
    line->taken++;
}

void add_to_line(serial_line *line, const void *bytes, size_t size)
{
    wispi_array *kept = &line->bytes;
    if (line->taken)
        memmove(kept->items, (char *)kept->items + line->taken, kept->count -= line->taken);
    line->taken = 0;
    memcpy(wispi_extend(kept, 1, size), bytes, size);
}

/* Could a header of this size, with this magic, begin here once more bytes have come? */
static bool may_begin(wispi_bytes bytes, const void *magic, size_t size)
{
    size_t left = (size_t)(bytes.end - bytes.at);
    return left < size && !memcmp(bytes.at, magic, WISPI_MIN(left, sizeof(uint32_t)));
}

/* Tells only of the header of a chunk. */
static block_kind read_header(wispi_bytes bytes, line_block *block)
{
    size_t left = (size_t)(bytes.end - bytes.at);
    if (*bytes.at == (WISPI_CHUNK_MAGIC & 0xff) && left >= sizeof block->chunk) {
        memcpy(&block->chunk, bytes.at, sizeof block->chunk);
        if (block->chunk.seal && wispi_is_sound(&block->chunk, WISPI_MAX_CHUNK))
            return CHUNK_BLOCK;
    }
    if (*bytes.at == (unsigned char)*WISPI_FILE_MAGIC && left >= sizeof block->header) {
        memcpy(&block->header, bytes.at, sizeof block->header);
        if (wispi_is_sent_header(&block->header))
            return HEADER_BLOCK;
    }
    return NO_BLOCK;
}

static bool holds_header(wispi_bytes bytes)
{
    line_block ignored;
    while (bytes.at < bytes.end && !read_header(bytes, &ignored))
        bytes.at++;
    return bytes.at < bytes.end;
}

/* A chunk that lost bytes would wait for them, though what follows it has come. */
static block_kind check_events(wispi_bytes events, bool is_quiet, line_block *block)
{
    size_t size = wispi_used(block->chunk.cursor) - sizeof block->chunk;
    block->events = events.at;
    if ((size_t)(events.end - events.at) >= size)
        return wispi_checksum(events.at, size) == block->chunk.checksum ? CHUNK_BLOCK
                                                                        : DAMAGED_BLOCK;
    return is_quiet && holds_header(events) ? DAMAGED_BLOCK : NO_BLOCK;
}

line_block take_block(serial_line *line, bool is_quiet)
{
    static const uint32_t chunk_magic = WISPI_CHUNK_MAGIC;
    const unsigned char *start = line->bytes.items;
    line_block block = {.kind = NO_BLOCK};
    while (line->taken < line->bytes.count) {
        wispi_bytes bytes = {start + line->taken, start + line->bytes.count};
        if (may_begin(bytes, &chunk_magic, sizeof block.chunk) ||
            may_begin(bytes, WISPI_FILE_MAGIC, sizeof block.header))
            break;
        if (!(block.kind = read_header(bytes, &block))) {
            pass_byte(line, *bytes.at);
            continue;
        }
        if (block.kind == CHUNK_BLOCK)
            block.kind = check_events((wispi_bytes){bytes.at + sizeof block.chunk, bytes.end},
                                      is_quiet, &block);
        if (!block.kind)
            break;
        if (line->is_in_noise) { /* Only a line's end shows that text has begun again. */
            line->noise += line->text.count;
            line->text.count = 0;
        }
        end_text(line);
        line->is_in_noise = block.kind == DAMAGED_BLOCK;
        line->taken += block.kind == HEADER_BLOCK  ? sizeof block.header
                       : block.kind == CHUNK_BLOCK ? wispi_used(block.chunk.cursor)
                                                   : sizeof block.chunk;
        return block;
    }
    if (is_quiet && !line->is_in_noise)
        end_text(line);
    fflush(line->console);
    return block;
}

void free_line(serial_line *line)
{
    wispi_array_free(&line->bytes);
    wispi_array_free(&line->text);
}
