/* Wisp: a tracer for C and C++ in one header. MIT licence.
 *
 * The recorder goes in a file of its own, so that it is compiled once. That file, wisp.c, comes
 * with this header, and CMake's wisp::wisp is the same as a library:
 *
 *     #define WISP_IMPLEMENTATION
 *     #include "wisp.h"
 *
 * Any other file, such as hello.c, only includes the header:
 *
 *     #include "wisp.h"
 *
 *     int main(void)
 *     {
 *         WISP_SCOPE("hello");
 *         return 0;
 *     }
 *
 *     cc hello.c wisp.c -o hello && wisp record ./hello && wisp report
 *     WISP_OUT=hello.json ./hello   # no tool needed: opens in Perfetto
 *
 * Recording is off until WISP_OUT is set, as `wisp record` does, or wisp_start is called.
 *
 * Rules for everything below:
 *  - A "name" and a format are string literals. Text known only at run time goes through a format
 *    or a plain function, and is copied before the call returns.
 *  - A macro evaluates its arguments once if the event is recorded, and otherwise not at all.
 *  - Formats are printf's. The values are stored and the reader renders them.
 *  - Events may be recorded from any thread and from signal handlers. They keep errno.
 *  - The begin decides: a recorded span gets its end, arguments, notes and work even if recording
 *    is paused meanwhile, and a skipped span takes them all with it.
 *
 * Macros that you may define:
 *   WISP_IMPLEMENTATION  Puts the recorder in this file.
 *   WISP_NO_JSON         Beside WISP_IMPLEMENTATION: leaves out the writer of Chrome JSON, which is
 *                        a third of the code. `wisp export` still writes it from a .wisp file.
 *   WISP_FUNCTION_HOOKS  Puts the hooks of -finstrument-functions in this file. `wisp record`
 *                        preloads its own, so only a static program or WISP_OUT needs these.
 *   WISP_DISABLE         Removes Wisp: no code and no symbol. Arguments are still type-checked.
 *   WISP_CATEGORY        A string literal, read wherever a macro below expands. Default: "default".
 *   WISP_BACKEND_HEADER  A header, in quotes, whose hooks get the macros' events in place of the
 *                        recorder. docs/recording/backends.md lists the hooks.
 *   WISP_KEEP_RECORDER   With a back end: the recorder gets the events too.
 *   WISP_BARE_METAL      There is no operating system; a Cortex-M implies it. wisp_bare.h is
 *                        this header for that case alone. See docs/platforms/boards.md.
 *
 * Names that begin with wispi_ or WISPI_ are private. */
#ifndef WISP_H
#define WISP_H

#include "wisp/compiler.h"

#define WISP_VERSION "0.2.0"

#if defined(WISP_DISABLE) || (defined(WISP_BACKEND_HEADER) && !defined(WISP_KEEP_RECORDER))
#define WISPI_NO_RECORDER
#endif

#ifdef WISP_NO_JSON
#define WISPI_HAS_JSON 0
#else
#define WISPI_HAS_JSON 1
#endif

#if !defined(WISP_BARE_METAL) && defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
#define WISP_BARE_METAL
#endif

/* The text of one event is cut after this many bytes, and shown with an ellipsis. A format keeps
 * this many values. */
#ifdef WISP_BARE_METAL
#define WISP_MAX_TEXT 120
#define WISP_MAX_VALUES 8
#else
#define WISP_MAX_TEXT 4000
#define WISP_MAX_VALUES 32
#endif
/* Spans nested deeper than this are counted as lost. */
#define WISP_MAX_DEPTH 262144

/* ---- Spans ---------------------------------------------------------------------------------- */

/* A span from here to the end of the block. In C these need GCC or Clang.
 * Reports group a formatted span by its format, and a bare "%s" or "%.*s" by its text. */
#define WISP_SCOPE(name) WISPI_SCOPE(WISPI_UNIQUE, "" name "")
#define WISP_SCOPEF(...) WISPI_SCOPEF(WISPI_UNIQUE, __VA_ARGS__)
#define WISP_FUNC() WISPI_SCOPE(WISPI_UNIQUE, __func__)

/* A span up to the matching WISP_END on the same thread. An end with no begin is ignored, and a
 * begin with no end is closed by the scope around it; `wisp report` points out both. */
#define WISP_BEGIN(name) WISPI_BEGIN("" name "")
#define WISP_BEGINF(...) WISPI_BEGINF(__VA_ARGS__)
#define WISP_BEGIN_FUNC() WISPI_BEGIN(__func__)
#define WISP_END() WISPI_END()

/* ---- On the innermost open span ------------------------------------------------------------- */

/* Arguments and work read no clock: they have the time of the event before. If a key is given
 * twice, the last value is the span's. A string may be NULL. */
#define WISP_ARG_INT(key, value) WISPI_DETAIL("" key "", wisp_arg_int, WISPI_CAST(int64_t, value))
#define WISP_ARG_FLOAT(key, value)                                                                 \
    WISPI_DETAIL("" key "", wisp_arg_float, WISPI_CAST(double, value))
#define WISP_ARG_STR(key, value) WISPI_ARG_STR("" key "", value)
#define WISP_NOTE(...) WISPI_NOTE(__VA_ARGS__)

/* Adds to the work that the span did. Reports show it as a rate: "bytes" in GB/s, "flop" in
 * GFLOP/s, and any other unit by its name. */
#define WISP_WORK(unit, amount) WISPI_DETAIL("" unit "", wisp_work, WISPI_CAST(double, amount))

/* ---- Points in time ------------------------------------------------------------------------- */

#define WISP_MARK(...) WISPI_MARK(__VA_ARGS__)

/* The current value of something in this process. Integers and doubles are kept exactly. */
#define WISP_COUNTER(name, value) WISPI_COUNTER("" name "", value)

/* ---- Frames --------------------------------------------------------------------------------- */

/* Ends the frame before, if any, and begins the next. Frames are numbered from 0, also while
 * paused. These are in the set "frame". */
#define WISP_FRAME() WISPI_FRAME(wisp_frame, "frame")

/* A set of frames with gaps between them. They do not overlap, and may end on any thread. */
#define WISP_FRAME_BEGIN(set) WISPI_FRAME(wisp_frame_begin, "" set "")
#define WISP_FRAME_END(set) WISPI_FRAME(wisp_frame_end, "" set "")

/* ---- Fibers --------------------------------------------------------------------------------- */

/* An id or a key is an integer or a pointer: any 64 bits, which mean nothing to other processes. */

/* From here on, this thread's spans are those of the fiber, until the next switch. Id 0 is the
 * thread's own stack. Call it just before the real switch. A fiber may move between threads.
 * These three are recorded while paused, but not in a signal handler that interrupts an event. */
#define WISP_FIBER_SWITCH(id) WISPI_FIBER_SWITCH(WISPI_KEY(id))
#define WISP_FIBER_NAME(id, ...) WISPI_FIBER_NAME(WISPI_KEY(id), __VA_ARGS__)
/* Frees the fiber's memory, and its id for a new one. It may be the one that is running. */
#define WISP_FIBER_END(id) WISPI_FIBER_END(WISPI_KEY(id))

/* ---- Async spans ---------------------------------------------------------------------------- */

/* These overlap freely and end on any thread. An end or an argument goes to the latest open span
 * with its id and WISP_CATEGORY. It is recorded even while paused, and is ignored if there is none.
 */
#define WISP_ASYNC_BEGIN(id, ...) WISPI_ASYNC_BEGIN(WISPI_KEY(id), __VA_ARGS__)
#define WISP_ASYNC_END(id) WISPI_ASYNC_END(WISPI_KEY(id))
#define WISP_ASYNC_SCOPE(id, ...) WISPI_ASYNC_SCOPE(WISPI_UNIQUE, WISPI_KEY(id), __VA_ARGS__)
#define WISP_ASYNC_ARG_INT(id, key, value)                                                         \
    WISPI_ASYNC_ARG(WISPI_KEY(id), "" key "", wisp_async_arg_int, WISPI_CAST(int64_t, value))
#define WISP_ASYNC_ARG_FLOAT(id, key, value)                                                       \
    WISPI_ASYNC_ARG(WISPI_KEY(id), "" key "", wisp_async_arg_float, WISPI_CAST(double, value))
#define WISP_ASYNC_ARG_STR(id, key, value) WISPI_ASYNC_ARG_STR(WISPI_KEY(id), "" key "", value)

/* ---- Dependencies --------------------------------------------------------------------------- */

/* A datum is a name and a key. A write makes a new version of it: record that before other threads
 * can see it. A read ties the open span, or else the next one to begin, to the latest write. */
#define WISP_WRITE(name, key) WISPI_FLOW(wisp_write, "" name "", WISPI_KEY(key))
#define WISP_READ(name, key) WISPI_FLOW(wisp_read, "" name "", WISPI_KEY(key))
#define WISP_READ_NEXT(name, key) WISPI_FLOW(wisp_read_next, "" name "", WISPI_KEY(key))

/* For a queue: each receive is tied to the oldest send that no other receive has had. */
#define WISP_SEND(name, key) WISPI_FLOW(wisp_send, "" name "", WISPI_KEY(key))
#define WISP_RECEIVE(name, key) WISPI_FLOW(wisp_receive, "" name "", WISPI_KEY(key))

/* The same, for a queue whose name and key mean one thing in all processes and files. Record the
 * send before the message leaves, and the receive after it has come. */
#define WISP_SEND_SHARED(name, key)                                                                \
    WISPI_FLAGGED_FLOW(WISPI_SITE_SHARED, wisp_send, "" name "", WISPI_KEY(key))
#define WISP_RECEIVE_SHARED(name, key)                                                             \
    WISPI_FLAGGED_FLOW(WISPI_SITE_SHARED, wisp_receive, "" name "", WISPI_KEY(key))

/* A span that counts as waiting, not work. A wake with its name and key says who ended it. */
#define WISP_WAIT_BEGIN(name, key) WISPI_WAIT_BEGIN("" name "", WISPI_KEY(key))
#define WISP_WAIT_END() WISPI_END()
#define WISP_WAKE(name, key) WISPI_FLOW(wisp_wake, "" name "", WISPI_KEY(key))

/* ---- Your own allocators -------------------------------------------------------------------- */

/* A block of a pool, for `wisp heap`. Record it once it is taken, and its free before it is given
 * back. An address is a pointer or an integer, and zero is ignored. Frees go on while paused. */
#define WISP_ALLOC(pool, address, size)                                                            \
    WISPI_ALLOCATION("" pool "", WISPI_KEY(address), WISPI_CAST(uint64_t, size))
#define WISP_FREE(pool, address) WISPI_RELEASE_BLOCK("" pool "", WISPI_KEY(address))

/* ---- Labels --------------------------------------------------------------------------------- */

/* Labels are recorded while paused, but not while stopped. The last one given wins.
 * A thread keeps its name and order for later recordings. Lower orders are shown first. */
#define WISP_THREAD_NAME(...) WISPI_THREAD_NAME(__VA_ARGS__)
#define WISP_THREAD_ORDER(order) WISPI_THREAD_ORDER(order)

/* A fact about the whole run, shown by `wisp info`. */
#define WISP_INFO(key, ...) WISPI_INFO("" key "", __VA_ARGS__)

/* An expression: would a span that began here, in this WISP_CATEGORY, be recorded? */
#define WISP_ENABLED() WISPI_ENABLED()

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Control -------------------------------------------------------------------------------- */

/* Control functions return one of these. They may be called from any thread. */
enum {
    WISP_OK = 0,
    WISP_ERROR_INVALID = 1,   /* An option or a list of categories makes no sense. */
    WISP_ERROR_RECORDING = 2, /* wisp_start was called twice with no wisp_stop between. */
    WISP_ERROR_STOPPED = 3,   /* Nothing is being recorded. */
    WISP_ERROR_OUTPUT = 4,    /* The trace could not be written; stderr has the cause. */
    WISP_ERROR_MEMORY = 5
};

/* NULL or zero means the default. */
typedef struct wisp_options {
    /* The size of this structure. C and C++ leave it zero, since wisp_start passes it for them. */
    size_t size;

    /* The file to write, "trace.wisp" by default. %p is the process id, %h the host, %% a percent
     * sign. A name that ends in .json gives Chrome JSON at wisp_stop or exit. */
    const char *path;
    /* As for wisp_set_categories. */
    const char *categories;
    /* The file stops growing at this many bytes, and what does not fit is counted as lost. */
    uint64_t limit;

    /* Instead of a file, fill this memory (4 KiB or more). It must last until wisp_stop, after
     * which its first wisp_buffer_used() bytes are a trace. */
    void *buffer;
    size_t buffer_size;

    /* Instead of a file, hand the trace's bytes to this function, which returns 0 if it took them.
     * It runs on whichever thread is recording, one call at a time, until wisp_stop returns. */
    int (*write)(void *context, const void *bytes, size_t size);

    /* Your own clock. Without ticks_per_second, its rate is measured against the system's.
     * A counter narrower than 64 bits must be read by some event at least once a lap. */
    uint64_t (*clock)(void *context);
    uint64_t ticks_per_second;
    uint32_t clock_bits;

    /* Wait for wisp_resume. */
    uint32_t paused;
    /* Passed to write and clock. */
    void *context;

    /* Keep only the newest events, in a file of this many bytes: from 64 KiB to 64 GiB. */
    uint64_t ring;

    /* On bare metal: call `write` only from wisp_flush and wisp_stop, never from an event. */
    uint32_t manual_flush;
} wisp_options;

/* A name with its place in the source, and a timeline that belongs to no thread. */
typedef struct wisp_site wisp_site;
typedef struct wisp_track wisp_track;

#ifndef WISPI_NO_RECORDER

/* Starts recording; `options` may be NULL. If WISP_OUT is set, as under `wisp record`, this joins
 * that recording instead, and takes only `categories` and `paused` from the options. */
WISP_API int wisp_start(const wisp_options *options);

/* Ends the recording; spans still open are marked so. Only a buffer or a write function needs
 * this call: a file is complete at every moment. wisp_start may follow. */
WISP_API int wisp_stop(void);

/* These apply to every process of the recording, and do not nest. */
WISP_API int wisp_pause(void);
WISP_API int wisp_resume(void);

/* Chooses categories by a list such as "net,db*" or "*,-io", where the last match wins and case
 * is ignored. NULL or "" chooses all. The list also serves as the default for later starts. */
WISP_API int wisp_set_categories(const char *list);

/* Copies the file's recording so far to `path`, "snapshot.wisp" by default, while other threads go
 * on. The path is read as in wisp_options, and what was there is kept as .old. For a .wisp file it
 * is safe in a signal handler. */
WISP_API int wisp_snapshot(const char *path);

#ifdef WISP_BARE_METAL
/* Hands the write function all full chunks, and what the calling core has recorded so far. If
 * another call is doing so, this returns at once. */
WISP_API int wisp_flush(void);
#endif

/* The bytes of wisp_options.buffer that the current or last recording has filled. */
WISP_API size_t wisp_buffer_used(void);

/* A static sentence for a control function's result. */
WISP_API const char *wisp_error_text(int error);

/* Between these, the calling thread's functions are not recorded by -finstrument-functions. Its
 * spans still are. They nest. To leave out one function, declare it WISP_NO_INSTRUMENT. */
WISP_API void wisp_suppress_calls(void);
WISP_API void wisp_allow_calls(void);

/* ---- Plain functions, for interpreters and other languages ---------------------------------- */

/* Text comes with its length in bytes, needs no terminator and is never read as a format.
 * A NULL site or track is skipped, like a span in a category that is off. */

/* Sites and tracks last as long as the process, whether or not it is recording, and equal
 * arguments give the same one. `file` and `category` may be NULL. NULL means out of memory. */
WISP_API wisp_site *wisp_site_create(const char *name, size_t name_size, const char *file,
                                     size_t file_size, uint32_t line, const char *category,
                                     size_t category_size);
WISP_API wisp_track *wisp_track_create(const char *name, size_t name_size);

/* Would a span at this site be recorded? With NULL: is recording on and not paused? */
WISP_API int wisp_enabled(wisp_site *site);

WISP_API void wisp_begin(wisp_site *site);
/* The span is shown as `text`, and grouped under the site's name. */
WISP_API void wisp_begin_text(wisp_site *site, const char *text, size_t size);
WISP_API void wisp_end(void);

WISP_API void wisp_arg_int(wisp_site *key, int64_t value);
WISP_API void wisp_arg_float(wisp_site *key, double value);
WISP_API void wisp_arg_str(wisp_site *key, const char *text, size_t size);
WISP_API void wisp_note(const char *text, size_t size);
WISP_API void wisp_work(wisp_site *unit, double amount);

/* With NULL text, the mark is shown as the site's name. */
WISP_API void wisp_mark(wisp_site *site, const char *text, size_t size);
WISP_API void wisp_counter_int(wisp_site *name, int64_t value);
WISP_API void wisp_counter_uint(wisp_site *name, uint64_t value);
WISP_API void wisp_counter_float(wisp_site *name, double value);

/* The site's name is the set's. */
WISP_API void wisp_frame(wisp_site *set);
WISP_API void wisp_frame_begin(wisp_site *set);
WISP_API void wisp_frame_end(wisp_site *set);

WISP_API void wisp_fiber_switch(uint64_t id);
WISP_API void wisp_fiber_name(uint64_t id, const char *text, size_t size);
WISP_API void wisp_fiber_end(uint64_t id);

/* With NULL text, the span is shown as the site's name. An end takes only its site's category. */
WISP_API void wisp_async_begin(wisp_site *site, uint64_t id, const char *text, size_t size);
WISP_API void wisp_async_end(wisp_site *site, uint64_t id);
WISP_API void wisp_async_arg_int(wisp_site *key, uint64_t id, int64_t value);
WISP_API void wisp_async_arg_float(wisp_site *key, uint64_t id, double value);
WISP_API void wisp_async_arg_str(wisp_site *key, uint64_t id, const char *text, size_t size);

WISP_API void wisp_write(wisp_site *name, uint64_t key);
WISP_API void wisp_read(wisp_site *name, uint64_t key);
WISP_API void wisp_read_next(wisp_site *name, uint64_t key);
WISP_API void wisp_send(wisp_site *name, uint64_t key);
WISP_API void wisp_receive(wisp_site *name, uint64_t key);
#ifndef WISP_BARE_METAL
WISP_API void wisp_send_shared(wisp_site *name, uint64_t key);
WISP_API void wisp_receive_shared(wisp_site *name, uint64_t key);
#endif
WISP_API void wisp_wake(wisp_site *name, uint64_t key);
WISP_API void wisp_wait_begin(wisp_site *name, uint64_t key);
WISP_API void wisp_wait_end(void);

/* The site's name is the pool's. */
WISP_API void wisp_alloc(wisp_site *pool, uint64_t address, uint64_t size);
WISP_API void wisp_free(wisp_site *pool, uint64_t address);

WISP_API void wisp_thread_name(const char *text, size_t size);
WISP_API void wisp_thread_order(int64_t order);
WISP_API void wisp_info(wisp_site *key, const char *text, size_t size);

/* Nanoseconds on the trace's time line: the system's monotonic clock, or your own clock if you
 * gave its rate. */
WISP_API uint64_t wisp_now(void);

/* A span that was timed elsewhere, such as on a GPU, in wisp_now's nanoseconds. These may come
 * late, in any order and from any thread. They nest by their times; one that only partly overlaps
 * another goes to a lane beside it. An end before the start is taken as the start. */
WISP_API void wisp_span_at(wisp_track *track, wisp_site *site, uint64_t start_ns, uint64_t end_ns);

#endif

#ifdef __cplusplus
}
#endif

#ifdef WISPI_NO_RECORDER
#include "wisp/disabled.h"
#define wisp_flush() WISPI_ZERO(0)
#else
#ifdef WISP_BARE_METAL
#include "wisp/bare_path.h"
#else
#include "wisp/fast_path.h"
#endif
#include "wisp/macros.h"
#endif

#include "wisp/web.h"

#if defined(WISP_BACKEND_HEADER) && !defined(WISP_DISABLE)
#include "wisp/backend.h"
#endif

#endif
