#include "base/terminal.h"
#include "table/formats.h"

static void json_string(wispi_string text)
{
    const char *plain = text.bytes;
    putchar_unlocked('"');
    while (text.size) {
        const char *start = text.bytes;
        uint32_t character = wispi_take_character(&text);
        bool is_mark = character == '"' || character == '\\';
        if (!is_mark && character != WISPI_INVALID_UTF8 && !is_control(character))
            continue;
        fwrite(plain, 1, (size_t)(start - plain), stdout);
        plain = text.bytes;
        if (is_mark)
            printf("\\%c", *start);
        else
            printf("\\u%04x", character == WISPI_INVALID_UTF8 ? 0xfffd : character);
    }
    if (plain != text.bytes)
        fwrite(plain, 1, (size_t)(text.bytes - plain), stdout);
    putchar_unlocked('"');
}

static void json_scalar(cell value)
{
    char bytes[MAX_CELL_TEXT];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    if (value.type == CELL_EMPTY ||
        (value.type == CELL_VALUE && value.value.type == WISPI_NOTHING)) {
        fputs("null", stdout);
        return;
    }
    add_exact(&text, value);
    if (value.type == CELL_TEXT || (value.type == CELL_VALUE && !wispi_is_finite(value.value)))
        json_string(wispi_built(&text));
    else
        fputs(bytes, stdout);
}

void json_cell(cell value)
{
    if (value.type != CELL_PAIRS) {
        json_scalar(value);
        return;
    }
    putchar('{');
    for (size_t i = 0; i < value.pairs.count; i++) {
        fputs(i ? ", " : "", stdout);
        json_string(value.pairs.items[i].name);
        fputs(": ", stdout);
        json_scalar(VALUE_CELL(value.pairs.items[i].value));
    }
    putchar('}');
}

void json_key(output *out, const char *key)
{
    printf("%s\n  \"%s\": ", out->items++ ? "," : "{", key);
}

void json_row(output *out, const cell *cells)
{
    const char *separator = out->rows ? ",\n    {\"" : "\n    {\"";
    for (size_t i = 0; i < out->column_count; i++) {
        if (!out->columns[i].key)
            continue;
        fputs(separator, stdout);
        fputs(out->columns[i].key, stdout);
        fputs("\": ", stdout);
        json_cell(cells[i]);
        separator = ", \"";
    }
    putchar('}');
}
