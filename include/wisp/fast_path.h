/* The part of the recorder that is compiled into the program's own files. A call site only asks
 * whether anything is recording. The rest is one function for each file, so that it stays in the
 * processor's caches however many sites there are. */
#ifndef WISPI_FAST_PATH_H
#define WISPI_FAST_PATH_H

#include "wisp/compiler.h"

/* The program's own globals may have the names of our locals. */
#ifdef WISPI_MSVC
#pragma warning(push)
#pragma warning(disable : 4459)
#else
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
#pragma GCC diagnostic ignored "-Wattributes" /* For WISPI_APART. */
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Raise this, and the suffix below, whenever wispi_writer, wispi_active_span or their rules change.
 * Copies of the recorder share the inlined path only if their layouts are equal. */
#define WISPI_LAYOUT 2
#define wispi_this_thread wispi_this_thread_2
#define wispi_seek_thread wispi_seek_thread_2
#define wispi_thread_offset wispi_thread_offset_2
#define wispi_awake wispi_awake_2

/* Every version of the recorder reads this, so its layout is fixed. The recorder never keeps a
 * pointer to one: its library may be unloaded. */
struct wisp_site {
    uint32_t stamp; /* Equals the control word while it is on, defined and has a short number. */
    uint32_t id;    /* Given at first use, for the life of the process. */
    uint32_t defined_in; /* The recording that has its name. */
    uint32_t flags;
    uint32_t line;
    uint32_t name_size;
    const char *name;
    const char *file;
    const char *category;
};

/* The format is parsed once, into how to fetch each value. */
typedef struct wispi_format_site {
    struct wisp_site site;
    uint16_t planned; /* Zero until the plan is ready. */
    uint16_t plan[32];
} wispi_format_site;

/* clang-format off */
#define WISPI_SITE(name, flags)                                                                    \
    {0, 0, 0, flags, WISPI_LINE, sizeof(name) - 1, name, __FILE__, WISP_CATEGORY}
#define WISPI_FORMAT_SITE(flags, ...)                                                              \
    {WISPI_SITE(WISPI_FORMAT_OF(__VA_ARGS__), WISPI_SITE_FORMAT | (flags)), 0, {0}}
/* clang-format on */

/* Low bits of the control word. Any change of categories changes its high bits. */
enum { WISPI_CONTROL_PAUSED = 1, WISPI_STAMP_OFF = 2 };

/* A scope's token is the depth of its span, or one of these. */
#define WISPI_TOKEN_NONE 0u
#define WISPI_TOKEN_SKIPPED 0xffffffffu

typedef struct wispi_active_span {
    uint64_t start;
    uint32_t owner;   /* Zero if WISP_END may close it, one for a scope, and more for a call. */
    uint32_t skipped; /* Begins directly inside it that were not recorded, and are still open. */
    uint32_t site;
} wispi_active_span;

/* One thread's position in its slot. A fork zeroes it, and all zeros fail every test below. */
typedef struct wispi_writer {
    uintptr_t state; /* The owner's ticket, which is odd; during an event, its stack position. */
    const uint32_t *control;
    unsigned char *chunk;
    uint64_t cursor;          /* Bytes used in the low half, events in the high half. */
    uint64_t last;            /* The tick of the last event. */
    wispi_active_span *stack; /* Entry 0 is a stop that nothing may close. */
    uint32_t limit;           /* Zeroed to make the next event take the slow path. */
    uint32_t depth;
    uint32_t max_depth;
} wispi_writer;

typedef struct wispi_thread_cache {
    wispi_writer *writer; /* Never NULL, and never unmapped. */
    uintptr_t ticket;
    uintptr_t missed_begin; /* A begin went uncounted, so a lone end is no mistake. */
} wispi_thread_cache;

extern WISPI_COPY_LOCAL wispi_thread_cache wispi_thread_2;
extern WISPI_EXPORTED const uint32_t *wispi_awake;

/* A NULL site begins a skipped span. A token of WISPI_TOKEN_NONE is a WISP_END at `where`. */
WISP_API uint32_t wispi_begin_slow(struct wisp_site *site);
WISP_API void wispi_end_slow(uint32_t token, struct wisp_site *where);
WISP_API int wispi_in_span_slow(void);

enum {
    WISPI_CURSOR_OFFSET = 56,
    WISPI_BEGIN_DELTA_BITS = 14,
    WISPI_END_DELTA_BITS = 15,
    WISPI_SHORT_SITE_BITS = 16,
    /* The slow path lets ends run this far past the limit, so that a full slot is written between
     * spans. */
    WISPI_END_SLACK = 64
};
#define WISPI_ONE_EVENT (UINT64_C(1) << 32)

#ifdef WISPI_LAZY_LOCALS
WISP_API wispi_thread_cache *wispi_seek_thread(void);
extern intptr_t wispi_thread_offset; /* From the thread pointer, or zero if it must be sought. */
#endif

#ifdef WISPI_SOUGHT_LOCALS
#define wispi_thread (*wispi_this_thread())
#else
#define wispi_thread WISPI_MINE(wispi_thread_2)
#endif

/* A fiber may resume on another thread, so the compiler must not keep this address across a call.
 * On x86 with glibc it is not an address but a segment. A DLL cannot export such a variable. */
#ifdef _WIN32
WISP_API wispi_thread_cache *wispi_this_thread(void);
#elif defined(WISPI_SOUGHT_LOCALS)
WISPI_INLINE wispi_thread_cache *wispi_this_thread(void)
{
#ifdef WISPI_FIXED_LOCALS
    intptr_t offset = WISPI_LOAD(&wispi_thread_offset);
    void *cache = wispi_thread_pointer() + offset;
    if (WISPI_LIKELY(offset))
        return WISPI_CAST(wispi_thread_cache *, cache);
#endif
    return wispi_seek_thread();
}
#elif defined(__GLIBC__) && (defined(__x86_64__) || defined(__i386__))
WISPI_INLINE wispi_thread_cache *wispi_this_thread(void)
{
    return &wispi_thread;
}
#else
static WISPI_NOINLINE WISPI_UNUSED WISP_NO_INSTRUMENT wispi_thread_cache *wispi_this_thread(void)
{
    wispi_thread_cache *cache = &wispi_thread;
    __asm__ __volatile__("" : "+r"(cache));
    return cache;
}
#endif

WISPI_INLINE wispi_writer *wispi_my_writer(uintptr_t *ticket)
{
    const wispi_thread_cache *cache = wispi_this_thread();
    wispi_writer *writer = cache->writer;
    *ticket = cache->ticket;
    return writer;
}

/* These three read what other threads and signal handlers change. */
#ifdef WISPI_COMPARE_SHARED
WISPI_INLINE int wispi_is_below(uint32_t value, const uint32_t *limit)
{
    int result;
    WISPI_COMPARE_SHARED(result, limit, "a", value);
    return result;
}

WISPI_INLINE int wispi_holds(const uintptr_t *state, uintptr_t value)
{
    int result;
    WISPI_COMPARE_SHARED(result, state, "e", value);
    return result;
}

WISPI_INLINE int wispi_equals(const uint32_t *word, uint32_t value)
{
    int result;
    WISPI_COMPARE_SHARED(result, word, "e", value);
    return result;
}
#else
#define wispi_is_below(value, limit) ((value) < WISPI_LOAD(limit))
#define wispi_holds(state, value) (WISPI_LOAD(state) == (value))
#define wispi_equals(word, value) (WISPI_ACQUIRE(word) == (value))
#endif

WISPI_INLINE int wispi_is_awake(void)
{
    const uint32_t *awake = WISPI_LOAD(&wispi_awake);
    return !wispi_equals(awake, 0);
}

WISPI_INLINE uint64_t *wispi_published_cursor(unsigned char *chunk)
{
    void *field = chunk + WISPI_CURSOR_OFFSET;
    return WISPI_CAST(uint64_t *, field);
}

/* The event is in the file from this store on. */
WISPI_INLINE void wispi_publish(wispi_writer *writer, unsigned char *chunk, uint64_t cursor)
{
    writer->cursor = cursor;
    WISPI_RELEASE(wispi_published_cursor(chunk), cursor);
}

WISPI_INLINE wispi_active_span *wispi_innermost(const wispi_writer *writer)
{
    return writer->stack + writer->depth;
}

/* Is it this owner's, with no skipped begin open in it? */
WISPI_INLINE int wispi_may_end(const wispi_active_span *frame, uint32_t owner)
{
    uint64_t owner_and_skipped;
    WISPI_MEMCPY(&owner_and_skipped, &frame->owner, sizeof owner_and_skipped);
    return owner_and_skipped == owner;
}

/* Fills all but the start of the frame above this depth, for which there must be room. */
WISPI_INLINE wispi_active_span *wispi_prepare_frame(wispi_writer *writer, size_t depth,
                                                    uint32_t site, uint32_t owner)
{
    wispi_active_span *frame = writer->stack + depth;
    uint64_t owner_and_skipped = owner; /* One store, where GCC would use a vector register. */
    WISPI_MEMCPY(&frame[1].owner, &owner_and_skipped, sizeof owner_and_skipped);
    frame[1].site = site;
    return frame + 1;
}

/* Returns the new depth. */
WISPI_INLINE uint32_t wispi_push(wispi_writer *writer, uint32_t site, uint64_t now, uint32_t owner)
{
    wispi_prepare_frame(writer, writer->depth, site, owner)->start = now;
    return ++writer->depth;
}

WISPI_INLINE int wispi_begin_is_short(uint32_t site, uint64_t delta)
{
    return delta < 1u << WISPI_BEGIN_DELTA_BITS && site < 1u << WISPI_SHORT_SITE_BITS;
}

WISPI_INLINE uint32_t wispi_short_begin(uint32_t site, uint64_t delta)
{
    return (site << 16) + WISPI_CAST(uint32_t, delta) * 4 + 1; /* Sums take fewer instructions. */
}

WISPI_INLINE uint16_t wispi_short_end(uint64_t delta)
{
    return WISPI_CAST(uint16_t, delta << 1);
}

/* Reads the clock on a writer that is marked busy.
 *
 * The clock is read before the limit. A signal handler that finds the writer busy zeroes the
 * limit, so either this event is older than the handler's, or it gives way to them. */
WISPI_INLINE uint64_t wispi_time_event(void)
{
    uint64_t now;
    WISPI_BARRIER();
    now = wispi_cpu_ticks();
    WISPI_BARRIER();
    return now;
}

/* Marks an idle writer busy, and reads the clock. */
WISPI_INLINE uint64_t wispi_begin_event(wispi_writer *writer)
{
    wispi_store_stack_position(&writer->state);
    return wispi_time_event();
}

/* Writes an event that is this long after the last one, if the chunk has room. */
WISPI_INLINE int wispi_append_short(wispi_writer *writer, uint64_t delta, const void *word,
                                    uint32_t size)
{
    uint64_t step = WISPI_ONE_EVENT + size;
    unsigned char *chunk;
    uint32_t used;
    WISPI_MEMCPY(&used, &writer->cursor, sizeof used); /* GCC would load it all, and then cut it. */
    if (WISPI_UNLIKELY(!wispi_is_below(used, &writer->limit)))
        return 0;
    writer->last += delta;
    chunk = writer->chunk;
    WISPI_MEMCPY(chunk + used, word, size);
#ifdef WISPI_ADD_AND_RELEASE
    writer->cursor += step;
    WISPI_ADD_AND_RELEASE(wispi_published_cursor(chunk), step);
#else
    wispi_publish(writer, chunk, writer->cursor + step);
#endif
    return 1;
}

/* Reads the clock, and writes a four-byte begin and returns its depth, or returns 0. The site's
 * number must fit. The order of these steps leaves few values in registers at once. */
WISPI_INLINE uint32_t wispi_put_short_begin(wispi_writer *writer, uint32_t site, uint32_t owner)
{
    size_t depth = writer->depth;
    wispi_active_span *frame;
    uint64_t delta;
    uint32_t word;
    if (WISPI_UNLIKELY(depth >= writer->max_depth))
        return 0;
    frame = wispi_prepare_frame(writer, depth, site, owner);
    delta = (frame->start = wispi_time_event()) - writer->last;
    word = wispi_short_begin(site, delta);
    if (WISPI_UNLIKELY(delta >= 1u << WISPI_BEGIN_DELTA_BITS ||
                       !wispi_append_short(writer, delta, &word, sizeof word)))
        return 0;
    return writer->depth = WISPI_CAST(uint32_t, depth) + 1;
}

/* Writes a two-byte end of the innermost span, or returns 0. */
WISPI_INLINE int wispi_put_short_end(wispi_writer *writer, uint64_t now)
{
    uint64_t delta = now - writer->last;
    uint16_t word = wispi_short_end(delta);
    if (WISPI_UNLIKELY(delta >= 1u << WISPI_END_DELTA_BITS ||
                       !wispi_append_short(writer, delta, &word, sizeof word)))
        return 0;
    writer->depth--;
    return 1;
}

/* The same two, on an idle writer. */
WISPI_INLINE uint32_t wispi_try_begin(wispi_writer *writer, uintptr_t ticket, uint32_t site,
                                      uint32_t owner)
{
    uint32_t depth;
    wispi_store_stack_position(&writer->state);
    WISPI_BARRIER();
    depth = wispi_put_short_begin(writer, site, owner);
    WISPI_RELEASE(&writer->state, ticket);
    return depth;
}

WISPI_INLINE int wispi_try_end(wispi_writer *writer, uintptr_t ticket)
{
    int done = wispi_put_short_end(writer, wispi_begin_event(writer));
    WISPI_RELEASE(&writer->state, ticket);
    return done;
}

WISPI_INLINE int wispi_is_idle(const wispi_writer *writer, uintptr_t ticket)
{
    return wispi_holds(&writer->state, ticket);
}

WISPI_INLINE uint32_t wispi_control(const wispi_writer *writer)
{
    const uint32_t *control = WISPI_LOAD(&writer->control);
    return WISPI_LOAD(control);
}

WISPI_INLINE int wispi_is_off(uint32_t stamp, uint32_t control)
{
    return (control & WISPI_CONTROL_PAUSED) || stamp == (control | WISPI_STAMP_OFF);
}

WISPI_INLINE uint32_t wispi_begin_asleep(int scoped)
{
    if (!scoped)
        wispi_this_thread()->missed_begin = 1;
    return WISPI_TOKEN_NONE;
}

/* Counts a begin that is not recorded, or with a step of -1 takes one back if there is any. The
 * writer is marked busy, since a signal handler might move its stack. */
WISPI_INLINE int wispi_count_skipped(wispi_writer *writer, uintptr_t ticket, int step)
{
    wispi_active_span *frame;
    int done;
    wispi_store_stack_position(&writer->state);
    WISPI_BARRIER();
    frame = wispi_innermost(writer);
    done = step > 0 || frame->skipped;
    if (done)
        frame->skipped += WISPI_CAST(uint32_t, step);
    WISPI_RELEASE(&writer->state, ticket);
    return done;
}

WISPI_INLINE uint32_t wispi_begin_awake(struct wisp_site *site, uint32_t owner)
{
    uintptr_t ticket;
    wispi_writer *writer = wispi_my_writer(&ticket);
    if (WISPI_LIKELY(wispi_is_idle(writer, ticket))) {
        uint32_t control = wispi_control(writer), depth;
        if (WISPI_LIKELY(wispi_equals(&site->stamp, control))) {
            if (WISPI_LIKELY(depth = wispi_try_begin(writer, ticket, site->id, owner)))
                return depth;
        } else if (wispi_is_off(WISPI_LOAD(&site->stamp), control)) {
            (void)wispi_count_skipped(writer, ticket, 1);
            return WISPI_TOKEN_SKIPPED;
        }
    }
    return wispi_begin_slow(site);
}

WISPI_INLINE void wispi_end_awake(struct wisp_site *where)
{
    uintptr_t ticket;
    wispi_writer *writer = wispi_my_writer(&ticket);
    if (WISPI_UNLIKELY(!wispi_is_idle(writer, ticket) ||
                       !(WISPI_LIKELY(wispi_may_end(wispi_innermost(writer), 0))
                             ? wispi_try_end(writer, ticket)
                             : wispi_count_skipped(writer, ticket, -1))))
        wispi_end_slow(WISPI_TOKEN_NONE, where);
}

WISPI_APART uint32_t wispi_write_begin(struct wisp_site *site)
{
    return wispi_begin_awake(site, 0);
}

WISPI_APART void wispi_write_end(struct wisp_site *where)
{
    wispi_end_awake(where);
}

WISPI_APART uint32_t wispi_write_scope_begin(struct wisp_site *site)
{
    return wispi_begin_awake(site, 1);
}

WISPI_APART void wispi_write_scope_end(uint32_t token)
{
    uintptr_t ticket;
    wispi_writer *writer = wispi_my_writer(&ticket);
    if (WISPI_UNLIKELY(
            !wispi_is_idle(writer, ticket) ||
            !(WISPI_LIKELY(token == writer->depth)
                  ? wispi_try_end(writer, ticket)
                  : token == WISPI_TOKEN_SKIPPED && wispi_count_skipped(writer, ticket, -1))))
        wispi_end_slow(token, WISPI_NULL);
}

WISPI_APART uint32_t wispi_write_skipped_begin(void)
{
    uintptr_t ticket;
    wispi_writer *writer = wispi_my_writer(&ticket);
    if (!wispi_is_idle(writer, ticket))
        return wispi_begin_slow(WISPI_NULL);
    (void)wispi_count_skipped(writer, ticket, 1);
    return WISPI_TOKEN_SKIPPED;
}

/* ---- What stands at a call site ---- */

WISPI_INLINE uint32_t wispi_begin(struct wisp_site *site, int scoped)
{
    if (!wispi_is_awake())
        return wispi_begin_asleep(scoped);
    return scoped ? wispi_write_scope_begin(site) : wispi_write_begin(site);
}

/* The begin of a formatted span that is not wanted. */
WISPI_INLINE uint32_t wispi_skip(int scoped)
{
    return wispi_is_awake() ? wispi_write_skipped_begin() : wispi_begin_asleep(scoped);
}

WISPI_INLINE void wispi_end(struct wisp_site *where)
{
    if (wispi_is_awake())
        wispi_write_end(where);
}

WISPI_INLINE void wispi_end_scope(const uint32_t *token)
{
    if (*token != WISPI_TOKEN_NONE)
        wispi_write_scope_end(*token);
}

/* These two decide whether a macro evaluates its arguments. */
WISPI_INLINE int wispi_wants(struct wisp_site *site)
{
    const wispi_writer *writer;
    uintptr_t ticket;
    if (!wispi_is_awake())
        return 0;
    writer = wispi_my_writer(&ticket);
    if (WISPI_LIKELY(wispi_is_idle(writer, ticket))) {
        uint32_t control = wispi_control(writer), stamp = WISPI_LOAD(&site->stamp);
        if (stamp == control || wispi_is_off(stamp, control))
            return stamp == control;
    }
    return wisp_enabled(site);
}

WISPI_INLINE int wispi_in_span(void)
{
    const wispi_writer *writer;
    uintptr_t ticket;
    if (!wispi_is_awake())
        return 0;
    writer = wispi_my_writer(&ticket);
    if (WISPI_LIKELY(wispi_is_idle(writer, ticket))) {
        if (!writer->depth || wispi_innermost(writer)->skipped)
            return 0;
        if (WISPI_LIKELY(WISPI_LOAD(&writer->limit)))
            return 1;
    }
    return wispi_in_span_slow();
}

#ifdef __cplusplus
}
#endif

#ifdef WISPI_MSVC
#pragma warning(pop)
#else
#pragma GCC diagnostic pop
#endif

#endif
