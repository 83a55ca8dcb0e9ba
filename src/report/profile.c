#include "report/profile.h"

#include "base/memory.h"
#include "base/progress.h"
#include "model/heap/heap_tallies.h"
#include "model/profile/blocked_time.h"
#include "report/blocked.h"
#include "report/common.h"
#include "report/heap.h"
#include "report/samples.h"

const char *const profile_names[] = {"time", "samples", "blocked", "wall",
                                     "heap", "leaks",   "peak",    NULL};

static const char *const titles[] = {
    [PROFILE_TIME] = "Time in spans",     [PROFILE_SAMPLES] = "Sampled CPU time",
    [PROFILE_BLOCKED] = "Blocked time",   [PROFILE_WALL] = "Running and blocked time",
    [PROFILE_HEAP] = "Allocated memory",  [PROFILE_LEAKS] = "Leaked memory",
    [PROFILE_PEAK] = "Memory at the peak"};

static void tally_blocks(stack_tally *tally, const block_origin *origin, block_amount amount)
{
    if (amount.blocks || amount.bytes)
        tally_stacks(tally, (weighted_stack){.stack = origin->stack,
                                             .track = origin->around.track,
                                             .pool = origin->site,
                                             .count = amount.blocks,
                                             .amount = amount.bytes});
}

/* Returns whether a heap was recorded. */
static bool read_heap(profile *built, const trace_filter *filter, const int64_t *live_at)
{
    suppressions none = {0};
    heap_request request = {
        .filter = filter, .live_at = live_at ? *live_at : WISPI_END_OF_TIME, .accepted = &none};
    heap_tallies found;
    tally_heap(&found, &request);
    progress_end();
    EACH (heap_tally, tally, found.tallies) {
        const block_origin *origin = origin_at(&found.blocks, tally->origin);
        block_amount at_peak = {.bytes = tally->sums.at_peak};
        tally_blocks(&built->allocated, origin, tally->sums.allocated);
        tally_blocks(&built->live, origin,
                     built->kind == PROFILE_PEAK ? at_peak : tally->sums.leaked);
    }
    bool was_recorded = found.blocks.origins.count || has_heap_probe(filter->trace);
    free_heap_tallies(&found);
    free_suppressions(&none);
    return was_recorded;
}

static const char *why_no_blocks(const profile *built, const trace_filter *filter, bool has_heap)
{
    if (!has_heap)
        return "The trace has no heap; `wisp record --heap` records it.";
    if (!built->allocated.count)
        return is_filtering(filter) ? "No allocation matches the filters."
                                    : "The program allocated nothing.";
    if (built->kind == PROFILE_LEAKS)
        return is_filtering(filter) ? "No leak matches the filters." : "Nothing leaked.";
    return "None of these blocks was held at the peak.";
}

static profile build_kind(profile_kind kind, paths_request request)
{
    const trace_filter *filter = request.filter;
    profile built = {.kind = kind, .title = titles[kind]};
    bool has_heap = is_of_heap(kind) && read_heap(&built, filter, request.live_at);
    built.is_count = kind == PROFILE_SAMPLES && counted_event(filter->trace);
    if (kind == PROFILE_SAMPLES && sampled_unit(filter->trace).size)
        built.title = built.is_count ? "Sampled events" : "Sampled time";
    if (kind == PROFILE_SAMPLES || (kind == PROFILE_WALL && !counted_event(filter->trace)))
        built.samples = tally_samples(filter, request.workers);
    if (kind == PROFILE_BLOCKED || (kind == PROFILE_WALL && !counted_event(filter->trace)))
        tally_blocked_time(filter, &built.samples);
    request.stacks = kind == PROFILE_TIME   ? NULL
                     : !is_of_heap(kind)    ? &built.samples
                     : kind == PROFILE_HEAP ? &built.allocated
                                            : &built.live;
    built.tree = build_call_tree(&request);

    if (built.tree.paths.count > 1)
        return built;
    if (is_of_heap(kind) && (!request.root || !request.stacks->stacks.count))
        built.why_empty = why_no_blocks(&built, filter, has_heap);
    else if (request.root)
        built.why_empty =
            request.stacks ? "No function matches --root." : "No span matches --root.";
    else if (kind == PROFILE_BLOCKED)
        built.why_empty = why_no_waits(filter);
    else if (kind == PROFILE_WALL && counted_event(filter->trace))
        built.why_empty = "The samples count an event, and so tell nothing of running time.";
    else
        built.why_empty = request.stacks ? why_no_samples(filter) : why_no_spans(filter);
    return built;
}

profile build_profile(profile_kind kind, const paths_request *request)
{
    const trace_filter *filter = request->filter;
    const wispi_trace *trace = filter->trace;
    if (kind != PROFILE_USUAL)
        return build_kind(kind, *request);
    /* The probes' spans are only threads and waits, and --within is about what has stacks. */
    if (filter->within.count || !has_own_sites(trace)) {
        if (has_samples(trace))
            return build_kind(PROFILE_SAMPLES, *request);
        if (filter->within.count || has_heap_probe(trace))
            return build_kind(PROFILE_HEAP, *request);
    }
    profile spans = build_kind(PROFILE_TIME, *request);
    if (!spans.why_empty || is_filtering(filter) || request->root)
        return spans;
    free_profile(&spans);
    profile other = build_kind(has_samples(trace) ? PROFILE_SAMPLES : PROFILE_HEAP, *request);
    if (other.why_empty)
        other.why_empty = "The trace has no spans, samples or allocations; `wisp record` takes "
                          "them with --calls, --sample and --heap.";
    return other;
}

void free_profile(profile *built)
{
    free_call_tree(&built->tree);
    free_stack_tally(&built->samples);
    free_stack_tally(&built->allocated);
    free_stack_tally(&built->live);
}
