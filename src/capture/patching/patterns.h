/* --only, --skip and --args: which functions are recorded, and which with their arguments. */
#ifndef PATCHING_PATTERNS_H
#define PATCHING_PATTERNS_H

#include "util/containers.h"

typedef enum { KEEPS, SKIPS, GIVES_ARGUMENTS, PINS /* It is a trigger's. */ } pattern_kind;

typedef struct call_pattern {
    wispi_string whole, text;
    pattern_kind kind;
    bool was_matched;
    bool on_name, on_file, on_library;
    wispi_array arguments; /* planned_argument: those that it gives by position. */
    bool lacked_types;     /* It matched a function that no debug information describes. */
} call_pattern;

/* Adds a list with commas to an array of call_pattern. Returns NULL, or why it cannot be read. */
const char *add_patterns(wispi_array *patterns, const char *list, pattern_kind kind);
void free_patterns(wispi_array *patterns);
/* Does any of them leave functions out? */
bool has_filters(const wispi_array *patterns);

/* In these `name` and `file` may be NULL. */
bool is_wanted(wispi_array *patterns, const char *name, const char *file, const char *library);
/* The first of this kind that matches, or NULL. */
call_pattern *find_pattern(wispi_array *patterns, pattern_kind kind, const char *name,
                           const char *file, const char *library);
/* For the C run time: is it wanted by a pattern with no wildcard? */
bool is_asked_for(wispi_array *patterns, const char *name, const char *library);

#endif
