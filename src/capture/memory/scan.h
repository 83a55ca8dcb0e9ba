/* Stores where a process has pointers, and which of its memory are roots. The reader, which knows
 * the blocks, works out from those which are lost. */
#ifndef MEMORY_SCAN_H
#define MEMORY_SCAN_H

#include "writer/metadata.h"

/* For a process that waits at its end, with a heap_ending at this address. It is the root or one of
 * its descendants. */
void scan_ending_process(metadata_writer *writer, uint32_t root, uint32_t own_pid,
                         uint64_t address);
/* Returns for how long it was paused. */
uint64_t scan_running_process(metadata_writer *writer, uint32_t pid);

#endif
