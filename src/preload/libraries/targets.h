/* Finds the function of MPI or BLAS that a call was meant for. The library may come and go by
 * dlopen, and two that are loaded apart may each have their own. */
#ifndef LIBRARIES_TARGETS_H
#define LIBRARIES_TARGETS_H

#include "preload/interpose.h"

#include <stdbool.h>

/* All but the name begins as zeros. */
typedef struct call_targets {
    const char *name;
    any_function *for_all; /* If every module can see one. */
    unsigned libraries_closed;
    struct caller_target *by_caller;
} call_targets;

/* Ends the process, as the loader would have, if there is no such function. */
any_function *look_up_target(call_targets *targets, const void *caller);

static inline any_function *find_target(call_targets *targets, const void *caller)
{
    bool is_fresh = WISPI_ACQUIRE(&targets->libraries_closed) == WISPI_LOAD(&libraries_closed);
    any_function *known = WISPI_LOAD(&targets->for_all);
    return WISPI_LIKELY(known && is_fresh) ? known : look_up_target(targets, caller);
}

/* Looks in the module that has this address, and in those that it needs. May give NULL. */
void *find_beside(const void *address, const char *name);

#endif
