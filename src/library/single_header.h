#include "wisp.h"

#if defined(WISP_IMPLEMENTATION) && !defined(WISPI_NO_RECORDER) && !defined(WISPI_SINGLE_HEADER)
#define WISPI_SINGLE_HEADER
#include "library/hosted.h"
#endif

#if defined(WISP_FUNCTION_HOOKS) && !defined(WISPI_NO_RECORDER)
#include "probes/hooks.h"
#endif
