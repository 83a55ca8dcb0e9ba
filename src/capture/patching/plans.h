/* The plans of a recording, one for each module, which its processes ask for. */
#ifndef PATCHING_PLANS_H
#define PATCHING_PLANS_H

#include "capture/patching/planner.h"
#include "symbols/binary.h"
#include "writer/metadata.h"

typedef struct known_plan {
    char *path;
    binary *file; /* Not owned, and may be NULL. */
    module_plan plan;
    int handle; /* Of its bytes, or -1. */
} known_plan;

/* False in a build that cannot plan. */
bool can_plan_patches(void);
/* How many calls fit in a millisecond of CPU time, if they may add this share to it. */
uint32_t calls_within(double share);

known_plan *make_plan(const char *path, const char *build_id, binary *file,
                      function_test *is_wanted, void *context);
/* Stores what was patched and what was left, as facts. */
void describe_plan(const known_plan *known, metadata_writer *writer);
void free_plan(known_plan *known);

#endif
