/* What a command of the tool is made of. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "load/open.h"
#include "report/requests/request.h"

typedef struct cli_option {
    const char *name;
    char letter;       /* Zero if it has no short form. */
    const char *value; /* What its value is called, or NULL if it takes none. */
    const char *help;
} cli_option;

enum { MAX_OPTIONS = 40, GIVEN_OPERAND = MAX_OPTIONS };

typedef struct given_option {
    size_t option;
    const char *value;
} given_option;

/* The command line, once read. */
typedef struct invocation {
    const struct command *command;
    const char *values[MAX_OPTIONS]; /* Of the command's own options: NULL if not given. */
    wispi_array given;               /* given_option: the same, with those that were repeated. */
    option_list named;               /* Its own and the filters, by name. */
    char **operands;
    size_t operand_count;
    trace_filter filter;
    output out;
    size_t workers;
    open_options opening;
    wispi_trace trace;
    work_status status;
} invocation;

typedef struct command {
    const char *name, *operands, *summary;
    cli_option options[MAX_OPTIONS];   /* Up to the first without a name. */
    const char *headings[MAX_OPTIONS]; /* In the help, above the option with that index. */
    bool reads_trace, prints_table, runs_program;
    bool writes_files;    /* Such a command also names functions. */
    bool orders_operands; /* Those before any "--" are among `given`, as GIVEN_OPERAND. */
    int (*run)(invocation *call);
} command;

extern const command diff_command, sql_command, tsp_command, stacks_command;
extern const command record_command, info_command, report_command, tree_command, callers_command,
    annotate_command, frames_command, path_command, events_command, export_command, ctl_command,
    pack_command, view_command, heap_command;

/* Exits after --help, and fails on bad usage. */
void read_options(invocation *call, int count, char **arguments);
void free_invocation(invocation *call);

/* These fail, naming the option, if its value cannot be read. */
_Noreturn void reject_value(const char *name, const char *value, const char *why);
size_t count_option(const invocation *call, size_t option, size_t least, size_t otherwise);
/* Zero if it was not given. */
int64_t duration_option(const invocation *call, size_t option);
double percent_option(const invocation *call, size_t option, double otherwise);
/* The index of the value among `choices`, which end with NULL. Zero if it was not given. */
size_t choice_option(const invocation *call, size_t option, const char *const *choices);

/* Each value that the option was given, as `const char *`. Each must be a folder. */
wispi_array folder_options(const invocation *call, size_t option);

/* Opens the operands, or trace.wisp, and applies the filter. */
void open_operands(invocation *call);
/* Fails if the trace is a profile with only totals. */
void require_timeline(const invocation *call, const char *what);
bool open_unfiltered(const invocation *call, wispi_trace *trace, work_status *status);

/* Reads the options into a request for an analysis, or fails. */
void read_request(invocation *call, const analysis *asked, analysis_request *request);
/* Opens the operands and prints the answer, or fails. */
void answer_request(invocation *call, const analysis *asked, analysis_request *request);
/* Does both, and returns the exit status. */
int run_analysis(invocation *call, const analysis *asked);

/* Writes the trace in the format that the path's ending tells. */
void export_trace(invocation *call, const char *path);
/* For commands that write Wisp's own format. */
void refuse_name_of_export(const char *path);

#endif
