/* What the preloaded library's interposers for other libraries' functions share. */
#ifndef PRELOAD_INTERPOSE_H
#define PRELOAD_INTERPOSE_H

#include "preload/exports.h"
#include "wisp.h"

#define EXPORTED __attribute__((visibility("default")))

any_function *find_next(any_function **known, const char *name);

/* The function that an interposer hides, or NULL. */
#define NEXT(name)                                                                                 \
    __extension__({                                                                                \
        static any_function *known;                                                                \
        any_function *found = WISPI_LOAD(&known);                                                  \
        (__typeof__(&(name)))(WISPI_LIKELY(found) ? found : find_next(&known, #name));             \
    })

void forget_unloaded_code(void);

/* Counts the calls of dlclose. */
extern unsigned libraries_closed;

#endif
