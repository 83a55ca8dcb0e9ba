/* Stacks of addresses. Each distinct one is written once, among the names, and then has a number.
 */
#ifndef WISPI_STACKS_H
#define WISPI_STACKS_H

#include "recorder/calls/calls.h"

/* ---- cache.c: a table that is read without the lock, and forgets all when it is full ---- */

typedef struct wispi_cache_entry {
    wispi_atomic_64 key, value;
} wispi_cache_entry;

typedef struct wispi_cache {
    uint32_t shift, mask, count;
    wispi_cache_entry entries[1];
} wispi_cache;

/* With the lock. The key's high bits must be well mixed. */
WISPI_INTERNAL void wispi_cache_put(wispi_cache **cache, uint64_t key, uint64_t value);

/* Zero if the key is not there. */
WISPI_INLINE uint64_t wispi_cache_get(const wispi_cache *cache, uint64_t key)
{
    uint64_t found, value;
    size_t at;
    if (WISPI_UNLIKELY(!cache))
        return 0;
    for (at = (size_t)(key >> cache->shift);; at = (at + 1) & cache->mask) {
        const wispi_cache_entry *entry = (const wispi_cache_entry *)cache->entries + at;
        found = WISPI_ACQUIRE(&entry->key);
        value = WISPI_ACQUIRE(&entry->value);
        if (WISPI_LIKELY(found == key) || !found)
            return WISPI_LIKELY(found && WISPI_LOAD(&entry->key) == key) ? value : 0;
    }
}

WISPI_INLINE uint64_t wispi_stir(uint64_t hash, uint64_t word)
{
    return ((hash << 29 | hash >> 35) ^ word) * UINT64_C(0x9e3779b97f4a7c15);
}

/* ---- stacks.c: on an entered stream ---- */

/* Changes when an address may come to mean something else, and in a forked child. */
WISPI_INLINE uint64_t wispi_stack_seed(const wispi_stream *stream)
{
    return wispi_stir(0, (uint64_t)WISPI_LOAD(&wispi_process.unloads) << 32 |
                             stream->recording->serial);
}

/* Takes addresses from the innermost out. Zero if the stack could not be written. */
WISPI_INTERNAL uint32_t wispi_number_stack(wispi_stream *stream, const uintptr_t *addresses,
                                           size_t count);

/* ---- blocks.c: on an entered stream ---- */

/* An allocation's third value is the return address of its call, or zero. */
WISPI_INTERNAL void wispi_write_pooled(wispi_stream *stream, uint32_t kind, wisp_site *pool,
                                       const wispi_value *values, uint32_t count);

/* A free is worth recording, even while paused, once an allocation has been. */
WISPI_INLINE void wispi_note_blocks(void)
{
    if (WISPI_UNLIKELY(!WISPI_LOAD(&wispi_process.has_blocks)))
        WISPI_STORE(&wispi_process.has_blocks, 1u);
}

#endif
