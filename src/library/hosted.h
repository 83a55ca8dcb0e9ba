/* The sources of the recorder, for a program that runs on an operating system. */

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

#include "platform/libc.h"
#include "platform/win32.h"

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

/* clang-format off */
#include "format/checksum.c"
#include "format/codec.c"
#include "format/conversion.c"
#include "format/settings.c"
#include "format/text.c"

#include "decode/carry.c"
#include "decode/catalogue.c"
#include "decode/containers.c"
#include "decode/details.c"
#include "decode/fiber_tracks.c"
#include "decode/flows.c"
#include "decode/functions.c"
#include "decode/index.c"
#include "decode/live.c"
#include "decode/matching.c"
#include "decode/merge.c"
#include "decode/pack.c"
#include "decode/render.c"
#include "decode/runs.c"
#include "decode/strands.c"
#include "decode/timed.c"
#include "decode/timeline.c"
#include "decode/trace.c"
#include "decode/walk.c"
#include "decode/weave.c"

#include "chrome/arrows.c"
#include "chrome/chrome.c"
#include "chrome/frames.c"

#include "platform/posix.c"
#include "platform/linux.c"
#include "platform/elf.c"
#include "platform/macos.c"
#include "platform/macho.c"
#include "platform/wasm.c"
#include "platform/wasm_files.c"
#include "platform/wasm_host.c"
#include "platform/windows.c"
#include "platform/windows_files.c"
#include "platform/windows_text.c"
#include "platform/pe.c"

#include "record/api.c"
#include "record/api_flow.c"
#include "record/calls.c"
#include "record/chunks.c"
#include "record/clock.c"
#include "record/control.c"
#include "record/convert.c"
#include "record/copies.c"
#include "record/ends.c"
#include "record/enter.c"
#include "record/environment.c"
#include "record/events.c"
#include "record/fiber_table.c"
#include "record/fibers.c"
#include "record/file.c"
#include "record/formats.c"
#include "record/frames.c"
#include "record/guard.c"
#include "record/hook_table.c"
#include "record/intern.c"
#include "record/labels.c"
#include "record/names.c"
#include "record/page.c"
#include "record/pool.c"
#include "record/questions.c"
#include "record/ring.c"
#include "record/ring_file.c"
#include "record/session.c"
#include "record/sink.c"
#include "record/sites.c"
#include "record/slot.c"
#include "record/snapshot.c"
#include "record/threads.c"
#include "record/turn.c"
#include "record/unwind.c"
#include "record/warn.c"
#include "record/web.c"
#include "record/web_calls.c"
/* clang-format on */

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
