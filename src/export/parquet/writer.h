/* Writes one Parquet file: flat columns that may be null, in pages of version 1, with zstd.
 * No writer of Parquet is packaged for C, and Arrow's would bring in a C++ library many times the
 * size of this tool. parquet-format's parquet.thrift and Encodings.md describe all that is here. */
#ifndef PARQUET_WRITER_H
#define PARQUET_WRITER_H

#include "export/parquet/encodings.h"

#include <stdio.h>

enum { PAGE_ROWS = 8192, RECENT_BITS = 12, MAX_PARQUET_COLUMNS = 24 };

typedef enum {
    OF_WIDE_INTEGERS, /* Times and ids, which are kept as differences. */
    OF_FEW_INTEGERS,  /* These and texts are kept in a dictionary. */
    OF_TEXTS,
    OF_REALS
} parquet_kind;

typedef struct recent_value {
    uint64_t key;
    uint32_t size, number; /* The size is plus one. */
} recent_value;

typedef struct parquet_column {
    const char *name;
    parquet_kind kind;
    size_t count; /* Of this page's values. Its nulls are listed apart. */
    uint64_t values[PAGE_ROWS + VALUES_SLACK];
    uint16_t null_rows[PAGE_ROWS];
    size_t nulls;
    recent_value recent[1 << RECENT_BITS];

    wispi_strings dictionary;
    wispi_array pages;
    uint64_t plain_size, all_nulls;
    int64_t least, greatest;
} parquet_column;

typedef struct parquet_writer {
    FILE *file;
    parquet_column *columns;
    size_t column_count, page_rows, group_rows, held_bytes;
    uint64_t offset, rows, groups;
    wispi_array body, packed, described_groups;
    uint64_t levels[PAGE_ROWS + VALUES_SLACK];
    void *compressor;
} parquet_writer;

/* Write errors are left on the file. */
parquet_writer *open_parquet(FILE *file);
/* All come before the first row. The name must last. */
void add_parquet_column(parquet_writer *writer, const char *name, parquet_kind kind);
void close_parquet(parquet_writer *writer);

/* ---- A row is one of these for each column, and then its end. ---- */

uint32_t number_in_dictionary(parquet_writer *writer, parquet_column *column, wispi_string bytes);
void end_page(parquet_writer *writer);

static inline void put_null(parquet_column *column)
{
    column->null_rows[column->nulls] = (uint16_t)(column->count + column->nulls);
    column->nulls++;
}

/* For wide integers, or a real's bits. */
static inline void put_bits(parquet_column *column, uint64_t bits)
{
    column->values[column->count++] = bits;
}

/* The key stands for the bytes, for as long as the file is open. */
static inline void put_known(parquet_writer *writer, parquet_column *column, uint64_t key,
                             wispi_string bytes)
{
    recent_value *recent =
        column->recent + (key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_BITS));
    if (WISPI_UNLIKELY(recent->key != key || recent->size != bytes.size + 1))
        *recent = (recent_value){key, (uint32_t)bytes.size + 1,
                                 number_in_dictionary(writer, column, bytes)};
    put_bits(column, recent->number);
}

static inline void end_parquet_row(parquet_writer *writer)
{
    enum { most_held = 24 << 20 };
    if (++writer->page_rows == PAGE_ROWS || writer->held_bytes > most_held)
        end_page(writer);
}

#endif
