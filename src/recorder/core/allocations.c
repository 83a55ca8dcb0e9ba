/* Allocations and frees in a program's own pools. */
#include "recorder/calls/stacks.h"

/* Only the preloaded library can see past the caller. */
WISPI_PRIVATE uint32_t wispi_stack_of_call(wispi_stream *stream, uintptr_t return_address)
{
    const wispi_unwinder *unwinder = WISPI_LOAD(&wispi_process.unwinder);
    uint32_t stack = unwinder ? unwinder->stack_from(stream, return_address) : 0;
    uintptr_t call = return_address - 1;
    return stack ? stack : wispi_number_stack(stream, &call, 1);
}

WISPI_INTERNAL void wispi_write_pooled(wispi_stream *stream, uint32_t kind, wisp_site *pool,
                                       const wispi_value *values, uint32_t count)
{
    wispi_value copy[3];
    wispi_site_state state;
    count = WISPI_MIN(count, (uint32_t)WISPI_COUNT(copy));
    memcpy(copy, values, count * sizeof *copy);
    if (kind == WISPI_ALLOC || !WISPI_LOAD(&wispi_process.has_blocks))
        state = wispi_check_site(stream, pool);
    else
        state = wispi_define_site(stream, pool) ? WISPI_SITE_ON : WISPI_SITE_UNWRITABLE;
    if (state == WISPI_SITE_UNWRITABLE)
        wispi_count_lost(stream, 1);
    if (state != WISPI_SITE_ON)
        return;
    if (kind == WISPI_ALLOC)
        wispi_note_blocks();
    if (count == WISPI_COUNT(copy) && copy[2].as.bits)
        copy[2] = wispi_uint(wispi_stack_of_call(stream, (uintptr_t)copy[2].as.bits));
    wispi_order_ticks();
    wispi_write(stream, kind, pool->id, copy, count);
}
