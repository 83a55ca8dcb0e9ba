#include "load/places.h"

#include "base/memory.h"

#include <inttypes.h>

static uint32_t intern_text(wispi_trace *trace, const char *text)
{
    char bytes[WISP_MAX_TEXT];
    wispi_builder kept = wispi_build(bytes, sizeof bytes);
    wispi_add(&kept, text ? text : "");
    if (kept.overflowed)
        wispi_mark_cut(&kept);
    return wispi_intern(&trace->strings, wispi_built(&kept));
}

wispi_site_info intern_symbol(wispi_trace *trace, const symbol *found)
{
    return (wispi_site_info){.name = intern_text(trace, found->name),
                             .file = intern_text(trace, found->file),
                             .line = found->line};
}

static const wispi_site_info *innermost_frame(const wispi_trace *trace, const wispi_place *place)
{
    return wispi_site_at(trace, *WISPI_AT(uint32_t, trace->frames, place->first_frame));
}

bool wants_name(const wispi_trace *trace, const wispi_place *place)
{
    const wispi_site_info *frame = innermost_frame(trace, place);
    wispi_string name = wispi_trace_string(trace, frame->name);
    wispi_string module = wispi_trace_string(trace, frame->category);
    return place->module && (!place->is_named || (name.size > module.size + 3 &&
                                                  !memcmp(name.bytes, module.bytes, module.size) &&
                                                  !memcmp(name.bytes + module.size, "+0x", 3)));
}

static const symbol *frames_at(place_cache *cache, binary *file, uint64_t address,
                               wispi_string module)
{
    uint32_t *first = wispi_map_at(&cache->firsts, address);
    if (!*first) {
        symbol found[WISPI_MAX_INLINED];
        size_t count = frames_at_address(file, address, found);
        if (!count) /* Named for its function's start, so that it groups with its neighbours. */
            found[count++] =
                (symbol){.name = format_text("%.*s+0x%" PRIx64, (int)module.size, module.bytes,
                                             start_of_function(file, address))};
        *first = (uint32_t)cache->frames.count + 1;
        memcpy(wispi_extend(&cache->frames, sizeof *found, count + 1), found,
               count * sizeof *found);
    }
    return WISPI_AT(symbol, cache->frames, *first - 1);
}

void name_place(place_cache *cache, binary *file, wispi_trace *trace, wispi_place *place)
{
    uint32_t module = innermost_frame(trace, place)->category;
    uint32_t before = *WISPI_AT(uint32_t, trace->frames, place->first_frame);
    const symbol *frame = frames_at(cache, file, place->address, wispi_trace_string(trace, module));
    place->first_frame = (uint32_t)trace->frames.count;
    place->first_own = 0;
    for (place->frame_count = 0; frame->name; frame++, place->frame_count++) {
        wispi_site_info site = intern_symbol(trace, frame);
        site.category = module;
        site.flags = WISPI_SITE_IN_STACK;
        *WISPI_PUSH(uint32_t, trace->frames) = wispi_add_site(trace, &site);
    }
    place->is_unstored =
        !place->is_named || before != *WISPI_AT(uint32_t, trace->frames, place->first_frame);
    place->is_named = true;
}

void free_place_cache(place_cache *cache)
{
    EACH (symbol, frame, cache->frames)
        free_symbol(frame);
    wispi_array_free(&cache->frames);
    wispi_map_free(&cache->firsts);
}
