/* What the preloaded library's stand-ins for other libraries' functions share. */
#ifndef PROBES_INTERPOSE_H
#define PROBES_INTERPOSE_H

#include "wisp.h"

#include <dlfcn.h>

#define EXPORTED __attribute__((visibility("default")))

typedef void any_function(void);

static inline any_function *function_in(void *library, const char *name)
{
    union {
        void *object;
        any_function *function;
    } found = {dlsym(library, name)};
    if (!found.object)
        dlerror(); /* The program must not find our failure there. */
    return found.function;
}

/* The function that a stand-in hides, or NULL. */
static inline any_function *next_function(any_function **known, const char *name)
{
    if (!WISPI_LOAD(known))
        WISPI_STORE(known, function_in(RTLD_NEXT, name));
    return WISPI_LOAD(known);
}

/* dlclose, without telling the recorder. */
int close_library(void *library);

void forget_unloaded_code(void);

/* Counts the calls of dlclose. */
extern unsigned libraries_closed;

#endif
