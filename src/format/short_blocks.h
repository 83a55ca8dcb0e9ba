/* Allocations and frees of the pool "malloc" come by the million, so they have a short form. It
 * gives an address as a step from that of the chunk's last event in this form, or from zero. */
#ifndef WISPI_SHORT_BLOCKS_H
#define WISPI_SHORT_BLOCKS_H

#include "format/codec.h"

enum { WISPI_BLOCK_UNIT = 8, WISPI_MAX_SHORT_BLOCK = 2 + 4 * WISPI_MAX_VARINT };

/* The lowest bits of a time stamp counter are noise that would not compress, so deltas are rounded
 * down to this. It is about 20 ns, which is less than it takes a block to pass between cores. */
enum { WISPI_TSC_GRAIN = 64 };

/* What an allocation or a free says, in either form. */
typedef struct wispi_block {
    uint64_t address, size;
    uint32_t stack_id; /* As its process numbers it. */
    bool has_size;
} wispi_block;

WISPI_INLINE bool wispi_is_short_block(uint32_t kind)
{
    return kind == WISPI_SHORT_ALLOC || kind == WISPI_SHORT_FREE;
}

/* Both addresses are multiples of the unit. Near ones give a small number, in either direction. */
WISPI_INLINE uint64_t wispi_step_to(uint64_t address, uint64_t last)
{
    uint64_t step = address - last;
    return (step / WISPI_BLOCK_UNIT << 1) ^ ((0 - (step >> 63)) >> 2);
}

WISPI_INLINE uint64_t wispi_after_step(uint64_t last, uint64_t step)
{
    return last + ((step >> 1) ^ (0 - (step & 1))) * WISPI_BLOCK_UNIT;
}

/* Returns the event's size. */
WISPI_INLINE uint32_t wispi_put_short_block(unsigned char *out, uint32_t kind, uint64_t delta,
                                            wispi_block block, uint64_t last)
{
    uint64_t step = wispi_step_to(block.address, last);
    unsigned char *at = wispi_put_varint(wispi_put_varint(out + 2, delta), (uint32_t)step);
    if (kind == WISPI_SHORT_ALLOC)
        at = wispi_put_varint(wispi_put_varint(at, block.size), block.stack_id);
    if (WISPI_UNLIKELY(step >> 32))
        at = wispi_put_varint(at, step >> 32);
    return wispi_close_event(out, at, kind);
}

WISPI_INLINE wispi_block wispi_read_short_block(wispi_raw_event event, uint64_t last)
{
    wispi_block block = {0, 0, 0, false};
    uint64_t stack_id = 0, high;
    if (event.kind == WISPI_SHORT_ALLOC) {
        (void)wispi_take_varint(&event.values, &block.size);
        (void)wispi_take_varint(&event.values, &stack_id);
        block.has_size = true;
    }
    (void)wispi_take_varint(&event.values, &high);
    block.stack_id = (uint32_t)stack_id;
    block.address = wispi_after_step(last, high << 32 | event.site);
    return block;
}

#endif
