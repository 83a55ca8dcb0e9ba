/* Reads Protocol Buffers: from bytes, or a file's outermost fields one at a time. */
#ifndef IMPORT_PROTOBUF_H
#define IMPORT_PROTOBUF_H

#include "format/protobuf.h"
#include "import/input.h"

enum { LONGEST_FIELD = 64 << 20 };

typedef struct pb_field {
    uint32_t number, type;
    uint64_t value;    /* Unless it is PB_SIZED. */
    wispi_bytes bytes; /* Only if it is. */
} pb_field;

/* False at the end, or at bytes that are no whole field, which stay. */
bool take_field(wispi_bytes *bytes, pb_field *field);
/* Returns the last with this number, or all zeros. */
pb_field find_field(wispi_bytes message, uint32_t number);
/* Adds a repeated number, packed or not, to an array of uint64_t. */
void add_repeated(wispi_array *numbers, const pb_field *field, bool is_fixed);

/* The field lasts until the next call. False at the end of the file, or else with the error set.
 * If the file ends within a field, it sets `*is_cut` in place of an error. */
bool next_field(input_file *input, pb_field *field, bool *is_cut);

/* NOLINTNEXTLINE(bugprone-macro-parentheses): this is a name. */
#define EACH_FIELD(field, message) for (pb_field field; take_field(&(message), &field);)

#endif
