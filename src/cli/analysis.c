/* Runs the analyses that the viewer shares. */
#include "cli/command.h"

#include <unistd.h>

void read_request(invocation *call, const analysis *asked, analysis_request *request)
{
    request->filter = &call->filter;
    request->workers = call->workers;
    request->is_watched = call->out.format == AS_TEXT && isatty(STDOUT_FILENO);
    asked->read(request, &call->named);
    fail_on_error(&call->status);
    call->out.csv_table = request->csv_table;
}

void answer_request(invocation *call, const analysis *asked, analysis_request *request)
{
    open_operands(call);
    asked->answer(request, &call->out, &call->status);
    fail_on_error(&call->status);
}

int run_analysis(invocation *call, const analysis *asked)
{
    analysis_request request = {0};
    read_request(call, asked, &request);
    answer_request(call, asked, &request);
    return 0;
}
