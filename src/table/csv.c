#include "base/system.h"
#include "base/terminal.h"
#include "table/formats.h"

#define PLAIN_IN_A_KEY "abcdefghijklmnopqrstuvwxyz0123456789_"

/* Always quoted. An apostrophe keeps a spreadsheet from running text that looks like a formula. */
static void csv_text(wispi_string text)
{
    size_t first = 0;
    while (first < text.size && text.bytes[first] == ' ')
        first++;
    putchar_unlocked('"');
    if (first < text.size && text.bytes[first] && strchr("=+-@\t\r\n", text.bytes[first]))
        putchar_unlocked('\'');
    while (text.size) {
        const char *start = text.bytes;
        uint32_t character = wispi_take_character(&text);
        if (character == '"')
            fputs("\"\"", stdout);
        else if (character == WISPI_INVALID_UTF8)
            fputs("\xef\xbf\xbd", stdout);
        else if (is_control(character) && character != '\n' && character != '\t')
            printf(character < 0x80 ? "\\x%02x" : "\\u%04x", character);
        else
            while (start < text.bytes)
                putchar_unlocked(*start++);
    }
    putchar_unlocked('"');
}

static void csv_cell(cell value)
{
    char bytes[MAX_CELL_TEXT];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    if (value.type == CELL_TEXT && value.text.size) {
        csv_text(value.text);
        return;
    }
    add_exact(&text, value);
    if (text.size &&
        (value.type == CELL_PAIRS || (value.type == CELL_VALUE && !wispi_is_finite(value.value))))
        csv_text(wispi_built(&text));
    else
        fputs(bytes, stdout);
}

void csv_row(const output *out, const cell *cells)
{
    const char *separator = "";
    for (size_t i = 0; i < out->column_count; i++) {
        if (!out->columns[i].key)
            continue;
        fputs(separator, stdout);
        if (cells)
            csv_cell(cells[i]);
        else if (out->columns[i].key[strspn(out->columns[i].key, PLAIN_IN_A_KEY)])
            csv_text(wispi_c_string(out->columns[i].key));
        else
            fputs(out->columns[i].key, stdout);
        separator = ",";
    }
    putchar('\n');
}
