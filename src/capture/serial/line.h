/* Takes apart the bytes of a serial line: a board's headers and chunks, console text, and noise. */
#ifndef SERIAL_LINE_H
#define SERIAL_LINE_H

#include "reader/index/trace.h"

#include <stdio.h>

typedef enum { NO_BLOCK, HEADER_BLOCK, CHUNK_BLOCK, DAMAGED_BLOCK } block_kind;

typedef struct line_block {
    block_kind kind;
    wispi_file_header header;
    wispi_chunk_header chunk;
    const unsigned char *events; /* Of a CHUNK_BLOCK, until more bytes are added. */
} line_block;

/* Zero it, and set `console`. */
typedef struct serial_line {
    FILE *console; /* Gets the text, a line at a time. */
    uint64_t noise;
    wispi_array bytes, text;
    size_t taken;
    bool is_in_noise;
} serial_line;

void add_to_line(serial_line *line, const void *bytes, size_t size);
/* `is_quiet` says that no byte has come for a while. */
line_block take_block(serial_line *line, bool is_quiet);
void free_line(serial_line *line);

#endif
