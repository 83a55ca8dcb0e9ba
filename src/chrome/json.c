/* Numbers, strings and the head of an event. */
#include "chrome/writing.h"

/* Trace Compass sorts this many events at a time, and may swap equal times across the seam. */
enum { WISPI_COMPASS_BATCH = 65535 };

WISPI_INTERNAL void wispi_flush_json(wispi_chrome *chrome)
{
    char *start = (char *)chrome->buffer.items;
    if (!chrome->failed && !chrome->write(chrome->context, start, (size_t)(chrome->at - start)))
        chrome->failed = true;
    chrome->at = start;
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
    return phrase;
}

/* Events that share the last time before a seam, and come after it, are a nanosecond late. */
WISPI_PRIVATE int64_t wispi_avoid_seam(wispi_chrome *chrome, int64_t time)
{
    time = WISPI_MAX(time, chrome->earliest);
    if (chrome->events % WISPI_COMPASS_BATCH == 0)
        chrome->earliest = time + 1;
    return time;
}

/* Both viewers multiply a double by 1000; one rounds and one truncates. A last digit of 2 makes
 * both exact. */
WISPI_INTERNAL void wispi_open_event(wispi_chrome *chrome, char phase, int64_t time,
                                     wispi_phrase row)
{
    static const char head[] = ",\n{\"ph\":\"?\",\"ts\":";
    uint64_t us;
    unsigned ns;
    char *at;
    chrome->last_time = time;
    chrome->events++;
    if (chrome->for_compass)
        time = wispi_avoid_seam(chrome, time);
    us = (uint64_t)time / 1000;
    ns = (unsigned)((uint64_t)time - us * 1000);
    if (us != chrome->stamped_us || !chrome->stamp_size) {
        chrome->stamped_us = us;
        chrome->stamp_size = wispi_spell_number(chrome->stamp, us);
    }
    wispi_need(chrome, 0);
    at = chrome->at;
    WISPI_MEMCPY(at, head, sizeof head - 1);
    if (WISPI_UNLIKELY(chrome->events == 1))
        *at = '[';
    at += sizeof head - 1;
    at[-8] = phase;
    WISPI_MEMCPY(at, chrome->stamp, sizeof chrome->stamp);
    at += chrome->stamp_size;
    at[0] = '.';
    at[1] = (char)('0' + ns / 100);
    at[2] = (char)('0' + ns / 10 % 10);
    at[3] = (char)('0' + ns % 10);
    at[4] = '2';
    chrome->at = at + 5;
    wispi_put_phrase(chrome, row);
}
