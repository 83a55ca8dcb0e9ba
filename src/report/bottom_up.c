#include "report/bottom_up.h"

#include "base/memory.h"
#include "query/track_order.h"

#include <stdlib.h>

/* A path, and how far up it has been followed. */
typedef struct climber {
    uint64_t key; /* The track and name of `reached`. */
    uint32_t origin, reached;
} climber;

/* A row that is yet to be visited. Its climbers lie together. */
typedef struct waiting_row {
    call_path row;
    climber *climbers;
    size_t count;
    const wispi_track_info *track;
    wispi_string name;
} waiting_row;

typedef struct inversion {
    const call_tree *tree;
    const wispi_trace *trace;
    pruning *cuts;
    wispi_array waiting; /* waiting_row, the next one last. */
} inversion;

static int by_key(const void *first, const void *second)
{
    const climber *a = first, *b = second;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->origin, b->origin);
}

static int last_shown_first(const void *first, const void *second)
{
    const waiting_row *a = second, *b = first;
    int order = compare_tracks(a->track, b->track);
    order = order ? order : COMPARE(b->row.times.self, a->row.times.self);
    return order ? order : compare_strings(a->name, b->name);
}

static void queue_row(inversion *all, climber *climbers, size_t count, uint32_t depth)
{
    const call_path *caller = path_at(all->tree, climbers->reached);
    call_path row = {
        .depth = depth, .name = caller->name, .site = caller->site, .track = caller->track};
    path_sum sum = {0};
    for (const climber *one = climbers; one < climbers + count; one++) {
        add_to_sum(&sum, all->tree, one->origin);
        row.max = WISPI_MAX(row.max, path_at(all->tree, one->origin)->max);
        row.site = WISPI_MIN(row.site, path_at(all->tree, one->reached)->site);
    }
    row.times = sum.times;
    if (keeps_row(all->cuts, row.times.self, depth))
        *WISPI_PUSH(waiting_row, all->waiting) =
            (waiting_row){row, climbers, count, wispi_track_at(all->trace, row.track),
                          wispi_string_at(&all->tree->names, row.name)};
}

/* Makes a row of each name that the climbers have reached. */
static void queue_rows(inversion *all, climber *climbers, size_t count, uint32_t depth)
{
    size_t before = all->waiting.count;
    for (climber *one = climbers; one < climbers + count; one++) {
        const call_path *reached = path_at(all->tree, one->reached);
        one->key = wispi_key(reached->track, reached->name);
    }
    qsort(climbers, count, sizeof *climbers, by_key);
    for (size_t first = 0, end = 1; end <= count; end++) {
        if (end == count || climbers[end].key != climbers[first].key) {
            queue_row(all, climbers + first, end - first, depth);
            first = end;
        }
    }
    if (all->waiting.count > before)
        qsort(WISPI_AT(waiting_row, all->waiting, before), all->waiting.count - before,
              sizeof(waiting_row), last_shown_first);
}

/* Returns how many have a caller. Those move to the front. */
static size_t climb(const call_tree *tree, climber *climbers, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        climbers[i].reached = path_at(tree, climbers[i].reached)->parent;
        if (climbers[i].reached)
            climbers[kept++] = climbers[i];
    }
    return kept;
}

void visit_bottom_up(const call_tree *tree, const wispi_trace *trace, pruning *cuts,
                     void (*visit)(void *context, const call_path *row), void *context)
{
    inversion all = {.tree = tree, .trace = trace, .cuts = cuts};
    size_t count = tree->paths.count - 1;
    climber *climbers = allocate(count, sizeof *climbers);
    for (uint32_t i = 0; i < count; i++)
        climbers[i].origin = climbers[i].reached = i + 1;
    queue_rows(&all, climbers, count, 0);
    while (all.waiting.count) {
        waiting_row next = *WISPI_AT(waiting_row, all.waiting, --all.waiting.count);
        visit(context, &next.row);
        queue_rows(&all, next.climbers, climb(tree, next.climbers, next.count), next.row.depth + 1);
    }
    wispi_array_free(&all.waiting);
    free(climbers);
}
