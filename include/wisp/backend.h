/* Sends the macros' events to the hooks of WISP_BACKEND_HEADER.
 *
 * macros.h or disabled.h comes first. Each hook that exists replaces a public macro with one that
 * calls the hook and then does what it did before, with the same values. */
#ifndef WISPI_BACKEND_H
#define WISPI_BACKEND_H

#include "wisp/compiler.h"

#include <stdarg.h>

#ifdef WISPI_MSVC
#if !defined(__cplusplus) || (defined(_MSVC_TRADITIONAL) && _MSVC_TRADITIONAL)
#error "With MSVC, a back end needs C++ and /Zc:preprocessor"
#endif
#include <stdio.h>
extern "C++" template <class T> struct wispi_cleanup {
    const T *variable;
    void (*function)(const T *);
    ~wispi_cleanup()
    {
        function(variable);
    }
};
#define WISPI_CLEANED_UP(type, name, function, ...)                                                \
    type name = {__VA_ARGS__};                                                                     \
    const wispi_cleanup<type> WISPI_JOIN(name, _cleanup) = {&name, function}
#define WISPI_TYPE_OF decltype
#define WISPI_VSNPRINTF vsnprintf
#else
#define WISPI_CLEANED_UP(type, name, function, ...)                                                \
    type name __attribute__((cleanup(function), unused)) = {__VA_ARGS__}
#define WISPI_TYPE_OF __typeof__
#define WISPI_VSNPRINTF __builtin_vsnprintf
#endif

/* What a hook is told of the macro that called it. It is static, and so are its strings. */
typedef struct wisp_source {
    const char *name;     /* A name, key, unit, set or format. */
    const char *category; /* Empty if there is no WISP_CATEGORY. */
    const char *function;
    const char *file;
    uint32_t line;
} wisp_source;

#ifdef WISPI_NO_RECORDER
#pragma push_macro("WISP_CATEGORY")
#undef WISP_CATEGORY
static const char WISP_CATEGORY[] WISPI_UNUSED = "";
#pragma pop_macro("WISP_CATEGORY")
#endif

#include WISP_BACKEND_HEADER

#if defined(WISP_ON_BEGIN) != defined(WISP_ON_END)
#error "A back end has both WISP_ON_BEGIN and WISP_ON_END, or neither"
#endif
#if defined(WISP_ON_ASYNC_BEGIN) != defined(WISP_ON_ASYNC_END)
#error "A back end has both WISP_ON_ASYNC_BEGIN and WISP_ON_ASYNC_END, or neither"
#endif

#if defined(WISP_ON_ALLOC) != defined(WISP_ON_FREE)
#error "A back end has both WISP_ON_ALLOC and WISP_ON_FREE, or neither"
#endif

#ifndef WISP_BACKEND_WANTS
#define WISP_BACKEND_WANTS(event) 1
#endif

#ifndef WISP_BACKEND_SOURCE
#define WISP_BACKEND_SOURCE_TYPE wisp_source
/* clang-format off */
#define WISP_BACKEND_SOURCE(name) {name, WISP_CATEGORY, __func__, __FILE__, WISPI_LINE}
/* clang-format on */
#endif

/* ---- One evaluation for two receivers ------------------------------------------------------- */

#ifdef WISPI_NO_RECORDER
#define WISPI_WITH_VALUES(statements, ...) statements
#define WISPI_VALUES(...) __VA_ARGS__
#else

/* Applies f to each value that follows a format, with a number of its own. */
#define WISPI_EACH_0(f, ...)
#define WISPI_EACH_1(f, skip, v, ...) f(1, v) WISPI_EACH_0(f, v, __VA_ARGS__)
#define WISPI_EACH_2(f, skip, v, ...) f(2, v) WISPI_EACH_1(f, v, __VA_ARGS__)
#define WISPI_EACH_3(f, skip, v, ...) f(3, v) WISPI_EACH_2(f, v, __VA_ARGS__)
#define WISPI_EACH_4(f, skip, v, ...) f(4, v) WISPI_EACH_3(f, v, __VA_ARGS__)
#define WISPI_EACH_5(f, skip, v, ...) f(5, v) WISPI_EACH_4(f, v, __VA_ARGS__)
#define WISPI_EACH_6(f, skip, v, ...) f(6, v) WISPI_EACH_5(f, v, __VA_ARGS__)
#define WISPI_EACH_7(f, skip, v, ...) f(7, v) WISPI_EACH_6(f, v, __VA_ARGS__)
#define WISPI_EACH_8(f, skip, v, ...) f(8, v) WISPI_EACH_7(f, v, __VA_ARGS__)
#define WISPI_EACH_9(f, skip, v, ...) f(9, v) WISPI_EACH_8(f, v, __VA_ARGS__)
#define WISPI_EACH_10(f, skip, v, ...) f(10, v) WISPI_EACH_9(f, v, __VA_ARGS__)
#define WISPI_EACH_11(f, skip, v, ...) f(11, v) WISPI_EACH_10(f, v, __VA_ARGS__)
#define WISPI_EACH_12(f, skip, v, ...) f(12, v) WISPI_EACH_11(f, v, __VA_ARGS__)
#define WISPI_EACH_13(f, skip, v, ...) f(13, v) WISPI_EACH_12(f, v, __VA_ARGS__)
#define WISPI_EACH_14(f, skip, v, ...) f(14, v) WISPI_EACH_13(f, v, __VA_ARGS__)
#define WISPI_EACH_15(f, skip, v, ...) f(15, v) WISPI_EACH_14(f, v, __VA_ARGS__)
#define WISPI_EACH_16(f, skip, v, ...) f(16, v) WISPI_EACH_15(f, v, __VA_ARGS__)
#define WISPI_EACH_17(f, skip, v, ...) f(17, v) WISPI_EACH_16(f, v, __VA_ARGS__)
#define WISPI_EACH_18(f, skip, v, ...) f(18, v) WISPI_EACH_17(f, v, __VA_ARGS__)
#define WISPI_EACH_19(f, skip, v, ...) f(19, v) WISPI_EACH_18(f, v, __VA_ARGS__)
#define WISPI_EACH_20(f, skip, v, ...) f(20, v) WISPI_EACH_19(f, v, __VA_ARGS__)
#define WISPI_EACH_21(f, skip, v, ...) f(21, v) WISPI_EACH_20(f, v, __VA_ARGS__)
#define WISPI_EACH_22(f, skip, v, ...) f(22, v) WISPI_EACH_21(f, v, __VA_ARGS__)
#define WISPI_EACH_23(f, skip, v, ...) f(23, v) WISPI_EACH_22(f, v, __VA_ARGS__)
#define WISPI_EACH_24(f, skip, v, ...) f(24, v) WISPI_EACH_23(f, v, __VA_ARGS__)
#define WISPI_EACH_25(f, skip, v, ...) f(25, v) WISPI_EACH_24(f, v, __VA_ARGS__)
#define WISPI_EACH_26(f, skip, v, ...) f(26, v) WISPI_EACH_25(f, v, __VA_ARGS__)
#define WISPI_EACH_27(f, skip, v, ...) f(27, v) WISPI_EACH_26(f, v, __VA_ARGS__)
#define WISPI_EACH_28(f, skip, v, ...) f(28, v) WISPI_EACH_27(f, v, __VA_ARGS__)
#define WISPI_EACH_29(f, skip, v, ...) f(29, v) WISPI_EACH_28(f, v, __VA_ARGS__)
#define WISPI_EACH_30(f, skip, v, ...) f(30, v) WISPI_EACH_29(f, v, __VA_ARGS__)
#define WISPI_EACH_31(f, skip, v, ...) f(31, v) WISPI_EACH_30(f, v, __VA_ARGS__)
#define WISPI_EACH_32(f, skip, v, ...) f(32, v) WISPI_EACH_31(f, v, __VA_ARGS__)
#define WISPI_EACH_FOR(_, _1, _2, _3, _4, _5, _6, _7, _8, _9, _10, _11, _12, _13, _14, _15, _16,   \
                       _17, _18, _19, _20, _21, _22, _23, _24, _25, _26, _27, _28, _29, _30, _31,  \
                       _32, n, ...)                                                                \
    WISPI_EACH_##n
#define WISPI_EACH_VALUE(f, ...)                                                                   \
    WISPI_EACH_FOR(__VA_ARGS__, 32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17,    \
                   16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, 0)                    \
    (f, __VA_ARGS__, 0)

/* Runs statements in which WISPI_VALUES is the format and copies of its values. */
#define WISPI_VALUES(...)                                                                          \
    WISPI_FORMAT_OF(__VA_ARGS__) WISPI_EACH_VALUE(WISPI_COPY_NAME, __VA_ARGS__)
#define WISPI_COPY_NAME(n, value) , wispi_copy_##n
#ifdef __cplusplus
/* A call keeps temporaries alive, as in make_name().c_str(). A variable would not. */
extern "C++" template <class T> T wispi_by_value(T);
#define WISPI_COPY(n, value) , decltype(wispi_by_value(value)) wispi_copy_##n
#define WISPI_WITH_VALUES(statements, ...)                                                         \
    [&](const char *WISPI_EACH_VALUE(WISPI_COPY, __VA_ARGS__))                                     \
        WISP_NO_INSTRUMENT { statements; }(__VA_ARGS__)
#else
#define WISPI_COPY(n, value) __extension__ __auto_type wispi_copy_##n = ((void)0, (value));
#define WISPI_WITH_VALUES(statements, ...)                                                         \
    do {                                                                                           \
        WISPI_EACH_VALUE(WISPI_COPY, __VA_ARGS__) statements;                                      \
    } while (0)
#endif

#endif

/* ---- The shapes of events ------------------------------------------------------------------- */

typedef WISP_BACKEND_SOURCE_TYPE wispi_hook_source;
typedef void wispi_text_hook(const wispi_hook_source *, uint64_t, const char *);

/* Not inlined, so that the text is on the stack only while the hook runs. */
/* NOLINTNEXTLINE(cert-dcl50-cpp): this is C too. */
static WISPI_NOINLINE WISPI_UNUSED WISP_NO_INSTRUMENT
    WISPI_PRINTF(4) void wispi_relay_format(wispi_text_hook *wispi_hook,
                                            const wispi_hook_source *wispi_from, uint64_t wispi_id,
                                            const char *wispi_pattern, ...)
{
    char wispi_shown[WISP_MAX_TEXT + 1];
    va_list wispi_list;
    va_start(wispi_list, wispi_pattern);
    if (WISPI_VSNPRINTF(wispi_shown, sizeof wispi_shown, wispi_pattern, wispi_list) < 0)
        wispi_shown[0] = 0;
    va_end(wispi_list);
    wispi_hook(wispi_from, wispi_id, wispi_shown);
}

#define WISPI_TEXT_HOOK(event, call)                                                               \
    static WISPI_UNUSED WISP_NO_INSTRUMENT void wispi_on_##event(                                  \
        const wispi_hook_source *wispi_from WISPI_UNUSED, uint64_t wispi_id WISPI_UNUSED,          \
        const char *wispi_shown WISPI_UNUSED)                                                      \
    {                                                                                              \
        call;                                                                                      \
    }

#define WISPI_SOURCE(name)                                                                         \
    static const wispi_hook_source wispi_origin = WISP_BACKEND_SOURCE(name);                       \
    const wispi_hook_source *const wispi_from WISPI_UNUSED = &wispi_origin

/* A name alone. */
#define WISPI_RELAY(event, name, call)                                                             \
    do {                                                                                           \
        if (WISP_BACKEND_WANTS(event)) {                                                           \
            WISPI_SOURCE(name);                                                                    \
            call;                                                                                  \
        }                                                                                          \
    } while (0)

/* A name and wispi_number. `own(name, value)` is the recorder's part. */
#define WISPI_RELAY_NUMBER(event, name, type, value, call, own)                                    \
    do {                                                                                           \
        if (WISP_BACKEND_WANTS(event)) {                                                           \
            const type wispi_number = (value);                                                     \
            WISPI_SOURCE(name);                                                                    \
            call;                                                                                  \
            own(name, wispi_number);                                                               \
        } else {                                                                                   \
            own(name, value);                                                                      \
        }                                                                                          \
    } while (0)

/* An id and a format. `own(with, id, format, ...)` is the recorder's part. */
#define WISPI_RELAY_TEXT(event, name, id, own, with, ...)                                          \
    do {                                                                                           \
        if (WISP_BACKEND_WANTS(event)) {                                                           \
            const uint64_t wispi_id = (id);                                                        \
            WISPI_SOURCE(name);                                                                    \
            WISPI_WITH_VALUES(wispi_relay_format(wispi_on_##event, wispi_from, wispi_id,           \
                                                 WISPI_VALUES(__VA_ARGS__));                       \
                              own(with, wispi_id, WISPI_VALUES(__VA_ARGS__)), __VA_ARGS__);        \
        } else {                                                                                   \
            own(with, id, __VA_ARGS__);                                                            \
        }                                                                                          \
    } while (0)
#define WISPI_RELAY_FORMAT(event, id, own, with, ...)                                              \
    WISPI_RELAY_TEXT(event, WISPI_FORMAT_OF(__VA_ARGS__), id, own, with, __VA_ARGS__)
#define WISPI_OWN_PLAIN(macro, id, ...) macro(__VA_ARGS__)
#define WISPI_OWN_WITH_ID(macro, id, ...) macro(id, __VA_ARGS__)

#define WISPI_IN_TURN(first, second)                                                               \
    do {                                                                                           \
        first;                                                                                     \
        second;                                                                                    \
    } while (0)

#undef WISP_ENABLED
#define WISP_ENABLED() ((WISP_BACKEND_WANTS(any) ? 1 : 0) | WISPI_ENABLED())

/* ---- Spans ---------------------------------------------------------------------------------- */

#ifdef WISP_ON_BEGIN
WISPI_TEXT_HOOK(begin, WISP_ON_BEGIN(wispi_from, wispi_shown))

WISPI_INLINE void wispi_relay_end(const char *wispi_guard_byte WISPI_UNUSED)
{
    if (WISP_BACKEND_WANTS(end)) {
        WISP_ON_END();
    }
}

#define WISPI_RELAY_BEGIN(name) WISPI_RELAY(begin, name, WISP_ON_BEGIN(wispi_from, name))
#define WISPI_END_WITH_BLOCK(id)                                                                   \
    WISPI_CLEANED_UP(const char, WISPI_JOIN(id, _end), wispi_relay_end, 0)
#define WISPI_RELAY_SCOPE(id, name)                                                                \
    WISPI_SCOPE(id, name);                                                                         \
    WISPI_RELAY_BEGIN(name);                                                                       \
    WISPI_END_WITH_BLOCK(id)

#ifdef WISPI_NO_RECORDER
#define WISPI_RELAY_SCOPEF(id, ...)                                                                \
    WISP_BEGINF(__VA_ARGS__);                                                                      \
    WISPI_END_WITH_BLOCK(id)
#else
#define WISPI_OWN_SCOPEF(id, unused, ...)                                                          \
    WISPI_JOIN(id, _token) = WISPI_BEGIN_FORMAT(WISPI_JOIN(id, _site), 1, __VA_ARGS__)
#define WISPI_RELAY_SCOPEF(id, ...)                                                                \
    static wispi_format_site WISPI_JOIN(id, _site) =                                               \
        WISPI_FORMAT_SITE(WISPI_SITE_SCOPED, __VA_ARGS__);                                         \
    uint32_t WISPI_JOIN(id, _token);                                                               \
    WISPI_RELAY_FORMAT(begin, 0, WISPI_OWN_SCOPEF, id, __VA_ARGS__);                               \
    WISPI_GUARD(id, WISPI_JOIN(id, _token));                                                       \
    WISPI_END_WITH_BLOCK(id)
#endif

#undef WISP_SCOPE
#undef WISP_SCOPEF
#undef WISP_FUNC
#undef WISP_BEGIN
#undef WISP_BEGINF
#undef WISP_BEGIN_FUNC
#undef WISP_END
#undef WISP_WAIT_BEGIN
#undef WISP_WAIT_END
#define WISP_SCOPE(name) WISPI_RELAY_SCOPE(WISPI_UNIQUE, "" name "")
#define WISP_SCOPEF(...) WISPI_RELAY_SCOPEF(WISPI_UNIQUE, __VA_ARGS__)
#define WISP_FUNC() WISPI_RELAY_SCOPE(WISPI_UNIQUE, __func__)
#define WISP_BEGIN(name) WISPI_IN_TURN(WISPI_BEGIN("" name ""), WISPI_RELAY_BEGIN("" name ""))
#define WISP_BEGINF(...) WISPI_RELAY_FORMAT(begin, 0, WISPI_OWN_PLAIN, WISPI_BEGINF, __VA_ARGS__)
#define WISP_BEGIN_FUNC() WISPI_IN_TURN(WISPI_BEGIN(__func__), WISPI_RELAY_BEGIN(__func__))
#define WISP_END() WISPI_IN_TURN(wispi_relay_end(WISPI_NULL), WISPI_END())
#define WISP_WAIT_BEGIN(name, key)                                                                 \
    WISPI_IN_TURN(WISPI_WAIT_BEGIN("" name "", WISPI_KEY(key)), WISPI_RELAY_BEGIN("" name ""))
#define WISP_WAIT_END() WISP_END()
#endif

/* ---- On the innermost open span ------------------------------------------------------------- */

#ifdef WISP_ON_ARG_INT
#define WISPI_OWN_ARG_INT(key, value) WISPI_DETAIL(key, wisp_arg_int, value)
#undef WISP_ARG_INT
#define WISP_ARG_INT(key, value)                                                                   \
    WISPI_RELAY_NUMBER(arg_int, "" key "", int64_t, WISPI_CAST(int64_t, value),                    \
                       WISP_ON_ARG_INT(wispi_from, wispi_number), WISPI_OWN_ARG_INT)
#endif

#ifdef WISP_ON_ARG_FLOAT
#define WISPI_OWN_ARG_FLOAT(key, value) WISPI_DETAIL(key, wisp_arg_float, value)
#undef WISP_ARG_FLOAT
#define WISP_ARG_FLOAT(key, value)                                                                 \
    WISPI_RELAY_NUMBER(arg_float, "" key "", double, WISPI_CAST(double, value),                    \
                       WISP_ON_ARG_FLOAT(wispi_from, wispi_number), WISPI_OWN_ARG_FLOAT)
#endif

#ifdef WISP_ON_ARG_STR
/* Returns the text for the recorder's call, which a temporary then outlives. */
WISPI_INLINE const char *wispi_relay_string(const wispi_hook_source *wispi_from WISPI_UNUSED,
                                            const char *wispi_shown)
{
    WISP_ON_ARG_STR(wispi_from, (wispi_shown ? wispi_shown : "(null)"));
    return wispi_shown;
}
#ifdef WISPI_NO_RECORDER
#define WISPI_PASS_STRING(key, value) (void)(value)
#else
WISPI_INLINE void wispi_pass_string(wisp_site *wispi_name, const char *wispi_shown)
{
    if (wispi_in_span())
        wispi_arg_string(wispi_name, wispi_shown);
}
#define WISPI_PASS_STRING(key, value) WISPI_AT_SITE(key, wispi_pass_string(&wispi_here, value))
#endif
#undef WISP_ARG_STR
#define WISP_ARG_STR(key, value)                                                                   \
    do {                                                                                           \
        if (WISP_BACKEND_WANTS(arg_str)) {                                                         \
            WISPI_SOURCE("" key "");                                                               \
            WISPI_PASS_STRING("" key "", wispi_relay_string(wispi_from, value));                   \
        } else {                                                                                   \
            WISPI_ARG_STR("" key "", value);                                                       \
        }                                                                                          \
    } while (0)
#endif

#ifdef WISP_ON_NOTE
WISPI_TEXT_HOOK(note, WISP_ON_NOTE(wispi_from, wispi_shown))
#undef WISP_NOTE
#define WISP_NOTE(...) WISPI_RELAY_FORMAT(note, 0, WISPI_OWN_PLAIN, WISPI_NOTE, __VA_ARGS__)
#endif

#ifdef WISP_ON_WORK
#define WISPI_OWN_WORK(unit, amount) WISPI_DETAIL(unit, wisp_work, amount)
#undef WISP_WORK
#define WISP_WORK(unit, amount)                                                                    \
    WISPI_RELAY_NUMBER(work, "" unit "", double, WISPI_CAST(double, amount),                       \
                       WISP_ON_WORK(wispi_from, wispi_number), WISPI_OWN_WORK)
#endif

/* ---- Points in time and frames -------------------------------------------------------------- */

#ifdef WISP_ON_MARK
WISPI_TEXT_HOOK(mark, WISP_ON_MARK(wispi_from, wispi_shown))
#undef WISP_MARK
#define WISP_MARK(...) WISPI_RELAY_FORMAT(mark, 0, WISPI_OWN_PLAIN, WISPI_MARK, __VA_ARGS__)
#endif

#ifdef WISP_ON_COUNTER
#undef WISP_COUNTER
#define WISP_COUNTER(name, value)                                                                  \
    WISPI_RELAY_NUMBER(counter, "" name "", WISPI_TYPE_OF((value) + 0), (value) + 0,               \
                       WISP_ON_COUNTER(wispi_from, WISPI_CAST(double, wispi_number)),              \
                       WISPI_COUNTER)
#endif

#define WISPI_RELAY_FRAME(event, set, hook)                                                        \
    WISPI_IN_TURN(WISPI_FRAME(wisp_##event, set), WISPI_RELAY(event, set, hook(wispi_from)))

#ifdef WISP_ON_FRAME
#undef WISP_FRAME
#define WISP_FRAME() WISPI_RELAY_FRAME(frame, "frame", WISP_ON_FRAME)
#endif

#ifdef WISP_ON_FRAME_BEGIN
#undef WISP_FRAME_BEGIN
#define WISP_FRAME_BEGIN(set) WISPI_RELAY_FRAME(frame_begin, "" set "", WISP_ON_FRAME_BEGIN)
#endif

#ifdef WISP_ON_FRAME_END
#undef WISP_FRAME_END
#define WISP_FRAME_END(set) WISPI_RELAY_FRAME(frame_end, "" set "", WISP_ON_FRAME_END)
#endif

/* ---- Fibers --------------------------------------------------------------------------------- */

#ifdef WISP_ON_FIBER_SWITCH
#define WISPI_OWN_FIBER_SWITCH(name, id) WISPI_FIBER_SWITCH(id)
#undef WISP_FIBER_SWITCH
#define WISP_FIBER_SWITCH(id)                                                                      \
    WISPI_RELAY_NUMBER(fiber_switch, "", uint64_t, WISPI_KEY(id),                                  \
                       WISP_ON_FIBER_SWITCH(wispi_number), WISPI_OWN_FIBER_SWITCH)
#endif

#ifdef WISP_ON_FIBER_NAME
WISPI_TEXT_HOOK(fiber_name, WISP_ON_FIBER_NAME(wispi_id, wispi_shown))
#undef WISP_FIBER_NAME
#define WISP_FIBER_NAME(id, ...)                                                                   \
    WISPI_RELAY_FORMAT(fiber_name, WISPI_KEY(id), WISPI_OWN_WITH_ID, WISPI_FIBER_NAME, __VA_ARGS__)
#endif

#ifdef WISP_ON_FIBER_END
#define WISPI_OWN_FIBER_END(name, id) WISPI_FIBER_END(id)
#undef WISP_FIBER_END
#define WISP_FIBER_END(id)                                                                         \
    WISPI_RELAY_NUMBER(fiber_end, "", uint64_t, WISPI_KEY(id), WISP_ON_FIBER_END(wispi_number),    \
                       WISPI_OWN_FIBER_END)
#endif

/* ---- Async spans ---------------------------------------------------------------------------- */

#ifdef WISP_ON_ASYNC_BEGIN
WISPI_TEXT_HOOK(async_begin, WISP_ON_ASYNC_BEGIN(wispi_from, wispi_id, wispi_shown))

/* The source is NULL if the begin was not wanted, and so the id is not known. */
typedef struct wispi_relayed_async {
    const wispi_hook_source *source;
    uint64_t id;
} wispi_relayed_async;

WISPI_INLINE void wispi_relay_async_end(const wispi_relayed_async *wispi_span)
{
    if (wispi_span->source && WISP_BACKEND_WANTS(async_end)) {
        WISP_ON_ASYNC_END(wispi_span->source, wispi_span->id);
    }
}

#ifdef WISPI_NO_RECORDER
#define WISPI_OWN_ASYNC_GUARD(name, ...) (void)0
#define WISPI_OWN_ASYNC_SCOPE WISPI_ASYNC_SCOPE
#else
#define WISPI_OWN_ASYNC_GUARD(name, ...)                                                           \
    static wispi_format_site WISPI_JOIN(name, _site) =                                             \
        WISPI_FORMAT_SITE(WISPI_SITE_SCOPED, __VA_ARGS__);                                         \
    WISPI_ASYNC_GUARD(name)
#define WISPI_OWN_ASYNC_SCOPE(name, key, ...) (void)WISPI_BEGIN_ASYNC_SCOPE(name, key, __VA_ARGS__)
#endif

#define WISPI_RELAY_ASYNC_SCOPE(name, key, ...)                                                    \
    WISPI_OWN_ASYNC_GUARD(name, __VA_ARGS__);                                                      \
    WISPI_CLEANED_UP(wispi_relayed_async, WISPI_JOIN(name, _end), wispi_relay_async_end,           \
                     WISPI_NULL, 0);                                                               \
    do {                                                                                           \
        if (WISP_BACKEND_WANTS(async_begin)) {                                                     \
            WISPI_SOURCE(WISPI_FORMAT_OF(__VA_ARGS__));                                            \
            WISPI_JOIN(name, _end).id = (key);                                                     \
            WISPI_WITH_VALUES(                                                                     \
                wispi_relay_format(wispi_on_async_begin, wispi_from, WISPI_JOIN(name, _end).id,    \
                                   WISPI_VALUES(__VA_ARGS__));                                     \
                WISPI_OWN_ASYNC_SCOPE(name, WISPI_JOIN(name, _end).id, WISPI_VALUES(__VA_ARGS__)), \
                __VA_ARGS__);                                                                      \
            WISPI_JOIN(name, _end).source = wispi_from;                                            \
        } else {                                                                                   \
            WISPI_OWN_ASYNC_SCOPE(name, key, __VA_ARGS__);                                         \
        }                                                                                          \
    } while (0)

#define WISPI_OWN_ASYNC_END(name, id) WISPI_ASYNC_END(id)
#undef WISP_ASYNC_BEGIN
#undef WISP_ASYNC_END
#undef WISP_ASYNC_SCOPE
#define WISP_ASYNC_BEGIN(id, ...)                                                                  \
    WISPI_RELAY_FORMAT(async_begin, WISPI_KEY(id), WISPI_OWN_WITH_ID, WISPI_ASYNC_BEGIN,           \
                       __VA_ARGS__)
#define WISP_ASYNC_END(id)                                                                         \
    WISPI_RELAY_NUMBER(async_end, "", uint64_t, WISPI_KEY(id),                                     \
                       WISP_ON_ASYNC_END(wispi_from, wispi_number), WISPI_OWN_ASYNC_END)
#define WISP_ASYNC_SCOPE(id, ...) WISPI_RELAY_ASYNC_SCOPE(WISPI_UNIQUE, WISPI_KEY(id), __VA_ARGS__)
#endif

/* ---- Dependencies --------------------------------------------------------------------------- */

#ifdef WISP_ON_FLOW
#define WISPI_RELAY_FLOW(flags, verb, function, name, key)                                         \
    do {                                                                                           \
        if (WISP_BACKEND_WANTS(flow)) {                                                            \
            const uint64_t wispi_number = WISPI_KEY(key);                                          \
            WISPI_SOURCE(name);                                                                    \
            WISP_ON_FLOW(wispi_from, verb, wispi_number);                                          \
            WISPI_FLAGGED_FLOW(flags, function, name, wispi_number);                               \
        } else {                                                                                   \
            WISPI_FLAGGED_FLOW(flags, function, name, WISPI_KEY(key));                             \
        }                                                                                          \
    } while (0)

#undef WISP_WRITE
#undef WISP_READ
#undef WISP_READ_NEXT
#undef WISP_SEND
#undef WISP_RECEIVE
#undef WISP_SEND_SHARED
#undef WISP_RECEIVE_SHARED
#undef WISP_WAKE
#define WISP_WRITE(name, key) WISPI_RELAY_FLOW(0, "write", wisp_write, "" name "", key)
#define WISP_READ(name, key) WISPI_RELAY_FLOW(0, "read", wisp_read, "" name "", key)
#define WISP_READ_NEXT(name, key) WISPI_RELAY_FLOW(0, "read_next", wisp_read_next, "" name "", key)
#define WISP_SEND(name, key) WISPI_RELAY_FLOW(0, "send", wisp_send, "" name "", key)
#define WISP_RECEIVE(name, key) WISPI_RELAY_FLOW(0, "receive", wisp_receive, "" name "", key)
#define WISP_SEND_SHARED(name, key)                                                                \
    WISPI_RELAY_FLOW(WISPI_SITE_SHARED, "send_shared", wisp_send, "" name "", key)
#define WISP_RECEIVE_SHARED(name, key)                                                             \
    WISPI_RELAY_FLOW(WISPI_SITE_SHARED, "receive_shared", wisp_receive, "" name "", key)
#define WISP_WAKE(name, key) WISPI_RELAY_FLOW(0, "wake", wisp_wake, "" name "", key)
#endif

/* ---- Allocators ----------------------------------------------------------------------------- */

#ifdef WISP_ON_ALLOC
#undef WISP_ALLOC
#undef WISP_FREE
#define WISP_ALLOC(pool, address, size)                                                            \
    do {                                                                                           \
        if (WISP_BACKEND_WANTS(alloc)) {                                                           \
            const uint64_t wispi_number = WISPI_KEY(address),                                      \
                           wispi_size = WISPI_CAST(uint64_t, size);                                \
            WISPI_SOURCE("" pool "");                                                              \
            WISP_ON_ALLOC(wispi_from, wispi_number, wispi_size);                                   \
            WISPI_ALLOCATION("" pool "", wispi_number, wispi_size);                                \
        } else {                                                                                   \
            WISPI_ALLOCATION("" pool "", WISPI_KEY(address), WISPI_CAST(uint64_t, size));          \
        }                                                                                          \
    } while (0)
#define WISP_FREE(pool, address)                                                                   \
    WISPI_RELAY_NUMBER(free, "" pool "", uint64_t, WISPI_KEY(address),                             \
                       WISP_ON_FREE(wispi_from, wispi_number), WISPI_RELEASE_BLOCK)
#endif

/* ---- Labels --------------------------------------------------------------------------------- */

#ifdef WISP_ON_THREAD_NAME
WISPI_TEXT_HOOK(thread_name, WISP_ON_THREAD_NAME(wispi_shown))
#undef WISP_THREAD_NAME
#define WISP_THREAD_NAME(...)                                                                      \
    WISPI_RELAY_FORMAT(thread_name, 0, WISPI_OWN_PLAIN, WISPI_THREAD_NAME, __VA_ARGS__)
#endif

#ifdef WISP_ON_INFO
WISPI_TEXT_HOOK(info, WISP_ON_INFO(wispi_from, wispi_shown))
#define WISPI_OWN_INFO(key, id, ...) WISPI_INFO(key, __VA_ARGS__)
#undef WISP_INFO
#define WISP_INFO(key, ...)                                                                        \
    WISPI_RELAY_TEXT(info, "" key "", 0, WISPI_OWN_INFO, "" key "", __VA_ARGS__)
#endif

#endif
