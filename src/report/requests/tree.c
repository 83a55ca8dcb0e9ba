#include "query/span_names.h"
#include "report/call_list.h"
#include "report/requests/request.h"
#include "report/samples.h"

enum { BOTTOM_UP_LEVELS = 64 };
#define PERCENT_ON_A_TERMINAL 0.5

cutoffs read_cutoffs(const analysis_request *request, const option_list *options, size_t levels)
{
    bool is_short = request->is_watched && !find_option(options, "min-time");
    double percent = read_percent(options, "min-percent", is_short ? PERCENT_ON_A_TERMINAL : 0);
    int64_t ns = read_duration(options, "min-time");
    return (cutoffs){
        .percent = percent, .ns = ns, .levels = read_count(options, "depth", 0, levels)};
}

static profile_kind read_profile(const option_list *options)
{
    work_status *status = options->status;
    size_t choice = read_choice(options, "profile", profile_names);
    profile_kind kind = (profile_kind)(PROFILE_TIME + choice);
    if (find_option(options, "samples") || find_option(options, "spans"))
        set_error(status, "choose --profile or --%s, not both",
                  find_option(options, "samples") ? "samples" : "spans");
    if (find_option(options, "calls") && kind != PROFILE_TIME)
        set_error(status, "--calls does not apply to --profile %s", profile_names[choice]);
    if (find_option(options, "min-time") && is_of_heap(kind))
        set_error(status, "--min-time does not apply to --profile %s; use --min-percent",
                  profile_names[choice]);
    if (find_option(options, "within") && kind == PROFILE_TIME)
        set_error(
            status,
            "--within chooses samples and allocations, so it does not apply to --profile time");
    return kind;
}

static void read_tree(analysis_request *request, const option_list *options)
{
    static const char *const groupings[] = {"path", "thread", NULL};
    tree_choices *tree = &request->tree;
    *tree = (tree_choices){.shape = {.kind = PROFILE_TIME,
                                     .paths = {.filter = request->filter,
                                               .workers = request->workers,
                                               .by_thread = read_choice(options, "by", groupings),
                                               .root = find_option(options, "root")},
                                     .bottom_up = find_option(options, "bottom-up")},
                           .has_kind = find_option(options, "profile"),
                           .lists_calls = find_option(options, "calls"),
                           .has_live_at = find_option(options, "live-at")};
    tree->shape.limits =
        read_cutoffs(request, options, tree->shape.bottom_up ? BOTTOM_UP_LEVELS : 0);
    if (tree->shape.bottom_up && tree->lists_calls)
        set_error(options->status, "choose --bottom-up or --calls, not both");
    request->csv_table = tree->lists_calls ? "calls" : "tree";
    tree->live_at = WISPI_MIN(read_duration(options, "live-at"), WISPI_END_OF_TIME);
    if (tree->has_kind)
        tree->shape.kind = read_profile(options);
    else
        request->subject = read_subject(options, tree->lists_calls ? "--calls" : NULL);
    if (tree->has_live_at && tree->shape.kind != PROFILE_LEAKS)
        set_error(options->status, "--live-at applies only to --profile leaks");
}

static void answer_tree(analysis_request *request, output *out, work_status *status)
{
    tree_choices *tree = &request->tree;
    tree_request shape = tree->shape;
    shape.paths.live_at = tree->has_live_at ? &tree->live_at : NULL;
    shape.paths.is_root_exact = is_exact_name(request->filter->trace, shape.paths.root);
    if (!tree->has_kind && shows_samples(request->subject, request->filter, status))
        shape.kind = PROFILE_SAMPLES;
    if (should_stop(status))
        return;
    if (tree->lists_calls)
        list_calls(out, &(calls_request){.filter = request->filter,
                                         .root = shape.paths.root,
                                         .is_root_exact = shape.paths.is_root_exact,
                                         .limits = shape.limits,
                                         .with_losses = true});
    else
        show_tree(out, &shape);
    if (shape.kind == PROFILE_TIME && !tree->lists_calls && !should_stop(status))
        mention_samples(out, request->filter->trace);
}

const analysis tree_analysis = {
    "tree", "bottom-up min-percent min-time depth root by samples spans profile live-at", read_tree,
    answer_tree};
