/* What the files for arm64 share. Every instruction is one word, so a jump always finds room. */
#ifndef PATCHING_ARM64_H
#define PATCHING_ARM64_H

#include "capture/patching/module_code.h"

enum { WORD_SIZE = 4 };

static inline uint32_t word_at(const unsigned char *code)
{
    uint32_t word;
    memcpy(&word, code, sizeof word);
    return word;
}

static inline int64_t signed_field(uint32_t word, int first, int size)
{
    return (int32_t)(word << (32 - first - size)) >> (32 - size);
}

/* This is adr or adrp, which has the top bit too. */
static inline bool takes_address(uint32_t word)
{
    return (word & 0x1f000000) == 0x10000000;
}

/* In bytes for adr, and in pages for adrp. */
static inline int64_t distance_to_address(uint32_t word)
{
    return signed_field(word, 5, 19) * 4 + (word >> 29 & 3);
}

/* This is b.cond or bc.cond. */
static inline bool tests_flags(uint32_t word)
{
    return word >> 24 == 0x54;
}

/* This is tbz or tbnz. */
static inline bool tests_bit(uint32_t word)
{
    return (word & 0x7e000000) == 0x36000000;
}

bool choose_arm64_regions(module_code *code, code_range *function);
void put_arm64_region(plan_writer *self, const code_region *region);

#endif
