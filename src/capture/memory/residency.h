/* Follows how much of each recorded process is in memory, on a thread of its own. */
#ifndef MEMORY_RESIDENCY_H
#define MEMORY_RESIDENCY_H

#include "writer/metadata.h"

typedef struct residency_watch residency_watch;

/* It watches a process and its descendants, or with our own id only those. Returns NULL if it
 * cannot. */
residency_watch *watch_residency(metadata_writer *writer, uint32_t pid);
/* Takes NULL too. */
void stop_residency_watch(residency_watch *self);

#endif
