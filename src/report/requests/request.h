/* The analyses that both the command line and the viewer ask for. Each reads its options into a
 * typed request, and answers that on a trace. They keep no state, so many may run at once. */
#ifndef REQUESTS_REQUEST_H
#define REQUESTS_REQUEST_H

#include "report/annotate.h"
#include "report/frames.h"
#include "report/heap.h"
#include "report/report.h"
#include "report/requests/subject.h"
#include "report/tree.h"
#include "report/what_if.h"

typedef enum {
    SHOW_TOTALS,
    SHOW_CORES,
    SHOW_LOCKS,
    SHOW_BLOCKED,
    SHOW_SLOWEST,
    SHOW_CAUSES
} report_view;

typedef struct report_choices {
    report_view view;
    report_request totals; /* The cores and the locks take its `top`. */
    bool has_order;
    size_t slowest;
    const char *explained;
    int64_t at; /* Negative for the slowest calls. */
} report_choices;

typedef struct tree_choices {
    tree_request shape;
    bool has_kind, lists_calls, has_live_at;
    int64_t live_at;
} tree_choices;

typedef struct frames_choices {
    frames_request list;
    bool shows_one;
} frames_choices;

typedef struct path_choices {
    bool has_frame, wants_slowest;
    uint64_t frame;
    const char *set, *span;
    size_t top;
    bool predicts;
    what_if_request what_if;
} path_choices;

typedef struct heap_choices {
    heap_request groups;
    uint64_t leaks; /* The answer sets this. */
} heap_choices;

/* Set the first fields, and zero the rest. */
typedef struct analysis_request {
    trace_filter *filter;
    size_t workers;       /* Zero for all cores. */
    bool is_watched;      /* The answer goes to a terminal, so by default it is short. */
    const char *function; /* For `callers`. */

    const char *csv_table;
    subject_choice subject;
    union {
        report_choices report;
        tree_choices tree;
        frames_choices frames;
        path_choices path;
        heap_choices heap;
        annotate_request annotate;
    };
} analysis_request;

typedef struct analysis {
    const char *name;
    const char *options; /* With blanks between: its own that read no file and pass no verdict. */
    /* Fills in the request, or sets the error of the options' status. */
    void (*read)(analysis_request *request, const option_list *options);
    /* Needs the filter to have been applied. If the status says to stop, the output is not whole.
     */
    void (*answer)(analysis_request *request, output *out, work_status *status);
} analysis;

extern const analysis report_analysis, tree_analysis, callers_analysis, frames_analysis,
    path_analysis, heap_analysis, annotate_analysis;

/* Reads --min-percent, --min-time and --depth. */
cutoffs read_cutoffs(const analysis_request *request, const option_list *options, size_t levels);

#endif
