/* The public functions for fibers, dependencies and waits. */
#include "recorder/core/host.h"

WISP_API void wisp_fiber_switch(uint64_t id)
{
    if (wispi_is_awake())
        wispi_find_host()->switch_fiber(id);
}

WISPI_INTERNAL void wispi_deliver_fiber(uint32_t kind, uint64_t id, const wispi_value *values,
                                        uint32_t count)
{
    if (wispi_is_awake())
        wispi_find_host()->describe_fiber(kind, id, values, count);
}

/* As wispi_try_begin, for an event with a key. */
WISPI_INLINE bool wispi_try_flow(uint32_t kind, wisp_site *site, uint64_t key)
{
    const wispi_thread_cache *cache = &wispi_thread;
    wispi_writer *writer = cache->writer;
    uintptr_t ticket = cache->ticket;
    uint64_t now, delta, cursor;
    bool fits;
    if (!wispi_is_idle(writer, ticket) || WISPI_ACQUIRE(&site->stamp) != wispi_control(writer))
        return false;
    wispi_order_ticks();
    now = wispi_begin_event(writer);
    delta = now - writer->last;
    cursor = writer->cursor;
    fits = delta < 1u << WISPI_BEGIN_DELTA_BITS &&
           wispi_used(cursor) + WISPI_EVENT_HEAD + WISPI_VALUE_HEAD <= WISPI_LOAD(&writer->limit);
    if (WISPI_LIKELY(fits)) {
        unsigned char *out = writer->chunk + wispi_used(cursor);
        unsigned char *at = wispi_put_varint(wispi_put_varint(out + 2, delta), site->id);
        *at++ = WISPI_UINT;
        writer->last = now;
        wispi_publish(writer, writer->chunk,
                      cursor + WISPI_ONE_EVENT +
                          wispi_close_event(out, wispi_put_varint(at, key), kind));
    }
    WISPI_RELEASE(&writer->state, ticket);
    return fits;
}

WISPI_INTERNAL void wispi_deliver_flow(uint32_t kind, wisp_site *site, uint64_t key)
{
    if (site && wispi_is_awake() && WISPI_UNLIKELY(!wispi_try_flow(kind, site, key))) {
        const wispi_host *host = wispi_find_host();
        wispi_value value = wispi_uint(key);
        host->event(kind, site, &value, 1);
        wispi_relink(host);
    }
}

WISP_API wisp_site *wispi_site_with_flags(wisp_site *site, uint32_t flags)
{
    wisp_site model = {0, 0, 0, flags, 0, 0, NULL, NULL, NULL};
    if (!site || (site->flags & flags) == flags)
        return site;
    model.line = site->line;
    model.name_size = site->name_size;
    model.name = site->name;
    model.file = site->file;
    model.category = site->category;
    return wispi_find_host()->intern(&model, strlen(model.file), strlen(model.category));
}

WISP_API void wisp_send_shared(wisp_site *name, uint64_t key)
{
    if (wispi_is_awake())
        wisp_send(wispi_site_with_flags(name, WISPI_SITE_SHARED), key);
}

WISP_API void wisp_receive_shared(wisp_site *name, uint64_t key)
{
    if (wispi_is_awake())
        wisp_receive(wispi_site_with_flags(name, WISPI_SITE_SHARED), key);
}

/* Being a wait is a mark on the site, so that it is known even if the begin is lost. */
WISP_API void wisp_wait_begin(wisp_site *name, uint64_t key)
{
    wispi_value value = wispi_uint(key);
    if (wispi_is_awake())
        (void)wispi_begin_with(wispi_site_with_flags(name, WISPI_SITE_WAIT), &value, 1);
    else
        (void)wispi_skip(0);
}

WISP_API void wisp_wait_end(void)
{
    wisp_end();
}
