#include "format/codec.h"

WISPI_INTERNAL uint32_t wispi_encode(unsigned char *out, uint32_t kind, uint64_t delta,
                                     uint32_t site, const wispi_value *values, uint32_t count,
                                     uint32_t text_limit)
{
    unsigned char *at = wispi_put_varint(wispi_put_varint(out + 2, delta), site);
    uint32_t size, i;
    for (i = 0; i < count; i++)
        at = wispi_put_value(at, values + i, &text_limit);
    size = wispi_close_event(out, at, kind);
    if (WISPI_UNLIKELY(size > WISPI_SHORT_SIZE)) {
        WISPI_MEMMOVE(out + 4, out + 2, size - 2);
        size += 2;
        out[1] = 0;
        out[2] = (unsigned char)(size / 2);
        out[3] = (unsigned char)(size / 2 >> 8);
    }
    return size;
}

WISPI_PRIVATE bool wispi_take_long_event(wispi_bytes *bytes, wispi_raw_event *event)
{
    const unsigned char *at = bytes->at;
    size_t left = (size_t)(bytes->end - at), head = at[1] ? 2 : 4, size;
    uint64_t site;
    if (left < head)
        return false;
    size = 2 * (size_t)(at[1] ? at[1] : wispi_word_at(at + 2));
    if (size < head || size > left)
        return false;
    event->kind = (uint32_t)at[0] >> 2;
    event->values.at = at + head;
    event->values.end = at + size;
    if (!wispi_take_varint(&event->values, &event->delta) ||
        !wispi_take_varint(&event->values, &site) || site > UINT32_MAX)
        return false;
    event->site = (uint32_t)site;
    bytes->at += size;
    return true;
}

WISPI_INTERNAL bool wispi_take_event(wispi_bytes *bytes, wispi_raw_event *event)
{
    uint32_t word;
    if (bytes->end - bytes->at < 2)
        return false;
    word = wispi_word_at(bytes->at);
    if (!wispi_is_short_begin(word) && !wispi_is_short_end(word))
        return wispi_take_long_event(bytes, event);
    if (wispi_is_short_begin(word)) {
        if (bytes->end - bytes->at < 4)
            return false;
        event->kind = WISPI_BEGIN;
        event->delta = wispi_begin_delta(word);
        event->site = wispi_word_at(bytes->at + 2);
        bytes->at += 4;
    } else {
        event->kind = WISPI_END;
        event->delta = wispi_end_delta(word);
        event->site = 0;
        bytes->at += 2;
    }
    event->values.at = event->values.end = bytes->at;
    return true;
}

WISPI_INTERNAL wispi_value wispi_take_value(wispi_bytes *bytes)
{
    wispi_value value = wispi_number(WISPI_NOTHING, 0);
    uint32_t type = bytes->at < bytes->end ? *bytes->at++ : (uint32_t)WISPI_NOTHING;
    uint64_t number = 8;
    if (type == WISPI_NOTHING)
        return value;
    if (type == WISPI_FLOAT || wispi_take_varint(bytes, &number)) {
        if (type == WISPI_INT)
            return wispi_number(type, number >> 1 ^ (0 - (number & 1)));
        if (type == WISPI_UINT)
            return wispi_number(type, number);
        if (number <= (uint64_t)(bytes->end - bytes->at)) {
            value.type = type;
            if (type == WISPI_FLOAT) {
                WISPI_MEMCPY(&value.as.bits, bytes->at, 8);
            } else {
                value.as.text = (const char *)bytes->at;
                value.size = (uint32_t)number;
            }
            bytes->at += number;
            return value;
        }
    }
    bytes->at = bytes->end;
    return value;
}

WISPI_INTERNAL uint64_t wispi_take_integer(wispi_bytes *bytes)
{
    wispi_value value = wispi_take_value(bytes);
    return value.type == WISPI_INT || value.type == WISPI_UINT ? value.as.bits : 0;
}
