/* Writes a trace of one file again, as sealed chunks with no slots or gaps. */
#ifndef WISPI_PACK_H
#define WISPI_PACK_H

#include "reader/index/trace.h"

WISPI_INTERNAL bool wispi_pack(const wispi_trace *trace, wispi_output *write, void *context);

/* Its parts. The header says that nothing follows it. */
WISPI_INTERNAL wispi_file_header wispi_header_of_copy(const wispi_trace *trace, bool is_partial);
/* Leaves the chunk in the buffer, neither packed nor sealed. NULL if it is damaged. */
WISPI_INTERNAL wispi_chunk_header *wispi_copy_of_chunk(const wispi_trace *trace, wispi_chunk *chunk,
                                                       wispi_array *buffer);
WISPI_INTERNAL void wispi_seal_copy(wispi_chunk_header *header);

#endif
