/* Knows the functions of the C library that the agent must hear of: those that may put a seccomp
 * filter in force, and the one that ends the process. Each of these gives zero for any other. */
#ifndef PATCHING_WATCHES_H
#define PATCHING_WATCHES_H

#include "format/patch_plan.h"
#include "symbols/binary.h"

argument_kind watch_by_name(const char *name);
/* For a static program on x86-64, which may be stripped. */
argument_kind watch_at(binary *file, uint64_t address, uint32_t size);

#endif
