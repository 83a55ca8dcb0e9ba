/* Finds damage, not forgery. Eight running sums need only adds and shifts, which any processor has
 * and most do four at a time. */
#include "format/layout.h"

typedef uint32_t wispi_lanes __attribute__((vector_size(16)));

WISPI_INLINE uint32_t wispi_mix(uint32_t sum, uint32_t first, uint32_t second)
{
    sum ^= first;
    return ((sum << 13 | sum >> 19) + second) * 0x9e3779b1u;
}

WISPI_INTERNAL uint32_t wispi_checksum(const void *bytes, size_t size)
{
    const unsigned char *at = (const unsigned char *)bytes;
    wispi_lanes low = {0}, high = {0}, low_order = {0}, high_order = {0}, words;
    uint32_t sum = (uint32_t)size + 1;
    size_t left = size;
    int lane;
    for (; left >= 32; left -= 32, at += 32) {
        __builtin_memcpy(&words, at, sizeof words);
        low += words;
        low_order = (low_order << 5 | low_order >> 27) + low;
        __builtin_memcpy(&words, at + sizeof words, sizeof words);
        high += words;
        high_order = (high_order << 5 | high_order >> 27) + high;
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
