/* Long events and their values, to bytes and back. Decoding never passes the end it is given. */
#ifndef WISPI_CODEC_H
#define WISPI_CODEC_H

#include "format/layout.h"

/* Every type from WISPI_TEXT on carries its length, so a reader can step over new ones. */
enum {
    WISPI_NOTHING = 0,
    WISPI_INT = 1,
    WISPI_UINT = 2,
    WISPI_FLOAT = 3,
    WISPI_TEXT = 4,
    WISPI_UTF16 = 6,
    WISPI_UTF32 = 8,
    WISPI_CUT = 1 /* Added to a type of text. */
};

/* Also passed between copies of the recorder, so its layout is fixed. */
typedef struct wispi_value {
    uint32_t type;
    uint32_t size;
    union {
        uint64_t bits;
        const char *text;
    } as;
} wispi_value;

enum {
    WISPI_MAX_VARINT = 10,
    WISPI_EVENT_HEAD = 4 + WISPI_MAX_VARINT + 5 + 1, /* Kind and size, delta, site, padding. */
    WISPI_VALUE_HEAD = 1 + WISPI_MAX_VARINT,
    WISPI_SHORT_SIZE = 510
};

WISPI_INLINE wispi_value wispi_number(uint32_t type, uint64_t bits)
{
    wispi_value value;
    value.type = type;
    value.size = 0;
    value.as.bits = bits;
    return value;
}

WISPI_INLINE wispi_value wispi_uint(uint64_t number)
{
    return wispi_number(WISPI_UINT, number);
}

WISPI_INLINE wispi_value wispi_int(int64_t number)
{
    return wispi_number(WISPI_INT, (uint64_t)number);
}

WISPI_INLINE wispi_value wispi_float(double number)
{
    uint64_t bits;
    WISPI_MEMCPY(&bits, &number, sizeof bits);
    return wispi_number(WISPI_FLOAT, bits);
}

WISPI_INLINE wispi_value wispi_text(const char *text, size_t size)
{
    wispi_value value = wispi_number(WISPI_NOTHING, 0);
    if (text) {
        value.type = size > WISP_MAX_TEXT ? WISPI_TEXT + WISPI_CUT : WISPI_TEXT;
        value.size = (uint32_t)WISPI_MIN(size, (size_t)WISP_MAX_TEXT);
        value.as.text = text;
    }
    return value;
}

WISPI_INLINE bool wispi_is_text(wispi_value value)
{
    return (value.type | WISPI_CUT) == WISPI_TEXT + WISPI_CUT;
}

WISPI_INLINE bool wispi_is_number(wispi_value value)
{
    return value.type >= WISPI_INT && value.type <= WISPI_FLOAT;
}

/* A number that JSON can hold. */
WISPI_INLINE bool wispi_is_finite(wispi_value value)
{
    return wispi_is_number(value) &&
           (value.type != WISPI_FLOAT || (value.as.bits >> 52 & 0x7ff) != 0x7ff);
}

/* Zero for anything that is not a number. */
WISPI_INLINE double wispi_to_double(wispi_value value)
{
    double number = 0;
    if (value.type == WISPI_FLOAT)
        WISPI_MEMCPY(&number, &value.as.bits, sizeof number);
    else if (value.type == WISPI_INT)
        number = (double)(int64_t)value.as.bits;
    else if (value.type == WISPI_UINT)
        number = (double)value.as.bits;
    return number;
}

/* The most bytes that an event takes, if its text is cut to `text_limit` in all. */
WISPI_INLINE uint32_t wispi_event_bound(const wispi_value *values, uint32_t count,
                                        uint32_t text_limit)
{
    uint32_t text = 0, i;
    for (i = 0; i < count; i++)
        text += values[i].size;
    return WISPI_EVENT_HEAD + count * WISPI_VALUE_HEAD + WISPI_MIN(text, text_limit);
}

WISPI_INLINE unsigned char *wispi_put_varint(unsigned char *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *out++ = (unsigned char)(number | 0x80);
    *out++ = (unsigned char)number;
    return out;
}

WISPI_INLINE unsigned char *wispi_put_value(unsigned char *out, const wispi_value *value,
                                            uint32_t *text_left)
{
    uint32_t size;
    *out++ = (unsigned char)value->type;
    switch (value->type) {
    case WISPI_NOTHING:
        return out;
    case WISPI_INT:
        return wispi_put_varint(out, value->as.bits << 1 ^ (0 - (value->as.bits >> 63)));
    case WISPI_UINT:
        return wispi_put_varint(out, value->as.bits);
    case WISPI_FLOAT:
        WISPI_MEMCPY(out, &value->as.bits, 8);
        return out + 8;
    default:
        size = WISPI_MIN(value->size, *text_left);
        if (size < value->size)
            out[-1] |= WISPI_CUT;
        *text_left -= size;
        out = wispi_put_varint(out, size);
        WISPI_MEMCPY(out, value->as.text, size);
        return out + size;
    }
}

/* Pads a long event that ends at `end`, and writes its first word. Returns its size, which the word
 * holds only up to WISPI_SHORT_SIZE. */
WISPI_INLINE uint32_t wispi_close_event(unsigned char *out, unsigned char *end, uint32_t kind)
{
    uint32_t size = ((uint32_t)(end - out) + 1) & ~1u;
    *end = WISPI_NOTHING;
    out[0] = (unsigned char)(kind << 2 | 3);
    out[1] = (unsigned char)(size / 2);
    return size;
}

/* Writes a long event at `out`, which has room for its bound, and returns its size. */
WISPI_INTERNAL uint32_t wispi_encode(unsigned char *out, uint32_t kind, uint64_t delta,
                                     uint32_t site, const wispi_value *values, uint32_t count,
                                     uint32_t text_limit);

typedef struct wispi_bytes {
    const unsigned char *at;
    const unsigned char *end;
} wispi_bytes;

WISPI_INLINE bool wispi_take_varint(wispi_bytes *bytes, uint64_t *number)
{
    unsigned shift;
    *number = 0;
    for (shift = 0; shift < 64 && bytes->at < bytes->end; shift += 7) {
        unsigned char byte = *bytes->at++;
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

WISPI_INLINE uint32_t wispi_word_at(const unsigned char *at)
{
    uint16_t word;
    WISPI_MEMCPY(&word, at, sizeof word);
    return word;
}

/* These take an event's first word. A short begin's second word is its site. */
WISPI_INLINE bool wispi_is_short_end(uint32_t word)
{
    return !(word & 1);
}

WISPI_INLINE bool wispi_is_short_begin(uint32_t word)
{
    return (word & 3) == 1;
}

WISPI_INLINE uint32_t wispi_end_delta(uint32_t word)
{
    return word >> 1;
}

WISPI_INLINE uint32_t wispi_begin_delta(uint32_t word)
{
    return word >> 2;
}

/* An event as it stands in a chunk. A short begin or end has no values. */
typedef struct wispi_raw_event {
    uint32_t kind;
    uint32_t site;
    uint64_t delta;
    wispi_bytes values;
} wispi_raw_event;

/* Takes one event off the front. False at the end, or at bytes that are no event, which stay. */
WISPI_INTERNAL bool wispi_take_event(wispi_bytes *bytes, wispi_raw_event *event);

/* Takes one value off the front. WISPI_NOTHING if there is none. */
WISPI_INTERNAL wispi_value wispi_take_value(wispi_bytes *bytes);

/* Takes one value, and gives zero if it is no integer. */
WISPI_INTERNAL uint64_t wispi_take_integer(wispi_bytes *bytes);

#endif
