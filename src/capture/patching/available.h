/* Whether this build of the tool can plan patches, and put them into a program from outside. */
#ifndef PATCHING_AVAILABLE_H
#define PATCHING_AVAILABLE_H

#include "format/patch_plan.h"

/* Only x86-64 needs a library to be decoded. */
#ifdef __x86_64__
#define CAN_PATCH (CAN_BE_PATCHED && HAVE_LIBDW && HAVE_ZYDIS)
#define CAN_INJECT CAN_PATCH
#else
#define CAN_PATCH (CAN_BE_PATCHED && HAVE_LIBDW)
#define CAN_INJECT 0
#endif

#endif
