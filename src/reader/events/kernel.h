/* What the kernel told `wisp record`: samples and context switches, in time order. */
#ifndef WISPI_KERNEL_H
#define WISPI_KERNEL_H

#include "reader/events/walk.h"

typedef struct wispi_kernel_reader {
    const wispi_trace *trace;
    wispi_array streams;
    wispi_array heap; /* By time: a stream. */
    uint32_t current; /* The stream that gave the last event, plus one. */
    /* The caller may set these after the begin. */
    bool sees_hidden, gives_accounts;
} wispi_kernel_reader;

/* Returns the time of the last such event. It serves a trace that is being finished. */
WISPI_INTERNAL int64_t wispi_end_of_kernel(const wispi_trace *trace);

WISPI_INTERNAL void wispi_kernel_reader_begin(wispi_kernel_reader *kernel_reader,
                                              const wispi_trace *trace);
/* INT64_MAX if no event is left. */
WISPI_INTERNAL int64_t wispi_next_kernel_time(wispi_kernel_reader *kernel_reader);
/* Returns false if no track that it sees has an event up to that time. An event has no span. */
WISPI_INTERNAL bool wispi_kernel_reader_next(wispi_kernel_reader *kernel_reader, int64_t until,
                                             wispi_event *event);
/* Returns the process whose stacks the last event has. */
WISPI_INTERNAL uint32_t wispi_kernel_process(const wispi_kernel_reader *kernel_reader);
WISPI_INTERNAL void wispi_kernel_reader_free(wispi_kernel_reader *kernel_reader);

#endif
