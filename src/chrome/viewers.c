#include "chrome/viewers.h"

enum { WISPI_SPARE_IDS = 1 << 30 };

WISPI_INTERNAL uint32_t wispi_distinct_id(wispi_viewer_ids *ids, bool is_thread, uint64_t wanted)
{
    if (wanted && wanted < WISPI_SPARE_IDS &&
        !(*wispi_map_at(&ids->taken, wispi_key(is_thread, (uint32_t)wanted)))++)
        return (uint32_t)wanted;
    return WISPI_SPARE_IDS + ids->next_spare++;
}

WISPI_INTERNAL size_t wispi_sites_to_cache(const wispi_trace *trace)
{
    size_t count = trace->sites.ends.count;
    while (count && wispi_site_at(trace, (uint32_t)count - 1)->flags & WISPI_SITE_RUN)
        count--;
    return WISPI_MIN(count + WISPI_CACHED_FIBERS, trace->sites.ends.count);
}

/* Work and remarks share a list with the arguments, whose names come first. */
WISPI_PRIVATE wispi_string wispi_free_key(const wispi_trace *trace, wispi_bytes details,
                                          wispi_string key, const char *suffix,
                                          wispi_builder *scratch)
{
    wispi_detail other;
    *scratch = wispi_build(scratch->bytes, scratch->capacity);
    wispi_add_bytes(scratch, key.bytes, key.size);
    while (wispi_take_detail(&details, &other))
        if (other.kind == WISPI_ARG && wispi_same(wispi_trace_string(trace, other.key), key))
            wispi_add(scratch, suffix);
    return wispi_built(scratch);
}

WISPI_INTERNAL void wispi_list_arguments(const wispi_trace *trace, const wispi_event *end,
                                         wispi_builder *scratch, wispi_argument_output *write,
                                         void *context)
{
    const char *remark = wispi_span_remark(end->span->flags);
    wispi_bytes rest = end->values;
    wispi_detail detail;
    while (rest.at != rest.end && wispi_take_detail(&rest, &detail)) {
        wispi_string key = wispi_trace_string(trace, detail.key);
        if (detail.kind == WISPI_WORK)
            key = wispi_free_key(trace, end->values, key, " (work)", scratch);
        if (detail.kind != WISPI_BEGIN)
            write(context, key, wispi_take_value(&detail.values));
    }
    if (*remark)
        write(context,
              wispi_free_key(trace, end->values, wispi_c_string("wisp"), " (remark)", scratch),
              wispi_text(remark, strlen(remark)));
}
