/* Arrays of bytes. */
#ifndef IMPORT_BYTES_H
#define IMPORT_BYTES_H

#include "format/codec.h"
#include "util/containers.h"

static inline size_t size_of_bytes(wispi_bytes bytes)
{
    return bytes.at ? (size_t)(bytes.end - bytes.at) : 0;
}

static inline wispi_bytes bytes_in(const wispi_array *array, size_t from, size_t size)
{
    const unsigned char *at = size ? (const unsigned char *)array->items + from : NULL;
    return (wispi_bytes){at, size ? at + size : NULL};
}

/* Where up to `size` more bytes can be put. The caller counts them. */
static inline unsigned char *room_in(wispi_array *array, size_t size)
{
    if (WISPI_UNLIKELY(array->count + size >= array->capacity))
        wispi_reserve(array, array->count + size + 1);
    return (unsigned char *)array->items + array->count;
}

static inline void append_bytes(wispi_array *array, wispi_bytes bytes)
{
    size_t size = size_of_bytes(bytes);
    if (bytes.at)
        memcpy(room_in(array, size), bytes.at, size);
    array->count += size;
}

static inline bool starts_with(wispi_string text, const char *start)
{
    return text.size >= strlen(start) && !memcmp(text.bytes, start, strlen(start));
}

static inline wispi_string as_string(wispi_bytes bytes)
{
    return wispi_string_of(bytes.at ? (const char *)bytes.at : "", size_of_bytes(bytes));
}

#endif
