#include "report/tree.h"

#include "base/message.h"
#include "cli/subject.h"
#include "report/call_list.h"
#include "report/samples.h"

#include <unistd.h>

enum { BOTTOM_UP, CALLS, MIN_PERCENT, MIN_TIME, DEPTH, ROOT, BY, SAMPLES, SPANS, PROFILE, LIVE_AT };
enum { BOTTOM_UP_LEVELS = 64 };
#define PERCENT_ON_A_TERMINAL 0.5

/* Opens the operands. */
static profile_kind open_profile(invocation *call)
{
    const char *const *given = call->values;
    if (!given[PROFILE])
        return open_samples_or_spans(call, SAMPLES, SPANS, given[CALLS] ? "--calls" : NULL)
                   ? PROFILE_SAMPLES
                   : PROFILE_TIME;
    profile_kind kind = (profile_kind)(PROFILE_TIME + choice_option(call, PROFILE, profile_names));
    const char *name = profile_names[kind - PROFILE_TIME];
    if (given[SAMPLES] || given[SPANS])
        fail("choose --profile or --%s, not both", given[SAMPLES] ? "samples" : "spans");
    if (given[CALLS] && kind != PROFILE_TIME)
        fail("--calls does not apply to --profile %s", name);
    if (given[MIN_TIME] && is_of_heap(kind))
        fail("--min-time does not apply to --profile %s; use --min-percent", name);
    if (call->filter.within.count && kind == PROFILE_TIME)
        fail("--within chooses samples and allocations, so it does not apply to --profile time");
    open_operands(call);
    return kind;
}

static int run(invocation *call)
{
    static const char *const groupings[] = {"path", "thread", NULL};
    bool bottom_up = call->values[BOTTOM_UP], by_thread = choice_option(call, BY, groupings);
    bool is_watched = call->out.format == AS_TEXT && isatty(STDOUT_FILENO);
    cutoffs limits = {
        .percent = percent_option(
            call, MIN_PERCENT, is_watched && !call->values[MIN_TIME] ? PERCENT_ON_A_TERMINAL : 0),
        .ns = duration_option(call, MIN_TIME),
        .levels = count_option(call, DEPTH, 0, bottom_up ? BOTTOM_UP_LEVELS : 0),
    };
    if (bottom_up && call->values[CALLS])
        fail("choose --bottom-up or --calls, not both");
    call->out.csv_table = call->values[CALLS] ? "calls" : "tree";
    int64_t live_at = WISPI_MIN(duration_option(call, LIVE_AT), WISPI_END_OF_TIME);
    profile_kind kind = open_profile(call);
    if (call->values[LIVE_AT] && kind != PROFILE_LEAKS)
        fail("--live-at applies only to --profile leaks");
    if (call->values[CALLS])
        list_calls(&call->out, &(calls_request){.filter = &call->filter,
                                                .root = call->values[ROOT],
                                                .limits = limits,
                                                .with_losses = true});
    else
        show_tree(&call->out,
                  &(tree_request){.kind = kind,
                                  .paths = {.filter = &call->filter,
                                            .workers = call->workers,
                                            .by_thread = by_thread,
                                            .root = call->values[ROOT],
                                            .live_at = call->values[LIVE_AT] ? &live_at : NULL},
                                  .limits = limits,
                                  .bottom_up = bottom_up});
    if (kind == PROFILE_TIME && !call->values[CALLS])
        mention_samples(&call->out, &call->trace);
    return 0;
}

const command tree_command = {
    .name = "tree",
    .operands = "[FILE...]",
    .summary = "Show the call tree",
    .options = {[BOTTOM_UP] = {"bottom-up", 0, NULL, "names by self time, over their callers"},
                [CALLS] = {"calls", 0, NULL, "each call in time order, with its notes"},
                [MIN_PERCENT] = {"min-percent", 0, "P",
                                 "only rows with P% of the time (default: 0.5 on a terminal)"},
                [MIN_TIME] = {"min-time", 0, "TIME", "only rows with this much time, such as 5ms"},
                [DEPTH] = {"depth", 0, "N", "only N levels; 0 for all (default: 64 bottom up)"},
                [ROOT] = {"root", 0, "PATTERN", "only what is under spans with this name"},
                [BY] = {"by", 0, "GROUPING", "path (default), or thread for a tree each"},
                [SAMPLES] = SAMPLES_OPTION,
                [SPANS] = SPANS_OPTION,
                [PROFILE] = {"profile", 0, "KIND", "time, samples, or bytes: heap, leaks or peak"},
                [LIVE_AT] = {"live-at", 0, "TIME",
                             "as leaks, count the blocks that were live then"}},
    .reads_trace = true,
    .prints_table = true,
    .run = run,
};
