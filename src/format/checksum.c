/* Finds damage, not forgery. Eight running sums need only adds and shifts, which any processor has
 * and most do four at a time. */
#include "format/layout.h"

#ifdef WISPI_MSVC
typedef uint32_t wispi_lanes[4];

WISPI_INLINE void wispi_add_lanes(wispi_lanes *sums, wispi_lanes *order, const unsigned char *at)
{
    wispi_lanes words;
    int lane;
    WISPI_MEMCPY(words, at, sizeof words);
    for (lane = 0; lane < 4; lane++) {
        (*sums)[lane] += words[lane];
        (*order)[lane] = ((*order)[lane] << 5 | (*order)[lane] >> 27) + (*sums)[lane];
    }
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
#endif

WISPI_INLINE uint32_t wispi_mix(uint32_t sum, uint32_t first, uint32_t second)
{
    sum ^= first;
    return ((sum << 13 | sum >> 19) + second) * 0x9e3779b1u;
}

WISPI_INTERNAL uint32_t wispi_checksum(const void *bytes, size_t size)
{
    const unsigned char *at = (const unsigned char *)bytes;
    wispi_lanes low = {0}, high = {0}, low_order = {0}, high_order = {0};
    uint32_t sum = (uint32_t)size + 1;
    size_t left = size;
    int lane;
    for (; left >= 32; left -= 32, at += 32) {
        wispi_add_lanes(&low, &low_order, at);
        wispi_add_lanes(&high, &high_order, at + sizeof low);
    }
    for (lane = 0; lane < 4 && size >= 32; lane++)
        sum = wispi_mix(wispi_mix(sum, low[lane], low_order[lane]), high[lane], high_order[lane]);
    for (; left; left--)
        sum = wispi_mix(sum, *at++, 0);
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
    header->checksum = wispi_checksum(events, wispi_used(header->cursor) - sizeof *header);
    WISPI_RELEASE(&header->seal, wispi_chunk_seal(header));
}
