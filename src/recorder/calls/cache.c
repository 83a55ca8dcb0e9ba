#include "recorder/calls/stacks.h"

enum { WISPI_FIRST_CACHE_BITS = 10, WISPI_MAX_CACHE_BITS = 22 };

WISPI_PRIVATE void wispi_put_in_cache(wispi_cache *cache, uint64_t key, uint64_t value)
{
    wispi_cache_entry *entries = cache->entries;
    size_t at = (size_t)(key >> cache->shift);
    while (entries[at].key && entries[at].key != key)
        at = (at + 1) & cache->mask;
    cache->count++;
    WISPI_RELEASE(&entries[at].value, value);
    WISPI_RELEASE(&entries[at].key, key);
}

/* The old one stays mapped, since others may be reading it. */
WISPI_PRIVATE wispi_cache *wispi_larger_cache(const wispi_cache *old)
{
    uint32_t bits = old ? 64 - old->shift + 2 : (uint32_t)WISPI_FIRST_CACHE_BITS, i;
    const wispi_cache_entry *entries = old ? old->entries : NULL;
    wispi_cache *cache =
        bits > WISPI_MAX_CACHE_BITS
            ? NULL
            : (wispi_cache *)wispi_os_allocate(sizeof *cache + (sizeof *entries << bits));
    if (!cache)
        return NULL;
    cache->shift = 64 - bits;
    cache->mask = (1u << bits) - 1;
    for (i = 0; old && i <= old->mask; i++)
        if (entries[i].key)
            wispi_put_in_cache(cache, entries[i].key, entries[i].value);
    return cache;
}

WISPI_PRIVATE void wispi_forget(wispi_cache *cache)
{
    wispi_cache_entry *entries = cache->entries;
    uint32_t i;
    for (i = 0; i <= cache->mask; i++)
        WISPI_STORE(&entries[i].key, (uint64_t)0);
    cache->count = 0;
}

WISPI_INTERNAL void wispi_cache_put(wispi_cache **cache, uint64_t key, uint64_t value)
{
    if (!*cache || (*cache)->count > (*cache)->mask / 2) {
        wispi_cache *larger = wispi_larger_cache(*cache);
        if (larger)
            WISPI_RELEASE(cache, larger);
        else if (*cache)
            wispi_forget(*cache);
    }
    if (*cache && key)
        wispi_put_in_cache(*cache, key, value);
}
