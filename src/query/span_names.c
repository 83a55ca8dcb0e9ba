#include "query/span_names.h"

#include "base/memory.h"
#include "base/names.h"
#include "reader/events/merge.h"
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

static bool is_text_of_a_span(const wispi_trace *trace, wispi_string name)
{
    char bytes[WISPI_MAX_RENDERED];
    wispi_builder scratch = wispi_build(bytes, sizeof bytes);
    wispi_merge merge;
    bool is_found = false;
    wispi_merge_begin(&merge, trace);
    for (const wispi_event *event; !is_found && (event = wispi_merge_next(&merge));)
        is_found = event->kind == WISPI_BEGIN && is_named_by_text(trace, event->site) &&
                   wispi_same(span_name(trace, event->site, event->values, &scratch), name);
    wispi_merge_free(&merge);
    return is_found;
}

bool is_exact_name(const wispi_trace *trace, const char *pattern)
{
    if (!pattern || !may_be_exact(pattern))
        return false;
    uint32_t name = wispi_find_string(&trace->strings, wispi_c_string(pattern));
    bool has_texts = false;
    for (uint32_t site = 0; site < trace->sites.ends.count; site++) {
        if (wispi_site_at(trace, site)->name == name)
            return true;
        has_texts |= is_named_by_text(trace, site);
    }
    return has_texts && is_text_of_a_span(trace, wispi_c_string(pattern));
}
