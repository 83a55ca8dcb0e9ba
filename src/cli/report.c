#include "report/report.h"

#include "base/message.h"
#include "cli/subject.h"
#include "report/cores.h"
#include "report/locks.h"
#include "report/samples.h"

#include <unistd.h>

enum { BY, SORT, TOP, SLOWEST, EXPLAIN, AT, COUNTERS, LOCKS, SAMPLES, SPANS };
enum { ROWS_ON_A_TERMINAL = 40, BY_CORE = BY_ARG + 1 };

static size_t top_option(const invocation *call)
{
    bool is_watched = call->out.format == AS_TEXT && isatty(STDOUT_FILENO);
    return count_option(call, TOP, 0, is_watched ? ROWS_ON_A_TERMINAL : 0);
}

/* Fails if an option was given that is neither `own` nor --top. */
static void stand_alone(const invocation *call, size_t own, const char *name)
{
    for (size_t option = 0; call->command->options[option].name; option++)
        if (call->values[option] && option != own && option != TOP)
            fail("--%s does not apply to %s", call->command->options[option].name, name);
    if (call->filter.within.count)
        fail("--within chooses samples, so it does not apply to %s", name);
}

static void show_cores(invocation *call)
{
    const trace_filter *filter = &call->filter;
    size_t top = top_option(call);
    stand_alone(call, BY, "--by core");
    if (filter->names.count || filter->categories || filter->tests.count || filter->hides_waits)
        fail("of the filters, only --thread, --from and --until apply to --by core");
    call->out.csv_table = "cores";
    open_operands(call);
    report_cores(&call->out, filter, top);
}

static void show_locks(invocation *call)
{
    size_t top = count_option(call, TOP, 0, 0);
    stand_alone(call, LOCKS, "--locks");
    call->out.csv_table = "locks";
    open_operands(call);
    report_locks(&call->out, &call->filter, top);
}

static void show_single_spans(invocation *call)
{
    const char *explained = call->values[EXPLAIN], *name = explained ? "--explain" : "--slowest";
    size_t slowest = count_option(call, SLOWEST, 1, 0);
    if (call->values[BY] || call->values[SORT] || call->values[TOP] || call->values[COUNTERS])
        fail("%s lists single spans, so --by, --sort, --top and --counters do not apply", name);
    call->out.csv_table = explained ? "causes" : "slowest";
    open_samples_or_spans(call, SAMPLES, SPANS, name);
    if (explained)
        explain_calls(&call->out, &call->filter, explained, slowest,
                      call->values[AT] ? duration_option(call, AT) : -1);
    else
        report_slowest(&call->out, &call->filter, call->workers, slowest);
}

static const char *option_for_spans(const report_request *request)
{
    if (request->only_counters || request->by == BY_ARG)
        return request->only_counters ? "--counters" : "--by arg";
    return request->order >= SORT_MEAN && request->order <= SORT_MAX
               ? "--sort mean, p50, p99 or max"
               : NULL;
}

static void show_totals(invocation *call, grouping by)
{
    static const char *const orders[] = {"total", "self", "count", "mean", "p50",
                                         "p99",   "max",  "name",  NULL};
    report_request request = {
        .filter = &call->filter,
        .workers = call->workers,
        .by = by,
        .arg_key = by == BY_ARG ? call->values[BY] + strlen("arg:") : "KEY",
        .order = (sort_order)choice_option(call, SORT, orders),
        .top = top_option(call),
        .only_counters = call->values[COUNTERS],
    };
    call->out.csv_table = request.only_counters ? "counters" : "spans";
    if (open_samples_or_spans(call, SAMPLES, SPANS, option_for_spans(&request))) {
        request.order = call->values[SORT] ? request.order : SORT_SELF;
        report_samples(&call->out, &request);
        return;
    }
    report_totals(&call->out, &request);
    if (!request.only_counters)
        mention_samples(&call->out, &call->trace);
}

static int run(invocation *call)
{
    static const char *const groupings[] = {"name", "thread", "site", "arg:KEY", "core", NULL};
    const char *by = call->values[BY];
    bool by_arg = by && (!strncmp(by, "arg:", 4) || !strncmp(by, "arg=", 4)) && by[4];
    size_t choice = by_arg ? BY_ARG : choice_option(call, BY, groupings);
    if (call->values[AT] && (!call->values[EXPLAIN] || call->values[SLOWEST]))
        fail("--at chooses the call for --explain, in place of --slowest");
    if (call->values[LOCKS])
        show_locks(call);
    else if (choice == BY_CORE)
        show_cores(call);
    else if (call->values[SLOWEST] || call->values[EXPLAIN])
        show_single_spans(call);
    else
        show_totals(call, (grouping)choice);
    return 0;
}

const command report_command = {
    .name = "report",
    .operands = "[FILE...]",
    .summary = "Show where the time went",
    .options = {[BY] = {"by", 0, "GROUPING", "name (default), thread, site, core or arg:KEY"},
                [SORT] = {"sort", 0, "COLUMN",
                          "total (default), self, count, mean, p50, p99, max or name"},
                [TOP] = {"top", 'n', "N", "only N rows; 0 for all (default: 40 on a terminal)"},
                [SLOWEST] = {"slowest", 0, "N", "the N longest spans, one by one"},
                [EXPLAIN] = {"explain", 0, "NAME",
                             "why its slowest calls were slow: 1%, or --slowest N"},
                [AT] = {"at", 0, "TIME", "explain the call that was open at this time instead"},
                [COUNTERS] = {"counters", 0, NULL, "only the counters' ranges"},
                [LOCKS] = {"locks", 0, NULL, "only the locks, by time lost"},
                [SAMPLES] = SAMPLES_OPTION,
                [SPANS] = SPANS_OPTION},
    .reads_trace = true,
    .prints_table = true,
    .run = run,
};
