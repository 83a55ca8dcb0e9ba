#include "report/requests/subject.h"

#include "report/samples.h"

subject_choice read_subject(const option_list *options, const char *for_spans)
{
    bool wants_samples = find_option(options, "samples");
    for_spans = find_option(options, "spans") ? "--spans" : for_spans;
    if (for_spans && wants_samples)
        set_error(options->status, "%s does not apply to --samples", for_spans);
    if (for_spans && find_option(options, "within"))
        set_error(options->status, "--within chooses samples, so it does not apply to %s",
                  for_spans);
    return for_spans ? SUBJECT_SPANS : wants_samples ? SUBJECT_SAMPLES : SUBJECT_BY_TRACE;
}

bool shows_samples(subject_choice choice, const trace_filter *filter, work_status *status)
{
    const wispi_trace *trace = filter->trace;
    /* A program that hangs has waits, and no sample. */
    if (choice == SUBJECT_SAMPLES || (choice == SUBJECT_BY_TRACE && !has_own_sites(trace) &&
                                      (has_samples(trace) || has_only_waits(trace))))
        return true;
    if (filter->within.count)
        set_error(status, "--within chooses samples, but spans are being shown; add --samples, or "
                          "choose spans with --name");
    return false;
}

bool check_no_within(const option_list *options, const char *command_name)
{
    return !find_option(options, "within") ||
           set_error(options->status,
                     "--within chooses samples and allocations, but `wisp %s` shows spans; --name "
                     "chooses those",
                     command_name);
}
