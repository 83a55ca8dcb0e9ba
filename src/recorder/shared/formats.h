/* A format is parsed once, into a plan of how to fetch each value. */
#ifndef WISPI_FORMATS_H
#define WISPI_FORMATS_H

#include "recorder/shared/recorder.h"

#include <errno.h>
#include <stdarg.h>

/* A step of a plan is one of these, and above it a string's precision. */
enum {
    WISPI_FETCH_END,
    WISPI_FETCH_INT,
    WISPI_FETCH_UINT,
    WISPI_FETCH_LONG,
    WISPI_FETCH_ULONG,
    WISPI_FETCH_LONG_LONG,
    WISPI_FETCH_ULONG_LONG,
    WISPI_FETCH_DOUBLE,
    WISPI_FETCH_LONG_DOUBLE,
    WISPI_FETCH_POINTER,
    WISPI_FETCH_TEXT,
    WISPI_FETCH_WIDE_TEXT,
    WISPI_FETCH_ERRNO,

    WISPI_FETCH_BITS = 4,
    WISPI_PRECISION_AT = WISP_MAX_TEXT + 1, /* Plus the index of the value that gives it. */
    WISPI_NO_PRECISION = WISPI_PRECISION_AT + WISP_MAX_VALUES
};

/* In wispi_format_site.planned. */
enum { WISPI_PLAN_COUNT = 0xff, WISPI_PLAN_NUMBERS = 0x100, WISPI_PLAN_STRINGS = 0x200 };

/* A string comes back unmeasured. */
WISPI_INLINE wispi_value wispi_fetch_one(uint32_t step, va_list *list)
{
    wispi_value value = wispi_number(WISPI_TEXT, 0);
    if (WISPI_LIKELY(step == WISPI_FETCH_INT))
        return wispi_int(va_arg(*list, int));
    /* NOLINTBEGIN(bugprone-branch-clone): the check does not see va_arg's type. */
    switch (step) {
    case WISPI_FETCH_UINT:
        return wispi_uint(va_arg(*list, unsigned));
    case WISPI_FETCH_LONG:
        return wispi_int(va_arg(*list, long));
    case WISPI_FETCH_ULONG:
        return wispi_uint(va_arg(*list, unsigned long));
    case WISPI_FETCH_LONG_LONG:
        return wispi_int(va_arg(*list, long long));
    case WISPI_FETCH_ULONG_LONG:
        return wispi_uint(va_arg(*list, unsigned long long));
    case WISPI_FETCH_DOUBLE:
        return wispi_float(va_arg(*list, double));
    case WISPI_FETCH_LONG_DOUBLE:
        return wispi_float((double)va_arg(*list, long double));
    case WISPI_FETCH_POINTER:
        return wispi_uint((uintptr_t)va_arg(*list, void *));
    case WISPI_FETCH_ERRNO:
        return wispi_int(errno);
    default:
        value.as.text = va_arg(*list, const char *);
        return value;
    }
    /* NOLINTEND(bugprone-branch-clone) */
}

/* Fills WISP_MAX_VALUES values at most, and returns how many. */
WISPI_INTERNAL uint32_t wispi_fetch(wispi_format_site *site, va_list *list, wispi_value *values);

#endif
