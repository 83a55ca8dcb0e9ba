/* The plans of a recording, one for each module, which its processes ask for. */
#ifndef PATCHING_PLANS_H
#define PATCHING_PLANS_H

#include "capture/patching/shelf.h"
#include "writer/metadata.h"

/* False in a build that cannot plan. */
bool can_plan_patches(void);
/* How many calls fit in a millisecond of CPU time, if they may add this share to it. */
uint32_t calls_within(double share);

/* The agent has no interposers, so it has some functions of the C library patched to watch them. */
typedef enum { FOR_PRELOADED, FOR_AGENT, FOR_AGENT_IN_STATIC } plan_reader;

/* Does nothing if it is planned already. */
void make_plan(module_shelf *shelf, shelved_module *module, plan_reader reader);
/* Has some module an allocator whose functions all have detours? */
bool has_patched_allocator(const module_shelf *shelf);
/* Stores what was patched and what was left, as facts. Returns how many functions were patched. */
size_t describe_plans(const module_shelf *shelf, metadata_writer *writer);

#endif
