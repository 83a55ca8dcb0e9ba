#include "report/callers.h"

#include "report/requests/request.h"
#include "report/samples.h"

static void read_callers(analysis_request *request, const option_list *options)
{
    if (!request->function)
        set_error(options->status, "name a function or span, as in `wisp callers main`");
    request->csv_table = "functions";
    request->subject = read_subject(options, NULL);
}

static void answer_callers(analysis_request *request, output *out, work_status *status)
{
    paths_request paths = {.filter = request->filter, .workers = request->workers};
    stack_tally samples = {0};
    if (shows_samples(request->subject, request->filter, status)) {
        samples = tally_samples(request->filter, request->workers);
        paths.stacks = &samples;
    }
    if (!should_stop(status))
        show_callers(out, &paths, request->function, status);
    if (!paths.stacks && !should_stop(status))
        mention_samples(out, request->filter->trace);
    free_stack_tally(&samples);
}

const analysis callers_analysis = {"callers", "samples spans", read_callers, answer_callers};
