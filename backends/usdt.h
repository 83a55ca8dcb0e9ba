/* Makes Wisp's macros USDT probes of the provider "wisp", for perf, bpftrace, SystemTap and gdb:
 * -DWISP_BACKEND_HEADER='"usdt.h"'. There is nothing to link. */
#ifndef WISPI_USDT_H
#define WISPI_USDT_H

/* <sys/sdt.h> gives semaphores to all of a file's probes or to none, as it is first included. */
#if !defined(_SYS_SDT_H) && !defined(_SDT_HAS_SEMAPHORES)
#define _SDT_HAS_SEMAPHORES 1
#endif
#include <sys/sdt.h>

#ifdef _SDT_HAS_SEMAPHORES
/* clang-format off */
#define WISPI_USDT_PROBES(f) \
    f(begin) f(end) f(arg_int) f(arg_float) f(arg_str) f(note) f(work) f(mark) f(counter) \
    f(frame) f(frame_begin) f(frame_end) f(fiber_switch) f(fiber_name) f(fiber_end) \
    f(async_begin) f(async_end) f(flow) f(alloc) f(free) f(thread_name) f(info)
/* clang-format on */

/* A tracer raises a probe's semaphore while it is attached. Each program or library has one set. */
#define WISPI_USDT_SEMAPHORE(event)                                                                \
    __attribute__((weak, used, visibility("hidden"),                                               \
                   section(".probes"))) volatile unsigned short wisp_##event##_semaphore;
WISPI_USDT_PROBES(WISPI_USDT_SEMAPHORE) /* NOLINT(misc-definitions-in-headers) */

#define WISPI_USDT_OR(event) || wisp_##event##_semaphore
#define wisp_any_semaphore (0 WISPI_USDT_PROBES(WISPI_USDT_OR))
#define WISP_BACKEND_WANTS(event) WISPI_UNLIKELY(wisp_##event##_semaphore)
#endif

/* BPF has no floating point, so a double goes as its whole part and as its bits. */
WISPI_INLINE int64_t wispi_usdt_whole(double wispi_real)
{
    if (__builtin_fabs(wispi_real) < 9223372036854775808.0)
        return WISPI_CAST(int64_t, wispi_real);
    return wispi_real > 0 ? INT64_MAX : wispi_real < 0 ? INT64_MIN : 0;
}

/* Arguments go in registers: not every tracer can read an operand that names a symbol. */
#pragma push_macro("STAP_SDT_ARG_CONSTRAINT")
#undef STAP_SDT_ARG_CONSTRAINT
#define STAP_SDT_ARG_CONSTRAINT r

#pragma GCC diagnostic push
#ifdef __clang__
#pragma GCC diagnostic ignored "-Wgnu-zero-variadic-macro-arguments" /* In <sys/sdt.h>. */
#endif

#define WISPI_USDT(event, parameters, probe)                                                       \
    WISPI_INLINE void wispi_usdt_##event parameters                                                \
    {                                                                                              \
        probe;                                                                                     \
    }
#define WISPI_USDT_TEXT(event)                                                                     \
    WISPI_USDT(event, (const char *wispi_name, const char *wispi_shown),                           \
               STAP_PROBE2(wisp, event, wispi_name, wispi_shown))
#define WISPI_USDT_REAL(event)                                                                     \
    WISPI_USDT(event, (const char *wispi_name, double wispi_real), uint64_t wispi_bits;            \
               int64_t wispi_whole = wispi_usdt_whole(wispi_real);                                 \
               __builtin_memcpy(&wispi_bits, &wispi_real, sizeof wispi_bits);                      \
               STAP_PROBE3(wisp, event, wispi_name, wispi_whole, wispi_bits))
#define WISPI_USDT_NAME(event)                                                                     \
    WISPI_USDT(event, (const char *wispi_name), STAP_PROBE1(wisp, event, wispi_name))
#define WISPI_USDT_ID(event)                                                                       \
    WISPI_USDT(event, (uint64_t wispi_id), STAP_PROBE1(wisp, event, wispi_id))

/* clang-format off */
WISPI_USDT(begin, (const wisp_source *wispi_from, const char *wispi_shown),
           STAP_PROBE5(wisp, begin, wispi_from->name, wispi_shown, wispi_from->category,
                       wispi_from->file, wispi_from->line))
WISPI_USDT(end, (void), STAP_PROBE(wisp, end))
WISPI_USDT(arg_int, (const char *wispi_name, int64_t wispi_whole),
           STAP_PROBE2(wisp, arg_int, wispi_name, wispi_whole))
WISPI_USDT(fiber_name, (uint64_t wispi_id, const char *wispi_shown),
           STAP_PROBE2(wisp, fiber_name, wispi_id, wispi_shown))
WISPI_USDT(async_begin, (uint64_t wispi_id, const char *wispi_name, const char *wispi_shown),
           STAP_PROBE3(wisp, async_begin, wispi_id, wispi_name, wispi_shown))
WISPI_USDT(flow, (const char *wispi_name, const char *wispi_verb, uint64_t wispi_id),
           STAP_PROBE3(wisp, flow, wispi_name, wispi_verb, wispi_id))
WISPI_USDT(alloc, (const char *wispi_name, uint64_t wispi_id, uint64_t wispi_size),
           STAP_PROBE3(wisp, alloc, wispi_name, wispi_id, wispi_size))
WISPI_USDT(free, (const char *wispi_name, uint64_t wispi_id),
           STAP_PROBE2(wisp, free, wispi_name, wispi_id))
WISPI_USDT_TEXT(arg_str) WISPI_USDT_TEXT(note) WISPI_USDT_TEXT(mark) WISPI_USDT_TEXT(info)
WISPI_USDT_REAL(arg_float) WISPI_USDT_REAL(work) WISPI_USDT_REAL(counter)
WISPI_USDT_NAME(frame) WISPI_USDT_NAME(frame_begin) WISPI_USDT_NAME(frame_end)
WISPI_USDT_NAME(thread_name)
WISPI_USDT_ID(fiber_switch) WISPI_USDT_ID(fiber_end) WISPI_USDT_ID(async_end)
/* clang-format on */

#pragma GCC diagnostic pop
#pragma pop_macro("STAP_SDT_ARG_CONSTRAINT")

#define WISP_ON_BEGIN(source, text) wispi_usdt_begin(source, text)
#define WISP_ON_END() wispi_usdt_end()
#define WISP_ON_ARG_INT(source, value) wispi_usdt_arg_int((source)->name, value)
#define WISP_ON_ARG_FLOAT(source, value) wispi_usdt_arg_float((source)->name, value)
#define WISP_ON_ARG_STR(source, text) wispi_usdt_arg_str((source)->name, text)
#define WISP_ON_NOTE(source, text) wispi_usdt_note((source)->name, text)
#define WISP_ON_WORK(source, amount) wispi_usdt_work((source)->name, amount)
#define WISP_ON_MARK(source, text) wispi_usdt_mark((source)->name, text)
#define WISP_ON_COUNTER(source, value) wispi_usdt_counter((source)->name, value)
#define WISP_ON_FRAME(source) wispi_usdt_frame((source)->name)
#define WISP_ON_FRAME_BEGIN(source) wispi_usdt_frame_begin((source)->name)
#define WISP_ON_FRAME_END(source) wispi_usdt_frame_end((source)->name)
#define WISP_ON_FIBER_SWITCH(id) wispi_usdt_fiber_switch(id)
#define WISP_ON_FIBER_NAME(id, text) wispi_usdt_fiber_name(id, text)
#define WISP_ON_FIBER_END(id) wispi_usdt_fiber_end(id)
#define WISP_ON_ASYNC_BEGIN(source, id, text) wispi_usdt_async_begin(id, (source)->name, text)
#define WISP_ON_ASYNC_END(source, id) wispi_usdt_async_end(id)
#define WISP_ON_FLOW(source, verb, key) wispi_usdt_flow((source)->name, verb, key)
#define WISP_ON_ALLOC(source, address, size) wispi_usdt_alloc((source)->name, address, size)
#define WISP_ON_FREE(source, address) wispi_usdt_free((source)->name, address)
#define WISP_ON_THREAD_NAME(text) wispi_usdt_thread_name(text)
#define WISP_ON_INFO(source, text) wispi_usdt_info((source)->name, text)

#endif
