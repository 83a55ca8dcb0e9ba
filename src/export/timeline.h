/* The events that a viewer's timeline shows, in time order: those that the filter accepts, with
 * their arrows, the size of each heap, and no more than --max-events allows. */
#ifndef EXPORT_TIMELINE_H
#define EXPORT_TIMELINE_H

#include "chrome/arrows.h"
#include "export/export.h"

typedef struct timeline_reader {
    wispi_tipped_output *write;
    void *context;
    const bool *failed; /* Reading stops once this is set. */
    /* In place of samples, it gets begins and ends in WISPI_SAMPLE_LANE. */
    bool wants_sample_slices;
} timeline_reader;

/* Besides the trace's own kinds, events of the kind HEAP_SIZE come. A sample's track is a thread.
 */
void read_timeline(const export_request *request, const timeline_reader *reader);

#endif
