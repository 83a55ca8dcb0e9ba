/* The analyses that the command line also has, on the trace that is open. */
#include "base/memory.h"
#include "load/open.h"
#include "report/diff/diff.h"
#include "report/requests/request.h"
#include "serve/api.h"
#include "sql/sql.h"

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
    static const analysis *const offered[] = {&report_analysis,  &tree_analysis, &callers_analysis,
                                              &frames_analysis,  &path_analysis, &heap_analysis,
                                              &annotate_analysis};
    const char *name = text_parameter(call, "command");
    for (size_t i = 0; i < WISPI_COUNT(offered); i++)
        if (!strcmp(name, offered[i]->name))
            return offered[i];
    set_error(call->status,
              "command must be one of: report tree callers frames path heap annotate");
    return NULL;
}

static bool takes_parameters(const api_call *call, const analysis *asked)
{
    EACH (named_option, given, call->parameters.given)
        if (!is_listed("command function old " FILTER_OPTIONS, given->name) &&
            !is_listed(asked->options, given->name))
            return set_error(call->status, "the viewer does not take the option %s", given->name);
    return true;
}

static bool has_old_trace(const api_call *call)
{
    return call->old ||
           set_error(call->status, "the viewer was given no old trace to compare with");
}

void answer_command(api_call *call)
{
    const analysis *asked = find_analysis(call);
    if (!asked || !takes_parameters(call, asked) ||
        (find_parameter(call, "old") && !has_old_trace(call)))
        return;
    trace_filter filter = no_filter();
    analysis_request request = {.filter = &filter, .function = find_parameter(call, "function")};
    if (read_filter(&call->parameters, &filter))
        asked->read(&request, &call->parameters);
    if (!should_stop(call->status)) {
        apply_filter(&filter, find_parameter(call, "old") ? call->old : call->trace);
        asked->answer(&request, call->out, call->status);
    }
    free_filter(&filter);
}

void answer_sql(api_call *call)
{
    const char *query = text_parameter(call, "query");
    size_t most =
        find_parameter(call, "top") ? (size_t)number_parameter(call, "top", UINT32_MAX) : 0;
    trace_filter filter = no_filter();
    if (!*query) {
        list_sql_tables(call->out);
    } else if (read_filter(&call->parameters, &filter)) {
        apply_filter(&filter, call->trace);
        run_statements(call->out, &filter, query, most, call->status);
    }
    free_filter(&filter);
}

void answer_diff(api_call *call)
{
    subject_choice subject = read_subject(&call->parameters, NULL);
    run_diff both = {.subject = subject == SUBJECT_SAMPLES ? COMPARE_SAMPLES
                                : subject == SUBJECT_SPANS ? COMPARE_SPANS
                                                           : COMPARE_EITHER,
                     .is_subject_chosen = subject != SUBJECT_BY_TRACE};
    const wispi_trace *traces[] = {[OLD_SIDE] = call->old, [NEW_SIDE] = call->trace};
    if (!has_old_trace(call))
        return;
    for (diff_side side = OLD_SIDE; side < SIDE_COUNT && !should_stop(call->status); side++) {
        trace_filter filter = no_filter();
        apply_filter(&filter, traces[side]);
        add_run(&both, side, &filter, file_of(traces[side]->sources.items)->path, call->status);
        free_filter(&filter);
    }
    if (!should_stop(call->status))
        show_diff(call->out, &both);
    free_diff(&both);
}
