/* The hooks alone, so that a program may link them beside its own copy of the recorder. */
#define WISP_FUNCTION_HOOKS
#include "wisp.h"
