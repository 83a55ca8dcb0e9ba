/* Writes the kernel chunks of a live trace, to the end of its file or into its ring. */
#ifndef WRITER_KERNEL_CHUNKS_H
#define WRITER_KERNEL_CHUNKS_H

#include "writer/metadata.h"

/* Set `names`, and zero the rest. */
typedef struct kernel_chunks {
    metadata_writer *names;
    wispi_array chunk; /* Bytes. */
    uint64_t start_ns, last_ns, sequence, events_before, lost;
    uint32_t events;

    /* In a ring, a chunk grows in its segment from one flush to the next. */
    uint32_t owner;
    wispi_slot slot;
} kernel_chunks;

/* An event that is earlier than the last gets the last one's time. */
void add_kernel_event(kernel_chunks *writer, uint64_t ns, wispi_raw_event event);
void flush_kernel_chunk(kernel_chunks *writer);
void count_lost(kernel_chunks *writer, uint64_t events);
void close_kernel_chunks(kernel_chunks *writer);

#endif
