/* Names as people type them. */
#ifndef BASE_NAMES_H
#define BASE_NAMES_H

#include "util/containers.h"

/* Does the pattern match the name? A C++ function's scopes, template arguments and parameters may
 * be left out, so `f` finds `ns::f<int>(int)`. */
bool is_called(wispi_string name, const char *pattern);

/* A pattern that is itself a name, as `operator*` may be, stands for that name alone. */
static inline bool may_be_exact(const char *pattern)
{
    return strchr(pattern, '*') && strcmp(pattern, "*") != 0;
}

static inline bool matches_name(wispi_string name, const char *pattern, bool is_exact)
{
    return is_exact ? wispi_same(name, wispi_c_string(pattern)) : is_called(name, pattern);
}

/* Adds the few names that are most like the one wanted, quoted. */
void add_near_names(wispi_builder *out, const wispi_strings *names, const char *wanted);

#endif
