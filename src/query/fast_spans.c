/* The fast loop of a scan. It does what the walk and the general loop would do for a run of short
 * events, with their state in registers, and stops at the first one that needs more. */
#include "base/memory.h"
#include "query/span_times.h"
#include "query/ticks.h"
#include "query/worker.h"

void flush_fast_spans(scan_worker *worker, uint32_t track)
{
    /* These have no arguments, so they fail every test of one. */
    if (worker->batched && !worker->plan->filter->tests.count)
        worker->plan->fast_spans(worker->state, track, worker->batch, worker->batched);
    worker->batched = 0;
}

static WISPI_NOINLINE void learn_site(scan_worker *worker, uint32_t id)
{
    uint32_t site = wispi_map_get(&worker->walk.trace->site_numbers, worker->known_for | id);
    if (worker->site_groups[site] == GROUP_BY_TEXT)
        return;
    worker->known[id] =
        (known_site){site, (places_late(worker->plan) ? NO_GROUP : worker->site_groups[site]) + 1};
    *WISPI_PUSH(uint32_t, worker->known_ids) = id;
}

static void forget_sites(scan_worker *worker)
{
    EACH (uint32_t, id, worker->known_ids)
        worker->known[*id].group = 0;
    worker->known_ids.count = 0;
    worker->known_for = worker->walk.site_key;
}

static inline bool is_plain(const wispi_span *span, size_t details, int64_t from)
{
    return !(span->flags | (uint64_t)(span->waited | span->unseen) | (span->details ^ details)) &&
           span->start >= from;
}

/* Fills the batch at most. Every level from the top down to `lowest` has a span on the stack.
 * It is inlined, so that each kind of scan has a loop with no test of `by_path`. Unless it
 * `is_exact`, it saves a test by stopping while the longest step would still be clear. */
WISPI_INLINE void take_run(scan_worker *worker, int64_t clear, const wispi_span *lowest,
                           bool by_path, bool is_exact)
{
    wispi_walk *walk = &worker->walk;
    const wispi_line line = walk->line;
    const int64_t event_ns = walk->event_ns, from = walk->range.from;
    const size_t details = walk->details.count;
    const unsigned char *at = walk->rest.at, *last = walk->rest.end - 6;
    wispi_span *top = wispi_top(walk);
    const wispi_span *highest =
        WISPI_AT(wispi_span, walk->stack, walk->stack.capacity / sizeof *top - 1);
    fast_span *out = worker->batch + worker->batched;
    uint32_t *open_counts = worker->open_counts.items,
             level_of_base = walk->level - (uint32_t)(top - lowest);
    int64_t ticks = (int64_t)(walk->tick - line.tick),
            end_of_clear = ticks + clear - (is_exact ? 0 : 1 << 16);

    while (at <= last && out < worker->batch + BATCH_SIZE && ticks < end_of_clear) {
        uint32_t word = wispi_word_at(at);
        int64_t duration, overhead = event_ns;
        if (wispi_is_short_end(word)) {
            if (top == lowest || !is_plain(top, details, from) ||
                (is_exact && ticks + wispi_end_delta(word) >= end_of_clear))
                break;
            at += 2;
            ticks += wispi_end_delta(word);
            duration = time_at(line, ticks) - top->start;
            if (!by_path)
                open_counts[top->tag]--;
            *out = (fast_span){by_path && top->marks ? NO_GROUP : (uint32_t)top->tag,
                               top->site,
                               duration,
                               self_time(duration, top->children),
                               top->marks ? 0 : duration,
                               top->overhead,
                               0};
            overhead = top->overhead + top->overhead_below;
            top--;
        } else {
            known_site known = worker->known[wispi_word_at(at + 2)];
            if (!wispi_is_short_begin(word) || !known.group--)
                break;
            uint32_t next = wispi_word_at(at + 4);
            if (!wispi_is_short_end(next) && top == highest)
                break;
            if (is_exact && ticks + wispi_begin_delta(word) +
                                    (wispi_is_short_end(next) ? wispi_end_delta(next) : 0) >=
                                end_of_clear)
                break;
            ticks += wispi_begin_delta(word);
            int64_t start = time_at(line, ticks);
            uint32_t tag = by_path ? path_into(worker, top->tag, known.group) : known.group;
            if (!wispi_is_short_end(next)) {
                uint32_t marks = by_path ? (known.group == NO_GROUP ? SPAN_TRANSPARENT : 0)
                                         : (open_counts[tag]++ ? SPAN_RECURSIVE : 0);
                clear_span(++top);
                top->start = start;
                top->overhead = event_ns;
                top->start_tick = line.tick + (uint64_t)ticks;
                top->details = details;
                top->site = known.site;
                top->level = level_of_base + (uint32_t)(top - lowest);
                top->marks = marks;
                top->tag = tag;
                at += 4;
                continue;
            }
            at += 6; /* A leaf never goes on the stack. */
            ticks += wispi_end_delta(next);
            duration = time_at(line, ticks) - start;
            *out = (fast_span){
                by_path && known.group == NO_GROUP ? NO_GROUP : tag, known.site, duration, duration,
                !by_path && open_counts[tag] ? 0 : duration,         event_ns,   0};
        }
        overhead = WISPI_MIN(overhead, duration);
        out->total_overhead = out->outermost ? overhead : 0;
        top->children += duration;
        top->overhead += duration ? event_ns : 0;
        top->overhead_below += overhead;
        out += out->group != NO_GROUP;
    }
    walk->rest.at = at;
    walk->tick = line.tick + (uint64_t)ticks;
    walk->now = time_at(line, ticks);
    walk->level = level_of_base + (uint32_t)(top - lowest);
    walk->stack.count = (size_t)(top - (wispi_span *)walk->stack.items) + 1;
    worker->batched = (size_t)(out - worker->batch);
}

/* Is there a span here with this site's number, and nothing inside it? It reads eight bytes. */
static inline bool is_leaf_of(const unsigned char *at, uint32_t id)
{
    uint64_t words;
    memcpy(&words, at, sizeof words);
    return (words & UINT64_C(0x1ffff0003)) == ((uint64_t)id << 16 | 1);
}

/* A loop gives one leaf again and again, which differs from the last only in its times. Returns
 * whether it took any. */
static WISPI_NOINLINE bool take_repeats(scan_worker *worker, int64_t clear, uint32_t id)
{
    wispi_walk *walk = &worker->walk;
    wispi_span *parent = wispi_top(walk);
    const unsigned char *at = walk->rest.at;
    const known_site known = worker->known[id];
    size_t most = WISPI_MIN(BATCH_SIZE - worker->batched, (size_t)(walk->rest.end - at - 2) / 6);
    if (most < 2 || known.group <= NO_GROUP + 1 || !is_leaf_of(at, id) || !is_leaf_of(at + 6, id))
        return false;
    uint32_t tag = known.group - 1;
    if (worker->plan->by_path)
        tag = path_into(worker, parent->tag, tag);
    else if (*WISPI_AT(uint32_t, worker->open_counts, tag))
        return false;

    const wispi_line line = walk->line;
    const int64_t event_ns = walk->event_ns;
    int64_t ticks = (int64_t)(walk->tick - line.tick), end_of_clear = ticks + clear - (1 << 16);
    int64_t children = 0, with_time = 0, overheads = 0;
    fast_span *first = worker->batch + worker->batched, *out = first;
    for (; out < first + most && ticks < end_of_clear && is_leaf_of(at, id); at += 6) {
        int64_t start = time_at(line, ticks += wispi_begin_delta(wispi_word_at(at)));
        int64_t duration = time_at(line, ticks += wispi_end_delta(wispi_word_at(at + 4))) - start;
        int64_t overhead = WISPI_MIN(event_ns, duration);
        *out++ = (fast_span){tag, known.site, duration, duration, duration, event_ns, overhead};
        children += duration;
        with_time += duration != 0;
        overheads += overhead;
    }
    parent->children += children;
    parent->overhead += with_time * event_ns;
    parent->overhead_below += overheads;
    walk->rest.at = at;
    walk->tick = line.tick + (uint64_t)ticks;
    walk->now = time_at(line, ticks);
    worker->batched = (size_t)(out - worker->batch);
    return out > first;
}

void take_fast_spans(scan_worker *worker, uint32_t track)
{
    wispi_walk *walk = &worker->walk;
    while (walk->rest.end - walk->rest.at >= 6) {
        uint32_t word = wispi_word_at(walk->rest.at), id = wispi_word_at(walk->rest.at + 2);
        if (!wispi_is_short_end(word) && !wispi_is_short_begin(word))
            return;
        if (worker->known_for != walk->site_key)
            forget_sites(worker);
        if (wispi_is_short_begin(word) && !worker->known[id].group)
            learn_site(worker, id);
        int64_t clear = clear_ticks(walk);
        if (clear < 0)
            return;
        /* After a loss, some open spans may be unknown. Those around them are left to the walk. */
        bool is_whole = walk->level == walk->stack.count - 1;
        const wispi_span *lowest = is_whole ? walk->stack.items : wispi_top(walk);
        if (!worker->plan->switches && take_repeats(worker, clear, id)) {
            if (worker->batched == BATCH_SIZE)
                flush_fast_spans(worker, track);
            continue;
        }
        if (worker->plan->by_path)
            take_run(worker, clear, lowest, true, false);
        else if (worker->plan->switches) /* A thread may stay on its core for less than a step. */
            take_run(worker, clear, lowest, false, true);
        else
            take_run(worker, clear, lowest, false, false);
        if (worker->batched < BATCH_SIZE)
            return;
        flush_fast_spans(worker, track);
    }
}
