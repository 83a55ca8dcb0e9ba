#include "report/requests/request.h"
#include "report/samples.h"

static void read_annotate(analysis_request *request, const option_list *options)
{
    request->annotate = (annotate_request){.filter = request->filter, .workers = request->workers};
    request->csv_table = "lines";
    request->subject = read_subject(options, NULL);
}

static void answer_annotate(analysis_request *request, output *out, work_status *status)
{
    annotate_request lines = request->annotate;
    stack_tally samples = {0};
    if (shows_samples(request->subject, request->filter, status)) {
        samples = tally_samples(request->filter, request->workers);
        lines.samples = &samples;
    }
    if (!should_stop(status))
        annotate_sources(out, &lines);
    if (!lines.samples && !should_stop(status))
        mention_samples(out, request->filter->trace);
    free_stack_tally(&samples);
}

const analysis annotate_analysis = {"annotate", "samples spans", read_annotate, answer_annotate};
