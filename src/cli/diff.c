#include "report/diff/diff.h"

#include "base/memory.h"
#include "base/message.h"
#include "cli/command.h"
#include "format/settings.h"
#include "load/open.h"
#include "load/shrinking.h"

#include <dirent.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    OLD,
    NEW,
    VS,
    FAIL_ABOVE,
    GATE,
    MIN_PERCENT,
    MIN_TIME,
    MIN_COUNT,
    TOP,
    TABLE,
    SAMPLES,
    SPANS,
    MARKDOWN
};
enum { ROWS_FOR_PEOPLE = 30, EXIT_REGRESSED = 1 };

static bool is_named_as_trace(const char *name)
{
    static const char *const patterns[] = {"*.wisp", "*.json", "*.json.gz"};
    for (size_t i = 0; i < WISPI_COUNT(patterns); i++)
        if (wispi_matches(wispi_c_string(patterns[i]), wispi_c_string(name), true))
            return name[0] != '.';
    return false;
}

/* Adds the path, or each trace in it if it is a folder of runs. A build is one run. */
static void add_paths(wispi_array *paths, const char *path)
{
    DIR *folder = opendir(path);
    size_t before = paths->count;
    bool has_own = false;
    if (!folder) {
        *WISPI_PUSH(char *, *paths) = copy_text(path);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (is_named_as_trace(entry->d_name))
            *WISPI_PUSH(char *, *paths) = format_text("%s/%s", path, entry->d_name);
        has_own |= wispi_matches(wispi_c_string("*.wisp"), wispi_c_string(entry->d_name), true);
    }
    closedir(folder);
    if (!has_own && is_build_folder(path)) {
        while (paths->count > before)
            free(*WISPI_AT(char *, *paths, --paths->count));
        *WISPI_PUSH(char *, *paths) = copy_text(path);
    }
    if (paths->count == before)
        fail("%s: the folder has no .wisp, .json or .json.gz file", path);
}

/* An operand is on the side that was named last. With none named, the second is the new one. */
static void list_runs(const invocation *call, wispi_array paths[SIDE_COUNT])
{
    bool names_sides = call->values[OLD] || call->values[NEW] || call->values[VS];
    diff_side side = OLD_SIDE;
    size_t count = 0;
    for (size_t i = 0; i < call->given.count + call->operand_count; i++) {
        given_option given =
            i < call->given.count
                ? *WISPI_AT(given_option, call->given, i)
                : (given_option){GIVEN_OPERAND, call->operands[i - call->given.count]};
        if (given.option <= VS)
            side = given.option == OLD ? OLD_SIDE : NEW_SIDE;
        else if (given.option != GIVEN_OPERAND)
            continue;
        if (!names_sides && count == SIDE_COUNT)
            fail("say which runs are which: wisp diff OLD... --vs NEW...");
        add_paths(paths + (names_sides ? side : count++), given.value);
    }
    if (!paths[OLD_SIDE].count || !paths[NEW_SIDE].count)
        fail("name an old run and a new one: wisp diff OLD NEW, or wisp diff OLD... --vs NEW...");
}

static unsigned read_gates(const char *list)
{
    unsigned gates = 0;
    for (const char *at = list; *(at += strspn(at, ", "));) {
        wispi_string word = wispi_string_of(at, strcspn(at, ", "));
        if (wispi_is_among(word, "time"))
            gates |= GATE_TIME;
        else if (wispi_is_among(word, "counts,count"))
            gates |= GATE_COUNTS;
        else if (wispi_is_among(word, "allocations"))
            gates |= GATE_ALLOCATIONS;
        else
            return 0;
        at += word.size;
    }
    return gates;
}

static void read_gate_options(const invocation *call, run_diff *both)
{
    const char *limit = call->values[FAIL_ABOVE];
    char *end;
    for (size_t option = GATE; option <= MIN_COUNT && !limit; option++)
        if (call->values[option])
            fail("--%s needs --fail-above, such as 10%% or 0%%",
                 call->command->options[option].name);
    if (!limit)
        return;
    both->threshold = strtod(limit, &end) / 100;
    if (end == limit || !wispi_is_among(wispi_trim(end), ",%") || !isfinite(both->threshold) ||
        both->threshold < 0)
        reject_value("fail-above", limit, "it must be a percentage, such as 10%");
    both->gates = call->values[GATE] ? 0 : GATE_TIME;
    EACH (given_option, given, call->given) {
        if (given->option != GATE)
            continue;
        if (!read_gates(given->value))
            reject_value("gate", given->value, "choose among time, counts and allocations");
        both->gates |= read_gates(given->value);
    }
    both->min_share = percent_option(call, MIN_PERCENT, 1) / 100;
    both->min_ns = (uint64_t)duration_option(call, MIN_TIME);
    both->min_count = count_option(call, MIN_COUNT, 0, 0);
}

static void read_runs(invocation *call, run_diff *both, diff_side side, wispi_array *paths)
{
    sort_items(paths, sizeof(char *), by_text);
    EACH (char *, path, *paths) {
        trace_filter filter = call->filter;
        wispi_trace trace;
        open_trace(&trace, (const char *const *)path, 1, call->opening, &call->status);
        fail_on_error(&call->status);
        apply_filter(&filter, &trace);
        add_run(both, side, &filter, *path, &call->status);
        fail_on_error(&call->status);
        free(filter.verdicts);
        insist_on_sizes(&trace);
        close_trace(&trace);
        free(*path);
    }
    wispi_array_free(paths);
}

static int run(invocation *call)
{
    static const char *const tables[] = {"spans", "allocations", "regressions", NULL};
    const char *const *given = call->values;
    wispi_array paths[SIDE_COUNT] = {{0}};
    if (given[MARKDOWN] && call->out.format != AS_TEXT)
        fail("choose one of --markdown, --json and --csv");
    if (given[SAMPLES] && given[SPANS])
        fail("choose --samples or --spans, not both");
    bool is_for_people = given[MARKDOWN] || (call->out.format == AS_TEXT && isatty(STDOUT_FILENO));
    run_diff both = {.subject = given[SAMPLES] ? COMPARE_SAMPLES
                                : given[SPANS] ? COMPARE_SPANS
                                               : COMPARE_EITHER,
                     .is_subject_chosen = given[SAMPLES] || given[SPANS],
                     .workers = call->workers,
                     .top = count_option(call, TOP, 0, is_for_people ? ROWS_FOR_PEOPLE : 0)};
    call->out.format = given[MARKDOWN] ? AS_MARKDOWN : call->out.format;
    call->out.csv_table = tables[choice_option(call, TABLE, tables)];
    read_gate_options(call, &both);
    list_runs(call, paths);
    for (diff_side side = OLD_SIDE; side < SIDE_COUNT; side++)
        read_runs(call, &both, side, paths + side);
    if (call->filter.within.count && both.subject == COMPARE_SPANS && !compares_heaps(&both))
        fail("--within chooses samples and allocations, but only spans are being compared; --name "
             "chooses those");
    apply_gates(&both, &call->status);
    fail_on_error(&call->status);
    show_diff(&call->out, &both);
    int status = both.regressions.count ? EXIT_REGRESSED : 0;
    free_diff(&both);
    return status;
}

const command diff_command = {
    .name = "diff",
    .operands = "OLD NEW | OLD... --vs NEW...",
    .summary = "Compare runs, and fail on a regression",
    .options =
        {[OLD] = {"old", 0, "FILE", "this run and those after it are old; or a folder of runs"},
         [NEW] = {"new", 0, "FILE", "this run and those after it are new"},
         [VS] = {"vs", 0, "FILE", "the same as --new"},
         [FAIL_ABOVE] = {"fail-above", 0, "PERCENT",
                         "exit with 1 if a row grew beyond this and the noise"},
         [GATE] = {"gate", 0, "LIST", "what may fail: time (default), counts, allocations"},
         [MIN_PERCENT] = {"min-percent", 0, "P", "gate no row with less of the time (default: 1)"},
         [MIN_TIME] = {"min-time", 0, "TIME", "nor with a smaller total"},
         [MIN_COUNT] = {"min-count", 0, "N", "gate no smaller count of spans or allocations"},
         [TOP] = {"top", 'n', "N", "only N rows; 0 for all (default: 30 for people)"},
         [TABLE] = {"table", 0, "NAME", "for --csv: spans (default), allocations or regressions"},
         [SAMPLES] = {"samples", 0, NULL, "compare functions by their CPU samples"},
         [SPANS] = {"spans", 0, NULL, "compare spans, even if there are only samples"},
         [MARKDOWN] = {"markdown", 0, NULL, "print Markdown, for a pull request"}},
    .reads_trace = true,
    .prints_table = true,
    .orders_operands = true,
    .run = run,
};
