/* What the recorder asks of a compiler. */
#ifndef WISPI_COMPILER_H
#define WISPI_COMPILER_H

#if defined(_MSC_VER) && !defined(__clang__)
#define WISPI_MSVC
#include "wisp/msvc.h"
#else
#include "wisp/gnu.h"
#endif

#include "wisp/unique.h"

#if !defined(_WIN32) || !defined(WISP_DLL)
#define WISPI_EXPORTED
#elif defined(WISP_IMPLEMENTATION)
#define WISPI_EXPORTED __declspec(dllexport)
#else
#define WISPI_EXPORTED __declspec(dllimport)
#endif

#ifndef WISP_API
#define WISP_API WISPI_EXPORTED WISP_NO_INSTRUMENT
#endif

#ifdef __cplusplus
#define WISPI_CAST(type, value) static_cast<type>(value)
#define WISPI_NULL nullptr
#else
#define WISPI_CAST(type, value) ((type)(value))
#define WISPI_NULL NULL
#endif

/* An integer or a pointer as 64 bits. */
#ifdef __cplusplus
extern "C++" {
template <class T> WISPI_INLINE uint64_t wispi_key_of(T wispi_value)
{
    return static_cast<uint64_t>(wispi_value);
}
template <class T> WISPI_INLINE uint64_t wispi_key_of(T *wispi_value)
{
    return reinterpret_cast<uintptr_t>(wispi_value);
}
WISPI_INLINE uint64_t wispi_key_of(decltype(nullptr))
{
    return 0;
}
}
#define WISPI_KEY(value) wispi_key_of(value)
#endif

#define WISPI_PASTE(a, b) a##b
#define WISPI_JOIN(a, b) WISPI_PASTE(a, b)
/* Since C23, va_start itself makes no use of the last parameter. */
#define WISPI_START_VALUES(list, last) ((void)(last), va_start(list, last))
#define WISPI_FIRST(first, ...) first
/* Without this, MSVC's traditional preprocessor passes a list on as one argument. */
#define WISPI_RESCAN(tokens) tokens
#define WISPI_FORMAT_OF(...) "" WISPI_RESCAN(WISPI_FIRST(__VA_ARGS__, 0)) ""

/* The flags of a site that a program's own code may set. */
enum {
    WISPI_SITE_FORMAT = 1,
    WISPI_SITE_SCOPED = 2,
    WISPI_SITE_WAIT = 16,
    WISPI_SITE_ANY_WAKE = 128, /* A wait that a wake from before its begin also ends. */
    WISPI_SITE_SHARED = 4096,  /* Its keys mean one thing in all processes. */
    WISPI_SITE_TASK = 8192,    /* A span that does not follow from what its thread did before. */
    /* It is a parallel runtime's. Such a flow makes no task, and its edge runs between the events
     * themselves. In such a wait, a worker is idle. */
    WISPI_SITE_RUNTIME = 16384,
    WISPI_SITE_GATHERS = 32768 /* A read, receive or wait needs all that were given, not one. */
};

#endif
