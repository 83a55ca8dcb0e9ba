/* Builds a call tree from the events in time order. That is slower than a scan, but the open spans
 * are always known, so any other path can be handed over or forgotten. */
#include "base/memory.h"
#include "base/names.h"
#include "model/profile/path_builder.h"
#include "query/cursor.h"
#include "query/span_names.h"
#include "reader/index/render.h"

#include <stdlib.h>

enum { MAX_HELD = 1 << 17, SAMPLE_SIZE = 255 };

typedef struct lane_state {
    uint32_t innermost; /* A path. */
    uint32_t pathless;  /* Spans that are open inside it, and got no path. */
    uint32_t depth;     /* Open spans that have a path. */
    uint64_t self_sum;  /* Of the spans that have ended. An open span's tag has it at its begin. */
} lane_state;

/* Until add_totals, a path's total is its self time plus what lies under it with no path. */
typedef struct reader {
    path_builder *whole;
    wispi_array lanes;
    wispi_map lane_numbers; /* By track and lane, plus one. */
    wispi_array site_names; /* For number_span_name. */
    size_t limit;           /* Of the number of paths. */
    size_t carried;         /* The paths before this one were in the last piece too. */
    wispi_array piece;      /* call_path */
    wispi_array missed;     /* uint64_t, by path: the most that it had when last forgotten. */
    bool has_forgotten, is_recounting;
} reader;

static void add_totals(call_tree *tree)
{
    for (size_t number = tree->paths.count; --number;)
        path_at(tree, path_at(tree, number)->parent)->times.total +=
            path_at(tree, number)->times.total;
}

static void clear_amounts(call_tree *tree)
{
    EACH (call_path, path, tree->paths) {
        path->times = (call_times){0};
        path->max = path->overhead = 0;
    }
}

/* Keeps the open paths, those that are not zero in `places`, and all above them. Leaves their new
 * numbers in `places`. The time of the others goes to the totals above them. */
static void keep_paths(reader *in, uint32_t *places)
{
    call_tree *tree = &in->whole->tree;
    uint32_t kept = 1;
    EACH (lane_state, lane, in->lanes)
        places[lane->innermost] = true;
    for (size_t number = tree->paths.count; --number;) {
        const call_path *path = path_at(tree, number);
        if (places[number])
            places[path->parent] = true;
        else
            path_at(tree, path->parent)->times.total += path->times.total;
    }
    places[0] = 0;
    clear_map(&in->whole->numbers);
    for (size_t number = 1; number < tree->paths.count; number++) {
        if (!places[number])
            continue;
        call_path *path = path_at(tree, kept);
        *path = *path_at(tree, number);
        path->parent = places[path->parent];
        *wispi_map_at(&in->whole->numbers, path_key(path->parent, path->track, path->name)) = kept;
        places[number] = kept++;
    }
    tree->paths.count = kept;
    EACH (lane_state, lane, in->lanes)
        lane->innermost = places[lane->innermost];
    /* However much is open, enough is read before the next time to pay for it. */
    in->limit = WISPI_MAX(MAX_HELD, kept + kept / 4 + in->lanes.count);
}

static void hand_over_piece(reader *in)
{
    const paths_request *request = in->whole->request;
    call_tree *tree = &in->whole->tree;
    uint32_t *places = allocate(tree->paths.count, sizeof *places);
    add_totals(tree);
    order_by_descent(tree, &in->piece);
    request->take_piece(request->context, &(call_tree){.paths = in->piece, .names = tree->names});
    keep_paths(in, places);
    clear_amounts(tree);
    in->carried = tree->paths.count;
    free(places);
}

/* Lossy counting, after Manku and Motwani: a path is judged by the most that it can have had, so
 * none is ever forgotten that had more than `largest_missing`. About half of them go. */
static void forget_small_paths(reader *in)
{
    call_tree *tree = &in->whole->tree;
    size_t count = tree->paths.count;
    uint64_t *most = allocate(count, sizeof *most), *missed = in->missed.items, sample[SAMPLE_SIZE];
    uint32_t *places = allocate(count, sizeof *places);
    for (size_t number = count; --number;) {
        most[number] += path_at(tree, number)->times.total;
        most[path_at(tree, number)->parent] += most[number];
        most[number] += missed[number];
    }
    for (size_t i = 0; i < SAMPLE_SIZE; i++)
        sample[i] = most[1 + i * (count / SAMPLE_SIZE)];
    qsort(sample, SAMPLE_SIZE, sizeof *sample, by_number);
    tree->largest_missing = WISPI_MAX(tree->largest_missing, sample[SAMPLE_SIZE / 2]);
    for (size_t number = 1; number < count; number++)
        places[number] = most[number] > tree->largest_missing;
    keep_paths(in, places);
    for (size_t number = 1; number < count; number++)
        missed[places[number]] = missed[number];
    in->has_forgotten = tree->is_partial = true;
    free(most);
    free(places);
}

/* WISPI_NONE if it lies outside the root that was asked for. */
static uint32_t name_of(reader *in, const wispi_event *begin, bool is_outermost)
{
    const paths_request *request = in->whole->request;
    const wispi_trace *trace = request->filter->trace;
    if (is_outermost && request->root) {
        char bytes[WISPI_MAX_RENDERED];
        wispi_builder scratch = wispi_build(bytes, sizeof bytes);
        if (!matches_name(span_name(trace, begin->site, begin->values, &scratch), request->root,
                          request->is_root_exact))
            return WISPI_NONE;
    }
    return number_span_name(trace, begin, &in->whole->tree.names, &in->site_names);
}

static uint32_t new_path(reader *in, const lane_state *lane, call_path path)
{
    const paths_request *request = in->whole->request;
    call_tree *tree = &in->whole->tree;
    if (tree->paths.count >= in->limit)
        (request->take_piece ? hand_over_piece : forget_small_paths)(in);
    uint32_t number = (uint32_t)tree->paths.count;
    path.parent = lane->innermost;
    *WISPI_PUSH(call_path, tree->paths) = path;
    *wispi_map_at(&in->whole->numbers, path_key(path.parent, path.track, path.name)) = number;
    if (request->only_largest)
        *(uint64_t *)item_at(&in->missed, sizeof(uint64_t), number) = tree->largest_missing;
    return number;
}

static void begin_span(reader *in, lane_state *lane, const wispi_event *begin)
{
    const paths_request *request = in->whole->request;
    call_tree *tree = &in->whole->tree;
    begin->span->tag = lane->self_sum;
    if (lane->pathless || (request->levels && lane->depth >= request->levels)) {
        tree->is_partial = true;
        lane->pathless++;
        return;
    }
    uint32_t name = name_of(in, begin, !lane->innermost);
    uint32_t track = request->by_thread ? begin->track : 0;
    if (name == WISPI_NONE)
        return;
    uint32_t number = wispi_map_get(&in->whole->numbers, path_key(lane->innermost, track, name));
    if (!number && in->is_recounting) {
        lane->pathless++;
        return;
    }
    if (!number)
        number = new_path(in, lane, (call_path){.name = name, .site = begin->site, .track = track});
    /* A call stays at one place through all the pieces that it is in. */
    if (number >= in->carried)
        path_at(tree, number)->site = WISPI_MIN(path_at(tree, number)->site, begin->site);
    lane->innermost = number;
    lane->depth++;
}

static void end_span(reader *in, lane_state *lane, const wispi_event *end)
{
    call_path *path = path_at(&in->whole->tree, lane->innermost);
    int64_t ns = time_in_tree(in->whole->request->filter, end);
    uint64_t self = (uint64_t)ns - WISPI_MIN(lane->self_sum - end->span->tag, (uint64_t)ns);
    lane->self_sum += self;
    path->times.total += self;
    if (lane->pathless) {
        lane->pathless--;
        return;
    }
    path->times.self += self;
    path->overhead += (uint64_t)overhead_of_span(end->span, ns);
    if (!(end->span->flags & WISPI_SPAN_CARRIED)) {
        path->times.count++;
        path->max = WISPI_MAX(path->max, (uint64_t)(ns + end->span->earlier));
    }
    lane->innermost = path->parent;
    lane->depth--;
}

static bool visit_event(void *context, const wispi_event *event)
{
    reader *in = context;
    if (event->kind != WISPI_BEGIN && event->kind != WISPI_END)
        return true;
    uint32_t *number = wispi_map_at(&in->lane_numbers, wispi_key(event->track, event->lane));
    *number = *number ? *number : (uint32_t)in->lane_numbers.count;
    lane_state *lane = item_at(&in->lanes, sizeof *lane, *number - 1);
    if (event->kind == WISPI_BEGIN)
        begin_span(in, lane, event);
    else if (lane->innermost || lane->pathless)
        end_span(in, lane, event);
    return true;
}

void read_paths_in_order(path_builder *whole)
{
    const paths_request *request = whole->request;
    reader in = {.whole = whole, .limit = has_budget(request) ? MAX_HELD : SIZE_MAX};
    visit_for_times(request->filter, "Reading", visit_event, &in);
    if (in.has_forgotten) {
        /* The paths are chosen, but some lack what they had before they were last forgotten. */
        clear_amounts(&whole->tree);
        in.is_recounting = true;
        visit_for_times(request->filter, "Reading again", visit_event, &in);
    }
    add_totals(&whole->tree);
    wispi_array_free(&in.lanes);
    wispi_map_free(&in.lane_numbers);
    wispi_array_free(&in.site_names);
    wispi_array_free(&in.piece);
    wispi_array_free(&in.missed);
}
