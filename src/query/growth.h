/* Brings a trace up to date with its file, which is still being written. */
#ifndef QUERY_GROWTH_H
#define QUERY_GROWTH_H

#include "base/status.h"
#include "reader/events/demux.h"

/* Indexes the trace's one file again, with `live` as for wispi_add_source. Processes, tracks, sites
 * and stacks keep their numbers. Chunks are found afresh, and times may move a little. */
bool grow_trace(wispi_trace *trace, const wispi_live *live, work_status *status);

/* Frees the tracks and names of the fibers that the demux has seen end, and that no chunk still
 * speaks of. Later fibers get their numbers, so that memory follows the fibers that are alive. */
void forget_ended_fibers(wispi_trace *trace, const wispi_demux *demux);

#endif
