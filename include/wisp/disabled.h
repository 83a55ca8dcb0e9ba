/* What the public names expand to under WISP_DISABLE. Arguments stay in dead code, so they are
 * still checked and count as used. */
#ifndef WISPI_DISABLED_H
#define WISPI_DISABLED_H

#include "wisp/compiler.h"

/* Never defined, and never called. */
int wispi_ignore(int, ...);
int wispi_ignore_text(const char *);
int wispi_ignore_format(const char *, ...) WISPI_PRINTF(1);

WISPI_INLINE int wispi_nothing(int wispi_zero)
{
    return wispi_zero;
}

#define WISPI_IGNORE(...) (0 ? wispi_ignore(0, __VA_ARGS__) : 0)
#define WISPI_DROP(...) ((void)WISPI_IGNORE(__VA_ARGS__))
#define WISPI_DROP_FORMAT(...) ((void)(0 ? wispi_ignore_format("" __VA_ARGS__) : 0))
#define WISPI_ZERO(...) wispi_nothing(WISPI_IGNORE(__VA_ARGS__))

#define WISPI_SCOPE(id, name) WISPI_DROP(name)
#define WISPI_SCOPEF(id, ...) WISPI_DROP_FORMAT(__VA_ARGS__)
#define WISPI_BEGIN(name) WISPI_DROP(name)
#define WISPI_BEGINF(...) WISPI_DROP_FORMAT(__VA_ARGS__)
#define WISPI_END() ((void)0)
#define WISPI_DETAIL(key, function, value) WISPI_DROP(key, value)
#define WISPI_ARG_STR(key, value) WISPI_DROP(key, wispi_ignore_text(value))
#define WISPI_NOTE(...) WISPI_DROP_FORMAT(__VA_ARGS__)
#define WISPI_MARK(...) WISPI_DROP_FORMAT(__VA_ARGS__)
#define WISPI_COUNTER(name, value) WISPI_DROP(name, (value) + 0)
#define WISPI_FRAME(function, set) WISPI_DROP(set)
#define WISPI_FIBER_SWITCH(id) WISPI_DROP(id)
#define WISPI_FIBER_END(id) WISPI_DROP(id)
#define WISPI_FIBER_NAME(id, ...) (WISPI_DROP(id), WISPI_DROP_FORMAT(__VA_ARGS__))
#define WISPI_ASYNC_BEGIN(id, ...) (WISPI_DROP(id), WISPI_DROP_FORMAT(__VA_ARGS__))
#define WISPI_ASYNC_END(id) WISPI_DROP(id)
#define WISPI_ASYNC_SCOPE(name, id, ...) WISPI_ASYNC_BEGIN(id, __VA_ARGS__)
#define WISPI_ASYNC_ARG(id, key, function, value) WISPI_DROP(id, key, value)
#define WISPI_ASYNC_ARG_STR(id, key, value) WISPI_DROP(id, key, wispi_ignore_text(value))
#define WISPI_FLOW(function, name, key) WISPI_DROP(name, key)
#define WISPI_FLAGGED_FLOW(flags, function, name, key) WISPI_DROP(name, key)
#define WISPI_WAIT_BEGIN(name, key) WISPI_DROP(name, key)
#define WISPI_ALLOCATION(pool, address, size) WISPI_DROP(pool, address, size)
#define WISPI_RELEASE_BLOCK(pool, address) WISPI_DROP(pool, address)
#define WISPI_THREAD_NAME(...) WISPI_DROP_FORMAT(__VA_ARGS__)
#define WISPI_THREAD_ORDER(order) WISPI_DROP(WISPI_CAST(int64_t, order))
#define WISPI_INFO(key, ...) (WISPI_DROP(key), WISPI_DROP_FORMAT(__VA_ARGS__))
#define WISPI_ENABLED() 0

#define wisp_start(...) WISPI_ZERO(__VA_ARGS__)
#define wisp_stop() WISPI_ZERO(0)
#define wisp_pause() WISPI_ZERO(0)
#define wisp_resume() WISPI_ZERO(0)
#define wisp_set_categories(list) WISPI_ZERO(list)
#define wisp_snapshot(path) WISPI_ZERO(path)
#define wisp_buffer_used() WISPI_CAST(size_t, WISPI_ZERO(0))
#define wisp_error_text(error) (WISPI_DROP(error), "Wisp is disabled")
#define wisp_suppress_calls() ((void)0)
#define wisp_allow_calls() ((void)0)
#define wisp_site_create(...) (WISPI_DROP(__VA_ARGS__), WISPI_CAST(wisp_site *, WISPI_NULL))
#define wisp_track_create(...) (WISPI_DROP(__VA_ARGS__), WISPI_CAST(wisp_track *, WISPI_NULL))
#define wisp_enabled(site) WISPI_ZERO(site)
#define wisp_begin(site) WISPI_DROP(site)
#define wisp_begin_text(...) WISPI_DROP(__VA_ARGS__)
#define wisp_end() ((void)0)
#define wisp_arg_int(...) WISPI_DROP(__VA_ARGS__)
#define wisp_arg_float(...) WISPI_DROP(__VA_ARGS__)
#define wisp_arg_str(...) WISPI_DROP(__VA_ARGS__)
#define wisp_note(...) WISPI_DROP(__VA_ARGS__)
#define wisp_work(...) WISPI_DROP(__VA_ARGS__)
#define wisp_mark(...) WISPI_DROP(__VA_ARGS__)
#define wisp_counter_int(...) WISPI_DROP(__VA_ARGS__)
#define wisp_counter_uint(...) WISPI_DROP(__VA_ARGS__)
#define wisp_counter_float(...) WISPI_DROP(__VA_ARGS__)
#define wisp_frame(set) WISPI_DROP(set)
#define wisp_frame_begin(set) WISPI_DROP(set)
#define wisp_frame_end(set) WISPI_DROP(set)
#define wisp_fiber_switch(...) WISPI_DROP(__VA_ARGS__)
#define wisp_fiber_name(...) WISPI_DROP(__VA_ARGS__)
#define wisp_fiber_end(...) WISPI_DROP(__VA_ARGS__)
#define wisp_async_begin(...) WISPI_DROP(__VA_ARGS__)
#define wisp_async_end(...) WISPI_DROP(__VA_ARGS__)
#define wisp_async_arg_int(...) WISPI_DROP(__VA_ARGS__)
#define wisp_async_arg_float(...) WISPI_DROP(__VA_ARGS__)
#define wisp_async_arg_str(...) WISPI_DROP(__VA_ARGS__)
#define wisp_wait_begin(...) WISPI_DROP(__VA_ARGS__)
#define wisp_write(...) WISPI_DROP(__VA_ARGS__)
#define wisp_read(...) WISPI_DROP(__VA_ARGS__)
#define wisp_read_next(...) WISPI_DROP(__VA_ARGS__)
#define wisp_send(...) WISPI_DROP(__VA_ARGS__)
#define wisp_receive(...) WISPI_DROP(__VA_ARGS__)
#define wisp_send_shared(...) WISPI_DROP(__VA_ARGS__)
#define wisp_receive_shared(...) WISPI_DROP(__VA_ARGS__)
#define wisp_wake(...) WISPI_DROP(__VA_ARGS__)
#define wisp_wait_end() ((void)0)
#define wisp_alloc(...) WISPI_DROP(__VA_ARGS__)
#define wisp_free(...) WISPI_DROP(__VA_ARGS__)
#define wisp_thread_name(...) WISPI_DROP(__VA_ARGS__)
#define wisp_thread_order(order) WISPI_DROP(order)
#define wisp_info(...) WISPI_DROP(__VA_ARGS__)
#define wisp_now() WISPI_CAST(uint64_t, WISPI_ZERO(0))
#define wisp_span_at(...) WISPI_DROP(__VA_ARGS__)

#endif
