/* Writes a trace again as sealed chunks with no space between them. */
#ifndef WISPI_PACK_H
#define WISPI_PACK_H

#include "decode/trace.h"

/* Takes a trace of one source, which need not be finished. With `keeps`, only the chunks of threads
 * that it accepts are written, and the rest count as lost. Returns false if a write failed. */
WISPI_INTERNAL bool wispi_pack(const wispi_trace *trace, wispi_output *write,
                               bool (*keeps)(void *context, const wispi_chunk *chunk),
                               void *context);

#endif
