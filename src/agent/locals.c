/* This file is compiled to use no vector register. */
#include "agent/locals.h"

enum { TRIES = 64 };

__attribute__((aligned(64))) locals_row locals_rows[(1 << ROW_BITS) + TRIES];
__attribute__((aligned(16))) char shared_locals[LOCALS_SIZE];
uint64_t *lost_events;

extern char end_of_locals[] __asm__("__stop_wisp_locals") __attribute__((visibility("hidden")));

char *seek_locals(uintptr_t pointer, uint32_t id)
{
    for (locals_row *row = first_row_for(pointer); row < first_row_for(pointer) + TRIES; row++) {
        uintptr_t owner = __atomic_load_n(&row->pointer, __ATOMIC_RELAXED);
        bool is_new = !owner && __atomic_compare_exchange_n(&row->pointer, &owner, pointer, false,
                                                            __ATOMIC_RELAXED, __ATOMIC_RELAXED);
        if (!is_new && owner != pointer)
            continue;
        if (!is_new && row->id == id)
            return row->locals;
        for (volatile char *to = row->locals, *from = first_locals; from < end_of_locals;)
            *to++ = *from++;
        __atomic_store_n(&row->id, id, __ATOMIC_RELEASE);
        return row->locals;
    }
    if (lost_events)
        __atomic_add_fetch(lost_events, 1, __ATOMIC_RELAXED);
    return shared_locals;
}
