/* The recorder as a library, built from the very header that users copy. */
#define WISP_IMPLEMENTATION
#include "wisp.h"
