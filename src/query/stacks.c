#include "query/stacks.h"

#include "format/settings.h"
#include "query/span_names.h"

#define WISPS_MODULES "libwisp-*.so"

void list_frames(const wispi_trace *trace, uint32_t stack, wispi_array *frames)
{
    for (frames->count = 0; stack; stack = wispi_stack_at(trace, stack)->parent) {
        const wispi_place *place = wispi_place_at(trace, wispi_stack_at(trace, stack)->place);
        for (uint32_t i = 0; i < place->frame_count; i++)
            *WISPI_PUSH(uint32_t, *frames) = frame_at(trace, place, i);
    }
}

static bool matches_one(const char *const *patterns, wispi_string text)
{
    while (*patterns && !wispi_matches(wispi_c_string(*patterns), text, false))
        patterns++;
    return *patterns;
}

bool is_runtime_frame(const wispi_trace *trace, uint32_t frame)
{
    static const char *const modules[] = {"libc.so*",          "libc-2*",    "ld-*",
                                          "libpthread*",       "libdl.so*",  "libgcc_s.so*",
                                          "libstdc++.so*",     "libc++.so*", "libc++abi.so*",
                                          "libgomp.so*",       "libomp.so*", WISPS_MODULES,
                                          WISPI_KERNEL_MODULE, NULL};
    static const char *const files[] = {"*/include/c++/*",       "*/include/*/c++/*",
                                        "*/library/std/src/*",   "*/library/core/src/*",
                                        "*/library/alloc/src/*", NULL};
    static const char *const names[] = {"std::*", "* std::*", "__gnu_cxx::*", "* __gnu_cxx::*",
                                        NULL};
    const wispi_site_info *site = wispi_site_at(trace, frame);
    wispi_string name = wispi_trace_string(trace, site->name), head = {name.bytes, 0};
    while (head.size < name.size && !strchr("<(", name.bytes[head.size]))
        head.size++;
    return matches_one(modules, wispi_trace_string(trace, site->category)) ||
           (site->file ? matches_one(files, wispi_trace_string(trace, site->file))
                       : matches_one(names, head));
}

static bool is_wisps(const wispi_trace *trace, uint32_t frame)
{
    return wispi_matches(wispi_c_string(WISPS_MODULES),
                         wispi_trace_string(trace, wispi_site_at(trace, frame)->category), false);
}

/* Wisp waits on a stack of its own, from which the way back to the program may not be found. */
uint32_t own_frame(const wispi_trace *trace, uint32_t stack)
{
    uint32_t innermost = 0, wisps = 0;
    for (; stack; stack = wispi_stack_at(trace, stack)->parent) {
        const wispi_place *place = wispi_place_at(trace, wispi_stack_at(trace, stack)->place);
        for (uint32_t i = 0; i < place->frame_count; i++) {
            uint32_t frame = frame_at(trace, place, i);
            if (!is_runtime_frame(trace, frame))
                return wisps && has_site_name(trace, frame, WISPI_LOST_FRAMES) ? wisps : frame;
            wisps = is_wisps(trace, frame) ? frame : wisps;
            innermost = innermost ? innermost : frame;
        }
    }
    return innermost;
}
