/* Settings as people type them. The recorder and the tool read them alike. */
#ifndef WISPI_SETTINGS_H
#define WISPI_SETTINGS_H

#include "format/text.h"

enum { WISPI_MIN_LIMIT = 64 * 1024 };
#define WISPI_MAX_RING (UINT64_C(64) << 30)

typedef struct wispi_unit {
    const char *spellings; /* Separated by commas. An empty one allows a bare number. */
    uint64_t factor;
} wispi_unit;

/* Each parser returns NULL, or why the text cannot be read. */

/* A decimal number and one of the units, whose list ends with a NULL spelling. */
WISPI_INTERNAL const char *wispi_parse_quantity(const char *text, const wispi_unit *units,
                                                const char *unit_advice, uint64_t *amount);
WISPI_INTERNAL const char *wispi_parse_size(const char *text, uint64_t *bytes);
/* A size of WISPI_MIN_LIMIT or more, or zero for none. */
WISPI_INTERNAL const char *wispi_parse_limit(const char *text, uint64_t *bytes);
/* The same, up to WISPI_MAX_RING. */
WISPI_INTERNAL const char *wispi_parse_ring(const char *text, uint64_t *bytes);
WISPI_INTERNAL const char *wispi_parse_switch(const char *text, bool *on);

/* Without the blanks and quotes around it. */
WISPI_INTERNAL wispi_string wispi_trim(const char *text);

/* Is `word` in a list separated by commas, whatever its case? */
WISPI_INTERNAL bool wispi_is_among(wispi_string word, const char *list);

/* In a pattern, * is any run of bytes. */
WISPI_INTERNAL bool wispi_matches(wispi_string pattern, wispi_string text, bool any_case);

/* Does a list such as "*,-io" choose this category? Commas, semicolons and blanks separate its
 * items. The empty category is "default". */
WISPI_INTERNAL bool wispi_chooses(const char *list, wispi_string category);

#endif
