/* Finds damage, not forgery. Eight running sums need only adds and shifts, which any processor has
 * and most do four at a time. */
#include "format/layout.h"

WISPI_INLINE uint32_t wispi_mix(uint32_t sum, uint32_t first, uint32_t second)
{
    sum ^= first;
    return ((sum << 13 | sum >> 19) + second) * 0x9e3779b1u;
}

#if defined(WISPI_MSVC) || defined(WISP_BARE_METAL)

WISPI_INLINE uint32_t wispi_summed_word(const unsigned char *at)
{
    uint32_t word;
#ifdef WISP_BARE_METAL
    at = (const unsigned char *)__builtin_assume_aligned(at, 4); /* All that a board sums is. */
#endif
    WISPI_MEMCPY(&word, at, sizeof word);
    return word;
}

/* With no vectors, a lane at a time. */
WISPI_INLINE uint32_t wispi_sum_blocks(uint32_t sum, const unsigned char *start, size_t size)
{
    uint32_t turn;
    for (turn = 0; turn < 8; turn++) {
        size_t at = turn / 2 * 4 + turn % 2 * 16;
        uint32_t words = 0, order = 0;
        for (; at < size; at += 32) {
            words += wispi_summed_word(start + at);
            order = (order << 5 | order >> 27) + words;
        }
        sum = wispi_mix(sum, words, order);
    }
    return sum;
}

#else

typedef uint32_t wispi_lanes __attribute__((vector_size(16)));

WISPI_INLINE void wispi_add_lanes(wispi_lanes *sums, wispi_lanes *order, const unsigned char *at)
{
    wispi_lanes words;
    WISPI_MEMCPY(&words, at, sizeof words);
    *sums += words;
    *order = (*order << 5 | *order >> 27) + *sums;
}

WISPI_INLINE uint32_t wispi_sum_blocks(uint32_t sum, const unsigned char *at, size_t size)
{
    wispi_lanes low = {0}, high = {0}, low_order = {0}, high_order = {0};
    int lane;
    for (; size; size -= 32, at += 32) {
        wispi_add_lanes(&low, &low_order, at);
        wispi_add_lanes(&high, &high_order, at + sizeof low);
    }
    for (lane = 0; lane < 4; lane++)
        sum = wispi_mix(wispi_mix(sum, low[lane], low_order[lane]), high[lane], high_order[lane]);
    return sum;
}

#endif

WISPI_INTERNAL uint32_t wispi_checksum(const void *bytes, size_t size)
{
    const unsigned char *start = (const unsigned char *)bytes;
    size_t at = size / 32 * 32;
    uint32_t sum = (uint32_t)size + 1;
    if (at)
        sum = wispi_sum_blocks(sum, start, at);
    for (; at < size; at++)
        sum = wispi_mix(sum, start[at], 0);
    return sum;
}

WISPI_INTERNAL uint32_t wispi_file_check(const wispi_file_header *header)
{
    return wispi_checksum(header, offsetof(wispi_file_header, check));
}

WISPI_INTERNAL uint32_t wispi_slot_check(const wispi_slot_header *header)
{
    return wispi_checksum(header, offsetof(wispi_slot_header, check));
}

/* The magic is left out because it is written last. */
WISPI_INTERNAL uint32_t wispi_chunk_check(const wispi_chunk_header *header)
{
    return wispi_checksum((const char *)header + sizeof header->magic,
                          offsetof(wispi_chunk_header, check) - sizeof header->magic);
}

WISPI_INTERNAL uint32_t wispi_chunk_seal(const wispi_chunk_header *header)
{
    size_t from = offsetof(wispi_chunk_header, check);
    uint32_t seal =
        wispi_checksum((const char *)header + from, offsetof(wispi_chunk_header, seal) - from);
    return seal ? seal : 1;
}

WISPI_INTERNAL void wispi_seal(wispi_chunk_header *header, const void *events)
{
    size_t used = wispi_used(WISPI_LOAD(&header->cursor)); /* Zero if the file was just cut. */
    header->checksum = wispi_checksum(events, used - WISPI_MIN(used, sizeof *header));
    WISPI_RELEASE(&header->seal, wispi_chunk_seal(header));
}
