/* Says what a blocked system call waits on: a path, a socket's peer or a pipe. */
#ifndef PROC_TARGETS_H
#define PROC_TARGETS_H

#include "capture/proc/proc_files.h"

/* Remembers sockets, which are slow to look up. Zero it. */
typedef struct target_finder {
    wispi_strings texts;
    wispi_map sockets; /* By inode: a text plus one. */
    uint64_t rests_until_ns;
} target_finder;

/* Adds nothing if the call has no target, or if that is a futex. */
void add_target(wispi_builder *out, target_finder *finder, uint32_t pid, uint32_t tid,
                const system_call *call);
void free_target_finder(target_finder *finder);

#endif
