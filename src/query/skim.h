/* Tells whether a trace has events of some kinds, many times faster than reading its events. */
#ifndef QUERY_SKIM_H
#define QUERY_SKIM_H

#include "reader/index/trace.h"

/* One member of a set of kinds. */
#define KIND_BIT(kind) (UINT64_C(1) << (kind))

/* Returns false only if no such event comes by that time. Begins and ends cannot be asked for.
 * The chunks that it passes over are still checked for damage. */
bool may_have_events(const wispi_trace *trace, uint64_t kinds, int64_t until);

#endif
