#include "query/shards.h"

#include "base/memory.h"
#include "query/span_names.h"

enum { SHARDS_PER_WORKER = 8, SMALLEST_SHARD = 1 << 20 };

/* A part must know the group of every span open around it, from its first chunk alone. */
bool can_begin_shard(const trace_filter *filter, wispi_chunk *chunk, wispi_array *buffer)
{
    wispi_checkpoint checkpoint;
    wispi_bytes events;
    if (!wispi_load_chunk(filter->trace, chunk, buffer, &events) ||
        !wispi_take_checkpoint(filter->trace, chunk, &events, &checkpoint) ||
        checkpoint.count < checkpoint.level)
        return false;
    for (uint32_t i = 0; i < checkpoint.count; i++) {
        uint32_t site = checkpoint.spans[i].site;
        if (is_named_by_text(filter->trace, site) || filter->verdicts[site] == SITE_DEPENDS_ON_TEXT)
            return false;
    }
    return true;
}

wispi_array cut_shards(const scan_plan *plan, size_t workers)
{
    const unsigned char *uses = plan->uses;
    const wispi_trace *trace = plan->filter->trace;
    uint64_t share = chosen_bytes(trace, uses) / workers / SHARDS_PER_WORKER;
    uint64_t goal =
        workers == 1 || plan->whole_threads ? UINT64_MAX : WISPI_MAX(share, SMALLEST_SHARD);
    wispi_array parts = {0}, buffer = {0};
    for (uint32_t number = 0; number < trace->tracks.count; number++) {
        const wispi_track_info *track = wispi_track_at(trace, number);
        size_t first = track->first_chunk, end = first + track->chunk_count;
        uint64_t bytes = 0;
        for (size_t i = first + 1; i <= end && !is_hidden(plan->filter, number); i++) {
            bytes += is_read(uses, i - 1) ? wispi_stored_size(wispi_chunk_at(trace, i - 1)) : 0;
            if (i < end && (bytes < goal || !is_read(uses, i - 1) || !is_read(uses, i)))
                continue;
            if (i < end && !can_begin_shard(plan->filter, wispi_chunk_at(trace, i), &buffer)) {
                bytes = goal - goal / 4; /* Trying every chunk would read the thread twice. */
                continue;
            }
            *WISPI_PUSH(trace_shard, parts) =
                (trace_shard){.track = number, .first_chunk = first, .stop_chunk = i};
            first = i;
            bytes = 0;
        }
    }
    wispi_array_free(&buffer);
    return parts;
}

static void add_details(span_fragment *piece, wispi_bytes details)
{
    wispi_detail detail;
    wispi_reserve(&piece->details, 1);
    while (wispi_take_detail(&details, &detail))
        wispi_add_detail(&piece->details, 0, detail);
}

static wispi_bytes details_of(const span_fragment *piece)
{
    const unsigned char *bytes = piece->details.items;
    return (wispi_bytes){bytes, bytes + piece->details.count};
}

void keep_ended(trace_shard *part, const wispi_event *end)
{
    span_fragment *piece = WISPI_PUSH(span_fragment, part->ended);
    piece->span = *end->span;
    piece->end = end->time;
    add_details(piece, end->values);
}

void keep_left(trace_shard *part, const wispi_walk *walk)
{
    const wispi_span *stack = walk->stack.items;
    part->event_ns = walk->event_ns;
    const unsigned char *details = walk->details.items;
    for (size_t i = 1; i < walk->stack.count; i++) {
        size_t end = i + 1 < walk->stack.count ? stack[i + 1].details : walk->details.count;
        span_fragment *piece = WISPI_PUSH(span_fragment, part->left);
        piece->span = stack[i];
        add_details(piece, (wispi_bytes){details + stack[i].details, details + end});
    }
}

static void absorb(span_fragment *whole, const span_fragment *later)
{
    whole->span.children += later->span.children;
    whole->span.overhead =
        WISPI_MIN(whole->span.overhead + later->span.overhead, WISPI_END_OF_TIME);
    whole->span.waited += later->span.waited;
    whole->span.idle += later->span.idle;
    whole->span.unseen += later->span.unseen;
    whole->span.overhead_below += later->span.overhead_below;
    whole->span.flags |= later->span.flags & ~(uint32_t)WISPI_SPAN_INHERITED;
    whole->end = later->end;
    add_details(whole, details_of(later));
}

wispi_array copy_pieces(const wispi_array *pieces)
{
    wispi_array copy = {0};
    EACH (const span_fragment, piece, *pieces) {
        span_fragment *twin = WISPI_PUSH(span_fragment, copy);
        *twin = (span_fragment){.span = piece->span, .end = piece->end};
        add_details(twin, details_of(piece));
    }
    return copy;
}

void free_pieces(wispi_array *pieces)
{
    EACH (span_fragment, piece, *pieces)
        wispi_array_free(&piece->details);
    wispi_array_free(pieces);
}

void join_shard(wispi_array *open, trace_shard *part, wispi_range range,
                void (*begin)(void *context, const wispi_event *begin, const wispi_span *parent),
                void (*finish)(void *context, const wispi_event *end), void *context)
{
    for (size_t i = 0; i < part->ended.count && open->count; i++) {
        span_fragment *whole = WISPI_AT(span_fragment, *open, --open->count);
        absorb(whole, WISPI_AT(span_fragment, part->ended, i));
        if (open->count) {
            wispi_span pair[] = {whole[-1].span, whole->span};
            wispi_credit_parent(pair + 1, wispi_within(range, whole->span.start, whole->end),
                                part->event_ns);
            whole[-1].span = pair[0];
            whole->span = pair[1];
        }
        finish(context, &(wispi_event){.kind = WISPI_END,
                                       .site = whole->span.site,
                                       .track = part->track,
                                       .time = whole->end,
                                       .span = &whole->span,
                                       .values = details_of(whole)});
        wispi_array_free(&whole->details);
    }
    for (size_t i = 0; i < part->left.count; i++) {
        span_fragment *piece = WISPI_AT(span_fragment, part->left, i);
        if (i < open->count) {
            absorb(WISPI_AT(span_fragment, *open, i), piece);
        } else {
            if (begin)
                begin(context,
                      &(wispi_event){.kind = WISPI_BEGIN,
                                     .site = piece->span.site,
                                     .track = part->track,
                                     .time = piece->span.start,
                                     .span = &piece->span,
                                     .values = wispi_begin_values(details_of(piece))},
                      i ? &WISPI_AT(span_fragment, *open, i - 1)->span : NULL);
            *WISPI_PUSH(span_fragment, *open) = *piece;
            piece->details = (wispi_array){0};
        }
    }
    free_pieces(&part->ended);
    free_pieces(&part->left);
}

void join_shards(wispi_array *parts, wispi_range range,
                 void (*begin)(void *context, const wispi_event *begin, const wispi_span *parent),
                 void (*finish)(void *context, const wispi_event *end), void *context)
{
    wispi_array open = {0};
    EACH (trace_shard, part, *parts)
        join_shard(&open, part, range, begin, finish, context);
    free_pieces(&open);
    wispi_array_free(parts);
}
