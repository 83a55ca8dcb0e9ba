#include "format/conversion.h"

WISPI_PRIVATE bool wispi_is_one_of(const char *at, const char *end, const char *choices)
{
    return at < end && *at && strchr(choices, *at);
}

WISPI_PRIVATE const char *wispi_parse_digits(const char *at, const char *end, int *number)
{
    for (*number = WISPI_ABSENT; at < end && *at >= '0' && *at <= '9'; at++)
        *number = WISPI_MIN(WISPI_MAX(*number, 0) * 10 + (*at - '0'), 1000000);
    return at;
}

/* The "2$" of a numbered argument. */
WISPI_PRIVATE const char *wispi_parse_position(const char *at, const char *end, int *index)
{
    int number;
    const char *after = wispi_parse_digits(at, end, &number);
    bool found = number > 0 && after < end && *after == '$';
    *index = found ? number - 1 : WISPI_ABSENT;
    return found ? after + 1 : at;
}

WISPI_PRIVATE const char *wispi_parse_amount(const char *at, const char *end, int *next_index,
                                             int *amount, int *index)
{
    if (at == end || *at != '*')
        return wispi_parse_digits(at, end, amount);
    at = wispi_parse_position(at + 1, end, index);
    if (*index == WISPI_ABSENT)
        *index = (*next_index)++;
    return at;
}

/* Microsoft's %I64d and %I32d. To glibc, which nobody asks for that, they are a flag and a width.
 */
WISPI_PRIVATE bool wispi_is_bit_count(const char *at, const char *end)
{
    return end - at > 3 && (!memcmp(at, "I64", 3) || !memcmp(at, "I32", 3)) &&
           wispi_is_one_of(at + 3, end, "diouxX");
}

WISPI_INTERNAL const char *wispi_parse_conversion(const char *at, const char *end, int *next_index,
                                                  wispi_conversion *conversion)
{
    size_t flags = 0;
    memset(conversion, 0, sizeof *conversion);
    conversion->width = conversion->precision = WISPI_ABSENT;
    conversion->width_index = conversion->precision_index = WISPI_ABSENT;

    at = wispi_parse_position(at, end, &conversion->value_index);
    for (; wispi_is_one_of(at, end, "-+ #0'I") && !wispi_is_bit_count(at, end); at++)
        if (wispi_is_one_of(at, end, "-+ #0") && !strchr(conversion->flags, *at))
            conversion->flags[flags++] = *at;
    at = wispi_parse_amount(at, end, next_index, &conversion->width, &conversion->width_index);
    if (at < end && *at == '.') {
        at = wispi_parse_amount(at + 1, end, next_index, &conversion->precision,
                                &conversion->precision_index);
        conversion->precision = WISPI_MAX(conversion->precision, 0);
    }
    if (wispi_is_bit_count(at, end)) {
        conversion->length = at[1] == '6' ? 'q' : 0;
        at += 3;
    }
    if (wispi_is_one_of(at, end, "hlLqjzZt"))
        conversion->length = *at++;
    if (at < end && *at == conversion->length && wispi_is_one_of(at, end, "hl"))
        conversion->length = *at++ == 'h' ? 'H' : 'q';
    if (!wispi_is_one_of(at, end, "diouxXbBeEfFgGaAcCsSpnm%"))
        return NULL;

    conversion->letter = *at;
    if (*at == 'C' || *at == 'S') {
        conversion->letter = *at == 'C' ? 'c' : 's';
        conversion->length = 'l';
    }
    if (*at == '%' || *at == 'm')
        conversion->value_index = WISPI_ABSENT;
    else if (conversion->value_index == WISPI_ABSENT)
        conversion->value_index = (*next_index)++;
    return at + 1;
}
