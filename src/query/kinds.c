#include "query/kinds.h"

#include "base/memory.h"

bool may_have_events(const wispi_trace *trace, uint64_t kinds, int64_t until)
{
    const uint64_t kernel_kinds = ~(KIND_BIT(WISPI_SAMPLE) - 1);
    EACH (const wispi_chunk, chunk, trace->chunks)
        if (chunk->is_kernel
                ? kinds & kernel_kinds
                : chunk->stream && chunk->time <= until && may_hold_kinds(chunk, kinds))
            return true;
    return false;
}
