/* Walks the calling thread's stack, by rules that `wisp record` gives once for each address. It
 * calls no malloc, opens no file and checks each page before it reads it. On an entered stream. */
#ifndef PRELOAD_UNWINDER_H
#define PRELOAD_UNWINDER_H

#include "format/unwinding.h"
#include "recorder/calls/stacks.h"

/* Gives a stack's number, or zero. It starts at a return address. */
WISPI_INTERNAL uint32_t stack_of_caller(wispi_stream *stream, const frame_registers *caller);

#endif
