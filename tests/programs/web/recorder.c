#define WISP_IMPLEMENTATION
#define WISP_FUNCTION_HOOKS
#include "wisp.h"
