/* Draws a sample of the heap's blocks, and remembers those until they are freed. */
#include "preload/allocator.h"

#if CAN_UNWIND

/* A block is in its own bucket or one of the next few. */
enum { BUCKET_SLOTS = 16, SEARCHED_SLOTS = 4 * BUCKET_SLOTS };

uint8_t sampled_counts[1 << SAMPLE_BUCKET_BITS];
static uintptr_t sampled_blocks[(BUCKET_SLOTS << SAMPLE_BUCKET_BITS) + SEARCHED_SLOTS];

static bool swap_sampled_block(uintptr_t block, uintptr_t from, uintptr_t to, uint8_t step)
{
    uintptr_t *slot = sampled_blocks + BUCKET_SLOTS * bucket_of(block);
    for (size_t i = 0; i < SEARCHED_SLOTS; i++) {
        uintptr_t expected = from;
        if (WISPI_LOAD(slot + i) == from && WISPI_CAS(slot + i, &expected, to)) {
            WISPI_ADD(sampled_counts + bucket_of(block), step);
            return true;
        }
    }
    return false;
}

bool add_sampled_block(uintptr_t block)
{
    return swap_sampled_block(block, 0, block, 1);
}

bool remove_sampled_block(uintptr_t block)
{
    return swap_sampled_block(block, block, 0, UINT8_MAX);
}

/* The recorder has no libm. This is right to a millionth. */
static double minus_log(double share)
{
    double halvings = 0;
    while (share < 0.5) {
        share *= 2;
        halvings++;
    }
    double x = (1 - share) / (1 + share), square = x * x;
    return halvings * 0.6931471805599453 +
           2 * x * (1 + square * (1. / 3 + square * (1. / 5 + square * (1. / 7 + square / 9))));
}

static uint64_t bytes_until_next(sample_clock *clock)
{
    uint64_t bits = clock->random += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return (uint64_t)(minus_log((double)((bits >> 11) + 1) * 0x1p-53) * (double)heap_sample) + 1;
}

/* Each byte has the same chance, whatever came before, so no pattern of sizes can mislead it. */
bool draw_block(sample_clock *clock, size_t size)
{
    if (!clock->bytes_left) {
        clock->random = wispi_stir(wispi_cpu_ticks(), (uintptr_t)clock);
        clock->bytes_left = bytes_until_next(clock);
    }
    bool is_chosen = size >= clock->bytes_left;
    clock->bytes_left = is_chosen ? bytes_until_next(clock) : clock->bytes_left - size;
    return is_chosen;
}

#endif
