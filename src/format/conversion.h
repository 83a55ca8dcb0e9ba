/* printf's grammar. The recorder uses it to fetch values and the reader to render them. */
#ifndef WISPI_CONVERSION_H
#define WISPI_CONVERSION_H

#include "format/linkage.h"

enum { WISPI_ABSENT = -1 };

typedef struct wispi_conversion {
    char flags[8];
    int width, precision;                          /* As written, or WISPI_ABSENT. */
    int value_index, width_index, precision_index; /* Among the values, or WISPI_ABSENT. */
    char length;                                   /* 'H' is hh, and 'q' is ll. */
    char letter;
} wispi_conversion;

/* Parses what follows a percent sign, and returns where it ends, or NULL if it is no conversion.
 * `next_index` counts the values used so far. %m has no index: errno follows the last value. */
WISPI_INTERNAL const char *wispi_parse_conversion(const char *at, const char *end, int *next_index,
                                                  wispi_conversion *conversion);

#endif
