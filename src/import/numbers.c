#include "import/numbers.h"

#include <ctype.h>
#include <stdlib.h>

#define LATEST (INT64_C(1) << 62)

static inline bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static const char *after_digits(const char *at, const char *end)
{
    while (at < end && is_digit(*at))
        at++;
    return at;
}

/* With no sign or exponent, as nearly all are. */
static inline bool parse_usual_time(wispi_string text, exact_time *time)
{
    static const uint32_t scales[] = {1000000000, 100000000, 10000000, 1000000, 100000,
                                      10000,      1000,      100,      10,      1};
    const char *at = text.bytes, *end = at + text.size;
    uint64_t whole = 0;
    uint32_t fraction = 0;
    for (; at < end && is_digit(*at); at++)
        whole = whole * 10 + (uint64_t)(*at - '0');
    if (at == text.bytes || at - text.bytes > 16 || whole >= LATEST / 1000)
        return false;
    if (at < end) {
        size_t decimals = (size_t)(end - at) - 1;
        if (*at != '.' || decimals >= WISPI_COUNT(scales))
            return false;
        for (at++; at < end && is_digit(*at); at++)
            fraction = fraction * 10 + (uint32_t)(*at - '0');
        fraction *= scales[decimals];
    }
    *time = (exact_time){(int64_t)(whole * 1000 + fraction / PARTS_OF_NS),
                         (int32_t)(fraction % PARTS_OF_NS)};
    return at == end;
}

static bool parse_exponent(const char *at, const char *end, int64_t *exponent)
{
    *exponent = 0;
    if (at == end)
        return true;
    if (tolower((unsigned char)*at++) != 'e' || at == end)
        return false;
    bool is_negative = *at == '-';
    at += is_negative || *at == '+';
    if (at == end || after_digits(at, end) != end)
        return false;
    for (; at < end; at++)
        *exponent = WISPI_MIN(*exponent * 10 + (*at - '0'), (int64_t)INT32_MAX);
    *exponent = is_negative ? -*exponent : *exponent;
    return true;
}

static bool parse_any_time(wispi_string text, exact_time *time)
{
    static const int32_t worths[] = {100000, 10000, 1000, 100, 10, 1};
    const char *end = text.bytes + text.size;
    bool is_negative = text.size && *text.bytes == '-';
    const char *at = text.bytes + is_negative, *point = after_digits(at, end);
    const char *last = point < end && *point == '.' ? after_digits(point + 1, end) : point;
    int64_t left; /* Digits until the whole nanoseconds are complete. */
    if (point == at || !parse_exponent(last, end, &left))
        return false;
    *time = (exact_time){0};
    for (left += 3 + (point - at); at < last || (left > 0 && time->ns); at += at < last) {
        if (at == point && at < last)
            continue;
        int digit = at < last ? *at - '0' : 0;
        if (left > 0 && time->ns >= LATEST / 10)
            return false;
        if (left > 0)
            time->ns = time->ns * 10 + digit;
        else if (-left < (int64_t)WISPI_COUNT(worths))
            time->parts += digit * worths[-left];
        left--;
    }
    if (is_negative)
        *time = (exact_time){-time->ns - (time->parts > 0),
                             time->parts ? PARTS_OF_NS - time->parts : 0};
    return true;
}

bool parse_time(wispi_string text, exact_time *time)
{
    return parse_usual_time(text, time) || parse_any_time(text, time);
}

static bool parse_hexadecimal(wispi_string text, uint64_t *number)
{
    if (text.size < 3 || text.size > 18 || text.bytes[0] != '0' || (text.bytes[1] | ' ') != 'x')
        return false;
    *number = 0;
    for (size_t i = 2; i < text.size; i++) {
        char digit = text.bytes[i];
        if (!isxdigit((unsigned char)digit))
            return false;
        *number =
            *number << 4 | (uint64_t)(is_digit(digit) ? digit - '0' : (digit | ' ') - 'a' + 10);
    }
    return true;
}

bool parse_whole(wispi_string text, uint64_t *number)
{
    uint64_t whole = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint64_t digit = (uint64_t)(text.bytes[i] - '0');
        if (digit > 9)
            return parse_hexadecimal(text, number);
        if (i >= 19 && whole > (UINT64_MAX - digit) / 10)
            return false;
        whole = whole * 10 + digit;
    }
    *number = whole;
    return text.size > 0;
}

bool parse_number(wispi_string text, wispi_value *value)
{
    size_t sign = text.size && *text.bytes == '-';
    char copy[400], *end;
    uint64_t whole;
    if (parse_whole(wispi_string_of(text.bytes + sign, text.size - sign), &whole) &&
        (!sign || whole <= (uint64_t)INT64_MAX + 1)) {
        *value = wispi_number(sign || whole <= INT64_MAX ? WISPI_INT : WISPI_UINT,
                              sign ? 0 - whole : whole);
        return true;
    }
    if (!text.size || text.size >= sizeof copy)
        return false;
    memcpy(copy, text.bytes, text.size);
    copy[text.size] = 0;
    *value = wispi_float(strtod(copy, &end));
    return end == copy + text.size && wispi_is_finite(*value);
}
