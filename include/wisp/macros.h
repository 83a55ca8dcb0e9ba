/* What the public macros expand to when Wisp is compiled in. An inlined path comes first. */
#ifndef WISPI_MACROS_H
#define WISPI_MACROS_H

/* Not a macro, so that a file may define and undefine WISP_CATEGORY anywhere. */
#pragma push_macro("WISP_CATEGORY")
#undef WISP_CATEGORY
static const char WISP_CATEGORY[] WISPI_UNUSED = "";
#pragma pop_macro("WISP_CATEGORY")

#ifdef __cplusplus
extern "C" {
#endif

WISP_API int wispi_start(const wisp_options *options, size_t size);
WISP_API int wispi_is_recording(void);
WISP_API int wispi_category_enabled(const char *category);
WISP_API void wispi_arg_string(wisp_site *key, const char *text);
WISP_API uint32_t wispi_begin_format(wispi_format_site *site, const char *, ...) WISPI_PRINTF(2);
WISP_API void wispi_note_format(wispi_format_site *site, const char *, ...) WISPI_PRINTF(2);
WISP_API void wispi_mark_format(wispi_format_site *site, const char *, ...) WISPI_PRINTF(2);
WISP_API void wispi_name_format(wispi_format_site *site, const char *, ...) WISPI_PRINTF(2);
WISP_API void wispi_info_format(wisp_site *key, wispi_format_site *site, const char *, ...)
    WISPI_PRINTF(3);

WISP_API void wispi_fiber_format(uint64_t, wispi_format_site *site, const char *, ...)
    WISPI_PRINTF(3);
WISP_API void wispi_async_format(uint64_t, wispi_format_site *site, const char *, ...)
    WISPI_PRINTF(3);
WISP_API void wispi_async_arg_string(wisp_site *key, uint64_t, const char *text);

/* What an async scope needs for its end. The site is NULL if it was skipped. */
typedef struct wispi_async {
    wisp_site *site;
    uint64_t id;
} wispi_async;

WISPI_INLINE void wispi_end_async(const wispi_async *wispi_span)
{
    if (wispi_span->site)
        wisp_async_end(wispi_span->site, wispi_span->id);
}

/* For the hooks: the function, where it and the hook return to, and the stack pointer there. */
WISP_API void wispi_enter_call(uintptr_t, uintptr_t, uintptr_t, uintptr_t);
WISP_API void wispi_exit_call(uintptr_t, uintptr_t, uintptr_t, uintptr_t);
/* For the preloaded library. recorder/core/host.h describes them. */
WISP_API void wispi_unwind(uintptr_t, uintptr_t);
WISP_API void wispi_unloading(int);
/* Returns a site like this one that also has these flags. */
WISP_API wisp_site *wispi_site_with_flags(wisp_site *site, uint32_t);

WISPI_INLINE void wispi_counter_long_double(wisp_site *wispi_name, long double wispi_number)
{
    wisp_counter_float(wispi_name, WISPI_CAST(double, wispi_number));
}

#ifdef __cplusplus
}

class wispi_scope
{
    uint32_t token;

  public:
    WISPI_INLINE_MEMBER explicit wispi_scope(uint32_t wispi_token) : token(wispi_token)
    {
    }
    WISPI_INLINE_MEMBER ~wispi_scope()
    {
        wispi_end_scope(&token);
    }
    wispi_scope(const wispi_scope &) = delete;
    wispi_scope &operator=(const wispi_scope &) = delete;
};
#define WISPI_GUARD(id, token) const wispi_scope id(token)

struct wispi_async_scope : wispi_async {
    WISPI_INLINE_MEMBER wispi_async_scope()
    {
        site = nullptr; /* Clang's analyser cannot see these in an initialiser of the base. */
        id = 0;
    }
    WISPI_INLINE_MEMBER ~wispi_async_scope()
    {
        wispi_end_async(this);
    }
    wispi_async_scope(const wispi_async_scope &) = delete;
    wispi_async_scope &operator=(const wispi_async_scope &) = delete;
};
#define WISPI_ASYNC_GUARD(name) wispi_async_scope name

#define WISPI_COUNTER_OF(type, function)                                                           \
    WISPI_INLINE void wispi_counter(wisp_site *wispi_name, type wispi_number)                      \
    {                                                                                              \
        function(wispi_name, wispi_number);                                                        \
    }
WISPI_COUNTER_OF(int, wisp_counter_int)
WISPI_COUNTER_OF(long, wisp_counter_int)
WISPI_COUNTER_OF(long long, wisp_counter_int)
WISPI_COUNTER_OF(unsigned, wisp_counter_uint)
WISPI_COUNTER_OF(unsigned long, wisp_counter_uint)
WISPI_COUNTER_OF(unsigned long long, wisp_counter_uint)
WISPI_COUNTER_OF(double, wisp_counter_float)
WISPI_COUNTER_OF(long double, wispi_counter_long_double)
#define WISPI_COUNTER_FOR(value) wispi_counter

#else

#ifdef WISPI_MSVC
#define WISPI_GUARD(id, token)                                                                     \
    _Static_assert(0, "MSVC's C cannot end a span with its block: use WISP_BEGIN and WISP_END")
#define WISPI_ASYNC_GUARD(name)                                                                    \
    _Static_assert(                                                                                \
        0, "MSVC's C cannot end a span with its block: use WISP_ASYNC_BEGIN and WISP_ASYNC_END");  \
    wispi_async name
#else
#define WISPI_GUARD(id, token)                                                                     \
    const uint32_t id __attribute__((cleanup(wispi_end_scope), unused)) = (token)

#define WISPI_ASYNC_GUARD(name)                                                                    \
    wispi_async name __attribute__((cleanup(wispi_end_async))) = {NULL, 0}
#endif

/* clang-format off */
#define WISPI_COUNTER_FOR(value)                                                                   \
    (WISPI_EXTENSION _Generic((value) + 0,                                                           \
        float: wisp_counter_float, double: wisp_counter_float,                                     \
        long double: wispi_counter_long_double,                                                    \
        unsigned long: wisp_counter_uint, unsigned long long: wisp_counter_uint,                   \
        default: wisp_counter_int))
/* clang-format on */

#endif

#define wisp_start(...) wispi_start((__VA_ARGS__), sizeof(wisp_options))

#define WISPI_SCOPE(id, name)                                                                      \
    static wisp_site WISPI_JOIN(id, _site) = WISPI_SITE(name, WISPI_SITE_SCOPED);                  \
    WISPI_GUARD(id, wispi_begin(&WISPI_JOIN(id, _site), 1))

#define WISPI_BEGIN_FORMAT(at, scoped, ...)                                                        \
    (wispi_wants(&(at).site) ? wispi_begin_format(&(at), __VA_ARGS__) : wispi_skip(scoped))

#define WISPI_SCOPEF(id, ...)                                                                      \
    static wispi_format_site WISPI_JOIN(id, _site) =                                               \
        WISPI_FORMAT_SITE(WISPI_SITE_SCOPED, __VA_ARGS__);                                         \
    WISPI_GUARD(id, WISPI_BEGIN_FORMAT(WISPI_JOIN(id, _site), 1, __VA_ARGS__))

#define WISPI_AT_SITE(name, statement)                                                             \
    do {                                                                                           \
        static wisp_site wispi_here = WISPI_SITE(name, 0);                                         \
        statement;                                                                                 \
    } while (0)

#define WISPI_AT_FORMAT(statement, ...)                                                            \
    do {                                                                                           \
        static wispi_format_site wispi_format = WISPI_FORMAT_SITE(0, __VA_ARGS__);                 \
        statement;                                                                                 \
    } while (0)

#define WISPI_BEGIN(name) WISPI_AT_SITE(name, (void)wispi_begin(&wispi_here, 0))
#define WISPI_END() WISPI_AT_SITE("WISP_END", wispi_end(&wispi_here))
#define WISPI_BEGINF(...)                                                                          \
    WISPI_AT_FORMAT((void)WISPI_BEGIN_FORMAT(wispi_format, 0, __VA_ARGS__), __VA_ARGS__)

#define WISPI_DETAIL(key, function, value)                                                         \
    WISPI_AT_SITE(key, if (wispi_in_span()) function(&wispi_here, value))
#define WISPI_ARG_STR(key, value) WISPI_DETAIL(key, wispi_arg_string, value)
#define WISPI_NOTE(...)                                                                            \
    WISPI_AT_FORMAT(if (wispi_in_span()) wispi_note_format(&wispi_format, __VA_ARGS__), __VA_ARGS__)

#define WISPI_MARK(...)                                                                            \
    WISPI_AT_FORMAT(if (wispi_wants(&wispi_format.site))                                           \
                        wispi_mark_format(&wispi_format, __VA_ARGS__),                             \
                    __VA_ARGS__)
#define WISPI_COUNTER(name, value)                                                                 \
    WISPI_AT_SITE(name, if (wispi_wants(&wispi_here)) WISPI_COUNTER_FOR(value)(&wispi_here, value))

#define WISPI_FRAME(function, set) WISPI_AT_SITE(set, if (wispi_is_awake()) function(&wispi_here))

#define WISPI_FIBER_SWITCH(id) (wispi_is_awake() ? wisp_fiber_switch(id) : (void)0)
#define WISPI_FIBER_END(id) (wispi_is_awake() ? wisp_fiber_end(id) : (void)0)
#define WISPI_FIBER_NAME(id, ...)                                                                  \
    WISPI_AT_FORMAT(if (wispi_is_recording()) wispi_fiber_format(id, &wispi_format, __VA_ARGS__),  \
                    __VA_ARGS__)

#define WISPI_ASYNC_BEGIN(id, ...)                                                                 \
    WISPI_AT_FORMAT(if (wispi_wants(&wispi_format.site))                                           \
                        wispi_async_format(id, &wispi_format, __VA_ARGS__),                        \
                    __VA_ARGS__)
#define WISPI_ASYNC_END(id)                                                                        \
    WISPI_AT_SITE("WISP_ASYNC_END", if (wispi_is_awake()) wisp_async_end(&wispi_here, id))
#define WISPI_ASYNC_SCOPE(name, key, ...)                                                          \
    static wispi_format_site WISPI_JOIN(name, _site) =                                             \
        WISPI_FORMAT_SITE(WISPI_SITE_SCOPED, __VA_ARGS__);                                         \
    WISPI_ASYNC_GUARD(name);                                                                       \
    const int WISPI_JOIN(name, _begun) WISPI_UNUSED =                                              \
        WISPI_BEGIN_ASYNC_SCOPE(name, key, __VA_ARGS__)
#define WISPI_BEGIN_ASYNC_SCOPE(name, key, ...)                                                    \
    (wispi_wants(&WISPI_JOIN(name, _site).site) &&                                                 \
     ((name).site = &WISPI_JOIN(name, _site).site, (name).id = (key),                              \
      wispi_async_format((name).id, &WISPI_JOIN(name, _site), __VA_ARGS__), 1))
#define WISPI_ASYNC_ARG(id, key, function, value)                                                  \
    WISPI_AT_SITE(key, if (wispi_is_awake()) function(&wispi_here, id, value))
#define WISPI_ASYNC_ARG_STR(id, key, value) WISPI_ASYNC_ARG(id, key, wispi_async_arg_string, value)

#define WISPI_FLAGGED_FLOW(flags, function, name, key)                                             \
    do {                                                                                           \
        static wisp_site wispi_here = WISPI_SITE(name, flags);                                     \
        if (wispi_wants(&wispi_here))                                                              \
            function(&wispi_here, key);                                                            \
    } while (0)
#define WISPI_FLOW(function, name, key) WISPI_FLAGGED_FLOW(0, function, name, key)
#define WISPI_WAIT_BEGIN(name, key)                                                                \
    do {                                                                                           \
        static wisp_site wispi_here = WISPI_SITE(name, WISPI_SITE_WAIT);                           \
        wispi_wants(&wispi_here) ? wisp_wait_begin(&wispi_here, key) : (void)wispi_skip(0);        \
    } while (0)

/* The barrier keeps it from being a tail call, which would take the caller off the stack. */
#define WISPI_ALLOCATION(pool, address, size)                                                      \
    WISPI_AT_SITE(pool, if (wispi_wants(&wispi_here)) wisp_alloc(&wispi_here, address, size);      \
                  WISPI_BARRIER())
#define WISPI_RELEASE_BLOCK(pool, address)                                                         \
    WISPI_AT_SITE(pool, if (wispi_is_awake()) wisp_free(&wispi_here, address))

#define WISPI_THREAD_NAME(...)                                                                     \
    WISPI_AT_FORMAT(if (wispi_is_recording()) wispi_name_format(&wispi_format, __VA_ARGS__),       \
                    __VA_ARGS__)
#define WISPI_THREAD_ORDER(order)                                                                  \
    (wispi_is_recording() ? wisp_thread_order(WISPI_CAST(int64_t, order)) : (void)0)
#define WISPI_INFO(key, ...)                                                                       \
    WISPI_AT_SITE(key, WISPI_AT_FORMAT(if (wispi_is_recording()) wispi_info_format(                \
                                           &wispi_here, &wispi_format, __VA_ARGS__),               \
                                       __VA_ARGS__))

#define WISPI_ENABLED() (wispi_is_awake() && wispi_category_enabled(WISP_CATEGORY))

#endif
