/* Writes what a board sends as trace files: one for each time that it starts. */
#ifndef SERIAL_BOARD_FILE_H
#define SERIAL_BOARD_FILE_H

#include "capture/serial/line.h"
#include "os/privacy.h"

/* Zero it, and set the first three. */
typedef struct board_file {
    const char *first_path;
    void (*finished)(const void *context, const char *path);
    const void *context;

    size_t count;          /* Of files begun. */
    uint64_t early_chunks; /* They came before any header, and none came for them. */
    wispi_privacy privacy; /* Of all the files that they replaced. */
    bool has_stopped;

    char *path;
    FILE *file; /* NULL until a header has come. */
    wispi_file_header header;
    wispi_array waiting; /* Bytes: chunks that came before the header. */
    uint64_t waiting_count;
    wispi_map names_sizes; /* By sequence number. */
    wispi_map sequences;   /* By stream: the last, plus one. */
    uint32_t newest;       /* The greatest serial so far. */
} board_file;

void add_block(board_file *board, const line_block *block);
void finish_board_file(board_file *board);

/* Stores the names of a finished file's functions in it. `elf` may be NULL. */
void name_board_functions(wispi_trace *trace, const char *path, const char *elf);

#endif
