/* Finds damage, not forgery. One 32-bit multiply covers eight bytes, on any processor. */
#include "format/layout.h"

WISPI_INLINE uint32_t wispi_mix(uint32_t sum, uint32_t first, uint32_t second)
{
    sum ^= first;
    return ((sum << 13 | sum >> 19) + second) * 0x9e3779b1u;
}

WISPI_INLINE uint32_t wispi_mix_bytes(uint32_t sum, const unsigned char *bytes)
{
    uint32_t first, second;
    __builtin_memcpy(&first, bytes, 4);
    __builtin_memcpy(&second, bytes + 4, 4);
    return wispi_mix(sum, first, second);
}

WISPI_INTERNAL uint32_t wispi_checksum(const void *bytes, size_t size)
{
    const unsigned char *at = (const unsigned char *)bytes;
    uint32_t a = 1, b = 2, c = 3, d = 4;
    size_t left = size;
    for (; left >= 32; left -= 32, at += 32) {
        a = wispi_mix_bytes(a, at);
        b = wispi_mix_bytes(b, at + 8);
        c = wispi_mix_bytes(c, at + 16);
        d = wispi_mix_bytes(d, at + 24);
    }
    a = wispi_mix(wispi_mix(a, b, c), d, (uint32_t)size);
    for (; left; left--)
        a = wispi_mix(a, *at++, 0);
    return a;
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
