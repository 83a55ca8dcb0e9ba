/* --only and --skip: which functions are recorded. */
#ifndef LAUNCH_PATTERNS_H
#define LAUNCH_PATTERNS_H

#include "util/containers.h"

typedef struct call_pattern {
    wispi_string whole, text;
    bool skips, was_matched;
    bool on_name, on_file, on_library;
} call_pattern;

/* Adds a list with commas to an array of call_pattern. Returns NULL, or why it cannot be read. */
const char *add_patterns(wispi_array *patterns, const char *list, bool skips);
void free_patterns(wispi_array *patterns);

/* `name` and `file` may be NULL. */
bool is_wanted(wispi_array *patterns, const char *name, const char *file, const char *library);

#endif
