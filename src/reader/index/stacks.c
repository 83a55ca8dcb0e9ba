/* A stack is recorded as its caller's stack and one more address. Equal ones become one. */
#include "reader/index/trace.h"

WISPI_INTERNAL uint32_t wispi_add_site(wispi_trace *trace, const wispi_site_info *site)
{
    return wispi_intern(&trace->sites, wispi_string_of((const char *)site, sizeof *site));
}

/* Places with equal hashes take consecutive keys. */
WISPI_PRIVATE uint32_t wispi_place_number(wispi_trace *trace, uint32_t module, uint64_t address)
{
    uint64_t key = address + module * UINT64_C(0x9e3779b97f4a7c15);
    uint32_t *number;
    wispi_place *place;
    for (; *(number = wispi_map_at(&trace->place_numbers, key)) != 0; key++) {
        place = wispi_place_at(trace, *number - 1);
        if (place->module == module && place->address == address)
            return *number - 1;
    }
    place = WISPI_PUSH(wispi_place, trace->places);
    place->module = module;
    place->address = address;
    return (*number = (uint32_t)trace->places.count) - 1;
}

WISPI_PRIVATE uint32_t wispi_take_place(wispi_trace *trace, uint32_t process, wispi_bytes *values)
{
    uint32_t id = (uint32_t)wispi_take_integer(values);
    return wispi_place_number(trace, wispi_map_get(&trace->site_numbers, wispi_key(process, id)),
                              wispi_take_integer(values));
}

WISPI_PRIVATE bool wispi_is_too_deep(const wispi_trace *trace, uint32_t stack)
{
    uint32_t depth = 0;
    for (; stack; stack = wispi_stack_at(trace, stack)->parent)
        depth++;
    return depth > WISPI_MAX_STACK;
}

WISPI_INTERNAL void wispi_read_stack(wispi_trace *trace, uint32_t process, wispi_raw_event event)
{
    wispi_stack stack;
    uint32_t *number;
    stack.parent = wispi_take_stack(trace, process, &event.values);
    stack.place = wispi_take_place(trace, process, &event.values);
    if (wispi_is_too_deep(trace, stack.parent))
        return;
    number = wispi_map_at(&trace->inner_stacks, wispi_key(stack.parent, stack.place));
    if (!*number) {
        *WISPI_PUSH(wispi_stack, trace->stacks) = stack;
        *number = (uint32_t)trace->stacks.count;
    }
    if (event.site)
        *wispi_map_at(&trace->stack_numbers, wispi_key(process, event.site)) = *number;
}

WISPI_INTERNAL void wispi_read_place(wispi_trace *trace, uint32_t process, wispi_raw_event event)
{
    uint32_t module = wispi_map_get(&trace->site_numbers, wispi_key(process, event.site)), id;
    uint32_t number = wispi_place_number(trace, module, wispi_take_integer(&event.values));
    wispi_place *place = wispi_place_at(trace, number);
    place->first_frame = (uint32_t)trace->frames.count;
    place->first_own = 0;
    for (place->frame_count = 0; place->frame_count < WISPI_MAX_INLINED &&
                                 (id = (uint32_t)wispi_take_integer(&event.values)) != 0;
         place->frame_count++)
        *WISPI_PUSH(uint32_t, trace->frames) =
            wispi_map_get(&trace->site_numbers, wispi_key(process, id));
    place->is_named = place->frame_count != 0;
}

WISPI_PRIVATE uint32_t wispi_module_name(wispi_trace *trace, uint32_t module)
{
    char bytes[256];
    wispi_builder copy = wispi_build(bytes, sizeof bytes);
    wispi_string name =
        wispi_file_name(wispi_trace_string(trace, wispi_site_at(trace, module)->file));
    wispi_add_bytes(&copy, name.bytes, name.size);
    return wispi_intern(&trace->strings, wispi_built(&copy));
}

WISPI_INTERNAL void wispi_finish_places(wispi_trace *trace)
{
    size_t i;
    for (i = 0; i < trace->places.count; i++) {
        wispi_place *place = wispi_place_at(trace, i);
        wispi_site_info site = {0, 0, 0, 0, 0, 0, 0};
        if (place->frame_count)
            continue;
        if (place->module || place->address)
            wispi_place_function(trace, place->module, place->address, &site);
        else
            site.name = wispi_intern(&trace->strings, wispi_c_string(WISPI_LOST_FRAMES));
        site.flags = WISPI_SITE_IN_STACK;
        site.module = 0;
        site.address = 0;
        site.category = wispi_module_name(trace, place->module);
        place->first_frame = (uint32_t)trace->frames.count;
        place->frame_count = 1;
        *WISPI_PUSH(uint32_t, trace->frames) = wispi_add_site(trace, &site);
    }
}
