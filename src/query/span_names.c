#include "query/span_names.h"

#include "base/memory.h"
#include "reader/index/render.h"

wispi_string span_name(const wispi_trace *trace, uint32_t site, wispi_bytes values,
                       wispi_builder *scratch)
{
    return is_named_by_text(trace, site)
               ? wispi_label(trace, site, values, scratch)
               : wispi_trace_string(trace, wispi_site_at(trace, site)->name);
}

uint32_t number_span_name(const wispi_trace *trace, const wispi_event *begin, wispi_strings *names,
                          wispi_array *by_site)
{
    uint32_t *known = item_at(by_site, sizeof *known, begin->site);
    if (*known)
        return *known - 1;
    char bytes[WISPI_MAX_RENDERED];
    wispi_builder scratch = wispi_build(bytes, sizeof bytes);
    uint32_t name = wispi_intern(names, span_name(trace, begin->site, begin->values, &scratch));
    if (!is_named_by_text(trace, begin->site))
        *known = name + 1;
    return name;
}
