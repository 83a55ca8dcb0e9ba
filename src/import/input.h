/* A file's bytes in order, inflated if it is gzipped. */
#ifndef IMPORT_INPUT_H
#define IMPORT_INPUT_H

#include "import/import.h"

typedef struct input_file {
    const import_request *request;
    uint64_t offset;
    bool is_gzipped;
    const char *fault; /* Why the bytes ended early, if they could not be inflated. */
    struct inflater *inflater;
} input_file;

void open_input(input_file *input, const import_request *request);
/* Gives fewer bytes only at the end. */
size_t read_input(input_file *input, unsigned char *bytes, size_t size);
void close_input(input_file *input);

#endif
