/* Maps ticks to time. As few straight pieces as fit the sync points are used, usually one, so that
 * equal ticks are equal times on every thread. */
#include "reader/index/trace.h"

/* How far a pair may lie from its piece, and how long a piece must be to give its own rate. */
#define WISPI_FIT_NS 500.0
#define WISPI_LONG_PIECE_NS 1e6

WISPI_PRIVATE double wispi_difference(uint64_t later, uint64_t earlier)
{
    return (double)(int64_t)(later - earlier);
}

WISPI_INTERNAL void wispi_note_pair(wispi_source *source, wispi_sync_point pair)
{
    if (!source->header.ticks_per_second)
        wispi_heap_push(&source->pairs, pair.ns, pair.tick, 0);
}

WISPI_PRIVATE bool wispi_lies_on(const wispi_piece *piece, wispi_sync_point pair)
{
    double off = wispi_difference(pair.tick, piece->start.tick) * piece->rate -
                 wispi_difference(pair.ns, piece->start.ns);
    return off >= -WISPI_FIT_NS && off <= WISPI_FIT_NS;
}

/* Its rate is zero if the ticks did not advance. */
WISPI_PRIVATE wispi_piece wispi_piece_between(wispi_sync_point first, wispi_sync_point last)
{
    double ticks = wispi_difference(last.tick, first.tick),
           ns = wispi_difference(last.ns, first.ns);
    wispi_piece piece;
    piece.start = first;
    piece.rate = ticks > 0 && ns > 0 ? ns / ticks : 0;
    return piece;
}

/* How many steps from the first pair stay straight. Doubling keeps the whole fit linear. */
WISPI_PRIVATE size_t wispi_straight_steps(const wispi_sync_point *pairs, size_t count)
{
    size_t steps = 1, i;
    while (steps < count - 1) {
        size_t further = WISPI_MIN(2 * steps, count - 1);
        wispi_piece piece = wispi_piece_between(pairs[0], pairs[further]);
        for (i = 1; i <= further; i++)
            if (!wispi_lies_on(&piece, pairs[i]))
                return steps;
        steps = further;
    }
    return steps;
}

/* Two pairs alone may have a jump of the clock between them, so a piece that a third confirms is
 * trusted first. */
WISPI_PRIVATE void wispi_cut_pieces(wispi_source *source, const wispi_sync_point *pairs,
                                    size_t count)
{
    double best = 0;
    size_t at, steps;
    source->rate = 1;
    for (at = 0; at + 1 < count; at += steps) {
        wispi_piece *piece = WISPI_PUSH(wispi_piece, source->pieces);
        double ns, weight;
        steps = wispi_straight_steps(pairs + at, count - at);
        *piece = wispi_piece_between(pairs[at], pairs[at + steps]);
        ns = wispi_difference(pairs[at + steps].ns, pairs[at].ns);
        weight = steps > 1 && ns > 40 * WISPI_FIT_NS ? ns * 1e12 : ns;
        if (piece->rate > 0 && weight > best) {
            best = weight;
            source->rate = piece->rate;
        }
        if (ns < WISPI_LONG_PIECE_NS)
            piece->rate = 0;
    }
}

WISPI_INTERNAL void wispi_fit_clock(wispi_source *source)
{
    wispi_array pairs = {NULL, 0, 0};
    size_t i;
    if (source->header.ticks_per_second) {
        source->rate = 1e9 / (double)source->header.ticks_per_second;
        return;
    }
    while (source->pairs.count) {
        wispi_ranked least = wispi_heap_pop(&source->pairs);
        wispi_sync_point *pair = WISPI_PUSH(wispi_sync_point, pairs);
        pair->ns = least.rank;
        pair->tick = least.tie;
    }
    if (source->header_damaged && pairs.count)
        source->header.start = *WISPI_AT(wispi_sync_point, pairs, 0);
    wispi_cut_pieces(source, (const wispi_sync_point *)pairs.items, pairs.count);
    for (i = 0; i < source->pieces.count; i++) {
        wispi_piece *piece = WISPI_AT(wispi_piece, source->pieces, i);
        if (piece->rate < source->rate * 0.99 || piece->rate > source->rate * 1.01)
            piece->rate = source->rate;
    }
    wispi_array_free(&pairs);
    wispi_array_free(&source->pairs);
}

WISPI_INTERNAL uint64_t wispi_start_ns(const wispi_source *source)
{
    const wispi_file_header *header = &source->header;
    double ns = (double)header->start.tick * source->rate;
    if (!header->ticks_per_second || header->clock == WISPI_CLOCK_MONOTONIC ||
        wispi_is_imported(source))
        return header->start.ns;
    return (uint64_t)WISPI_MIN(ns, (double)WISPI_END_OF_TIME);
}

WISPI_PRIVATE wispi_piece wispi_piece_at(const wispi_source *source, wispi_sync_point pair)
{
    const wispi_piece *pieces = (const wispi_piece *)source->pieces.items;
    size_t low = 0, high = source->pieces.count;
    wispi_piece piece;
    piece.start = pair;
    piece.rate = source->rate;
    if (source->header.ticks_per_second) {
        piece.start.tick = source->header.start.tick;
        piece.start.ns = wispi_start_ns(source);
    }
    if (!high)
        return piece;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(pieces[middle].start.ns <= pair.ns ? &low : &high) = middle;
    }
    piece.rate = pieces[low].rate;
    return wispi_lies_on(pieces + low, pair) ? pieces[low] : piece;
}

WISPI_INTERNAL wispi_line wispi_line_at(const wispi_source *source, wispi_sync_point pair)
{
    wispi_piece piece = wispi_piece_at(source, pair);
    wispi_line line;
    line.tick = piece.start.tick;
    line.time = wispi_difference(piece.start.ns, source->zero_ns) * (1 + source->drift) +
                0.5; /* To round. */
    line.rate = piece.rate * (1 + source->drift);
    return line;
}

WISPI_INTERNAL uint64_t wispi_follow_clock(const wispi_source *source, wispi_bytes values,
                                           wispi_line *line)
{
    wispi_sync_point pair;
    pair.tick = wispi_take_integer(&values);
    pair.ns = wispi_take_integer(&values);
    *line = wispi_line_at(source, pair);
    return pair.tick;
}

WISPI_INTERNAL int64_t wispi_time_of(const wispi_source *source, wispi_sync_point pair)
{
    wispi_line line = wispi_line_at(source, pair);
    return wispi_time_on(&line, pair.tick, 0, WISPI_END_OF_TIME);
}

WISPI_INTERNAL int64_t wispi_time_of_ns(const wispi_source *source, uint64_t ns)
{
    int64_t time = (int64_t)(ns - source->zero_ns);
    time = WISPI_MIN(WISPI_MAX(time, 0), WISPI_END_OF_TIME);
    time += (int64_t)((double)time * source->drift);
    return WISPI_MIN(time, WISPI_END_OF_TIME);
}
