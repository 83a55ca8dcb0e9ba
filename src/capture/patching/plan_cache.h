/* Plans that earlier runs have made, in the user's cache folder. */
#ifndef PATCHING_PLAN_CACHE_H
#define PATCHING_PLAN_CACHE_H

#include "capture/patching/planner.h"

/* As plan_module, for a choice with no tests. */
module_plan recall_or_plan(int handle, function_choice choice);

#endif
