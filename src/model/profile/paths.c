#include "model/profile/paths.h"

#include "base/memory.h"
#include "base/names.h"
#include "model/profile/path_builder.h"
#include "query/stacks.h"
#include "query/track_order.h"

#include <stdlib.h>

enum { MAX_SCANNED = 1 << 18 };

typedef struct tally {
    uint64_t count, total, max, overhead;
    uint32_t site;
    bool is_seen;
} tally;

/* A piece that is carried on adds only its time. */
static inline void add_piece(tally *sum, uint32_t site, int64_t ns, int64_t overhead)
{
    if (WISPI_UNLIKELY(!sum->is_seen || site < sum->site)) {
        sum->site = site;
        sum->is_seen = true;
    }
    sum->total += (uint64_t)ns;
    sum->overhead += (uint64_t)overhead;
}

static inline void count_call(tally *sum, int64_t ns)
{
    sum->count++;
    sum->max = WISPI_MAX(sum->max, (uint64_t)ns);
}

static void add_span(tally *sum, const trace_filter *filter, const wispi_event *end)
{
    const wispi_span *span = end->span;
    int64_t ns = time_in_tree(filter, end);
    add_piece(sum, end->site, ns, overhead_of_span(span, ns));
    if (!(span->flags & WISPI_SPAN_CARRIED))
        count_call(sum, ns + span->earlier);
}

static void visit_span(void *state, const wispi_event *end)
{
    path_builder *part = state;
    add_span(item_at(&part->tallies, sizeof(tally), end->span->tag), part->request->filter, end);
}

static void visit_fast(void *state, uint32_t track, const fast_span *spans, size_t count)
{
    path_builder *part = state;
    (void)track;
    for (const fast_span *span = spans; span < spans + count; span++) {
        tally *sum = item_at(&part->tallies, sizeof *sum, span->group);
        add_piece(sum, span->site, span->duration, span->total_overhead);
        count_call(sum, span->duration);
    }
}

/* The path, which is added if it is new. Zero if it lies outside the root that was asked for.
 * `frame` is zero for a span. */
static uint32_t find_path(path_builder *whole, uint32_t parent, uint32_t track, wispi_string text,
                          uint32_t frame)
{
    const paths_request *request = whole->request;
    if (!parent && request->root && !matches_name(text, request->root, request->is_root_exact))
        return 0;
    uint32_t name = wispi_intern(&whole->tree.names, text);
    track = parent ? path_at(&whole->tree, parent)->track : request->by_thread ? track : 0;
    uint32_t *number =
        wispi_map_at(&whole->numbers,
                     path_key(parent, track, request->by_line && request->stacks ? frame : name));
    if (!*number) {
        *number = (uint32_t)whole->tree.paths.count;
        *WISPI_PUSH(call_path, whole->tree.paths) =
            (call_path){.parent = parent, .name = name, .site = WISPI_NONE, .track = track};
    }
    return *number;
}

static void add_tally(call_path *path, const tally *sum)
{
    path->site = WISPI_MIN(path->site, sum->site);
    path->times.count += sum->count;
    path->times.total += sum->total;
    path->max = WISPI_MAX(path->max, sum->max);
    path->overhead += sum->overhead;
}

static void gather(void *result, void *state, const scan_worker *worker)
{
    path_builder *whole = result, *part = state;
    whole->has_failed |= has_wrong_paths(worker);
    if (whole->has_failed)
        wispi_array_free(&part->tallies);
    tally *tallies = part->tallies.items;
    uint32_t count = (uint32_t)part->tallies.count;
    /* What stands above each path's children: a merged path, or else NO_PARENT and the track. */
    uint32_t *merged = allocate(count, sizeof *merged);

    /* A span's end may have gone to another worker, and one outside the range goes to none. */
    for (uint32_t number = count; number-- > 1;) {
        uint32_t parent = last_step(worker, number).parent;
        if (tallies[number].is_seen && parent < NO_PARENT && !tallies[parent].is_seen)
            tallies[parent] = (tally){.site = WISPI_NONE, .is_seen = true};
    }
    for (uint32_t number = 1; number < count; number++) {
        if (!tallies[number].is_seen)
            continue;
        path_step step = last_step(worker, number);
        uint32_t above = step.parent < NO_PARENT ? merged[step.parent] : step.parent;
        uint32_t found = find_path(whole, above < NO_PARENT ? above : 0, above - NO_PARENT,
                                   group_name(worker, step.group), 0);
        merged[number] = found ? found : above;
        if (found)
            add_tally(path_at(&whole->tree, found), tallies + number);
    }
    free(merged);
    wispi_array_free(&part->tallies);
}

static uint32_t path_of_frame(path_builder *whole, uint32_t parent, uint32_t track, uint32_t frame)
{
    const wispi_trace *trace = whole->request->filter->trace;
    uint32_t path = find_path(whole, parent, track,
                              wispi_trace_string(trace, wispi_site_at(trace, frame)->name), frame);
    if (path)
        add_tally(path_at(&whole->tree, path), &(tally){.site = frame});
    return path;
}

static uint32_t path_through(path_builder *whole, uint32_t path, uint32_t track,
                             const wispi_place *place)
{
    const trace_filter *filter = whole->request->filter;
    const wispi_trace *trace = filter->trace;
    for (uint32_t i = place->frame_count; i--;) {
        uint32_t frame = frame_at(trace, place, i);
        if (accepts_frame(filter, frame))
            path = path_of_frame(whole, path, track, frame);
    }
    return path;
}

/* `known` has the paths of the stacks so far, plus one, by track and stack. */
static uint32_t path_of_stack(path_builder *whole, wispi_map *known, uint32_t track, uint32_t stack)
{
    const wispi_trace *trace = whole->request->filter->trace;
    uint32_t unknown[WISPI_MAX_STACK + 1], count = 0;
    for (; stack && !wispi_map_get(known, wispi_key(track, stack));
         stack = wispi_stack_at(trace, stack)->parent)
        unknown[count++] = stack;
    uint32_t path = stack ? wispi_map_get(known, wispi_key(track, stack)) - 1 : 0;
    while (count) {
        stack = unknown[--count];
        path = path_through(whole, path, track,
                            wispi_place_at(trace, wispi_stack_at(trace, stack)->place));
        *wispi_map_at(known, wispi_key(track, stack)) = path + 1;
    }
    return path;
}

static void add_stacks(path_builder *whole)
{
    const paths_request *request = whole->request;
    call_tree *tree = &whole->tree;
    wispi_map known = {0};
    EACH (weighted_stack, entry, request->stacks->stacks) {
        uint32_t track = request->by_thread ? entry->track : 0;
        uint32_t path = path_of_stack(whole, &known, track, entry->stack);
        if (!path && stands_on_pool(request->filter, entry))
            path = path_of_frame(whole, 0, track, entry->pool);
        else if (!entry->stack && accepts_every_frame(request->filter))
            path = find_path(whole, 0, track, wispi_c_string(NO_STACK_NAME), 0);
        if (path)
            add_tally(path_at(tree, path),
                      &(tally){entry->count, entry->amount, entry->max, .site = WISPI_NONE});
    }
    for (size_t number = tree->paths.count; --number;)
        path_at(tree, path_at(tree, number)->parent)->times.total +=
            path_at(tree, number)->times.total;
    wispi_map_free(&known);
}

static void set_self_times(call_tree *tree)
{
    for (size_t number = tree->paths.count; number--;) {
        call_path *path = path_at(tree, number), *parent = path_at(tree, path->parent);
        uint64_t children = path->times.self;
        path->times.total = WISPI_MAX(path->times.total, children);
        path->times.self = path->times.total - children;
        path->site = path->site == WISPI_NONE ? 0 : path->site;
        if (number)
            parent->times.self += path->times.total;
    }
}

/* Leaves in `end` how many paths each has under it. */
static void count_descendants(const call_tree *tree)
{
    EACH (call_path, path, tree->paths)
        path->end = 0;
    for (size_t number = tree->paths.count; --number;)
        path_at(tree, path_at(tree, number)->parent)->end += path_at(tree, number)->end + 1;
}

void order_by_descent(const call_tree *tree, wispi_array *ordered)
{
    uint32_t *places = allocate(tree->paths.count, sizeof *places);
    ordered->count = 0;
    call_path *paths = wispi_extend(ordered, sizeof *paths, tree->paths.count);
    count_descendants(tree);
    paths[0] = *path_at(tree, 0);
    paths[0].end = 1; /* Each `end` is where the next child goes, and so is right at last. */
    for (size_t number = 1; number < tree->paths.count; number++) {
        call_path path = *path_at(tree, number);
        path.parent = places[path.parent];
        path.depth = path.parent ? paths[path.parent].depth + 1 : 0;
        places[number] = paths[path.parent].end;
        paths[path.parent].end += path.end + 1;
        path.end = places[number] + 1;
        paths[places[number]] = path;
    }
    free(places);
}

typedef struct sibling {
    const call_path *path;
    const wispi_track_info *track;
    wispi_string name;
} sibling;

static int by_parent_then_total(const void *first, const void *second)
{
    const sibling *a = first, *b = second;
    int order = COMPARE(a->path->parent, b->path->parent);
    order = order ? order : compare_tracks(a->track, b->track);
    order = order ? order : COMPARE(b->path->times.total, a->path->times.total);
    return order ? order : compare_strings(a->name, b->name);
}

static void order_depth_first(call_tree *tree, const wispi_trace *trace)
{
    wispi_array siblings = {0}, ordered = {0};
    uint32_t *places = allocate(tree->paths.count, sizeof *places), next = 1, parent = 0;
    call_path *paths = wispi_extend(&ordered, sizeof *paths, tree->paths.count);
    for (size_t number = 1; number < tree->paths.count; number++) {
        const call_path *path = path_at(tree, number);
        *WISPI_PUSH(sibling, siblings) = (sibling){path, wispi_track_at(trace, path->track),
                                                   wispi_string_at(&tree->names, path->name)};
    }
    count_descendants(tree);
    sort_items(&siblings, sizeof(sibling), by_parent_then_total);
    paths[0] = *path_at(tree, 0);
    paths[0].end++;
    EACH (sibling, child, siblings) {
        if (child->path->parent != parent) {
            parent = child->path->parent;
            next = places[parent] + 1;
        }
        call_path *path = paths + next;
        places[child->path - path_at(tree, 0)] = next;
        *path = *child->path;
        path->parent = places[parent];
        path->depth = parent ? paths[path->parent].depth + 1 : 0;
        next = path->end += next + 1;
    }
    wispi_array_free(&siblings);
    wispi_array_free(&tree->paths);
    free(places);
    tree->paths = ordered;
}

/* Returns false, and leaves the tree empty, if a scan cannot place the spans. */
static bool scan_paths(path_builder *whole)
{
    const paths_request *request = whole->request;
    size_t most = request->max_scanned ? request->max_scanned : MAX_SCANNED;
    scan(&(scan_plan){.filter = request->filter,
                      .workers = request->workers,
                      .ignores = IGNORES_ARGS | IGNORES_WORK,
                      .by_path = true,
                      .paths_by_thread = request->by_thread,
                      .max_paths = has_budget(request) ? most : 0,
                      .state_size = sizeof *whole,
                      .span = visit_span,
                      .fast_spans = visit_fast,
                      .gather = gather},
         whole);
    if (!whole->has_failed)
        return true;
    free_call_tree(&whole->tree);
    wispi_map_free(&whole->numbers);
    *whole = (path_builder){.request = request};
    wispi_extend(&whole->tree.paths, sizeof(call_path), 1);
    return false;
}

call_tree build_call_tree(const paths_request *request)
{
    path_builder whole = {.request = request};
    wispi_extend(&whole.tree.paths, sizeof(call_path), 1);
    if (request->stacks)
        add_stacks(&whole);
    if (request->stacks || scan_paths(&whole))
        set_self_times(&whole.tree);
    else
        read_paths_in_order(&whole);
    wispi_map_free(&whole.numbers);
    order_depth_first(&whole.tree, request->filter->trace);
    return whole.tree;
}

void free_call_tree(call_tree *tree)
{
    wispi_array_free(&tree->paths);
    wispi_strings_free(&tree->names);
}
