/* A temporary file with no name. All zeros is an empty one. A failure sets the current error,
 * and after it the file does nothing. */
#ifndef IMPORT_SCRATCH_H
#define IMPORT_SCRATCH_H

#include "format/linkage.h"

typedef struct scratch_file {
    bool is_open, is_broken;
    int handle;
    uint64_t size;
} scratch_file;

void write_scratch(scratch_file *file, uint64_t offset, const void *bytes, size_t size);
bool read_scratch(scratch_file *file, uint64_t offset, void *bytes, size_t size);
void close_scratch(scratch_file *file);

#endif
