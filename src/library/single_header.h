#include "wisp.h"

#if defined(WISP_IMPLEMENTATION) && !defined(WISPI_NO_RECORDER) && !defined(WISPI_SINGLE_HEADER)
#define WISPI_SINGLE_HEADER

/* This is C, with names of its own, inside someone else's file. */
#ifdef WISPI_MSVC
/* It finds a const lost in `const T **` to `void *`. /sdl makes errors of the rest: a negated
 * unsigned number, and a value that may be unset. */
#pragma warning(push, 1)
#pragma warning(disable : 4090 4146 4701 4703)
#else
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
#pragma GCC diagnostic ignored "-Wredundant-decls"
#ifdef __cplusplus
#pragma GCC diagnostic ignored "-Wold-style-cast"
#pragma GCC diagnostic ignored "-Wzero-as-null-pointer-constant"
#else
#pragma GCC diagnostic ignored "-Wstrict-prototypes"
#endif
#endif

/* Each file is inlined only once, so what both recorders use comes before the choice. */
#include "format/text.h"
#include "recorder/shared/formats.h"

#ifndef WISP_BARE_METAL
#include "os/libc.h"
#include "os/win32.h"
#endif

#ifndef WISPI_MSVC
/* Clang would instrument the C library's inline wrappers of these, and so call us from within. */
#pragma push_macro("memchr")
#undef memchr
#define memchr __builtin_memchr
#pragma push_macro("memcpy")
#undef memcpy
#define memcpy __builtin_memcpy
#pragma push_macro("memmove")
#undef memmove
#define memmove __builtin_memmove
#pragma push_macro("memset")
#undef memset
#define memset __builtin_memset
#pragma push_macro("strchr")
#undef strchr
#define strchr __builtin_strchr
#pragma push_macro("strrchr")
#undef strrchr
#define strrchr __builtin_strrchr
#pragma push_macro("strstr")
#undef strstr
#define strstr __builtin_strstr
#endif

#include "format/checksum.c"
#include "format/codec.c"
#include "format/conversion.c"
#include "format/settings.c"
#include "format/text.c"
#include "recorder/shared/events.c"
#include "recorder/shared/formats.c"

#ifdef WISP_BARE_METAL
#include "library/bare.h"
#else
#include "library/hosted.h"
#endif

#ifdef WISPI_MSVC
#pragma warning(pop)
#else
#pragma pop_macro("memchr")
#pragma pop_macro("memcpy")
#pragma pop_macro("memmove")
#pragma pop_macro("memset")
#pragma pop_macro("strchr")
#pragma pop_macro("strrchr")
#pragma pop_macro("strstr")
#pragma GCC diagnostic pop
#endif
#endif

#if defined(WISP_FUNCTION_HOOKS) && !defined(WISPI_NO_RECORDER)
#include "library/hooks.h"
#endif
