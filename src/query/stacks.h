/* The stacks of samples, allocations and waits. A frame is a site: a line in a function. */
#ifndef QUERY_STACKS_H
#define QUERY_STACKS_H

#include "reader/events/walk.h"

/* Fills an array of uint32_t with a stack's frames, from the innermost out, inlined ones too. */
void list_frames(const wispi_trace *trace, uint32_t stack, wispi_array *frames);

static inline uint32_t frame_at(const wispi_trace *trace, const wispi_place *place, uint32_t index)
{
    return *WISPI_AT(uint32_t, trace->frames, place->first_frame + index);
}

/* Is it in the kernel, the loader or the library of C, C++, OpenMP or Rust, or in one of the C++
 * library's templates? */
bool is_runtime_frame(const wispi_trace *trace, uint32_t frame);

/* The innermost frame that is not, or else the innermost. Zero for the empty stack. */
uint32_t own_frame(const wispi_trace *trace, uint32_t stack);

/* How many of the `--event` a sample stands for. Zero if it stands for time. */
static inline uint64_t events_of_sample(const wispi_event *sample)
{
    wispi_bytes values = sample->values;
    wispi_take_value(&values);
    wispi_take_value(&values);
    return wispi_take_integer(&values);
}

/* An imported one may stand for several, or with zero for a number that is not known. */
static inline uint64_t samples_in(const wispi_event *sample)
{
    wispi_bytes values = sample->values;
    for (int i = 0; i < 3; i++)
        wispi_take_value(&values);
    wispi_value count = wispi_take_value(&values);
    return count.type == WISPI_UINT ? count.as.bits : 1;
}

#endif
