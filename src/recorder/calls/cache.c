#include "recorder/calls/stacks.h"

enum { WISPI_FIRST_MEMO_BITS = 10, WISPI_MOST_MEMO_BITS = 22 };

WISPI_PRIVATE void wispi_put_in_memo(wispi_memo *memo, uint64_t key, uint64_t value)
{
    wispi_memo_entry *entries = memo->entries;
    size_t at = (size_t)(key >> memo->shift);
    while (entries[at].key && entries[at].key != key)
        at = (at + 1) & memo->mask;
    memo->count++;
    WISPI_RELEASE(&entries[at].value, value);
    WISPI_RELEASE(&entries[at].key, key);
}

/* The old one stays mapped, since others may be reading it. */
WISPI_PRIVATE wispi_memo *wispi_larger_memo(const wispi_memo *old)
{
    uint32_t bits = old ? 64 - old->shift + 2 : (uint32_t)WISPI_FIRST_MEMO_BITS, i;
    const wispi_memo_entry *entries = old ? old->entries : NULL;
    wispi_memo *memo =
        bits > WISPI_MOST_MEMO_BITS
            ? NULL
            : (wispi_memo *)wispi_os_allocate(sizeof *memo + (sizeof *entries << bits));
    if (!memo)
        return NULL;
    memo->shift = 64 - bits;
    memo->mask = (1u << bits) - 1;
    for (i = 0; old && i <= old->mask; i++)
        if (entries[i].key)
            wispi_put_in_memo(memo, entries[i].key, entries[i].value);
    return memo;
}

WISPI_PRIVATE void wispi_forget(wispi_memo *memo)
{
    wispi_memo_entry *entries = memo->entries;
    uint32_t i;
    for (i = 0; i <= memo->mask; i++)
        WISPI_STORE(&entries[i].key, (uint64_t)0);
    memo->count = 0;
}

WISPI_INTERNAL void wispi_memorise(wispi_memo **memo, uint64_t key, uint64_t value)
{
    if (!*memo || (*memo)->count > (*memo)->mask / 2) {
        wispi_memo *larger = wispi_larger_memo(*memo);
        if (larger)
            WISPI_RELEASE(memo, larger);
        else if (*memo)
            wispi_forget(*memo);
    }
    if (*memo && key)
        wispi_put_in_memo(*memo, key, value);
}
