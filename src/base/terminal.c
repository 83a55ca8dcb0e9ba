#include "base/terminal.h"

#include "base/system.h"

#include <stdlib.h>

size_t terminal_width(void)
{
    const char *columns = getenv("COLUMNS");
    long wish = columns ? strtol(columns, NULL, 10) : 0;
    if (wish > 0)
        return (size_t)wish;
    size_t width = terminal_columns();
    return width ? width : SIZE_MAX;
}

bool is_control(uint32_t character)
{
    return character < ' ' || (character >= 0x7f && character < 0xa0) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

/* Takes one character, and returns its width as shown. */
static size_t take_printable(wispi_string *text, wispi_string *shown, char escape[static 12])
{
    const char *start = text->bytes;
    uint32_t character = wispi_take_character(text);
    *shown = wispi_string_of(start, (size_t)(text->bytes - start));
    if (character != WISPI_INVALID_UTF8 && !is_control(character))
        return character_width(character);
    if (character == '\n' || character == '\t' || character == '\r')
        snprintf(escape, 12, "\\%c", character == '\n' ? 'n' : character == '\t' ? 't' : 'r');
    else if (shown->size == 1)
        snprintf(escape, 12, "\\x%02x", (unsigned char)*start);
    else
        snprintf(escape, 12, "\\u%04x", character);
    *shown = wispi_c_string(escape);
    return shown->size;
}

size_t add_printable(wispi_builder *out, wispi_string text, size_t max_width)
{
    size_t width = 0, cut_size = out->size, cut_width = 0;
    while (text.size) {
        char escape[12];
        wispi_string shown;
        if (width < max_width) {
            cut_size = out->size;
            cut_width = width;
        }
        width += take_printable(&text, &shown, escape);
        if (width > max_width) {
            out->size = cut_size;
            wispi_add(out, WISPI_ELLIPSIS);
            return cut_width + 1;
        }
        wispi_add_bytes(out, shown.bytes, shown.size);
    }
    return width;
}
