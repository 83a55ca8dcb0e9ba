/* Sends and receives are paired by their order, which needs no common clock. */
#include "load/clocks/delays.h"

#include "base/memory.h"
#include "import/sorter.h"
#include "reader/index/chunk_cursor.h"

#include <stdlib.h>

enum { GIVES = 1, TAKES = 2, FIRST_ROOM = 64 };

/* Records are sorted by their queue, and then by these orders: all gives before all takes. */
#define FIRST_TAKE (UINT64_C(1) << 62)

typedef struct stamp {
    int64_t time;
    uint32_t source;
} stamp;

typedef struct pairing {
    clock_links *all;
    int64_t queue;
    bool gathers;
    wispi_array gives, takes; /* stamp */
    bool *is_whole;           /* By source. After a loss, the order pairs the wrong events. */
} pairing;

static int by_time(const void *first, const void *second)
{
    const delay *a = first, *b = second;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->ns, b->ns);
}

static bool is_below(delay a, delay middle, delay b)
{
    return (middle.ns - a.ns) * (b.time - a.time) < (b.ns - a.ns) * (middle.time - a.time);
}

static void keep_hull(clock_link *link)
{
    delay *items = link->delays.items;
    size_t kept = 0;
    sort_items(&link->delays, sizeof *items, by_time);
    for (size_t i = 0; i < link->delays.count; i++) {
        while (kept > 1 && !is_below(items[kept - 2], items[kept - 1], items[i]))
            kept--;
        items[kept++] = items[i];
    }
    link->delays.count = kept;
    link->room = 2 * kept + FIRST_ROOM;
}

static void add_delay(clock_links *all, stamp give, stamp take)
{
    if (give.source == take.source)
        return;
    uint32_t *number = wispi_map_at(&all->numbers, wispi_key(give.source, take.source));
    if (!*number) {
        *WISPI_PUSH(clock_link, all->links) = (clock_link){.from = give.source, .to = take.source};
        *number = (uint32_t)all->links.count;
    }
    clock_link *link = WISPI_AT(clock_link, all->links, *number - 1);
    link->messages++;
    *WISPI_PUSH(delay, link->delays) = (delay){(double)give.time, (double)(take.time - give.time)};
    if (link->delays.count > link->room)
        keep_hull(link);
}

static bool has_one_source(const pairing *self, const wispi_array *stamps)
{
    const stamp *first = stamps->items;
    EACH (const stamp, each, *stamps)
        if (each->source != first->source)
            return false;
    return first && self->is_whole[first->source];
}

static stamp of_least_source(const wispi_array *stamps)
{
    stamp least = *(const stamp *)stamps->items;
    EACH (const stamp, each, *stamps)
        least = each->source < least.source ? *each : least;
    return least;
}

/* Nobody leaves a collective before those that it needs have come. To pair all with all would take
 * too long, so each is paired with one. */
static void pair_queue(pairing *self)
{
    const stamp *gives = self->gives.items, *takes = self->takes.items;
    if (self->gathers && self->gives.count && self->takes.count) {
        stamp giver = of_least_source(&self->gives), taker = of_least_source(&self->takes);
        EACH (stamp, give, self->gives)
            add_delay(self->all, *give, taker);
        EACH (stamp, take, self->takes)
            if (take->source != taker.source)
                add_delay(self->all, giver, *take);
    } else if (has_one_source(self, &self->gives) && has_one_source(self, &self->takes)) {
        for (size_t i = 0; i < WISPI_MIN(self->gives.count, self->takes.count); i++)
            add_delay(self->all, gives[i], takes[i]);
    }
    self->gives.count = self->takes.count = 0;
}

static void take_record(void *context, const sorted_record *record, wispi_bytes args)
{
    pairing *self = context;
    (void)args;
    if (record->time != self->queue)
        pair_queue(self);
    self->queue = record->time;
    self->gathers = record->extra;
    *WISPI_PUSH(stamp, *(record->kind == GIVES ? &self->gives : &self->takes)) =
        (stamp){(int64_t)(record->order % FIRST_TAKE), record->site};
}

/* A read that need not wait says nothing of the clocks. */
static uint32_t side_of(uint32_t kind, uint32_t flags)
{
    if (!(flags & WISPI_SITE_SHARED) || flags & WISPI_SITE_ANY_WAKE)
        return 0;
    if (flags & WISPI_SITE_GATHERS)
        return kind == WISPI_WRITE ? GIVES : kind == WISPI_READ ? TAKES : 0;
    return kind == WISPI_SEND ? GIVES : kind == WISPI_RECEIVE ? TAKES : 0;
}

static void read_chunk(const wispi_trace *trace, wispi_chunk *chunk, wispi_array *buffer,
                       record_sorter *sorter)
{
    wispi_chunk_cursor cursor;
    wispi_load_into_cursor(&cursor, trace, chunk, buffer);
    while (wispi_step_chunk(&cursor)) {
        if (!wispi_is_flow(cursor.event.kind))
            continue;
        const wispi_site_info *site =
            wispi_site_at(trace, wispi_map_get(&trace->site_numbers,
                                               wispi_key(chunk->process, cursor.event.site)));
        uint32_t side = side_of(cursor.event.kind, site->flags);
        uint64_t queue = (wispi_take_integer(&cursor.event.values) * UINT64_C(0x9e3779b97f4a7c15) ^
                          site->name * UINT64_C(0xc2b2ae3d27d4eb4f)) %
                         (uint64_t)(WISPI_END_OF_TIME - 1);
        uint64_t time = (uint64_t)wispi_chunk_time(&cursor, 0, WISPI_END_OF_TIME);
        if (side)
            add_record(sorter,
                       &(sorted_record){.time = (int64_t)queue,
                                        .end = (int64_t)queue,
                                        .order = time + (side == TAKES ? FIRST_TAKE : 0),
                                        .extra = (site->flags & WISPI_SITE_GATHERS) != 0,
                                        .site = wispi_process_at(trace, chunk->process)->source,
                                        .kind = side & 0xff},
                       (wispi_bytes){0});
    }
}

clock_links find_delays(const wispi_trace *trace)
{
    clock_links all = {0};
    pairing self = {.all = &all, .is_whole = allocate(trace->sources.count, sizeof(bool))};
    record_sorter sorter = {0};
    wispi_array buffer = {0};
    EACH (wispi_chunk, chunk, trace->chunks)
        if (chunk->stream && !chunk->is_kernel)
            read_chunk(trace, chunk, &buffer, &sorter);
    for (size_t i = 0; i < trace->sources.count; i++)
        self.is_whole[i] = !WISPI_AT(wispi_source, trace->sources, i)->header.lost;
    EACH (wispi_track_info, track, trace->tracks)
        self.is_whole[wispi_process_at(trace, track->process)->source] &=
            !wispi_lost_on_track(trace, track);
    drain_sorter(&sorter, take_record, &self);
    pair_queue(&self);
    EACH (clock_link, link, all.links)
        keep_hull(link);
    wispi_array_free(&buffer);
    wispi_array_free(&self.gives);
    wispi_array_free(&self.takes);
    free(self.is_whole);
    return all;
}

void free_links(clock_links *all)
{
    EACH (clock_link, link, all->links)
        wispi_array_free(&link->delays);
    wispi_array_free(&all->links);
    wispi_map_free(&all->numbers);
}
