#include "base/terminal.h"
#include "table/formats.h"

/* A call of stdio for each piece would take longer than all else. */
static char pending[4096];
static size_t pending_size;

static void flush(void)
{
    fwrite(pending, 1, pending_size, stdout);
    pending_size = 0;
}

static inline void put_bytes(const char *bytes, size_t size)
{
    if (WISPI_UNLIKELY(size > sizeof pending - pending_size)) {
        flush();
        fwrite(bytes, 1, size, stdout);
    } else {
        memcpy(pending + pending_size, bytes, size);
        pending_size += size;
    }
}

static inline void put(const char *text)
{
    put_bytes(text, strlen(text));
}

static void put_escape(uint32_t character)
{
    char bytes[16];
    if (character == '"' || character == '\\')
        snprintf(bytes, sizeof bytes, "\\%c", (char)character);
    else
        snprintf(bytes, sizeof bytes, "\\u%04x",
                 character == WISPI_INVALID_UTF8 ? 0xfffd : character);
    put(bytes);
}

static void json_string(wispi_string text)
{
    const char *plain = text.bytes;
    put("\"");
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
        put_bytes(plain, (size_t)(start - plain));
        plain = text.bytes;
        put_escape(character);
    }
    if (plain != text.bytes)
        put_bytes(plain, (size_t)(text.bytes - plain));
    put("\"");
}

static void json_scalar(cell value)
{
    char bytes[MAX_CELL_TEXT];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    if (value.type == CELL_EMPTY ||
        (value.type == CELL_VALUE && value.value.type == WISPI_NOTHING)) {
        put("null");
        return;
    }
    if (value.type == CELL_TEXT) {
        json_string(value.text);
        return;
    }
    add_exact(&text, value);
    if (value.type == CELL_VALUE && !wispi_is_finite(value.value))
        json_string(wispi_built(&text));
    else
        put_bytes(bytes, text.size);
}

static void put_cell(cell value)
{
    if (value.type != CELL_PAIRS) {
        json_scalar(value);
        return;
    }
    put("{");
    for (size_t i = 0; i < value.pairs.count; i++) {
        put(i ? ", " : "");
        json_string(value.pairs.items[i].name);
        put(": ");
        json_scalar(VALUE_CELL(value.pairs.items[i].value));
    }
    put("}");
}

void json_cell(cell value)
{
    put_cell(value);
    flush();
}

void json_key(output *out, const char *key)
{
    printf("%s\n  \"%s\": ", out->items++ ? "," : "{", key);
}

void json_row(output *out, const cell *cells)
{
    const char *separator = out->rows ? ",\n    {" : "\n    {";
    for (size_t i = 0; i < out->column_count; i++) {
        if (!out->columns[i].key)
            continue;
        put(separator);
        if (out->has_users_columns) {
            json_string(wispi_c_string(out->columns[i].key));
            put(": ");
        } else {
            put("\"");
            put(out->columns[i].key);
            put("\": ");
        }
        put_cell(cells[i]);
        separator = ", ";
    }
    put("}");
    flush();
}
