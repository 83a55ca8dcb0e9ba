/* The sources of the single header also compile one by one, for the tool and for lint. */
#ifndef WISPI_LINKAGE_H
#define WISPI_LINKAGE_H

#include "wisp.h"

#include <stdbool.h>
#include <string.h>

/* Attributes that library/hosted.h gives to all the functions of some files. */
#define WISPI_TUNING

/* For one file. */
#define WISPI_PRIVATE static WISPI_TUNING WISP_NO_INSTRUMENT

/* For several files. */
#ifdef WISPI_SINGLE_HEADER
#define WISPI_INTERNAL static WISPI_UNUSED WISPI_TUNING WISP_NO_INSTRUMENT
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

/* Marks a function that seldom runs, so that it is made small. GCC also compiles it much sooner
 * at -O1, but before version 12 that attribute would undo some of the program's other flags. */
#ifdef WISPI_MSVC
#define WISPI_COLD
#elif __GNUC__ >= 12 && !defined(__clang__) && defined(__OPTIMIZE__) && !defined(__OPTIMIZE_SIZE__)
#define WISPI_COLD                                                                                 \
    __attribute__((cold, optimize("O1", "crossjumping", "peephole2", "optimize-sibling-calls",     \
                                  "caller-saves", "ipa-ra")))
#else
#define WISPI_COLD __attribute__((cold))
#endif

/* These evaluate an argument twice. */
#define WISPI_MIN(a, b) ((a) < (b) ? (a) : (b))
#define WISPI_MAX(a, b) ((a) > (b) ? (a) : (b))
#define WISPI_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define WISPI_ASSERT_SIZE(name, condition) typedef char wispi_assert_##name[(condition) ? 1 : -1]

#endif
