#include "reader/index/render.h"

#include "format/conversion.h"

#include <stdio.h>
#include <stdlib.h>

/* Widths and numbers' precisions are held to this. */
enum { WISPI_MAX_FIELD = 400 };

WISPI_PRIVATE void wispi_render_double(wispi_builder *out, double number)
{
    char bytes[40], *at;
    int digits;
    for (digits = 15; digits <= 17; digits++) {
        double back;
        snprintf(bytes, sizeof bytes, "%.*g", digits, number);
        back = strtod(bytes, NULL);
        if (back <= number && back >= number)
            break;
    }
    /* The traced program's locale may have another decimal point, of several bytes even. */
    for (at = bytes; *at;) {
        size_t plain = strspn(at, "0123456789+-einfa");
        wispi_add_bytes(out, at, plain);
        at += plain;
        wispi_add(out, *at ? "." : "");
        at += strcspn(at, "0123456789");
    }
}

WISPI_PRIVATE void wispi_render_wide(wispi_builder *out, wispi_value value, size_t unit)
{
    size_t at;
    for (at = 0; at + unit <= value.size; at += unit) {
        uint32_t character = 0, low = 0;
        memcpy(&character, value.as.text + at, unit);
        if (unit == 2 && character >> 10 == 0x36 && at + 4 <= value.size)
            memcpy(&low, value.as.text + at + 2, 2);
        if (low >> 10 == 0x37) {
            character = 0x10000 + ((character & 0x3ff) << 10 | (low & 0x3ff));
            at += 2;
        }
        wispi_add_character(out, character);
    }
}

WISPI_INTERNAL void wispi_render_value(wispi_builder *out, wispi_value value)
{
    uint32_t text_type = value.type & ~(uint32_t)WISPI_CUT;
    bool negative = value.type == WISPI_INT && (int64_t)value.as.bits < 0;
    if (value.type == WISPI_INT || value.type == WISPI_UINT) {
        wispi_add(out, negative ? "-" : "");
        wispi_add_number(out, negative ? 0 - value.as.bits : value.as.bits);
    } else if (value.type == WISPI_FLOAT) {
        wispi_render_double(out, wispi_to_double(value));
    } else if (text_type == WISPI_TEXT) {
        wispi_add_bytes(out, value.as.text, value.size);
    } else if (text_type == WISPI_UTF16 || text_type == WISPI_UTF32) {
        wispi_render_wide(out, value, text_type == WISPI_UTF16 ? 2 : 4);
    } else {
        wispi_add(out, value.type == WISPI_NOTHING ? "(null)" : "?");
    }
    if (value.type >= WISPI_TEXT && value.type & WISPI_CUT)
        wispi_mark_cut(out);
}

#ifndef WISPI_MSVC
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
#endif

/* The format given to snprintf is built here, from checked flags and letters. */
WISPI_PRIVATE void wispi_render_number(wispi_builder *out, const wispi_conversion *conversion,
                                       wispi_value value)
{
    char format_bytes[24], text[WISPI_MAX_FIELD + 320];
    wispi_builder format = wispi_build(format_bytes, sizeof format_bytes);
    bool is_float = strchr("eEfFgGaA", conversion->letter) != NULL;
    bool is_signed = conversion->letter == 'd' || conversion->letter == 'i';
    int width = conversion->width, precision = WISPI_MIN(conversion->precision, WISPI_MAX_FIELD);
    unsigned unused_bits = conversion->length == 'H'   ? 56
                           : conversion->length == 'h' ? 48
                           : conversion->length        ? 0
                                                       : 32;
    uint64_t bits = value.type == WISPI_INT || value.type == WISPI_UINT ? value.as.bits : 0;
    wispi_add(&format, "%");
    wispi_add(&format, conversion->flags);
    wispi_add(&format, is_float ? "*.*" : "*.*ll");
    wispi_add_bytes(&format, &conversion->letter, 1);
    if (is_float)
        snprintf(text, sizeof text, format_bytes, width, precision, wispi_to_double(value));
    else if (is_signed)
        snprintf(text, sizeof text, format_bytes, width, precision,
                 (long long)(bits << unused_bits) >> unused_bits);
    else
        snprintf(text, sizeof text, format_bytes, width, precision,
                 (unsigned long long)(bits << unused_bits >> unused_bits));
    wispi_add(out, text);
}

#ifndef WISPI_MSVC
#pragma GCC diagnostic pop
#endif

WISPI_PRIVATE void wispi_render_unpadded(wispi_builder *out, wispi_conversion conversion,
                                         wispi_value value)
{
    uint64_t bits = value.type == WISPI_INT || value.type == WISPI_UINT ? value.as.bits : 0;
    char byte = (char)bits;
    int shift = 63;
    switch (conversion.letter) {
    case 's':
        /* Only when one string has two precisions is it longer than this one. */
        if (wispi_is_text(value) && (uint32_t)conversion.precision < value.size)
            value = wispi_text(value.as.text, (size_t)conversion.precision);
        wispi_render_value(out, value);
        break;
    case 'c':
        if (conversion.length == 'l')
            wispi_add_character(out, (uint32_t)bits);
        else
            wispi_add_bytes(out, &byte, 1);
        break;
    case 'p':
        memset(&conversion, 0, sizeof conversion);
        conversion.letter = 'x';
        conversion.length = 'q';
        wispi_add(out, bits ? "0x" : "(nil)");
        wispi_render_number(out, &conversion, value);
        break;
    case 'm':
        wispi_add(out, "errno ");
        wispi_render_value(out, value);
        break;
    default: /* %b, which few C libraries have. */
        while (shift && !(bits >> shift))
            shift--;
        for (; shift >= 0; shift--)
            wispi_add(out, bits >> shift & 1 ? "1" : "0");
    }
}

WISPI_PRIVATE void wispi_render_padded(wispi_builder *out, const wispi_conversion *conversion,
                                       wispi_value value)
{
    size_t start = out->size, size, width = (size_t)abs(conversion->width), padding, i;
    wispi_render_unpadded(out, *conversion, value);
    size = out->size - WISPI_MIN(start, out->size);
    for (i = size; i < width; i++)
        wispi_add(out, " ");
    if (out->size <= start || conversion->width < 0 || strchr(conversion->flags, '-'))
        return;
    padding = out->size - start - size;
    memmove(out->bytes + start + padding, out->bytes + start, size);
    memset(out->bytes + start, ' ', padding);
}

typedef struct wispi_arguments {
    wispi_value values[WISP_MAX_VALUES];
    int count;
} wispi_arguments;

WISPI_PRIVATE int wispi_amount_at(const wispi_arguments *arguments, int index, int most)
{
    bool given = index < arguments->count && arguments->values[index].type == WISPI_INT;
    int64_t amount = given ? (int64_t)arguments->values[index].as.bits : 0;
    return (int)WISPI_MAX(WISPI_MIN(amount, most), -most);
}

WISPI_PRIVATE void wispi_render_conversion(wispi_builder *out, wispi_conversion conversion,
                                           const wispi_arguments *arguments)
{
    int index = conversion.value_index;
    if (conversion.letter == 'm')
        for (index = arguments->count - 1; index > 0 && arguments->values[index].type != WISPI_INT;)
            index--;
    conversion.width = conversion.width_index == WISPI_ABSENT
                           ? WISPI_MIN(WISPI_MAX(conversion.width, 0), WISPI_MAX_FIELD)
                           : wispi_amount_at(arguments, conversion.width_index, WISPI_MAX_FIELD);
    if (conversion.precision_index != WISPI_ABSENT)
        conversion.precision = wispi_amount_at(arguments, conversion.precision_index, INT32_MAX);

    if (conversion.letter == '%' || conversion.letter == 'n')
        wispi_add(out, conversion.letter == '%' ? "%" : "");
    else if (index < 0 || index >= arguments->count)
        wispi_add(out, WISPI_ELLIPSIS);
    else if (strchr("scpmbB", conversion.letter))
        wispi_render_padded(out, &conversion, arguments->values[index]);
    else if (strchr(arguments->values[index].type == WISPI_INT ? "di" : "u", conversion.letter) &&
             !conversion.flags[0] && !conversion.width && conversion.precision < 0 &&
             conversion.length != 'h' && conversion.length != 'H')
        wispi_render_value(out, arguments->values[index]); /* The usual case, without snprintf. */
    else
        wispi_render_number(out, &conversion, arguments->values[index]);
}

WISPI_INTERNAL void wispi_render_format(wispi_builder *out, wispi_string format, wispi_bytes values)
{
    const char *at = format.bytes, *end = at + format.size;
    wispi_arguments arguments;
    int next_index = 0;
    for (arguments.count = 0; values.at < values.end && arguments.count < WISP_MAX_VALUES;)
        arguments.values[arguments.count++] = wispi_take_value(&values);
    while (at < end && !out->overflowed) {
        const char *percent = (const char *)memchr(at, '%', (size_t)(end - at)), *after = NULL;
        wispi_conversion conversion;
        if (percent)
            after = wispi_parse_conversion(percent + 1, end, &next_index, &conversion);
        wispi_add_bytes(out, at, (size_t)((after ? percent : end) - at));
        if (after)
            wispi_render_conversion(out, conversion, &arguments);
        at = after ? after : end;
    }
    if (out->overflowed)
        wispi_mark_cut(out);
}

WISPI_INTERNAL wispi_string wispi_label(const wispi_trace *trace, uint32_t site, wispi_bytes values,
                                        wispi_builder *scratch)
{
    const wispi_site_info *info = wispi_site_at(trace, site);
    wispi_string name = wispi_trace_string(trace, info->name);
    wispi_value text;
    *scratch = wispi_build(scratch->bytes, scratch->capacity);
    if (info->flags & WISPI_SITE_FORMAT) {
        wispi_render_format(scratch, name, values);
        return wispi_built(scratch);
    }
    text = values.at == values.end ? wispi_text(NULL, 0) : wispi_take_value(&values);
    if (!wispi_is_text(text))
        return name;
    wispi_render_value(scratch, text);
    return wispi_built(scratch);
}
