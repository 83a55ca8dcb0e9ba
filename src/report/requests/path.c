#include "model/spans/focus.h"
#include "report/critical_path.h"
#include "report/requests/request.h"

enum { STEPS_ON_A_TERMINAL = 30 };

static void read_path(analysis_request *request, const option_list *options)
{
    static const char *const tables[] = {"steps", "names", "threads", NULL};
    const char *frame = find_option(options, "frame");
    bool wants_slowest = frame && !strcmp(frame, "slowest");
    request->path = (path_choices){
        .has_frame = frame != NULL,
        .wants_slowest = wants_slowest,
        .frame = wants_slowest ? 0 : read_count(options, "frame", 0, 0),
        .set = find_option(options, "set"),
        .span = find_option(options, "span"),
        .top = read_count(options, "top", 0, request->is_watched ? STEPS_ON_A_TERMINAL : 0)};
    if (request->path.set && !frame)
        set_error(options->status, "--set says where to find a frame, so it needs --frame");
    request->csv_table = tables[read_choice(options, "table", tables)];
    check_no_within(options, "path");
}

static void answer_path(analysis_request *request, output *out, work_status *status)
{
    const path_choices *path = &request->path;
    if (path->has_frame)
        focus_on_frame(request->filter, path->set, path->wants_slowest ? NULL : &path->frame,
                       status);
    if (path->span && !should_stop(status))
        focus_on_span(request->filter, path->span, status);
    if (!should_stop(status))
        show_critical_path(out, request->filter, path->top, status);
}

const analysis path_analysis = {"path", "frame set span top", read_path, answer_path};
