/* Speaks the Trace Server Protocol, version 0.6.0, on this machine's loopback address. */
#ifndef TSP_SERVER_H
#define TSP_SERVER_H

#include "base/status.h"
#include "util/containers.h"

#define TSP_BASE "/tsp/api"

/* `folders` has whole paths as char *, and lasts for good. A port of 0 becomes any free one. */
bool start_trace_server(wispi_array folders, uint16_t *port, work_status *status);

#endif
