#include "base/memory.h"
#include "cli/command.h"

enum { EXIT_LEAKED = 1 };

static void gather_suppressions(invocation *call, suppressions *list)
{
    EACH (named_option, given, call->named.given) {
        if (!strcmp(given->name, "suppressions"))
            read_suppressions(list, given->value, &call->status);
        else if (!strcmp(given->name, "suppress") &&
                 !add_suppression(list, wispi_c_string(given->value)))
            reject_value("suppress", given->value, "name a function, a file or a library");
        fail_on_error(&call->status);
    }
}

static void gather_wrappers(const invocation *call, wrapper_choice *wrappers)
{
    EACH (named_option, given, call->named.given) {
        if (strcmp(given->name, "wrapper") != 0)
            continue;
        if (!*given->value)
            reject_value("wrapper", given->value, "name a function, or none");
        if (!strcmp(given->value, "none"))
            wrappers->has_none = true;
        else
            *WISPI_PUSH(const char *, wrappers->patterns) = given->value;
    }
}

static int run(invocation *call)
{
    analysis_request request = {0};
    suppressions accepted = {0};
    read_request(call, &heap_analysis, &request);
    gather_suppressions(call, &accepted);
    request.heap.groups.accepted = &accepted;
    gather_wrappers(call, &request.heap.groups.wrappers);
    answer_request(call, &heap_analysis, &request);
    wispi_array_free(&request.heap.groups.wrappers.patterns);
    free_suppressions(&accepted);
    return request.heap.leaks && request.heap.groups.is_gate ? EXIT_LEAKED : 0;
}

const command heap_command = {
    .name = "heap",
    .operands = "[FILE...]",
    .summary = "Show leaks, the peak and who allocates",
    .options = {{"by", 0, "GROUPING", "site (default), stack, thread, span, size or pool"},
                {"sort", 0, "COLUMN",
                 "leaked (default), peak, allocations, bytes, short, largest or name"},
                {"top", 'n', "N", "only N rows; 0 for all (default: 20 on a terminal)"},
                {"pool", 0, "PATTERN", "only this pool: malloc, mmap or one of the program's"},
                {"unreachable", 0, NULL, "only the blocks that the program has lost"},
                {"growth", 0, NULL, "rank by how fast the live bytes rise"},
                {"wrapper", 0, "PATTERN", "see through such a function to its caller; or none"},
                {"live-at", 0, "TIME", "count the blocks live then, not at the end"},
                {"short", 0, "TIME", "what is short-lived (default: under 10us)"},
                {"all", 0, NULL, "count the C library's own blocks as leaks too"},
                {"suppress", 0, "PATTERN", "accept leaks under such a function, file or library"},
                {"suppressions", 0, "FILE", "the same, from leak:PATTERN lines"},
                {"fail-on-leak", 0, NULL, "exit with 1 if a block leaked"}},
    .reads_trace = true,
    .prints_table = true,
    .run = run,
};
