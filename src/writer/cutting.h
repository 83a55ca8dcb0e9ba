/* Leaves out the events of a trace that lie outside a range of time. */
#ifndef WRITER_CUTTING_H
#define WRITER_CUTTING_H

#include "reader/events/walk.h"

/* May it have events in the range? Spans with their own times may be in any chunk. */
bool is_chunk_in_range(const wispi_trace *trace, const wispi_chunk *chunk, wispi_range range);

/* Cuts the copy of a chunk that is in the buffer, as wispi_copy_of_chunk left it. The beginning
 * stays if a checkpoint could not replace it: with fibers, async spans or over 64 open spans. */
void cut_chunk(const wispi_trace *trace, const wispi_chunk *chunk, wispi_range range,
               wispi_array *buffer);

#endif
