/* A file's bytes in order, unpacked if it is compressed: as they come, or by lines. */
#ifndef IMPORT_INPUT_H
#define IMPORT_INPUT_H

#include "import/bytes.h"
#include "import/import.h"

enum { LONGEST_LINE = 16 << 20 };

typedef enum { NOT_COMPRESSED, BY_GZIP, BY_ZSTD } compression;

typedef struct input_file {
    const import_request *request;
    uint64_t offset;
    compression packing;
    const char *fault; /* Why the bytes ended early, if they could not be unpacked. */
    bool is_cut;       /* The compressed data ended too soon. */
    struct unpacker *unpacker;

    wispi_array ahead; /* Bytes. */
    size_t taken;
    uint64_t position, line;
} input_file;

void open_input(input_file *input, const import_request *request);
void rewind_input(input_file *input);
void close_input(input_file *input);

/* Gives fewer bytes only at the end. It does not mix with what follows. */
size_t read_input(input_file *input, unsigned char *bytes, size_t size);

/* Returns at least `size` bytes, or all that are left. They last until the next call. */
wispi_bytes peek_input(input_file *input, size_t size);
/* No more than were last seen. */
void skip_input(input_file *input, size_t size);
/* Returns a line without its end or the blanks before that, or NULL after the last or an error. */
char *next_line(input_file *input);

/* These set an error that names the file and the place, and return false. */
bool refuse_line(const input_file *input, const char *format, ...) WISPI_PRINTF(2);
bool refuse_input(const input_file *input, const char *format, ...) WISPI_PRINTF(2);
/* False, with the error, if unpacking has failed. */
bool check_unpacking(const input_file *input);

/* Adds what a whole compressed block holds. False if it is broken, or holds more than `limit`. */
bool unpack_block(compression packing, wispi_bytes block, size_t limit, wispi_array *out);

#endif
