/* Wisp's recorder. Compile this file once, as C or C++, and include wisp.h wherever you record. */
#define WISP_IMPLEMENTATION
#include "wisp.h"
