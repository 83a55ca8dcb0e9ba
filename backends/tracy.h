/* Sends Wisp's macros to Tracy: -DWISP_BACKEND_HEADER='"tracy.h"' -DTRACY_ENABLE -lTracyClient.
 * Tracy's client listens on the network and announces itself there, unless it is built not to. */
#ifndef WISPI_TRACY_H
#define WISPI_TRACY_H

#ifndef TRACY_ENABLE
#error "Define TRACY_ENABLE, and whatever else your Tracy client was built with"
#endif

#include <stdio.h>
#include <string.h>
#include <tracy/TracyC.h>

typedef struct ___tracy_source_location_data wispi_tracy_source;
#define WISP_BACKEND_SOURCE_TYPE wispi_tracy_source
/* clang-format off */
#define WISP_BACKEND_SOURCE(name) {name, __func__, __FILE__, __LINE__, 0}
/* clang-format on */

enum { WISPI_TRACY_DEPTH = 512, WISPI_TRACY_NAMES = 1024, WISPI_TRACY_LINE = 1024 };

/* Tracy wants a zone's handle back at its end. Deeper zones are only counted. */
typedef struct wispi_tracy_stack {
    size_t depth;
    TracyCZoneCtx zones[WISPI_TRACY_DEPTH];
} wispi_tracy_stack;

/* All files share these, and none has to define them. */
#ifdef _MSC_VER
#define WISPI_TRACY_SHARED __declspec(selectany)
#define WISPI_TRACY_LOCAL __declspec(thread)
#define WISPI_TRACY_ZEROS = {0}
#else
#define WISPI_TRACY_SHARED __attribute__((weak, visibility("default")))
#define WISPI_TRACY_LOCAL __thread
#define WISPI_TRACY_ZEROS
#endif

/* NOLINTBEGIN(misc-definitions-in-headers) */
WISPI_TRACY_SHARED WISPI_TRACY_LOCAL wispi_tracy_stack wispi_tracy_open WISPI_TRACY_ZEROS;
WISPI_TRACY_SHARED const char *wispi_tracy_names[WISPI_TRACY_NAMES] WISPI_TRACY_ZEROS;
/* NOLINTEND(misc-definitions-in-headers) */

/* Tracy tells plots and sets of frames apart by the address of their name, and equal literals in
 * two files may have two addresses. */
WISPI_INLINE const char *wispi_tracy_unique(const char *wispi_name)
{
    size_t wispi_hash = 0, wispi_i;
    for (wispi_i = 0; wispi_name[wispi_i]; wispi_i++)
        wispi_hash = wispi_hash * 31 + WISPI_CAST(unsigned char, wispi_name[wispi_i]);
    for (wispi_i = 0; wispi_i < WISPI_TRACY_NAMES; wispi_i++) {
        const char **wispi_place = wispi_tracy_names + (wispi_hash + wispi_i) % WISPI_TRACY_NAMES;
        const char *wispi_known = WISPI_ACQUIRE(wispi_place);
        if (!wispi_known && WISPI_CAS(wispi_place, &wispi_known, wispi_name))
            break;
        if (strcmp(wispi_known, wispi_name) == 0)
            return wispi_known;
    }
    return wispi_name;
}

/* Not inlined: a fiber may change threads, and the compiler would keep the first one's address. */
static WISPI_NOINLINE WISPI_UNUSED WISP_NO_INSTRUMENT wispi_tracy_stack *wispi_tracy_thread(void)
{
    wispi_tracy_stack *volatile wispi_stack = &wispi_tracy_open;
    return wispi_stack;
}

/* Tracy ignores calls on a zone that is not active. */
WISPI_INLINE TracyCZoneCtx wispi_tracy_innermost(const wispi_tracy_stack *wispi_stack)
{
    TracyCZoneCtx wispi_inactive;
    size_t wispi_top = wispi_stack->depth - 1;
    memset(&wispi_inactive, 0, sizeof wispi_inactive); /* Its fields depend on Tracy's options. */
    return wispi_top < WISPI_TRACY_DEPTH ? wispi_stack->zones[wispi_top] : wispi_inactive;
}

/* A formatted zone is grouped under its format and shown as its text. */
WISPI_INLINE void wispi_tracy_begin(const wispi_tracy_source *wispi_from, const char *wispi_shown)
{
    wispi_tracy_stack *wispi_stack = wispi_tracy_thread();
    if (wispi_stack->depth++ >= WISPI_TRACY_DEPTH)
        return;
    wispi_stack->zones[wispi_stack->depth - 1] = ___tracy_emit_zone_begin(wispi_from, 1);
    if (wispi_shown != wispi_from->name && strcmp(wispi_shown, wispi_from->name) != 0)
        ___tracy_emit_zone_name(wispi_tracy_innermost(wispi_stack), wispi_shown,
                                strlen(wispi_shown));
}

WISPI_INLINE void wispi_tracy_end(void)
{
    wispi_tracy_stack *wispi_stack = wispi_tracy_thread();
    if (wispi_stack->depth) {
        ___tracy_emit_zone_end(wispi_tracy_innermost(wispi_stack));
        wispi_stack->depth--;
    }
}

static WISPI_UNUSED WISP_NO_INSTRUMENT void wispi_tracy_text(const char *wispi_shown)
{
    ___tracy_emit_zone_text(wispi_tracy_innermost(wispi_tracy_thread()), wispi_shown,
                            strlen(wispi_shown));
}

static WISPI_UNUSED WISP_NO_INSTRUMENT void wispi_tracy_info(const char *wispi_shown)
{
    ___tracy_emit_message_appinfo(wispi_shown, strlen(wispi_shown));
}

/* The function behind this macro differs between Tracy's releases. */
WISPI_INLINE void wispi_tracy_message(const char *wispi_shown)
{
    TracyCMessage(wispi_shown, strlen(wispi_shown));
}

static WISPI_NOINLINE WISPI_UNUSED WISP_NO_INSTRUMENT void
wispi_tracy_pair(void (*wispi_emit)(const char *), const char *wispi_name, const char *wispi_shown)
{
    char wispi_line[WISPI_TRACY_LINE];
    if (snprintf(wispi_line, sizeof wispi_line, "%s: %s", wispi_name, wispi_shown) >= 0)
        wispi_emit(wispi_line);
}

WISPI_INLINE void wispi_tracy_float(const char *wispi_name, double wispi_real)
{
    char wispi_digits[32];
    snprintf(wispi_digits, sizeof wispi_digits, "%.15g", wispi_real);
    wispi_tracy_pair(wispi_tracy_text, wispi_name, wispi_digits);
}

/* Tracy's values have no key and no sign. */
WISPI_INLINE void wispi_tracy_int(const char *wispi_name, int64_t wispi_whole)
{
    char wispi_digits[32];
    if (wispi_whole >= 0) {
        wispi_tracy_text(wispi_name);
        ___tracy_emit_zone_value(wispi_tracy_innermost(wispi_tracy_thread()),
                                 WISPI_CAST(uint64_t, wispi_whole));
    } else {
        snprintf(wispi_digits, sizeof wispi_digits, "%lld", WISPI_CAST(long long, wispi_whole));
        wispi_tracy_pair(wispi_tracy_text, wispi_name, wispi_digits);
    }
}

#define WISP_ON_BEGIN(source, text) wispi_tracy_begin(source, text)
#define WISP_ON_END() wispi_tracy_end()
#define WISP_ON_ARG_INT(source, value) wispi_tracy_int((source)->name, value)
#define WISP_ON_ARG_FLOAT(source, value) wispi_tracy_float((source)->name, value)
#define WISP_ON_ARG_STR(source, text) wispi_tracy_pair(wispi_tracy_text, (source)->name, text)
#define WISP_ON_NOTE(source, text) wispi_tracy_text(text)
#define WISP_ON_WORK(source, amount) wispi_tracy_float((source)->name, amount)
#define WISP_ON_MARK(source, text) wispi_tracy_message(text)
#define WISP_ON_COUNTER(source, value) ___tracy_emit_plot(wispi_tracy_unique((source)->name), value)
#define WISP_ON_FRAME(source) ___tracy_emit_frame_mark(WISPI_NULL)
#define WISP_ON_FRAME_BEGIN(source)                                                                \
    ___tracy_emit_frame_mark_start(wispi_tracy_unique((source)->name))
#define WISP_ON_FRAME_END(source) ___tracy_emit_frame_mark_end(wispi_tracy_unique((source)->name))
#define WISP_ON_THREAD_NAME(text) ___tracy_set_thread_name(text)
#define WISP_ON_INFO(source, text) wispi_tracy_pair(wispi_tracy_info, (source)->name, text)

#endif
