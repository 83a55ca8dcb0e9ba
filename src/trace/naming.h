/* Names a trace's functions from the programs and libraries that are on this machine. */
#ifndef TRACE_NAMING_H
#define TRACE_NAMING_H

#include "decode/trace.h"

/* Leaves alone those whose names are stored, and says on stderr why any stays unnamed.
 * Returns the sites that it named, as uint32_t, with those of a module together. */
wispi_array name_functions(wispi_trace *trace);

#endif
