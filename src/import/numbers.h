/* Numbers from their text. Each function is false if the text is not one that fits. */
#ifndef IMPORT_NUMBERS_H
#define IMPORT_NUMBERS_H

#include "format/codec.h"
#include "format/text.h"

enum { PARTS_OF_NS = 1000000 };

/* Finer than it is kept, so that a start and a length are rounded only once they are added. */
typedef struct exact_time {
    int64_t ns;    /* Less than 2^62 either way. */
    int32_t parts; /* From zero up. */
} exact_time;

/* Decimal microseconds, with no loss to a double. */
bool parse_time(wispi_string text, exact_time *time);
/* Decimal, or hexadecimal after 0x. */
bool parse_whole(wispi_string text, uint64_t *number);
/* An integer stays one. */
bool parse_number(wispi_string text, wispi_value *value);

static inline int64_t rounded_sum(exact_time a, exact_time b)
{
    return a.ns + b.ns + (a.parts + b.parts + PARTS_OF_NS / 2) / PARTS_OF_NS;
}

#endif
