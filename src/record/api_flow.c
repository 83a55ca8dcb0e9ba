/* The public functions for fibers, async spans, dependencies and waits. */
#include "record/host.h"

WISP_API void wisp_fiber_switch(uint64_t id)
{
    if (wispi_is_awake())
        wispi_find_host()->switch_fiber(id);
}

WISP_API void wisp_fiber_name(uint64_t id, const char *text, size_t size)
{
    wispi_value values[2];
    values[0] = wispi_text(NULL, 0);
    values[1] = wispi_text(text, size);
    if (wispi_is_awake())
        wispi_find_host()->describe_fiber(WISPI_FIBER_NAME, id, values, 2);
}

WISP_API void wisp_fiber_end(uint64_t id)
{
    if (wispi_is_awake())
        wispi_find_host()->describe_fiber(WISPI_FIBER_END, id, NULL, 0);
}

WISPI_PRIVATE void wispi_send_async(uint32_t kind, wisp_site *site, uint64_t id, wispi_value value)
{
    wispi_value values[2];
    values[0] = wispi_uint(id);
    values[1] = value;
    if (wispi_is_awake())
        wispi_find_host()->event(kind, site, values, value.type == WISPI_NOTHING ? 1 : 2);
}

WISP_API void wisp_async_begin(wisp_site *site, uint64_t id, const char *text, size_t size)
{
    wispi_send_async(WISPI_ASYNC_BEGIN, site, id, wispi_text(text, size));
}

WISP_API void wisp_async_end(wisp_site *site, uint64_t id)
{
    wispi_send_async(WISPI_ASYNC_END, site, id, wispi_text(NULL, 0));
}

WISP_API void wisp_async_arg_int(wisp_site *key, uint64_t id, int64_t value)
{
    wispi_send_async(WISPI_ASYNC_ARG, key, id, wispi_int(value));
}

WISP_API void wisp_async_arg_float(wisp_site *key, uint64_t id, double value)
{
    wispi_send_async(WISPI_ASYNC_ARG, key, id, wispi_float(value));
}

WISP_API void wisp_async_arg_str(wisp_site *key, uint64_t id, const char *text, size_t size)
{
    wispi_send_async(WISPI_ASYNC_ARG, key, id, wispi_text(text, size));
}

WISP_API void wispi_async_arg_string(wisp_site *key, uint64_t id, const char *text)
{
    wispi_send_async(WISPI_ASYNC_ARG, key, id, wispi_terminated_text(text, SIZE_MAX));
}

/* As wispi_try_begin, for an event with a key. */
WISPI_INLINE bool wispi_try_flow(uint32_t kind, wisp_site *site, uint64_t key)
{
    wispi_writer *writer = wispi_thread.writer;
    uintptr_t ticket = wispi_thread.ticket;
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

WISPI_PRIVATE void wispi_send_flow(uint32_t kind, wisp_site *site, uint64_t key)
{
    if (site && wispi_is_awake() && WISPI_UNLIKELY(!wispi_try_flow(kind, site, key))) {
        const wispi_host *host = wispi_find_host();
        wispi_value value = wispi_uint(key);
        host->event(kind, site, &value, 1);
        wispi_relink(host);
    }
}

WISP_API void wisp_write(wisp_site *name, uint64_t key)
{
    wispi_send_flow(WISPI_WRITE, name, key);
}

WISP_API void wisp_read(wisp_site *name, uint64_t key)
{
    wispi_send_flow(WISPI_READ, name, key);
}

WISP_API void wisp_read_next(wisp_site *name, uint64_t key)
{
    wispi_send_flow(WISPI_READ_NEXT, name, key);
}

WISP_API void wisp_send(wisp_site *name, uint64_t key)
{
    wispi_send_flow(WISPI_SEND, name, key);
}

WISP_API void wisp_receive(wisp_site *name, uint64_t key)
{
    wispi_send_flow(WISPI_RECEIVE, name, key);
}

WISP_API void wisp_wake(wisp_site *name, uint64_t key)
{
    wispi_send_flow(WISPI_WAKE, name, key);
}

/* Being a wait is a mark on the site, so that it is known even if the begin is lost. */
WISP_API void wisp_wait_begin(wisp_site *name, uint64_t key)
{
    wispi_value value = wispi_uint(key);
    if (!wispi_is_awake()) {
        (void)wispi_skip(0);
        return;
    }
    if (name && !(name->flags & WISPI_SITE_WAIT)) {
        wisp_site model = {0,
                           0,
                           0,
                           WISPI_SITE_WAIT,
                           name->line,
                           name->name_size,
                           name->name,
                           name->file,
                           name->category};
        name = wispi_find_host()->intern(&model, strlen(model.file), strlen(model.category));
    }
    (void)wispi_begin_with(name, &value, 1);
}

WISP_API void wisp_wait_end(void)
{
    wisp_end();
}
