/* A temporary file with no name. All zeros is an empty one. A failure ends the command. */
#ifndef IMPORT_SCRATCH_H
#define IMPORT_SCRATCH_H

#include "format/linkage.h"

typedef struct scratch_file {
    bool is_open;
    int handle;
    uint64_t size;
} scratch_file;

void write_scratch(scratch_file *file, uint64_t offset, const void *bytes, size_t size);
void read_scratch(const scratch_file *file, uint64_t offset, void *bytes, size_t size);
void close_scratch(scratch_file *file);

#endif
