#include "export/parquet/writer.h"

#include "base/memory.h"
#include "export/parquet/thrift.h"

#include <stdlib.h>
#if HAVE_ZSTD
#include <zstd.h>
#endif

enum { INT64_TYPE = 2, DOUBLE_TYPE = 5, BYTES_TYPE = 6, OPTIONAL_FIELD = 1, UTF8 = 0 };
enum { PLAIN = 0, RLE = 3, DELTAS = 5, FROM_DICTIONARY = 8 };
enum { DATA_PAGE = 0, DICTIONARY_PAGE = 2, ZSTD_CODEC = 6 };
enum { GROUP_ROWS = 1 << 20, GROUP_BYTES = 16 << 20, COST_OF_ENTRY = 64 };

static void write_bytes(parquet_writer *writer, const void *bytes, size_t size)
{
    if (size)
        fwrite(bytes, 1, size, writer->file);
    writer->offset += size;
}

parquet_writer *open_parquet(FILE *file)
{
    parquet_writer *writer = allocate(1, sizeof *writer);
    writer->file = file;
    writer->columns = allocate(MAX_PARQUET_COLUMNS, sizeof *writer->columns);
#if HAVE_ZSTD
    writer->compressor = checked_memory(ZSTD_createCCtx());
#endif
    /* Readers go by offsets, so nothing looks at the word that marks the file as Wisp's. */
    write_bytes(writer, "PAR1wisp", 8);
    return writer;
}

static void begin_chunk(parquet_column *column)
{
    wispi_strings_free(&column->dictionary);
    wispi_array_free(&column->pages);
    memset(column->recent, 0, sizeof column->recent);
    column->plain_size = column->all_nulls = 0;
    column->least = INT64_MAX;
    column->greatest = INT64_MIN;
}

void add_parquet_column(parquet_writer *writer, const char *name, parquet_kind kind)
{
    parquet_column *column = writer->columns + writer->column_count++;
    column->name = name;
    column->kind = kind;
    begin_chunk(column);
}

uint32_t number_in_dictionary(parquet_writer *writer, parquet_column *column, wispi_string bytes)
{
    size_t before = column->dictionary.ends.count;
    uint32_t number = wispi_intern(&column->dictionary, bytes);
    writer->held_bytes += number == before ? bytes.size + COST_OF_ENTRY : 0;
    return number;
}

static unsigned type_of(const parquet_column *column)
{
    return column->kind == OF_TEXTS   ? BYTES_TYPE
           : column->kind == OF_REALS ? DOUBLE_TYPE
                                      : INT64_TYPE;
}

static unsigned encoding_of(const parquet_column *column)
{
    return column->kind == OF_WIDE_INTEGERS ? DELTAS
           : column->kind == OF_REALS       ? PLAIN
                                            : FROM_DICTIONARY;
}

/* ---- Pages ---- */

/* Adds the writer's body as a page, and returns the size that it has when it is not compressed. */
static size_t add_page(parquet_writer *writer, wispi_array *to, unsigned type, size_t count,
                       unsigned encoding)
{
    const wispi_array *stored = &writer->body;
    thrift_writer header = {.bytes = to};
    size_t before = to->count;
#if HAVE_ZSTD
    wispi_reserve(&writer->packed, ZSTD_compressBound(stored->count));
    writer->packed.count =
        ZSTD_compressCCtx(writer->compressor, writer->packed.items, writer->packed.capacity,
                          stored->items, stored->count, 1);
    checked_memory(ZSTD_isError(writer->packed.count) ? NULL : writer);
    stored = &writer->packed;
#endif
    thrift_open(&header, 0);
    thrift_i32(&header, 1, type);
    thrift_i32(&header, 2, writer->body.count);
    thrift_i32(&header, 3, stored->count);
    thrift_open(&header, type == DATA_PAGE ? 5 : 7);
    thrift_i32(&header, 1, count);
    thrift_i32(&header, 2, encoding);
    for (unsigned field = 3; type == DATA_PAGE && field <= 4; field++)
        thrift_i32(&header, field, RLE);
    thrift_close(&header);
    thrift_close(&header);
    size_t size = to->count - before + writer->body.count;
    append_items(to, 1, stored->items, stored->count);
    writer->body.count = 0;
    return size;
}

static void encode_nulls(parquet_writer *writer, const parquet_column *column)
{
    wispi_extend(&writer->body, 1, sizeof(uint32_t));
    if (column->nulls && column->count) {
        for (size_t i = 0; i < writer->page_rows; i++)
            writer->levels[i] = 1;
        for (size_t i = 0; i < column->nulls; i++)
            writer->levels[column->null_rows[i]] = 0;
        encode_hybrid(&writer->body, writer->levels, writer->page_rows, 1);
    } else {
        pb_item(&writer->body, writer->page_rows << 1);
        put_byte(&writer->body, !column->nulls);
    }
    uint32_t size = (uint32_t)(writer->body.count - sizeof size);
    memcpy(writer->body.items, &size, sizeof size);
}

static void encode_values(wispi_array *body, parquet_column *column)
{
    if (column->kind == OF_REALS) {
        append_items(body, 1, column->values, column->count * sizeof *column->values);
    } else if (column->kind == OF_WIDE_INTEGERS) {
        for (size_t i = 0; i < column->count; i++) {
            column->least = WISPI_MIN(column->least, (int64_t)column->values[i]);
            column->greatest = WISPI_MAX(column->greatest, (int64_t)column->values[i]);
        }
        encode_deltas(body, column->values, column->count);
    } else {
        unsigned width = 1; /* zstd finds what repeats only if it keeps its place in a byte. */
        while ((column->dictionary.ends.count - UINT64_C(1)) >> width)
            width *= 2;
        put_byte(body, width);
        encode_hybrid(body, column->values, column->count, width);
    }
}

static void add_dictionary(parquet_writer *writer, parquet_column *column, wispi_array *to)
{
    wispi_array *body = &writer->body;
    for (uint32_t i = 0; i < column->dictionary.ends.count; i++) {
        wispi_string entry = wispi_string_at(&column->dictionary, i);
        if (column->kind != OF_TEXTS) {
            append_items(body, 1, entry.bytes, entry.size);
            continue;
        }
        wispi_extend(body, 1, sizeof(uint32_t));
        size_t start = body->count;
        add_as_utf8(body, entry);
        uint32_t size = (uint32_t)(body->count - start);
        memcpy((char *)body->items + start - sizeof size, &size, sizeof size);
    }
    if (column->dictionary.ends.count)
        column->plain_size +=
            add_page(writer, to, DICTIONARY_PAGE, column->dictionary.ends.count, PLAIN);
}

/* ---- Groups of rows ---- */

static void write_chunk(parquet_writer *writer, parquet_column *column, thrift_writer *out)
{
    wispi_array dictionary = {0};
    uint64_t start = writer->offset;
    add_dictionary(writer, column, &dictionary);
    write_bytes(writer, dictionary.items, dictionary.count);
    write_bytes(writer, column->pages.items, column->pages.count);
    thrift_open(out, 0);
    thrift_i64(out, 2, 0);
    thrift_open(out, 3);
    thrift_i32(out, 1, type_of(column));
    thrift_list(out, 2, THRIFT_I32, 2 + (encoding_of(column) != PLAIN));
    thrift_i32(out, 0, PLAIN);
    thrift_i32(out, 0, RLE);
    if (encoding_of(column) != PLAIN)
        thrift_i32(out, 0, encoding_of(column));
    thrift_list(out, 3, THRIFT_BINARY, 1);
    thrift_binary(out, 0, wispi_c_string(column->name));
    thrift_i32(out, 4, writer->compressor ? ZSTD_CODEC : 0);
    thrift_i64(out, 5, writer->group_rows);
    thrift_i64(out, 6, column->plain_size);
    thrift_i64(out, 7, writer->offset - start);
    thrift_i64(out, 9, start + dictionary.count);
    if (dictionary.count)
        thrift_i64(out, 11, start);
    thrift_open(out, 12);
    thrift_i64(out, 3, column->all_nulls);
    if (column->least <= column->greatest) {
        thrift_binary(out, 5, wispi_string_of((char *)&column->greatest, sizeof column->greatest));
        thrift_binary(out, 6, wispi_string_of((char *)&column->least, sizeof column->least));
    }
    for (int i = 0; i < 3; i++)
        thrift_close(out);
    wispi_array_free(&dictionary);
}

static void end_group(parquet_writer *writer)
{
    thrift_writer out = {.bytes = &writer->described_groups};
    uint64_t plain_size = 0;
    thrift_open(&out, 0);
    thrift_list(&out, 1, THRIFT_STRUCT, writer->column_count);
    for (parquet_column *column = writer->columns; column < writer->columns + writer->column_count;
         column++) {
        write_chunk(writer, column, &out);
        plain_size += column->plain_size;
        begin_chunk(column);
    }
    thrift_i64(&out, 2, plain_size);
    thrift_i64(&out, 3, writer->group_rows);
    thrift_close(&out);
    writer->rows += writer->group_rows;
    writer->groups++;
    writer->group_rows = writer->held_bytes = 0;
}

void end_page(parquet_writer *writer)
{
    for (parquet_column *column = writer->columns; column < writer->columns + writer->column_count;
         column++) {
        size_t before = column->pages.count;
        encode_nulls(writer, column);
        if (column->count)
            encode_values(&writer->body, column);
        column->plain_size += add_page(writer, &column->pages, DATA_PAGE, writer->page_rows,
                                       column->count ? encoding_of(column) : PLAIN);
        writer->held_bytes += column->pages.count - before;
        column->all_nulls += column->nulls;
        column->count = column->nulls = 0;
    }
    writer->group_rows += writer->page_rows;
    writer->page_rows = 0;
    if (writer->group_rows >= GROUP_ROWS || writer->held_bytes >= GROUP_BYTES)
        end_group(writer);
}

/* ---- The footer ---- */

static void describe_columns(const parquet_writer *writer, thrift_writer *out)
{
    thrift_list(out, 2, THRIFT_STRUCT, writer->column_count + 1);
    thrift_open(out, 0);
    thrift_binary(out, 4, wispi_c_string("schema"));
    thrift_i32(out, 5, writer->column_count);
    thrift_close(out);
    for (parquet_column *column = writer->columns; column < writer->columns + writer->column_count;
         column++) {
        thrift_open(out, 0);
        thrift_i32(out, 1, type_of(column));
        thrift_i32(out, 3, OPTIONAL_FIELD);
        thrift_binary(out, 4, wispi_c_string(column->name));
        if (column->kind == OF_TEXTS)
            thrift_i32(out, 6, UTF8);
        thrift_close(out);
    }
}

void close_parquet(parquet_writer *writer)
{
    thrift_writer out = {.bytes = &writer->body};
    if (writer->page_rows)
        end_page(writer);
    if (writer->group_rows)
        end_group(writer);
    thrift_open(&out, 0);
    thrift_i32(&out, 1, 2);
    describe_columns(writer, &out);
    thrift_i64(&out, 3, writer->rows);
    thrift_list(&out, 4, THRIFT_STRUCT, (size_t)writer->groups);
    append_items(out.bytes, 1, writer->described_groups.items, writer->described_groups.count);
    thrift_binary(&out, 6, wispi_c_string("wisp version " WISP_VERSION));
    thrift_list(&out, 7, THRIFT_STRUCT, writer->column_count); /* Each has its type's own order. */
    for (size_t i = 0; i < writer->column_count; i++) {
        thrift_open(&out, 0);
        thrift_open(&out, 1);
        thrift_close(&out);
        thrift_close(&out);
    }
    thrift_close(&out);
    uint32_t size = (uint32_t)writer->body.count;
    write_bytes(writer, writer->body.items, size);
    write_bytes(writer, &size, sizeof size);
    write_bytes(writer, "PAR1", 4);
#if HAVE_ZSTD
    ZSTD_freeCCtx(writer->compressor);
#endif
    wispi_array_free(&writer->body);
    wispi_array_free(&writer->packed);
    wispi_array_free(&writer->described_groups);
    free(writer->columns);
    free(writer);
}
