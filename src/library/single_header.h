#include "wisp.h"

#if defined(WISP_IMPLEMENTATION) && !defined(WISP_DISABLE) && !defined(WISPI_SINGLE_HEADER)
#define WISPI_SINGLE_HEADER

/* This is C, with names of its own, inside someone else's file. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
#ifdef __cplusplus
#pragma GCC diagnostic ignored "-Wold-style-cast"
#pragma GCC diagnostic ignored "-Wzero-as-null-pointer-constant"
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
#include "decode/functions.c"
#include "decode/index.c"
#include "decode/merge.c"
#include "decode/render.c"
#include "decode/timed.c"
#include "decode/timeline.c"
#include "decode/trace.c"
#include "decode/walk.c"

#include "chrome/chrome.c"

#include "platform/posix.c"
#include "platform/linux.c"
#include "platform/elf.c"
#include "platform/macos.c"
#include "platform/macho.c"

#include "record/api.c"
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
#include "record/file.c"
#include "record/formats.c"
#include "record/guard.c"
#include "record/hook_table.c"
#include "record/intern.c"
#include "record/names.c"
#include "record/page.c"
#include "record/questions.c"
#include "record/session.c"
#include "record/sink.c"
#include "record/sites.c"
#include "record/slot.c"
#include "record/threads.c"
#include "record/unwind.c"
#include "record/warn.c"
/* clang-format on */

#pragma GCC diagnostic pop
#endif

#if defined(WISP_FUNCTION_HOOKS) && !defined(WISP_DISABLE)
#include "probes/hooks.h"
#endif
