/* The merged call tree: spans added up by the names of the spans around them, or weighted stacks
 * by the names of their frames. */
#ifndef PROFILE_PATHS_H
#define PROFILE_PATHS_H

#include "model/profile/stack_tally.h"

typedef struct call_tree call_tree;

/* Calls and times of a function or a path. */
typedef struct call_times {
    uint64_t count, total, self;
} call_times;

typedef struct paths_request {
    const trace_filter *filter;
    size_t workers;
    bool by_thread;
    const char *root; /* Only what is at or under an outermost span of this name. May be NULL. */
    bool is_root_exact;
    /* If set, the tree is of these and not of spans. Its times are their amounts, and a path counts
     * only the stacks that end in it. */
    const stack_tally *stacks;
    bool by_line;           /* Of stacks: each line of a function gets a path of its own. */
    const int64_t *live_at; /* For a profile of leaks: when to count them, if not at the end. */

    /* Spans can have as many paths as calls. Either of the next two bounds the paths in memory. */

    /* If there are many, this gets trees that add up to the whole, and the one that is returned is
     * only the last. A name has one number in all of them, but siblings are in no order. */
    void (*take_piece)(void *context, const call_tree *piece);
    void *context;
    /* If there are many, the small ones are left out. Those that remain have exact amounts. */
    bool only_largest;
    size_t levels; /* With only_largest: paths below so many levels may be left out too. */
    /* With either: past so many paths in one worker, one core reads the trace. Zero for the usual.
     */
    size_t max_scanned;
} paths_request;

static inline bool has_budget(const paths_request *request)
{
    return request->take_piece || request->only_largest;
}

/* Times are within the filter's range. A span that the filter rejects is transparent: what is in it
 * moves up, and its own time is its parent's. So a total is the self time plus the children's. */
typedef struct call_path {
    uint32_t parent;
    uint32_t end;   /* The paths after this one and before that one are under it. */
    uint32_t depth; /* From 0 for an outermost span. */
    uint32_t name;  /* Among the tree's names. */
    uint32_t site;  /* The first of those that it covers. */
    uint32_t track; /* Only by thread. */
    call_times times;
    uint64_t max;
    uint64_t overhead; /* Wisp's part of the total: an estimate. */
} call_path;

/* Path 0 stands above the outermost spans, and its total is theirs. The others follow depth first:
 * by thread, then the longest total first. */
struct call_tree {
    wispi_array paths; /* call_path */
    wispi_strings names;
    /* Paths were left out. Their time is in the totals above them, but in no self time. */
    bool is_partial;
    uint64_t largest_missing; /* None within the levels that were asked for had a larger total. */
};

call_tree build_call_tree(const paths_request *request);
void free_call_tree(call_tree *tree);

static inline call_path *path_at(const call_tree *tree, size_t number)
{
    return WISPI_AT(call_path, tree->paths, number);
}

/* Any paths added up, with time counted once where one lies under another. */
typedef struct path_sum {
    call_times times;
    uint32_t covered_end;
} path_sum;

/* Paths must be added in rising order. */
static inline void add_to_sum(path_sum *sum, const call_tree *tree, uint32_t number)
{
    const call_path *path = path_at(tree, number);
    sum->times.count += path->times.count;
    sum->times.self += path->times.self;
    if (number >= sum->covered_end) {
        sum->times.total += path->times.total;
        sum->covered_end = path->end;
    }
}

#endif
