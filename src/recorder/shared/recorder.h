/* This folder has the public functions that are the same with and without an operating system.
 * They hand their events to whichever recorder is compiled in. */
#ifndef WISPI_RECORDER_H
#define WISPI_RECORDER_H

#include "format/codec.h"

/* Any event or label but a span's begin or end, a frame and a switch. */
WISPI_INTERNAL void wispi_deliver(uint32_t kind, wisp_site *site, const wispi_value *values,
                                  uint32_t count);
WISPI_INTERNAL void wispi_deliver_flow(uint32_t kind, wisp_site *site, uint64_t key);
/* A fiber's name or its end. */
WISPI_INTERNAL void wispi_deliver_fiber(uint32_t kind, uint64_t id, const wispi_value *values,
                                        uint32_t count);

/* Reads no further than the terminator, `most` bytes, or what is kept. */
WISPI_INTERNAL wispi_value wispi_terminated_text(const char *text, size_t most);

#endif
