/* Tells from the chunks' headers alone whether a trace may have events of some kinds. */
#ifndef QUERY_KINDS_H
#define QUERY_KINDS_H

#include "reader/index/trace.h"

/* One member of a set of kinds. */
#define KIND_BIT(kind) (UINT64_C(1) << (kind))

static inline bool may_hold_kinds(const wispi_chunk *chunk, uint64_t kinds)
{
    return kinds & ~(uint64_t)chunk->lacks;
}

/* Returns false only if no such event comes by that time. */
bool may_have_events(const wispi_trace *trace, uint64_t kinds, int64_t until);

#endif
