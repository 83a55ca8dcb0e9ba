/* The checkpoint at each edge of the range lists the spans that reach across it. The further a
 * chunk is from the edge, the fewer of those its own checkpoint shares. They begin or end only
 * where that number changes, and bisection finds such chunks without loading the rest. */
#include "query/seek.h"

#include "base/memory.h"
#include "query/kinds.h"

#include <stdlib.h>

/* A chunk's use while its track is being planned: skip it, and do not probe it again. */
enum { PROBED_IN_VAIN = WISPI_SKIP_CHUNK + 1 };

typedef struct planner {
    const wispi_trace *trace;
    unsigned char *uses;
    bool wants_args, wants_work;
    wispi_array buffer;
    size_t first;          /* The track's first chunk. */
    wispi_checkpoint edge; /* At the edge whose spans are being followed. */
    bool is_before;        /* They are followed back to their begins. */
} planner;

/* A chunk, and how many of the edge's spans are open as it begins. */
typedef struct probe {
    size_t chunk;
    uint32_t shared;
} probe;

static bool load(planner *plan, size_t chunk, wispi_bytes *events)
{
    return wispi_load_chunk(plan->trace, wispi_chunk_at(plan->trace, chunk), &plan->buffer, events);
}

/* Returns false unless the chunk is sound and lists every span that is open as it begins. */
static bool load_checkpoint(planner *plan, size_t number, wispi_checkpoint *checkpoint)
{
    const wispi_chunk *chunk = wispi_chunk_at(plan->trace, number);
    wispi_bytes events;
    return !chunk->nested && load(plan, number, &events) &&
           wispi_take_checkpoint(plan->trace, chunk, &events, checkpoint) &&
           checkpoint->count == checkpoint->level;
}

/* Counts the shared spans. Returns false if the chunk cannot tell. */
static bool try_probe(planner *plan, probe *at)
{
    wispi_checkpoint own;
    uint64_t tick = wispi_chunk_at(plan->trace, at->chunk)->start.tick;
    if (plan->uses[at->chunk] == PROBED_IN_VAIN)
        return false;
    bool is_usable = load_checkpoint(plan, at->chunk, &own);
    for (at->shared = 0; is_usable && at->shared < WISPI_MIN(own.count, plan->edge.count);
         at->shared++) {
        const wispi_listed_span *a = own.spans + at->shared, *b = plan->edge.spans + at->shared;
        if (a->site != b->site || a->start_tick != b->start_tick)
            break;
        /* While the clock stands still, a span may end and its double begin. */
        is_usable = a->start_tick != tick;
    }
    if (!is_usable)
        plan->uses[at->chunk] = PROBED_IN_VAIN;
    return is_usable;
}

/* Probes the chunk that was guessed, or else another between the two. False if none can tell. */
static bool probe_between(planner *plan, size_t low, size_t high, size_t guess, probe *at)
{
    for (at->chunk = guess; at->chunk > low && at->chunk < high; at->chunk++)
        if (try_probe(plan, at))
            return true;
    for (at->chunk = guess; at->chunk-- > low + 1;)
        if (try_probe(plan, at))
            return true;
    return false;
}

/* Looks for the first byte of a long event of this kind, at every even offset. That is several
 * times faster than decoding, and rules out most chunks. */
static bool may_hold(wispi_bytes events, uint32_t kind)
{
    enum { BLOCK = 64 };
    const unsigned char head = (unsigned char)(kind << 2 | 3), *at = events.at;
    uint16_t pattern, mask, words[BLOCK];
    memcpy(&pattern, (unsigned char[]){head, 0}, sizeof pattern);
    memcpy(&mask, (unsigned char[]){0xff, 0}, sizeof mask);
    for (; events.end - at >= (ptrdiff_t)sizeof words; at += sizeof words) {
        uint16_t hits = 0;
        memcpy(words, at, sizeof words);
        for (size_t i = 0; i < BLOCK; i++)
            hits |= (words[i] & mask) == pattern;
        if (hits)
            return true;
    }
    for (; events.end - at >= 2; at += 2)
        if (*at == head)
            return true;
    return false;
}

/* Does a span end below others in this chunk? Those go on as pieces, with their earlier text. */
static bool carries_spans(planner *plan, size_t chunk)
{
    wispi_bytes events;
    wispi_raw_event event;
    if (!load(plan, chunk, &events) || !may_hold(events, WISPI_END))
        return false;
    while (wispi_take_event(&events, &event))
        if (event.kind == WISPI_END && wispi_take_integer(&event.values) == WISPI_ENDED_BELOW)
            return true;
    return false;
}

/* May the chunk give a wanted detail to one of the `shared` outermost spans? */
static bool gives_details(planner *plan, size_t number, uint32_t shared)
{
    const wispi_chunk *chunk = wispi_chunk_at(plan->trace, number);
    wispi_checkpoint checkpoint;
    wispi_raw_event event;
    wispi_bytes events;
    uint64_t wanted = (plan->wants_args ? KIND_BIT(WISPI_ARG) : 0) |
                      (plan->wants_work ? KIND_BIT(WISPI_WORK) : 0);
    if (!may_hold_kinds(chunk, wanted) || !load(plan, number, &events) ||
        !((plan->wants_args && may_hold(events, WISPI_ARG)) ||
          (plan->wants_work && may_hold(events, WISPI_WORK))))
        return false;
    bool knows_level = !chunk->holds_fibers && !chunk->nested &&
                       wispi_take_checkpoint(plan->trace, chunk, &events, &checkpoint);
    int64_t level = knows_level ? checkpoint.level : 0;
    for (;;) {
        while (events.end - events.at >= 4 && (*events.at & 3) != 3) {
            bool begins = wispi_is_short_begin(*events.at);
            level += begins ? 1 : -1;
            events.at += begins ? 4 : 2;
        }
        if (!wispi_take_event(&events, &event))
            return false;
        level += (event.kind == WISPI_BEGIN) - (event.kind == WISPI_END);
        if (((event.kind == WISPI_ARG && plan->wants_args) ||
             (event.kind == WISPI_WORK && plan->wants_work)) &&
            (!knows_level || level <= shared))
            return true;
    }
}

static void read_chunks(planner *plan, size_t first, size_t end)
{
    memset(plan->uses + first, WISPI_READ_CHUNK, end - first);
}

static void search_for_details(planner *plan, probe from, size_t end)
{
    size_t start = from.chunk; /* A nested chunk is read only after the one that it is in. */
    for (size_t i = from.chunk; i < end; i++) {
        start = wispi_chunk_at(plan->trace, i)->nested ? start : i;
        if (gives_details(plan, i, from.shared))
            read_chunks(plan, start, i + 1);
    }
}

/* Most spans are either short or as long as their thread, so the two ends are tried first. */
typedef enum { TRY_FIRST, TRY_LAST, TRY_MIDDLE } next_guess;

/* Chooses among the chunks from `low` up to `high`. */
/* NOLINTNEXTLINE(misc-no-recursion): each step but the first two halves the range. */
static void bisect(planner *plan, probe low, probe high, next_guess next)
{
    size_t guesses[] = {low.chunk + 1, high.chunk - 1, low.chunk + (high.chunk - low.chunk) / 2};
    probe middle;
    if (low.shared == high.shared) {
        if (low.shared && (plan->wants_args || plan->wants_work))
            search_for_details(plan, low, high.chunk);
    } else if (probe_between(plan, low.chunk, high.chunk, guesses[next], &middle)) {
        bisect(plan, low, middle, TRY_MIDDLE);
        bisect(plan, middle, high, next == TRY_FIRST ? TRY_LAST : TRY_MIDDLE);
    } else {
        read_chunks(plan, low.chunk, high.chunk);
        for (size_t i = low.chunk; i < high.chunk && plan->is_before; i++)
            if (i > plan->first && carries_spans(plan, i))
                read_chunks(plan, plan->first, i);
    }
}

static void plan_track(planner *plan, const wispi_track_info *track, wispi_range range)
{
    size_t first = track->first_chunk, end = first + track->chunk_count, from = first;
    plan->first = first;
    memset(plan->uses + first, WISPI_SKIP_CHUNK, end - first);

    while (from + 1 < end && wispi_chunk_at(plan->trace, from + 1)->time < range.from)
        from++;
    while (from > first && !load_checkpoint(plan, from, &plan->edge))
        from--;
    plan->is_before = true;
    if (from > first)
        bisect(plan, (probe){first, 0}, (probe){from, plan->edge.count}, TRY_FIRST);

    size_t stop = from;
    while (stop < end && (wispi_chunk_at(plan->trace, stop)->time <= range.to ||
                          !load_checkpoint(plan, stop, &plan->edge)))
        stop++;
    read_chunks(plan, from, stop);
    plan->is_before = false;
    if (stop < end)
        bisect(plan, (probe){stop, plan->edge.count}, (probe){end, 0}, TRY_FIRST);

    /* Only the next checkpoint tells what became of the spans that a chunk leaves open. */
    for (size_t i = first; i < end; i++)
        if (!is_read(plan->uses, i))
            plan->uses[i] = i == stop || (i > first && is_read(plan->uses, i - 1))
                                ? WISPI_READ_CHECKPOINT
                                : WISPI_SKIP_CHUNK;
}

/* The site of an argument or a unit of work has none of the flags that tell what a site is for. */
static bool may_have_details(const wispi_trace *trace)
{
    const uint32_t uses = WISPI_SITE_FORMAT | WISPI_SITE_SCOPED | WISPI_SITE_WAIT |
                          WISPI_SITE_FUNCTION | WISPI_SITE_MODULE | WISPI_SITE_IN_STACK |
                          WISPI_SITE_RUN | WISPI_SITE_SUSPENDED;
    EACH (wispi_process_info, process, trace->processes)
        if (process->names_incomplete)
            return true;
    for (uint32_t site = 1; site < trace->sites.ends.count; site++)
        if (!(wispi_site_at(trace, site)->flags & uses))
            return true;
    return false;
}

unsigned char *choose_chunks(const trace_filter *filter, unsigned ignores)
{
    const wispi_trace *trace = filter->trace;
    if (!filter->range.from && filter->range.to >= trace->end)
        return NULL;
    bool has_details = may_have_details(trace);
    planner plan = {.trace = trace,
                    .uses = allocate(trace->chunks.count + 1, 1),
                    .wants_args = has_details && (filter->tests.count || !(ignores & IGNORES_ARGS)),
                    .wants_work = has_details && !(ignores & IGNORES_WORK)};
    for (size_t i = 0; i < trace->tracks.count; i++)
        if (!is_hidden(filter, i) && wispi_track_at(trace, i)->chunk_count > 1)
            plan_track(&plan, wispi_track_at(trace, i), filter->range);
    wispi_array_free(&plan.buffer);
    return plan.uses;
}

uint64_t chosen_bytes(const wispi_trace *trace, const unsigned char *uses)
{
    uint64_t bytes = 0;
    EACH (wispi_track_info, track, trace->tracks) {
        size_t end = track->first_chunk + track->chunk_count;
        for (size_t i = track->first_chunk; i < end && !track->hidden; i++)
            bytes += is_read(uses, i) ? wispi_stored_size(wispi_chunk_at(trace, i)) : 0;
    }
    return bytes;
}
