#include "report/annotate.h"

#include "base/message.h"
#include "cli/subject.h"
#include "report/samples.h"

enum { CONTEXT, ALL, SOURCE, SOURCE_DIR, SAMPLES, SPANS };
enum { DEFAULT_CONTEXT = 3 };

static int run(invocation *call)
{
    size_t context =
        count_option(call, CONTEXT, 0, call->values[ALL] ? UINT32_MAX : DEFAULT_CONTEXT);
    annotate_request request = {.filter = &call->filter,
                                .workers = call->workers,
                                .context = (uint32_t)WISPI_MIN(context, UINT32_MAX),
                                .pattern = call->values[SOURCE],
                                .source_dir = call->values[SOURCE_DIR]};
    wispi_array folders = folder_options(call, SOURCE_DIR);
    wispi_array_free(&folders);
    if (call->values[ALL] && call->values[CONTEXT])
        fail("choose --all or --context, not both");
    call->out.csv_table = "lines";
    stack_tally samples = {0};
    subject_choice subject = read_subject(&call->named, NULL);
    fail_on_error(&call->status);
    open_operands(call);
    bool has_samples_shown = shows_samples(subject, &call->filter, &call->status);
    fail_on_error(&call->status);
    if (has_samples_shown) {
        samples = tally_samples(&call->filter, call->workers);
        request.samples = &samples;
    }
    annotate_sources(&call->out, &request);
    if (!request.samples)
        mention_samples(&call->out, &call->trace);
    free_stack_tally(&samples);
    return 0;
}

const command annotate_command = {
    .name = "annotate",
    .operands = "[FILE...]",
    .summary = "Show the source with calls and time",
    .options = {[CONTEXT] = {"context", 'C', "N", "lines around each annotated one (default: 3)"},
                [ALL] = {"all", 0, NULL, "whole files"},
                [SOURCE] = {"source", 0, "PATTERN", "only source files with this name or path"},
                [SOURCE_DIR] = {"source-dir", 0, "DIR", "look here first for sources that moved"},
                [SAMPLES] = SAMPLES_OPTION,
                [SPANS] = SPANS_OPTION},
    .reads_trace = true,
    .prints_table = true,
    .run = run,
};
