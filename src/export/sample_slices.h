/* Samples as a flame chart, for formats that have only spans. A function's slice lasts for as long
 * as one sample after another has it in the same place. */
#ifndef EXPORT_SAMPLE_SLICES_H
#define EXPORT_SAMPLE_SLICES_H

#include "query/filter.h"

/* Set the first three, and zero the rest. */
typedef struct sample_slices {
    const trace_filter *filter;
    void (*write)(void *context, const wispi_event *event);
    void *context;
    wispi_array threads;   /* By track. */
    wispi_array deadlines; /* A heap, with at most one for each thread. */
    wispi_array frames;
} sample_slices;

void slice_sample(sample_slices *slices, const wispi_event *sample);
/* When a thread's slices may next end for want of a sample, or INT64_MAX. */
int64_t next_slice_end(const sample_slices *slices);
/* Once that time has come. */
void end_due_slices(sample_slices *slices);
void free_sample_slices(sample_slices *slices);

#endif
