/* Numbers, strings and the head of an event. */
#include "chrome/writing.h"

WISPI_INTERNAL void wispi_flush_json(wispi_chrome *chrome)
{
    char *start = (char *)chrome->buffer.items;
    size_t used = (size_t)(chrome->at - start), size = WISPI_MIN(used, (size_t)WISPI_CHROME_BLOCK);
    if (!chrome->failed && !chrome->write(chrome->context, start, size))
        chrome->failed = true;
    WISPI_MEMCPY(chrome->buffer.items, start + size, used - size);
    chrome->at = (char *)chrome->buffer.items + (used - size);
}

/* Writes 20 bytes, and returns how many of them are digits. */
WISPI_PRIVATE size_t wispi_spell_number(char *out, uint64_t number)
{
    char digits[40] = {0}, *first = digits + 20;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    WISPI_MEMCPY(out, first, 20);
    return (size_t)(digits + 20 - first);
}

WISPI_INTERNAL void wispi_put_number(wispi_chrome *chrome, uint64_t number)
{
    chrome->at += wispi_spell_number(chrome->at, number);
}

WISPI_PRIVATE char *wispi_put_escape(char *at, uint32_t unit)
{
    int shift;
    *at++ = '\\';
    *at++ = 'u';
    for (shift = 12; shift >= 0; shift -= 4)
        *at++ = "0123456789abcdef"[unit >> shift & 15];
    return at;
}

/* Trace Compass ignores backslashes and misreads raw UTF-8. Perfetto rejects surrogates. */
WISPI_INTERNAL void wispi_put_string(wispi_chrome *chrome, wispi_string text)
{
    char *at;
    wispi_need(chrome, WISPI_LONGEST_ESCAPE * text.size);
    at = chrome->at;
    *at++ = '"';
    while (text.size) {
        const char *start = text.bytes;
        uint32_t character = (unsigned char)*start;
        if (character >= ' ' && character < 0x7f && character != '"' && character != '\\') {
            *at++ = *text.bytes++;
            text.size--;
            continue;
        }
        character = wispi_take_character(&text);
        character = character == WISPI_INVALID_UTF8 ? 0xfffd : character;
        if (character <= 0xffff) {
            at = wispi_put_escape(at, character);
        } else if (chrome->for_compass) {
            at = wispi_put_escape(at, 0xd800 + ((character - 0x10000) >> 10));
            at = wispi_put_escape(at, 0xdc00 + (character & 0x3ff));
        } else {
            at = (char *)memcpy(at, start, 4) + 4;
        }
    }
    *at++ = '"';
    chrome->at = at;
}

WISPI_INTERNAL void wispi_put_name(wispi_chrome *chrome, uint32_t string)
{
    wispi_put_string(chrome, wispi_trace_string(chrome->trace, string));
}

WISPI_INTERNAL void wispi_put_json_value(wispi_chrome *chrome, wispi_value value)
{
    wispi_builder text = wispi_build(chrome->scratch, sizeof chrome->scratch);
    wispi_render_value(&text, value);
    if (wispi_is_finite(value))
        wispi_put(chrome, text.bytes, text.size);
    else
        wispi_put_string(chrome, wispi_built(&text));
}

WISPI_INTERNAL wispi_phrase wispi_keep_phrase(wispi_chrome *chrome, char *start)
{
    wispi_phrase phrase;
    phrase.start = chrome->phrases.count;
    phrase.size = (size_t)(chrome->at - start);
    memcpy(wispi_extend(&chrome->phrases, 1, phrase.size + WISPI_SHORT_PHRASE), start, phrase.size);
    chrome->phrases.count -= WISPI_SHORT_PHRASE;
    chrome->at = start;
    chrome->last_row.size = 0; /* This may have written over it. */
    return phrase;
}

/* speedscope and Trace Compass may swap events of equal times. So the digits after the nanoseconds
 * rise with each tie, in steps that begin large, and stay under half a nanosecond. */
WISPI_INTERNAL char *wispi_put_tie(wispi_chrome *chrome, char *at)
{
    uint64_t ties = ++chrome->ties;
    uint64_t digits = ties < 10 ? 20 + ties : ties < 100 ? 300 + ties : 4000000 + ties;
    return at + wispi_spell_number(at, WISPI_MIN(digits, (uint64_t)4499999));
}

WISPI_INTERNAL void wispi_stamp_time(wispi_chrome *chrome, int64_t time)
{
    static const char head[] = ",\n{\"ph\":\"?\",\"ts\":";
    uint64_t us = (uint64_t)time / 1000;
    char *at = (char *)memcpy(chrome->stamp, head, sizeof head - 1) + sizeof head - 1;
    at += wispi_spell_number(at, us);
    *at++ = '.';
    chrome->stamp_size = (size_t)(at - chrome->stamp);
    chrome->stamped_time = us * 1000;
}
