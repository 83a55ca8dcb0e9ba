/* The little of a processor's instructions that a search of the stack needs. */
#ifndef SAMPLING_MACHINE_CODE_H
#define SAMPLING_MACHINE_CODE_H

#include "capture/sampling/code_map.h"

/* How likely it is that a word is the return address of the function around a place. */
typedef enum {
    NO_CALL,       /* No call comes before it. */
    CALL_TO_OTHER, /* Though that function may have ended in a jump. */
    CALL_TO_ANY,   /* The call is through a pointer or a stub, or its code cannot be read. */
    CALL_TO_THIS
} call_evidence;

call_evidence judge_return(code_map *map, wispi_array *space, uint64_t word, uint32_t place);

/* Returns how far the function around a place has its frame pointer above its stack pointer, at
 * least. Zero if that is not known. */
uint64_t least_frame_size(code_map *map, uint32_t place);

#endif
