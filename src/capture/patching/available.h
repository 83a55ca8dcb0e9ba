/* Whether this build of the tool can plan patches. */
#ifndef PATCHING_AVAILABLE_H
#define PATCHING_AVAILABLE_H

#include "format/patch_plan.h"

#define CAN_PATCH (CAN_BE_PATCHED && HAVE_LIBDW && HAVE_ZYDIS)

#endif
