#include "report/requests/request.h"

enum { FRAMES_ON_A_TERMINAL = 10 };

static void read_frames(analysis_request *request, const option_list *options)
{
    static const char *const orders[] = {"order", "cost", NULL};
    const char *frame = find_option(options, "frame");
    bool is_glance = request->is_watched && !find_option(options, "sort");
    bool wants_slowest = frame && !strcmp(frame, "slowest");
    frames_request list = {
        .filter = request->filter,
        .set = find_option(options, "set"),
        .by_cost = is_glance || read_choice(options, "sort", orders),
        .explains_slowest = is_glance,
        .top = read_count(options, "top", 0, is_glance ? FRAMES_ON_A_TERMINAL : 0),
        .wants_slowest = wants_slowest,
        .index = wants_slowest ? 0 : read_count(options, "frame", 0, 0),
        .limits = read_cutoffs(request, options, 0),
    };
    request->frames = (frames_choices){list, frame != NULL};
    request->csv_table = frame ? "causes" : "frames";
    if (frame && (find_option(options, "sort") || find_option(options, "top")))
        set_error(options->status, "--frame shows one frame, so --sort and --top do not apply");
    if (!frame && (find_option(options, "min-percent") || find_option(options, "min-time") ||
                   find_option(options, "depth")))
        set_error(options->status, "--min-percent, --min-time and --depth cut one frame's calls, "
                                   "so they need --frame");
    check_no_within(options, "frames");
}

static void answer_frames(analysis_request *request, output *out, work_status *status)
{
    if (request->frames.shows_one)
        show_one_frame(out, &request->frames.list, status);
    else
        show_frames(out, &request->frames.list, status);
}

const analysis frames_analysis = {"frames", "set sort top frame min-percent min-time depth",
                                  read_frames, answer_frames};
