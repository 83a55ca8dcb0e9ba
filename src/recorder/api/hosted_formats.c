/* Begins a formatted span. */
#include "recorder/shared/formats.h"

#include "recorder/core/host.h"

/* As wispi_try_begin, for a format of numbers alone: they go straight into the slot. */
WISPI_INLINE uint32_t wispi_try_begin_numbers(wispi_format_site *site, va_list *list)
{
    const wispi_thread_cache *cache = &wispi_thread;
    wispi_writer *writer = cache->writer;
    uintptr_t ticket = cache->ticket;
    uint32_t planned = WISPI_ACQUIRE(&site->planned), count = planned & WISPI_PLAN_COUNT, depth = 0;
    uint64_t now, delta, cursor;
    if (!(planned & WISPI_PLAN_NUMBERS) || !wispi_is_idle(writer, ticket) ||
        WISPI_ACQUIRE(&site->site.stamp) != wispi_control(writer))
        return 0;
    now = wispi_begin_event(writer);
    delta = now - writer->last;
    cursor = writer->cursor;
    if (WISPI_LIKELY(delta < 1u << WISPI_BEGIN_DELTA_BITS && writer->depth < writer->max_depth &&
                     wispi_used(cursor) + WISPI_EVENT_HEAD + count * WISPI_VALUE_HEAD <=
                         WISPI_LOAD(&writer->limit))) {
        unsigned char *chunk = writer->chunk, *out = chunk + wispi_used(cursor);
        unsigned char *at = wispi_put_varint(wispi_put_varint(out + 2, delta), site->site.id);
        uint32_t no_text = 0, i;
        for (i = 0; i < count; i++) {
            wispi_value value = wispi_fetch_one(WISPI_LOAD(site->plan + i), list);
            at = wispi_put_value(at, &value, &no_text);
        }
        writer->last = now;
        depth = wispi_push(writer, site->site.id, now, (site->site.flags & WISPI_SITE_SCOPED) != 0);
        wispi_publish(writer, chunk,
                      cursor + WISPI_ONE_EVENT + wispi_close_event(out, at, WISPI_BEGIN));
    }
    WISPI_RELEASE(&writer->state, ticket);
    return depth;
}

WISPI_PRIVATE WISPI_NOINLINE uint32_t wispi_begin_any(wispi_format_site *site, va_list *list)
{
    wispi_value values[WISP_MAX_VALUES];
    return wispi_begin_with(&site->site, values, wispi_fetch(site, list, values));
}

WISP_API uint32_t wispi_begin_format(wispi_format_site *site, const char *format, ...)
{
    uint32_t token;
    va_list list;
    WISPI_START_VALUES(list, format);
    token = wispi_try_begin_numbers(site, &list);
    if (WISPI_UNLIKELY(!token))
        token = wispi_begin_any(site, &list);
    va_end(list);
    return token;
}
