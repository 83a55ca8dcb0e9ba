#include "report/blocked.h"
#include "report/cores.h"
#include "report/locks.h"
#include "report/regions.h"
#include "report/requests/request.h"
#include "report/samples.h"

enum { ROWS_ON_A_TERMINAL = 40, WAITS_ON_A_TERMINAL = 15, BY_CORE = BY_MODULE + 1, BY_PROCESS };

static size_t read_top(const analysis_request *request, const option_list *options)
{
    return read_count(options, "top", 0, request->is_watched ? ROWS_ON_A_TERMINAL : 0);
}

/* Sets the error if an option was given that is neither `own` nor --top. */
static void stand_alone(const option_list *options, const char *own, const char *name)
{
    static const char *const others[] = {"by",      "sort",     "slowest", "explain",
                                         "at",      "counters", "traffic", "locks",
                                         "blocked", "samples",  "spans"};
    for (size_t i = 0; i < WISPI_COUNT(others); i++)
        if (find_option(options, others[i]) && strcmp(others[i], own) != 0)
            set_error(options->status, "--%s does not apply to %s", others[i], name);
    if (find_option(options, "within") && strcmp(own, "blocked") != 0)
        set_error(options->status, "--within chooses samples, so it does not apply to %s", name);
}

static void read_cores(analysis_request *request, const option_list *options)
{
    request->report =
        (report_choices){.view = SHOW_CORES, .totals.top = read_top(request, options)};
    request->csv_table = "cores";
    stand_alone(options, "by", "--by core");
    if (find_option(options, "name") || find_option(options, "category") ||
        find_option(options, "arg") || find_option(options, "no-waits"))
        set_error(options->status,
                  "of the filters, only --thread, --from and --until apply to --by core");
}

static void read_locks(analysis_request *request, const option_list *options)
{
    request->report =
        (report_choices){.view = SHOW_LOCKS, .totals.top = read_count(options, "top", 0, 0)};
    request->csv_table = "locks";
    stand_alone(options, "locks", "--locks");
}

static void read_blocked(analysis_request *request, const option_list *options)
{
    size_t top = read_count(options, "top", 0, request->is_watched ? WAITS_ON_A_TERMINAL : 0);
    request->report = (report_choices){.view = SHOW_BLOCKED, .totals.top = top};
    request->csv_table = "blocked";
    stand_alone(options, "blocked", "--blocked");
}

static void read_single_spans(analysis_request *request, const option_list *options)
{
    const char *explained = find_option(options, "explain");
    const char *name = explained ? "--explain" : "--slowest";
    request->report = (report_choices){.view = explained ? SHOW_CAUSES : SHOW_SLOWEST,
                                       .slowest = read_count(options, "slowest", 1, 0),
                                       .explained = explained};
    request->csv_table = explained ? "causes" : "slowest";
    if (find_option(options, "by") || find_option(options, "sort") || find_option(options, "top") ||
        find_option(options, "counters") || find_option(options, "traffic"))
        set_error(
            options->status,
            "%s lists single spans, so --by, --sort, --top, --counters and --traffic do not apply",
            name);
    request->subject = read_subject(options, name);
    request->report.at = find_option(options, "at") ? read_duration(options, "at") : -1;
}

static const char *option_for_spans(const report_request *rows)
{
    if (rows->only)
        return rows->only == ONLY_COUNTERS ? "--counters" : "--traffic";
    if (rows->by == BY_ARG)
        return "--by arg";
    return rows->order >= SORT_MEAN && rows->order <= SORT_MAX ? "--sort mean, p50, p99 or max"
                                                               : NULL;
}

static void read_totals(analysis_request *request, const option_list *options, size_t by)
{
    static const char *const orders[] = {"total", "self", "count", "mean", "p50",
                                         "p99",   "max",  "name",  NULL};
    report_request rows = {
        .filter = request->filter,
        .workers = request->workers,
        .by = by == BY_PROCESS ? BY_THREAD : (grouping)by,
        .by_process = by == BY_PROCESS,
        .arg_key = by == BY_ARG ? find_option(options, "by") + strlen("arg:") : "KEY",
        .order = (sort_order)read_choice(options, "sort", orders),
        .top = read_top(request, options),
        .only = find_option(options, "traffic")    ? ONLY_TRAFFIC
                : find_option(options, "counters") ? ONLY_COUNTERS
                                                   : ALL_PARTS,
    };
    static const char *const tables[] = {"spans", "counters", "traffic"};
    if (rows.only == ONLY_TRAFFIC)
        stand_alone(options, "traffic", "--traffic");
    request->report = (report_choices){
        .view = SHOW_TOTALS, .totals = rows, .has_order = find_option(options, "sort")};
    request->csv_table = tables[rows.only];
    request->subject = read_subject(options, option_for_spans(&rows));
    if (by == BY_MODULE && request->subject == SUBJECT_SPANS)
        set_error(options->status, "--by module applies only to samples");
    request->subject = by == BY_MODULE ? SUBJECT_SAMPLES : request->subject;
}

static void read_report(analysis_request *request, const option_list *options)
{
    static const char *const groupings[] = {"name",   "thread", "site",    "arg:KEY",
                                            "module", "core",   "process", NULL};
    const char *by = find_option(options, "by");
    bool by_arg = by && (!strncmp(by, "arg:", 4) || !strncmp(by, "arg=", 4)) && by[4];
    bool explains = find_option(options, "explain"), lists = find_option(options, "slowest");
    size_t choice = by_arg ? BY_ARG : read_choice(options, "by", groupings);
    if (find_option(options, "at") && (!explains || lists))
        set_error(options->status, "--at chooses the call for --explain, in place of --slowest");
    if (find_option(options, "locks"))
        read_locks(request, options);
    else if (find_option(options, "blocked"))
        read_blocked(request, options);
    else if (choice == BY_CORE)
        read_cores(request, options);
    else if (lists || explains)
        read_single_spans(request, options);
    else
        read_totals(request, options, choice);
}

static void answer_totals(const analysis_request *request, output *out, work_status *status)
{
    report_request rows = request->report.totals;
    if (shows_samples(request->subject, request->filter, status)) {
        rows.order = request->report.has_order ? rows.order : SORT_SELF;
        report_samples(out, &rows);
        if (out->format != AS_CSV)
            put_regions(out, request->filter);
    } else if (!should_stop(status)) {
        report_totals(out, &rows);
        if (!rows.only && !should_stop(status))
            mention_samples(out, request->filter->trace);
    }
}

static void answer_report(analysis_request *request, output *out, work_status *status)
{
    const report_choices *chosen = &request->report;
    switch (chosen->view) {
    case SHOW_TOTALS:
        answer_totals(request, out, status);
        break;
    case SHOW_CORES:
        report_cores(out, request->filter, chosen->totals.top, status);
        break;
    case SHOW_LOCKS:
        report_locks(out, request->filter, chosen->totals.top);
        break;
    case SHOW_BLOCKED:
        report_blocked(out, request->filter, chosen->totals.top);
        break;
    case SHOW_SLOWEST:
        report_slowest(out, request->filter, request->workers, chosen->slowest);
        break;
    case SHOW_CAUSES:
        explain_calls(out, request->filter, chosen->explained, chosen->slowest, chosen->at, status);
        break;
    }
}

const analysis report_analysis = {
    "report", "by sort top slowest explain at counters traffic locks blocked samples spans",
    read_report, answer_report};
