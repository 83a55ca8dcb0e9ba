/* Leaks that are known and accepted, in LeakSanitizer's form. All zeros is an empty list. */
#ifndef HEAP_SUPPRESSIONS_H
#define HEAP_SUPPRESSIONS_H

#include "base/status.h"
#include "reader/index/trace.h"

typedef struct suppressions {
    wispi_strings patterns; /* As wispi_matches takes them. */
    wispi_array verdicts;   /* Bytes, by place: zero until it is known, and then one plus a bool. */
} suppressions;

/* A pattern matches any part of a text. * is any run, ^ the start and $ the end. "leak:" may stand
 * before it. False if it is empty. */
bool add_suppression(suppressions *list, wispi_string pattern);
/* Sets an error that names the line on any but `leak:PATTERN`, a comment or a blank one. */
void read_suppressions(suppressions *list, const char *path, work_status *status);
void free_suppressions(suppressions *list);

/* By the function, file or module of any frame, or by the name or file of the pool's site. */
bool is_suppressed(suppressions *list, const wispi_trace *trace, uint32_t stack,
                   uint32_t pool_site);

#endif
