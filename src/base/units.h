/* Amounts for people: written in a fitting unit to three digits, and read as they are typed. */
#ifndef BASE_UNITS_H
#define BASE_UNITS_H

#include "format/text.h"

void add_formatted(wispi_builder *out, const char *format, ...) WISPI_PRINTF(2);

/* With commas between thousands. */
void add_count(wispi_builder *out, uint64_t count);
void add_duration(wispi_builder *out, uint64_t ns);
/* A moment, exact, in a form that --from and --to take. */
void add_time(wispi_builder *out, uint64_t ns);
/* "bytes" and "flop" become GB and GFLOP and the like. Other units follow the number. */
void add_amount(wispi_builder *out, double amount, wispi_string unit);

/* Returns NULL, or why the text is no duration. */
const char *parse_duration(const char *text, int64_t *ns);

#endif
