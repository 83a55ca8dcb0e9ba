/* A thread's spans stay in the trace. A chunk's leaf has only what a grid keeps of those that begin
 * and end in it. The few that cross to another chunk are stored whole. */
#include "base/memory.h"
#include "base/parallel.h"
#include "query/shards.h"
#include "query/ticks.h"
#include "zoom/nodes.h"

#include <stdlib.h>

/* A depth's spans come in order, so only its latest cell is open. */
typedef struct open_cell {
    int64_t end; /* The first time after it. */
    int64_t longest;
    size_t item;
} open_cell;

typedef struct leaf_downsampler {
    zoom_node node;
    item_set *kept;
    open_cell cells[DEEPEST_SHOWN];
} leaf_downsampler;

static void begin_downsampler(leaf_downsampler *downsampler, unsigned level)
{
    memset(downsampler->cells, 0, downsampler->node.depths * sizeof *downsampler->cells);
    downsampler->node =
        (zoom_node){.range.from = WISPI_END_OF_TIME, .level = (uint8_t)level, .has_chunks = true};
}

static WISPI_NOINLINE void keep_span(leaf_downsampler *downsampler, zoom_item item,
                                     wispi_bytes details)
{
    open_cell *cell = downsampler->cells + item.depth;
    if (item.start >= cell->end) {
        unsigned level = downsampler->node.level;
        cell->end = level ? ((item.start >> level) + 1) << level : 0; /* Level 0 keeps all. */
        cell->item = downsampler->kept->items.count++;
        wispi_reserve(&downsampler->kept->items, downsampler->kept->items.count * sizeof item);
        downsampler->node.range.from = WISPI_MIN(downsampler->node.range.from, item.start);
        downsampler->node.depths = (uint16_t)WISPI_MAX(downsampler->node.depths, item.depth + 1);
    }
    cell->longest = item.end - item.start;
    if (details.at != details.end)
        set_span_text(downsampler->kept, &item, details);
    *WISPI_AT(zoom_item, downsampler->kept->items, cell->item) = item;
}

static inline bool would_keep(const leaf_downsampler *downsampler, size_t depth, int64_t start,
                              int64_t end)
{
    const open_cell *cell = downsampler->cells + depth;
    return (start >= cell->end) | (end - start > cell->longest);
}

static void sift_span(leaf_downsampler *downsampler, const wispi_event *end)
{
    const wispi_span *span = end->span;
    downsampler->node.count++;
    if (span->level <= DEEPEST_SHOWN &&
        would_keep(downsampler, span->level - 1, span->start, end->time))
        keep_span(downsampler,
                  (zoom_item){.start = span->start,
                              .end = end->time,
                              .site = span->site,
                              .depth = (uint16_t)(span->level - 1),
                              .flags = (uint16_t)span->flags},
                  end->values);
}

/* A span's tag is the leaf in which it began, plus one. */
static bool is_inside(const wispi_walk *walk, const wispi_span *span, uint64_t tag)
{
    return span->tag == tag && !walk->between &&
           !(span->flags & (WISPI_SPAN_CARRIED | WISPI_SPAN_CONTINUED));
}

/* Does what the walk and the sieve would do for a run of short events. It keeps no self times. */
static void sift_short_events(leaf_downsampler *downsampler, wispi_walk *walk, uint64_t tag)
{
    const unsigned char *at = walk->rest.at, *last = walk->rest.end - 6;
    int64_t clear = walk->rest.end - at >= 6 ? clear_ticks(walk) : -1;
    if (clear < 0 || walk->level >= DEEPEST_SHOWN)
        return;
    wispi_reserve(&walk->stack, (walk->stack.count + DEEPEST_SHOWN) * sizeof(wispi_span));
    const wispi_line line = walk->line;
    const wispi_map *sites = &walk->trace->site_numbers;
    wispi_span *top = wispi_top(walk);
    uint32_t level = walk->level;
    uint64_t count = 0;
    int64_t ticks = (int64_t)(walk->tick - line.tick), end_of_clear = ticks + clear - (1 << 16);
    /* A span that this loop began has its id for a site, and no details, until the loop ends. */
    const wispi_span *base = top;
    while (at <= last && ticks < end_of_clear) {
        uint32_t word = wispi_word_at(at);
        if (wispi_is_short_begin(word) && level < DEEPEST_SHOWN) {
            ticks += wispi_begin_delta(word);
            top++;
            top->start_tick = (uint64_t)ticks;
            top->site = wispi_word_at(at + 2);
            level++;
            at += 4;
        } else if (wispi_is_short_end(word) && top > base) {
            ticks += wispi_end_delta(word);
            int64_t start = time_at(line, (int64_t)top->start_tick), end = time_at(line, ticks);
            if (WISPI_UNLIKELY(would_keep(downsampler, --level, start, end)))
                keep_span(downsampler,
                          (zoom_item){.start = start,
                                      .end = end,
                                      .site = wispi_map_get(sites, walk->site_key | top->site),
                                      .depth = (uint16_t)level},
                          (wispi_bytes){0});
            top--;
            count++;
            at += 2;
        } else {
            break;
        }
    }
    downsampler->node.count += count;
    for (wispi_span *span = top; span > base; span--)
        *span = (wispi_span){.start = time_at(line, (int64_t)span->start_tick),
                             .start_tick = line.tick + span->start_tick,
                             .details = walk->details.count,
                             .site = wispi_map_get(sites, walk->site_key | span->site),
                             .level = level - (uint32_t)(top - span),
                             .tag = tag};
    walk->rest.at = at;
    walk->tick = line.tick + (uint64_t)ticks;
    walk->now = time_at(line, ticks);
    walk->level = level;
    walk->stack.count = (size_t)(top - (wispi_span *)walk->stack.items) + 1;
}

void read_chunks_of(const wispi_trace *trace, const zoom_node *leaf, unsigned level, item_set *set)
{
    leaf_downsampler *downsampler = allocate(1, sizeof *downsampler);
    wispi_walk walk = {0};
    wispi_event event;
    uint32_t track = owner_of_row(leaf->row);
    downsampler->kept = set;
    begin_downsampler(downsampler, level);
    wispi_walk_shard(&walk, trace, track, leaf->first_child, leaf->end_child, wispi_all_time());
    /* Past its last event, the walk would load the next chunk only to end spans. */
    while (sift_short_events(downsampler, &walk, 1),
           (walk.next_chunk < leaf->end_child || walk.between || walk.parked_end ||
            walk.rest.at != walk.rest.end) &&
               wispi_walk_next(&walk, &event)) {
        if (event.kind == WISPI_BEGIN)
            event.span->tag = !walk.between;
        else if (event.kind == WISPI_END && is_inside(&walk, event.span, 1))
            sift_span(downsampler, &event);
    }
    wispi_walk_free(&walk);
    free(downsampler);
}

typedef struct thread_worker {
    item_bags bags;
    wispi_walk walk;
    item_set kept;
    leaf_downsampler downsampler;
    uint32_t seen;
} thread_worker;

typedef struct thread_job {
    zoom_writer *writer;
    wispi_array parts;
    thread_worker *workers;
} thread_job;

/* A chunk that a signal handler wrote cannot be read alone. */
static void begin_leaf(thread_worker *worker, const trace_shard *part, size_t first)
{
    const wispi_trace *trace = worker->walk.trace;
    const wispi_track_info *track = wispi_track_at(trace, part->track);
    size_t end = first + 1, track_end = track->first_chunk + track->chunk_count;
    while (end < track_end && wispi_chunk_at(trace, end)->nested)
        end++;
    wispi_range range = {wispi_chunk_at(trace, first)->time,
                         end < track_end ? wispi_chunk_at(trace, end)->time
                                         : wispi_process_at(trace, track->process)->last_time};
    begin_downsampler(&worker->downsampler, level_for(range, BLOCK_CELLS));
    worker->downsampler.node.row = row_key(ROW_SPANS, part->track, 0);
    worker->downsampler.node.first_child = (uint32_t)first;
    worker->downsampler.node.end_child = (uint32_t)end;
}

static void end_leaf(thread_worker *worker, int64_t time)
{
    zoom_node *node = &worker->downsampler.node;
    zoom_writer *writer = worker->bags.writer;
    node->range.to = node->last_start = time;
    /* A span that the grid dropped may start earlier in the same cell. */
    node->range.from = WISPI_MAX(node->range.from >> node->level << node->level,
                                 wispi_chunk_at(worker->walk.trace, node->first_child)->time);
    if (worker->kept.items.count)
        add_leaf(writer, *node, &worker->kept);
    empty_items(&worker->kept);
    WISPI_ADD(&writer->progress->done, node->end_child - node->first_child);
}

static void row_buffer_gap(thread_worker *worker, uint32_t track, wispi_range range,
                           uint64_t events)
{
    add_item(
        row_buffer_for(&worker->bags, row_key(ROW_LOST, track, 0)),
        (zoom_item){.start = range.from, .end = WISPI_MAX(range.from, range.to), .value = events},
        (wispi_bytes){0});
}

static void index_part(void *context, size_t worker_number, size_t number)
{
    thread_job *job = context;
    thread_worker *worker = job->workers + worker_number;
    trace_shard *part = WISPI_AT(trace_shard, job->parts, number);
    const wispi_trace *trace = job->writer->index->trace;
    const wispi_track_info *track = wispi_track_at(trace, part->track);
    wispi_walk *walk = &worker->walk;
    wispi_event event = {.track = part->track};
    const wispi_chunk *chunk = NULL;
    uint64_t tag = 0, events_seen = part->first_chunk == track->first_chunk ? 0 : UINT64_MAX;
    int64_t time = 0;
    wispi_walk_shard(walk, trace, part->track, part->first_chunk, part->stop_chunk,
                     wispi_all_time());
    for (bool has_event = true; has_event;) {
        has_event = wispi_walk_next(walk, &event);
        if (walk->chunk != chunk) {
            chunk = walk->chunk;
            size_t place = (size_t)(chunk - wispi_chunk_at(trace, 0));
            if (chunk->events_before > events_seen)
                row_buffer_gap(worker, part->track, (wispi_range){time, chunk->time},
                               chunk->events_before - events_seen);
            events_seen = walk->events_seen;
            if (!tag || place >= worker->downsampler.node.end_child) {
                if (tag)
                    end_leaf(worker, time);
                begin_leaf(worker, part, place);
                tag = place + 1;
            }
        }
        if (!has_event)
            break;
        if (event.kind == WISPI_BEGIN)
            event.span->tag = walk->between ? 0 : tag;
        else if (event.kind != WISPI_END)
            worker->seen |= row_buffer_point(&worker->bags, &event);
        else if (event.span->flags & WISPI_SPAN_INHERITED)
            keep_ended(part, &event);
        else if (is_inside(walk, event.span, tag))
            sift_span(&worker->downsampler, &event);
        else
            row_buffer_span(&worker->bags, &event);
        sift_short_events(&worker->downsampler, walk, tag);
        time = walk->between ? time : walk->now;
    }
    if (tag)
        end_leaf(worker, time);
    if (part->stop_chunk == track->first_chunk + track->chunk_count && track->events > events_seen)
        row_buffer_gap(worker, part->track, (wispi_range){time, trace->end},
                       track->events - events_seen);
    keep_left(part, walk);
    flush_bags(&worker->bags);
}

static void row_buffer_joined(void *bags, const wispi_event *end)
{
    row_buffer_span(bags, end);
}

/* `threads` has a settled_thread for each track, which the parts continue. It frees the parts. */
static uint32_t index_parts(zoom_writer *writer, wispi_array parts, wispi_array *threads)
{
    thread_job job = {writer, parts, allocate(writer->workers, sizeof(thread_worker))};
    uint32_t seen = 0;
    for (size_t i = 0; i < writer->workers; i++) {
        job.workers[i].bags.writer = writer;
        job.workers[i].downsampler.kept = &job.workers[i].kept;
    }
    run_jobs(writer->workers, parts.count, index_part, &job);
    EACH (trace_shard, part, parts) {
        settled_thread *thread = item_at(threads, sizeof *thread, part->track);
        thread->chunks += part->stop_chunk - part->first_chunk;
        join_shard(&thread->open, part, wispi_all_time(), NULL, row_buffer_joined,
                   &job.workers[0].bags);
    }
    for (thread_worker *worker = job.workers; worker < job.workers + writer->workers; worker++) {
        seen |= worker->seen;
        flush_bags(&worker->bags);
        wispi_walk_free(&worker->walk);
        free_items(&worker->kept);
    }
    free(job.workers);
    wispi_array_free(&parts);
    return seen;
}

static size_t first_unsettled(const wispi_trace *trace, wispi_array *threads, uint32_t track)
{
    return wispi_track_at(trace, track)->first_chunk +
           ((settled_thread *)item_at(threads, sizeof(settled_thread), track))->chunks;
}

/* Returns the last chunk of a thread before which all is final, and at which a part can begin. */
static size_t end_of_settled(const trace_filter *filter, uint32_t number, size_t first)
{
    enum { TRIES = 8 };
    const wispi_track_info *track = wispi_track_at(filter->trace, number);
    size_t end = first, last = track->first_chunk + track->chunk_count;
    wispi_array buffer = {0};
    const wispi_chunk *chunks = filter->trace->chunks.items;
    while (end + 1 < last && !chunks[end].is_open &&
           (end > track->first_chunk || !chunks[end].sequence))
        end++;
    for (int i = 0;
         end > first && (chunks[end].nested ||
                         !can_begin_shard(filter, wispi_chunk_at(filter->trace, end), &buffer));
         i++)
        end = i < TRIES ? end - 1 : first;
    wispi_array_free(&buffer);
    return end;
}

/* Returns the parts that are not yet settled: all, or only as much of them as can be. */
static wispi_array cut_parts(const zoom_writer *writer, const trace_filter *filter,
                             wispi_array *threads)
{
    const wispi_trace *trace = filter->trace;
    bool is_fresh = !threads->count;
    wispi_array parts = cut_shards(&(scan_plan){.filter = filter}, is_fresh ? writer->workers : 1);
    size_t kept = 0, first = 0, stop = 0;
    uint32_t track = WISPI_NONE;
    EACH (trace_shard, part, parts) {
        if (part->track != track) {
            track = part->track;
            first = first_unsettled(trace, threads, track);
            stop = writer->is_settling ? end_of_settled(filter, track, first) : SIZE_MAX;
        }
        part->first_chunk = WISPI_MAX(part->first_chunk, first);
        part->stop_chunk = WISPI_MIN(part->stop_chunk, stop);
        if (part->first_chunk < part->stop_chunk)
            *WISPI_AT(trace_shard, parts, kept++) = *part;
    }
    parts.count = kept;
    return parts;
}

uint32_t index_threads(zoom_writer *writer, wispi_trace *trace)
{
    settled_index *settled = writer->index->settled;
    trace_filter everything = no_filter();
    wispi_array threads = {0};
    apply_filter(&everything, trace);
    if (settled) {
        writer->is_settling = true;
        settled->seen |= index_parts(writer, cut_parts(writer, &everything, &settled->threads),
                                     &settled->threads);
        writer->is_settling = false;
        merge_settled_leaves(writer->index);
        EACH (settled_thread, thread, settled->threads)
            *WISPI_PUSH(settled_thread, threads) =
                (settled_thread){thread->chunks, copy_pieces(&thread->open)};
    }
    uint32_t seen = index_parts(writer, cut_parts(writer, &everything, &threads), &threads);
    EACH (settled_thread, thread, threads)
        free_pieces(&thread->open);
    wispi_array_free(&threads);
    free_filter(&everything);
    return seen | (settled ? settled->seen : 0);
}
