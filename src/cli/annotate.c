#include "base/message.h"
#include "base/system.h"
#include "cli/subject.h"

enum { CONTEXT, ALL, SOURCE, SOURCE_DIR, SAMPLES, SPANS };
enum { DEFAULT_CONTEXT = 3 };

static int run(invocation *call)
{
    size_t context =
        count_option(call, CONTEXT, 0, call->values[ALL] ? UINT32_MAX : DEFAULT_CONTEXT);
    wispi_array folders = folder_options(call, SOURCE_DIR);
    wispi_array_free(&folders);
    if (call->values[ALL] && call->values[CONTEXT])
        fail("choose --all or --context, not both");
    for (size_t i = 0; i < call->operand_count; i++)
        if (!strpbrk(call->operands[i], "./\\") && kind_at(call->operands[i]) == KIND_MISSING)
            fail("%s: no such trace; to choose a function, put --name before it",
                 call->operands[i]);
    analysis_request request = {0};
    read_request(call, &annotate_analysis, &request);
    request.annotate.context = (uint32_t)WISPI_MIN(context, UINT32_MAX);
    request.annotate.pattern = call->values[SOURCE];
    request.annotate.source_dir = call->values[SOURCE_DIR];
    request.annotate.reads_sources = true;
    answer_request(call, &annotate_analysis, &request);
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
