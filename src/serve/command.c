/* The analyses that the command line also has, on the trace that is open. */
#include "base/memory.h"
#include "report/requests/request.h"
#include "serve/api.h"

static bool is_listed(const char *list, const char *word)
{
    size_t size = strlen(word);
    for (const char *at = list; size && !strchr(word, ' ') && (at = strstr(at, word)); at++)
        if ((at == list || at[-1] == ' ') && (!at[size] || at[size] == ' '))
            return true;
    return false;
}

static const analysis *find_analysis(const api_call *call)
{
    static const analysis *const offered[] = {&report_analysis, &tree_analysis, &callers_analysis,
                                              &frames_analysis, &path_analysis, &heap_analysis};
    const char *name = text_parameter(call, "command");
    for (size_t i = 0; i < WISPI_COUNT(offered); i++)
        if (!strcmp(name, offered[i]->name))
            return offered[i];
    set_error(call->status, "command must be one of: report tree callers frames path heap");
    return NULL;
}

static bool takes_parameters(const api_call *call, const analysis *asked)
{
    EACH (named_option, given, call->parameters.given)
        if (!is_listed("command function " FILTER_OPTIONS, given->name) &&
            !is_listed(asked->options, given->name))
            return set_error(call->status, "the viewer does not take the option %s", given->name);
    return true;
}

void answer_command(api_call *call)
{
    const analysis *asked = find_analysis(call);
    if (!asked || !takes_parameters(call, asked))
        return;
    trace_filter filter = no_filter();
    analysis_request request = {.filter = &filter, .function = find_parameter(call, "function")};
    if (read_filter(&call->parameters, &filter))
        asked->read(&request, &call->parameters);
    if (!should_stop(call->status)) {
        apply_filter(&filter, call->trace);
        asked->answer(&request, call->out, call->status);
    }
    free_filter(&filter);
}
