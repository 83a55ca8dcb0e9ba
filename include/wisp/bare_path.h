/* The part of the bare-metal recorder that is inlined at each call site. */
#ifndef WISPI_BARE_PATH_H
#define WISPI_BARE_PATH_H

#include "wisp/board.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"

#ifdef __cplusplus
extern "C" {
#endif

struct wisp_site {
    uint16_t stamp; /* Its id while its category is on, and otherwise zero. */
    uint16_t id;    /* Zero until its name is in the recording. Odd for a scope. */
    unsigned is_off : 1, flags : 7, line : 24;
    const char *name, *file, *category;
    struct wisp_site *next; /* Among those that have been used. */
};

typedef struct wispi_format_site {
    struct wisp_site site;
    uint16_t planned;
    uint16_t plan[WISP_MAX_VALUES];
} wispi_format_site;

/* Folders would only take up flash. */
#ifdef __FILE_NAME__
#define WISPI_FILE __FILE_NAME__
#else
#define WISPI_FILE __FILE__
#endif

/* clang-format off */
#define WISPI_SITE(name, flags) {0, 0, 0, flags, __LINE__, name, WISPI_FILE, WISP_CATEGORY, WISPI_NULL}
#define WISPI_FORMAT_SITE(flags, ...)                                                              \
    {WISPI_SITE(WISPI_FORMAT_OF(__VA_ARGS__), WISPI_SITE_FORMAT | (flags)), 0, {0}}
/* clang-format on */

/* A scope's token is its site's id, or one of these. No frame has them as its key. */
enum { WISPI_TOKEN_NONE = 0, WISPI_TOKEN_SKIPPED = 2 };

/* An open span. These grow down from the end of the slot, so one test finds room for both a
 * begin and its frame, and an end always has room. */
typedef struct wispi_active_span {
    uint32_t key; /* Even if WISP_END may close it: then it is a site's id. */
    uint32_t low;
    uint32_t high; /* The start's high half plus one, or zero if `low` is still a raw reading. */
} wispi_active_span;

/* This lies in a slot, just before the chunk. A reader of the memory takes the chunk's size from
 * it, so the inlined path need not write the chunk's header. */
typedef struct wispi_head {
    uint32_t origin; /* The chunk's address. */
    uint32_t last;   /* The clock's reading at the last event. */
    unsigned char *at;
    unsigned char *limit; /* The innermost frame, less the slack. */
    uint32_t use, sent;
} wispi_head;

enum {
    WISPI_CURSOR_OFFSET = 56,
    WISPI_BEGIN_DELTA_BITS = 14,
    WISPI_END_DELTA_BITS = 15,
    WISPI_END_SLACK = 40
};

/* For each core, its own slot and its handlers'; or else a head that fails the tests below. */
extern wispi_head *wispi_linked[2 * WISP_CORES];
extern uint64_t (*wispi_clock)(void *context);
extern void *wispi_context;
/* Zero when stopped, one when paused, and two when recording. */
extern volatile uint8_t wispi_awake;

WISP_API uint32_t wispi_begin_slow(struct wisp_site *site);
WISP_API uint32_t wispi_skip(int scoped);
WISP_API void wispi_end_slow(struct wisp_site *where);
WISP_API void wispi_end_scope_slow(uint32_t token);
WISP_API int wispi_in_span(void);

/* Inlined, a span takes about 130 bytes of code. */
#if defined(__OPTIMIZE__) && !defined(__OPTIMIZE_SIZE__)
#define WISPI_AT_CALL_SITE WISPI_INLINE
#else
#define WISPI_AT_CALL_SITE static WISPI_NOINLINE WISPI_UNUSED WISP_NO_INSTRUMENT
#endif

typedef uint16_t __attribute__((may_alias)) wispi_half;

WISPI_INLINE void *wispi_offset(void *base, uint32_t bytes)
{
    return WISPI_CAST(char *, base) + bytes;
}

WISPI_INLINE wispi_active_span *wispi_top_of(const wispi_head *head)
{
    return WISPI_CAST(wispi_active_span *, wispi_offset(head->limit, WISPI_END_SLACK));
}

WISPI_INLINE uint32_t wispi_running_track(void)
{
    return 2 * WISP_CORE() + ((0u - WISPI_CAST(uint32_t, WISP_IN_INTERRUPT())) >> 31);
}

WISPI_INLINE uint32_t wispi_reading(void)
{
#ifdef WISP_CLOCK
    return WISPI_CAST(uint32_t, WISP_CLOCK());
#else
    return WISPI_CAST(uint32_t, wispi_clock(wispi_context));
#endif
}

WISPI_INLINE int wispi_is_awake(void)
{
    return wispi_awake != 0;
}

/* With interrupts masked: adds a frame, whose key is there already, unless the time since the last
 * event is too long for a short begin. A narrow counter that has wrapped gives a long time. */
WISPI_INLINE int wispi_try_push(wispi_head *head, unsigned char *limit, uint32_t *delta)
{
    wispi_active_span *frame =
        WISPI_CAST(wispi_active_span *, wispi_offset(limit, WISPI_END_SLACK)) - 1;
    uint32_t now = frame->low = wispi_reading();
    *delta = now - head->last;
    frame->high = *delta >> WISPI_BEGIN_DELTA_BITS;
    if (WISPI_UNLIKELY(*delta >> WISPI_BEGIN_DELTA_BITS))
        return 0;
    head->last = now;
    head->limit = limit - sizeof *frame;
    return 1;
}

/* The order of these stores keeps few values alive, since the smallest cores have 8 registers. */
WISPI_AT_CALL_SITE uint32_t wispi_begin(struct wisp_site *site, int scoped)
{
    uint32_t mask = WISP_MASK_INTERRUPTS(), id = site->stamp, delta;
    wispi_head *head = wispi_linked[wispi_running_track()];
    unsigned char *at = head->at, *limit = head->limit;
    (void)scoped;
    if (WISPI_LIKELY(id && at < limit)) {
        wispi_half *out = WISPI_CAST(wispi_half *, wispi_offset(at, 0));
        wispi_top_of(head)[-1].key = id;
        out[1] = WISPI_CAST(uint16_t, id);
        if (WISPI_LIKELY(wispi_try_push(head, limit, &delta))) {
            out[0] = WISPI_CAST(uint16_t, 4 * delta + 1);
            WISPI_BARRIER();
            head->at = at + 4;
            WISP_RESTORE_INTERRUPTS(mask);
            return id;
        }
    }
    WISP_RESTORE_INTERRUPTS(mask);
    return wispi_begin_slow(site);
}

/* Ends the innermost span if it has this key, or without `by_key` if WISP_END may close it. */
WISPI_INLINE int wispi_try_end(uint32_t key, int by_key)
{
    uint32_t mask = WISP_MASK_INTERRUPTS();
    wispi_head *head = wispi_linked[wispi_running_track()];
    unsigned char *limit = head->limit;
    uint32_t open = wispi_top_of(head)->key;
    if (WISPI_LIKELY(by_key ? open == key : !(open & 1))) {
        uint32_t now = wispi_reading(), delta = now - head->last;
        if (WISPI_LIKELY(!(delta >> WISPI_END_DELTA_BITS))) {
            unsigned char *at;
            head->last = now;
            head->limit = limit + sizeof(wispi_active_span);
            WISPI_BARRIER();
            at = head->at;
            *WISPI_CAST(wispi_half *, wispi_offset(at, 0)) = WISPI_CAST(uint16_t, delta << 1);
            WISPI_BARRIER();
            head->at = at + 2;
            WISP_RESTORE_INTERRUPTS(mask);
            return 1;
        }
    }
    WISP_RESTORE_INTERRUPTS(mask);
    return 0;
}

WISPI_AT_CALL_SITE void wispi_end(struct wisp_site *where)
{
    if (!wispi_try_end(0, 0))
        wispi_end_slow(where);
}

WISPI_AT_CALL_SITE void wispi_end_scope(const uint32_t *token)
{
    uint32_t key = *token;
    if (!wispi_try_end(key, 1))
        wispi_end_scope_slow(key);
}

WISPI_INLINE int wispi_wants(struct wisp_site *site)
{
    return wispi_awake > 1 && (site->stamp || wisp_enabled(site));
}

WISP_API int wispi_start_board(const wisp_options *options, uint32_t slot_size, uint64_t mask);

/* Eight slots at least, if they can be large enough. One that is sent is short, since damage on
 * the line costs a whole chunk. */
WISPI_INLINE uint32_t wispi_slot_size_for(const wisp_options *options)
{
    size_t eighth = (options->buffer_size - 192) / 64 * 8, most = options->write ? 1024 : 4096;
    return WISPI_CAST(uint32_t, eighth < 544 ? 544 : eighth < most ? eighth : most);
}

/* Inlined, so that constant options cost no checks, and link no matching of categories. */
WISPI_INLINE int wispi_start(const wisp_options *options, size_t size)
{
    uint32_t bits = options && options->clock_bits ? options->clock_bits : 64;
    (void)size;
    if (!options || !options->buffer || WISPI_KEY(options->buffer) & 7 ||
        options->buffer_size < 4096 || !options->clock || !options->ticks_per_second || bits < 16 ||
        bits > 64)
        return WISP_ERROR_INVALID;
    if (options->categories && !wispi_is_awake() && wisp_set_categories(options->categories))
        return WISP_ERROR_INVALID;
    return wispi_start_board(options, wispi_slot_size_for(options), UINT64_MAX >> (64 - bits));
}

#ifdef __cplusplus
}
#endif

#pragma GCC diagnostic pop

#endif
