/* Lists where a process has its code, and opens the files that it came from. */
#ifndef PROC_MAPPINGS_H
#define PROC_MAPPINGS_H

#include "util/containers.h"

typedef struct process_mapping {
    uint64_t start, end, file_offset, inode;
    const char *path; /* As the kernel gives it, and so in the process's own root. */
    bool is_code, is_readable, is_writable, is_shared;
} process_mapping;

/* Visits all of a thread's mappings, in order. Returns false if they cannot be read. */
bool visit_mappings(uint32_t tid, void (*visit)(void *context, const process_mapping *mapping),
                    void *context);

/* Returns the length of the path without the kernel's mark of a deleted file. */
size_t path_size_of(const process_mapping *mapping);

/* Returns a handle, or -1. It also finds a file in a container, or one that has been deleted. */
int open_mapped_file(uint32_t tid, const process_mapping *mapping);

#endif
