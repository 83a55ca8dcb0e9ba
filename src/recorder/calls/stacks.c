#include "recorder/calls/stacks.h"

WISPI_PRIVATE uint64_t wispi_key_of_stack(const wispi_stream *stream, uintptr_t parent,
                                          uintptr_t address)
{
    return wispi_stir(wispi_stir(~wispi_stack_seed(stream), parent), address);
}

WISPI_PRIVATE uint64_t wispi_write_stack(void *subject, uintptr_t parent, uintptr_t address)
{
    wispi_stream *stream = (wispi_stream *)subject;
    uint64_t key = wispi_key_of_stack(stream, parent, address);
    wispi_function_key place;
    wispi_value values[3];
    wispi_guard guard;
    uint32_t number;
    if (!wispi_locate(address, &place) ||
        (place.module && !wispi_define_site(stream, place.module)) || !wispi_begin_locked(&guard))
        return 0;
    values[0] = wispi_uint(parent);
    values[1] = wispi_uint(place.module ? place.module->id : 0);
    values[2] = wispi_uint(place.address);
    number = (uint32_t)wispi_cache_get(wispi_process.stack_numbers, key);
    if (!number && !WISPI_LOAD(&stream->recording->closed) &&
        wispi_write_name(stream->recording, WISPI_STACK, wispi_process.stacks + 1, values, 3)) {
        number = ++wispi_process.stacks;
        wispi_cache_put(&wispi_process.stack_numbers, key, number);
    }
    wispi_end_locked(&guard);
    return number;
}

WISPI_INTERNAL uint32_t wispi_number_stack(wispi_stream *stream, const uintptr_t *addresses,
                                           size_t count)
{
    uint32_t number = 0;
    while (count--) {
        uint64_t key = wispi_key_of_stack(stream, number, addresses[count]);
        uint32_t known =
            (uint32_t)wispi_cache_get(WISPI_ACQUIRE(&wispi_process.stack_numbers), key);
        if (!known) {
            uint64_t start = wispi_ticks(stream->recording), own = stream->own_ticks;
            known = (uint32_t)wispi_run_aside(wispi_write_stack, stream, number, addresses[count]);
            stream->own_ticks = own + wispi_ticks(stream->recording) - start;
        }
        if (!known)
            return 0;
        number = known;
    }
    return number;
}
