#include "base/memory.h"
#include "base/terminal.h"
#include "table/formats.h"

/* Gathers a row's bytes, since a call of stdio for each piece would take longer than all else. */
typedef struct json_writer {
    const output *target;
    size_t size;
    char pending[4096];
} json_writer;

static void send(const output *target, const char *bytes, size_t size)
{
    if (!target->memory)
        fwrite(bytes, 1, size, stdout);
    else if (!target->memory_limit || target->memory->count <= target->memory_limit)
        append_items(target->memory, 1, bytes, size);
}

/* Leaves the buffer as it is: zeroing it would cost more than most rows. */
static void begin_writing(json_writer *writer, const output *target)
{
    writer->target = target;
    writer->size = 0;
}

static void flush(json_writer *writer)
{
    send(writer->target, writer->pending, writer->size);
    writer->size = 0;
}

static inline void put_bytes(json_writer *writer, const char *bytes, size_t size)
{
    if (WISPI_UNLIKELY(size > sizeof writer->pending - writer->size)) {
        flush(writer);
        send(writer->target, bytes, size);
    } else {
        memcpy(writer->pending + writer->size, bytes, size);
        writer->size += size;
    }
}

static inline void put(json_writer *writer, const char *text)
{
    put_bytes(writer, text, strlen(text));
}

static void put_escape(json_writer *writer, uint32_t character)
{
    char bytes[16];
    if (character == '"' || character == '\\')
        snprintf(bytes, sizeof bytes, "\\%c", (char)character);
    else
        snprintf(bytes, sizeof bytes, "\\u%04x",
                 character == WISPI_INVALID_UTF8 ? 0xfffd : character);
    put(writer, bytes);
}

static void json_string(json_writer *writer, wispi_string text)
{
    const char *plain = text.bytes;
    put(writer, "\"");
    while (text.size) {
        const char *start = text.bytes;
        if (*start >= '#' && *start < 0x7f && *start != '\\') {
            text.bytes++, text.size--;
            continue;
        }
        uint32_t character = wispi_take_character(&text);
        bool is_mark = character == '"' || character == '\\';
        if (!is_mark && character != WISPI_INVALID_UTF8 && !is_control(character))
            continue;
        put_bytes(writer, plain, (size_t)(start - plain));
        plain = text.bytes;
        put_escape(writer, character);
    }
    if (plain != text.bytes)
        put_bytes(writer, plain, (size_t)(text.bytes - plain));
    put(writer, "\"");
}

static void json_scalar(json_writer *writer, cell value)
{
    char bytes[MAX_CELL_TEXT];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    if (value.type == CELL_EMPTY ||
        (value.type == CELL_VALUE && value.value.type == WISPI_NOTHING)) {
        put(writer, "null");
        return;
    }
    if (value.type == CELL_TEXT) {
        json_string(writer, value.text);
        return;
    }
    add_exact(&text, value);
    if (value.type == CELL_VALUE && !wispi_is_finite(value.value))
        json_string(writer, wispi_built(&text));
    else
        put_bytes(writer, bytes, text.size);
}

/* Eight digits as a word's bytes, with the first lowest. Each step halves all groups at once. */
static inline uint64_t digits_of(uint64_t number)
{
    uint64_t fours = number / 10000 | number % 10000 << 32;
    uint64_t high = (fours * 10486 >> 20) & UINT64_C(0x0000007f0000007f);
    uint64_t twos = high | (fours - high * 100) << 16;
    high = (twos * 103 >> 10) & UINT64_C(0x000f000f000f000f);
    return high | (twos - high * 10) << 8;
}

static inline char *add_digits(char *at, uint64_t digits, unsigned skipped)
{
    digits = (digits | UINT64_C(0x3030303030303030)) >> 8 * skipped;
    memcpy(at, &digits, sizeof digits);
    return at + sizeof digits - skipped;
}

static inline bool is_short_whole(wispi_value value)
{
    return (value.type == WISPI_INT || value.type == WISPI_UINT) &&
           value.as.bits < UINT64_C(10000000000000000);
}

/* Writes a number of up to 16 digits. It may touch 16 bytes, however short the number is. */
static inline char *add_whole(char *at, uint64_t number)
{
    enum { EIGHT_DIGITS = 100000000 };
    if (number < 100) {
        unsigned tens = (unsigned)number / 10;
        *at = (char)('0' + tens);
        at += tens != 0;
        *at = (char)('0' + (unsigned)number % 10);
        return at + 1;
    }
    bool is_long = number >= EIGHT_DIGITS;
    uint64_t first = digits_of(is_long ? number / EIGHT_DIGITS : number);
    at = add_digits(at, first, (unsigned)__builtin_ctzll(first) / 8);
    return is_long ? add_digits(at, digits_of(number % EIGHT_DIGITS), 0) : at;
}

/* Writes whole numbers in bulk. A view of a timeline has a million, of lengths that no branch
 * guesses. */
static void put_list(json_writer *writer, const wispi_value *items, size_t count)
{
    enum { ROOM = 1 + 16 };
    for (size_t i = 0; i < count;) {
        flush(writer);
        char *at = writer->pending, *last = writer->pending + sizeof writer->pending - ROOM;
        for (; i < count && at <= last && is_short_whole(items[i]); i++) {
            *at = i ? ',' : '[';
            at = add_whole(at + 1, items[i].as.bits);
        }
        writer->size = (size_t)(at - writer->pending);
        for (; i < count && !is_short_whole(items[i]); i++) {
            put(writer, i ? "," : "[");
            json_scalar(writer, VALUE_CELL(items[i]));
        }
    }
    put(writer, count ? "]" : "[]");
}

static void put_cell(json_writer *writer, cell value)
{
    if (value.type == CELL_LIST) {
        put_list(writer, value.list.items, value.list.count);
        return;
    }
    if (value.type == CELL_COUNT && is_short_whole(wispi_uint(value.number))) {
        char digits[16];
        put_bytes(writer, digits, (size_t)(add_whole(digits, value.number) - digits));
        return;
    }
    if (value.type != CELL_PAIRS) {
        json_scalar(writer, value);
        return;
    }
    put(writer, "{");
    for (size_t i = 0; i < value.pairs.count; i++) {
        put(writer, i ? ", " : "");
        json_string(writer, value.pairs.items[i].name);
        put(writer, ": ");
        json_scalar(writer, VALUE_CELL(value.pairs.items[i].value));
    }
    put(writer, "}");
}

void json_mark(const output *out, const char *mark)
{
    send(out, mark, strlen(mark));
}

void json_cell(const output *out, cell value)
{
    json_writer writer;
    begin_writing(&writer, out);
    put_cell(&writer, value);
    flush(&writer);
}

void fill_json(const output *out, const char *pattern, const cell *cells)
{
    enum { RUN = 256 };
    json_writer writer;
    begin_writing(&writer, out);
    while (*pattern) {
        if (writer.size > sizeof writer.pending - RUN)
            flush(&writer);
        char *at = writer.pending + writer.size;
        for (const char *last = at + RUN; *pattern && *pattern != '?' && at < last; pattern++)
            *at++ = (char)(*pattern == '\'' ? '"' : *pattern);
        writer.size = (size_t)(at - writer.pending);
        if (*pattern == '?')
            put_cell(&writer, *cells++);
        pattern += *pattern == '?';
    }
    flush(&writer);
}

void json_key(output *out, const char *key)
{
    json_mark(out, out->items++ ? ",\n  \"" : "{\n  \"");
    json_mark(out, key);
    json_mark(out, "\": ");
}

void json_row(output *out, const cell *cells)
{
    const char *separator = out->rows ? ",\n    {" : "\n    {";
    json_writer writer;
    begin_writing(&writer, out);
    for (size_t i = 0; i < out->column_count; i++) {
        if (!out->columns[i].key)
            continue;
        put(&writer, separator);
        if (out->has_users_columns) {
            json_string(&writer, wispi_c_string(out->columns[i].key));
            put(&writer, ": ");
        } else {
            put(&writer, "\"");
            put(&writer, out->columns[i].key);
            put(&writer, "\": ");
        }
        put_cell(&writer, cells[i]);
        separator = ", ";
    }
    put(&writer, "}");
    flush(&writer);
}
