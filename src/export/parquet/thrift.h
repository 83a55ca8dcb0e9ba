/* Writes Thrift's compact protocol, in which Parquet describes its pages and its files. */
#ifndef PARQUET_THRIFT_H
#define PARQUET_THRIFT_H

#include "export/protobuf.h"

enum { THRIFT_I32 = 5, THRIFT_I64 = 6, THRIFT_BINARY = 8, THRIFT_LIST = 9, THRIFT_STRUCT = 12 };

/* Set `bytes`, and zero the rest. Fields come in rising order, at most 15 apart. */
typedef struct thrift_writer {
    wispi_array *bytes;
    unsigned depth, last_fields[8];
} thrift_writer;

static inline void put_byte(wispi_array *bytes, unsigned byte)
{
    *WISPI_PUSH(unsigned char, *bytes) = (unsigned char)byte;
}

static inline void put_zigzag(wispi_array *bytes, uint64_t number)
{
    pb_item(bytes, number << 1 ^ (0 - (number >> 63)));
}

/* In all of these, field 0 is an item of a list. */
static inline void thrift_field(thrift_writer *out, unsigned field, unsigned type)
{
    if (!field)
        return;
    put_byte(out->bytes, (field - out->last_fields[out->depth]) << 4 | type);
    out->last_fields[out->depth] = field;
}

static inline void thrift_i32(thrift_writer *out, unsigned field, uint64_t number)
{
    thrift_field(out, field, THRIFT_I32);
    put_zigzag(out->bytes, number);
}

static inline void thrift_i64(thrift_writer *out, unsigned field, uint64_t number)
{
    thrift_field(out, field, THRIFT_I64);
    put_zigzag(out->bytes, number);
}

static inline void thrift_binary(thrift_writer *out, unsigned field, wispi_string text)
{
    thrift_field(out, field, THRIFT_BINARY);
    pb_item(out->bytes, text.size);
    memcpy(wispi_extend(out->bytes, 1, text.size), text.bytes, text.size);
}

static inline void thrift_list(thrift_writer *out, unsigned field, unsigned type, size_t count)
{
    thrift_field(out, field, THRIFT_LIST);
    put_byte(out->bytes, (unsigned)WISPI_MIN(count, 15) << 4 | type);
    if (count >= 15)
        pb_item(out->bytes, count);
}

static inline void thrift_open(thrift_writer *out, unsigned field)
{
    thrift_field(out, field, THRIFT_STRUCT);
    out->last_fields[++out->depth] = 0;
}

static inline void thrift_close(thrift_writer *out)
{
    put_byte(out->bytes, 0);
    out->depth--;
}

#endif
