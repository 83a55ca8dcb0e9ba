/* A chunk does not list the kinds of event in it. But all except begins and ends are long events,
 * whose first word stands out, so the short events between them are passed over undecoded. */
#include "query/skim.h"

#include "base/memory.h"

/* Has the lowest bit of each of four words. */
#define LOW_BITS UINT64_C(0x0001000100010001)

static inline uint64_t four_words_at(const unsigned char *at)
{
    uint64_t words;
    memcpy(&words, at, sizeof words);
    return words;
}

static inline uint64_t like_begins(uint64_t words)
{
    return words & ~(words >> 1) & LOW_BITS;
}

/* Marks those of four words that look like a long event's first, unless the two words before show
 * that it is a short begin's site. */
static inline uint64_t find_suspects(const unsigned char *at)
{
    uint64_t words = four_words_at(at);
    uint64_t sites = like_begins(four_words_at(at - 2)) & ~like_begins(four_words_at(at - 4));
    return words & words >> 1 & LOW_BITS & ~sites;
}

/* Only short events lie between `start` and `at`. Words that look like begins are begins and sites
 * by turns, so an odd number of them puts `at` on a site. */
static bool is_site(const unsigned char *start, const unsigned char *at)
{
    const unsigned char *first = at;
    while (first > start && wispi_is_short_begin(wispi_word_at(first - 2)))
        first -= 2;
    return (at - first) % 4;
}

/* Moves on to the next long event, or to the start of one of the last few events. */
static void skip_short_events(wispi_bytes *events)
{
    const unsigned char *at = events->at;
    while (events->end - at >= 8) {
        const unsigned char *start = at;
        if (!wispi_is_short_begin(wispi_word_at(at)) && !wispi_is_short_end(wispi_word_at(at)))
            break;
        at += wispi_is_short_end(wispi_word_at(at)) ? 2 : 4;
        if (at - events->at < 4) /* The search looks two words back. */
            continue;
        uint64_t suspects = 0;
        while (events->end - at >= 10 && !(suspects = find_suspects(at)))
            at += 8;
        at += suspects ? __builtin_ctzll(suspects) / 8 : 0;
        at += is_site(start, at) ? 2 : 0;
    }
    events->at = at;
}

/* Also says yes to what it does not understand, which a real reading then reports. */
static bool may_hold(wispi_bytes events, uint64_t kinds)
{
    wispi_raw_event event;
    for (;;) {
        skip_short_events(&events);
        if (!wispi_take_event(&events, &event))
            return events.at != events.end;
        if (kinds & KIND_BIT(event.kind) || !wispi_is_of_threads(event.kind))
            return true;
    }
}

/* Goes in time order, so that it reads no further than a reader would to find the first event. */
bool may_have_events(const wispi_trace *trace, uint64_t kinds, int64_t until)
{
    const uint64_t kernel_kinds =
        KIND_BIT(WISPI_SAMPLE) | KIND_BIT(WISPI_ON_CORE) | KIND_BIT(WISPI_OFF_CORE);
    wispi_array by_time = {0}, buffer = {0};
    bool is_found = false;
    for (size_t i = 0; i < trace->chunks.count; i++) {
        const wispi_chunk *chunk = wispi_chunk_at(trace, i);
        if (chunk->is_kernel)
            is_found = is_found || kinds & kernel_kinds;
        else if (chunk->stream && chunk->time <= until)
            wispi_heap_push(&by_time, (uint64_t)chunk->time, 0, i);
    }
    while (by_time.count && !is_found) {
        wispi_chunk *chunk = wispi_chunk_at(trace, (size_t)wispi_heap_pop(&by_time).item);
        wispi_bytes events;
        is_found = wispi_load_chunk(trace, chunk, &buffer, &events) && may_hold(events, kinds);
    }
    wispi_array_free(&by_time);
    wispi_array_free(&buffer);
    return is_found;
}
