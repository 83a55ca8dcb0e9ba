/* Writes Protocol Buffers into a growing array of bytes. All zeros is an empty message. */
#ifndef EXPORT_PROTOBUF_H
#define EXPORT_PROTOBUF_H

#include "format/protobuf.h"
#include "util/containers.h"

typedef wispi_array protobuf;

/* A number with no field: one item of a packed list, between pb_open and pb_close. */
static inline void pb_item(protobuf *out, uint64_t number)
{
    if (WISPI_UNLIKELY(out->capacity - out->count < PB_LONGEST_VARINT))
        wispi_reserve(out, 2 * out->count + PB_LONGEST_VARINT);
    unsigned char *start = out->items, *at = start + out->count;
    for (; number > 0x7f; number >>= 7)
        *at++ = (unsigned char)(number | 0x80);
    *at++ = (unsigned char)number;
    out->count = (size_t)(at - start);
}

/* Also for bool, enum, int32 and int64: a negative number is passed as its 64 bits. */
static inline void pb_varint(protobuf *out, unsigned field, uint64_t number)
{
    pb_item(out, field << 3 | PB_VARINT);
    pb_item(out, number);
}

/* Begins a nested message or a packed list. pb_close takes what this returns. */
static inline size_t pb_open(protobuf *out, unsigned field)
{
    pb_item(out, field << 3 | PB_SIZED);
    pb_item(out, 0);
    return out->count;
}

void pb_close_long(protobuf *out, size_t start);

static inline void pb_close(protobuf *out, size_t start)
{
    if (WISPI_LIKELY(out->count - start <= 0x7f))
        ((unsigned char *)out->items)[start - 1] = (unsigned char)(out->count - start);
    else
        pb_close_long(out, start);
}

void pb_fixed64(protobuf *out, unsigned field, uint64_t number);
void pb_double(protobuf *out, unsigned field, double number);
void pb_bytes(protobuf *out, unsigned field, const void *bytes, size_t size);
/* Strict readers refuse text that is not UTF-8, so such bytes become U+FFFD. */
void add_as_utf8(wispi_array *out, wispi_string text);
void pb_string(protobuf *out, unsigned field, wispi_string text);
void pb_packed(protobuf *out, unsigned field, const uint64_t *numbers, size_t count);

#endif
