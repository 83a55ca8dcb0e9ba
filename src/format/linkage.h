/* The sources of the single header also compile one by one, for the tool and for lint. */
#ifndef WISPI_LINKAGE_H
#define WISPI_LINKAGE_H

#include "wisp.h"

#include <stdbool.h>
#include <string.h>

/* For one file. */
#define WISPI_PRIVATE static WISP_NO_INSTRUMENT

/* For several files. */
#ifdef WISPI_SINGLE_HEADER
#define WISPI_INTERNAL static WISPI_UNUSED WISP_NO_INSTRUMENT
#else
#define WISPI_INTERNAL WISP_NO_INSTRUMENT
#endif

#ifdef WISPI_MSVC
#include <math.h>
#define WISPI_FABS fabs
#define WISPI_UNSANITIZED
#define WISPI_USED
#else
#define WISPI_FABS __builtin_fabs
#define WISPI_UNSANITIZED __attribute__((no_sanitize_address))
#define WISPI_USED __attribute__((used))
#endif

/* These evaluate an argument twice. */
#define WISPI_MIN(a, b) ((a) < (b) ? (a) : (b))
#define WISPI_MAX(a, b) ((a) > (b) ? (a) : (b))
#define WISPI_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define WISPI_ASSERT_SIZE(name, condition) typedef char wispi_assert_##name[(condition) ? 1 : -1]

#endif
