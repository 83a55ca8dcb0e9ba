/* Reads a command's options, and prints its help. */
#include "base/message.h"
#include "base/system.h"
#include "base/units.h"
#include "cli/help.h"
#include "files/destination.h"
#include "load/facts.h"
#include "load/open.h"
#include "symbols/servers.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    THREAD,
    NAME,
    WITHIN,
    CATEGORY,
    ARG,
    NO_WAITS,
    FROM,
    TO,
    ELF,
    EVENT,
    JOBS,
    JSON,
    CSV,
    FORCE,
    DEBUGINFOD,
    HELP,
    COMMON_COUNT
};
enum { FIRST_OWN = 256, FIRST_COMMON = FIRST_OWN + MAX_OPTIONS, MAX_JOBS = 1024 };

static const cli_option common[] = {
    [THREAD] = {"thread", 0, "PATTERN", "only threads with this name or id; * matches anything"},
    [NAME] = {"name", 0, "PATTERN", "only spans, marks and counters with this name"},
    [WITHIN] = {"within", 0, "PATTERN", "only samples and allocations inside such a span"},
    [CATEGORY] = {"category", 0, "LIST", "only these categories, such as net,db or '*,-io'"},
    [ARG] = {"arg", 0, "TEST", "only spans with this argument: KEY, KEY=VALUE, 'KEY>10'"},
    [NO_WAITS] = {"no-waits", 0, NULL, "leave out waits and wakes"},
    [FROM] = {"from", 0, "TIME", "only from this time on, such as 1.5s or 200ms"},
    [TO] = {"until", 0, "TIME", "only up to this time"},
    [ELF] = {"elf", 0, "FILE", "a board's program, to name its functions"},
    [EVENT] = {"event", 0, "NAME", "which event of another tool's profile, such as D1mr"},
    [JOBS] = {"jobs", 'j', "N", "read with this many threads (default: all cores)"},
    [JSON] = {"json", 0, NULL, "print JSON"},
    [CSV] = {"csv", 0, NULL, "print CSV"},
    [FORCE] = {"force", 0, NULL, "also replace a file that Wisp did not write"},
    [DEBUGINFOD] = {"debuginfod", 0, NULL, "ask the servers in DEBUGINFOD_URLS for debug files"},
    [HELP] = {"help", 'h', NULL, "print this help"},
};

static bool takes(const command *given, size_t option)
{
    if (option == FORCE || option == DEBUGINFOD)
        return given->writes_files || (option == DEBUGINFOD && given->reads_trace);
    return option == HELP ||
           ((option < JOBS || given->prints_table) && (option > JOBS || given->reads_trace));
}

const cli_option *option_at(const command *given, size_t index)
{
    for (const cli_option *option = given->options; option->name; option++)
        if (!index--)
            return option;
    for (size_t i = 0; i < COMMON_COUNT; i++)
        if (takes(given, i) && !index--)
            return common + i;
    return NULL;
}

static void print_option(const cli_option *option)
{
    char bytes[64];
    wispi_builder left = wispi_build(bytes, sizeof bytes);
    add_formatted(&left, option->letter ? "-%c, " : "   %c", option->letter ? option->letter : ' ');
    add_formatted(&left, "--%s %s", option->name, option->value ? option->value : "");
    printf("  %-23s %s\n", bytes, option->help);
}

const char *heading_above(const command *given, size_t index)
{
    const cli_option *option = option_at(given, index);
    if (option == common + THREAD)
        return "Filters";
    if (option == common + (given->reads_trace ? ELF : FORCE) &&
        (given->reads_trace || given->headings[0]))
        return "Other options";
    const char *own =
        index < MAX_OPTIONS && option == given->options + index ? given->headings[index] : NULL;
    return own || index ? own : "Options";
}

static _Noreturn void print_help(const command *given)
{
    printf("usage: wisp %s [OPTION...] %s\n\n%s.\n", given->name, given->operands, given->summary);
    for (size_t i = 0; option_at(given, i); i++) {
        if (heading_above(given, i))
            printf("\n%s:\n", heading_above(given, i));
        print_option(option_at(given, i));
    }
    exit(0);
}

static void add_named(invocation *call, const char *name, const char *value)
{
    *WISPI_PUSH(named_option, call->named.given) = (named_option){name, value};
}

static void set_common(invocation *call, size_t option, const char *value)
{
    add_named(call, common[option].name, common[option].value ? value : "");
    switch (option) {
    case ELF:
        call->opening.elf = value;
        break;
    case EVENT:
        call->opening.event = value;
        break;
    case JOBS:
        call->workers = read_count(&call->named, common[option].name, 1, 0);
        fail_on_error(&call->status);
        if (call->workers > MAX_JOBS)
            reject_value(common[option].name, value, "it must be 1024 or less");
        break;
    case JSON:
    case CSV:
        if (call->out.format == (option == JSON ? AS_CSV : AS_JSON))
            fail("choose --json or --csv, not both");
        call->out.format = option == JSON ? AS_JSON : AS_CSV;
        break;
    case FORCE:
        force_writing();
        break;
    case DEBUGINFOD:
        allow_debug_servers();
        break;
    case HELP:
        print_help(call->command);
    default: /* The filters are read together. */
        break;
    }
}

typedef struct option_table {
    struct option longs[MAX_OPTIONS + COMMON_COUNT + 3];
    size_t count;
    int by_letter[128];
    char letters[3 * (MAX_OPTIONS + COMMON_COUNT)];
} option_table;

static bool is_value_optional(const cli_option *option)
{
    return option->value && *option->value == '[';
}

/* A value that may be left out can also be the next word, unless that is an option or a file. */
static const char *take_value(const cli_option *option, int count, char **arguments)
{
    if (optarg || !is_value_optional(option))
        return option->value ? optarg : "";
    const char *next = optind < count ? arguments[optind] : "-";
    return *next == '-' || kind_at(next) != KIND_MISSING ? "" : arguments[optind++];
}

static void offer(option_table *table, const cli_option *option, size_t code)
{
    int takes_value = is_value_optional(option) ? optional_argument : option->value != NULL;
    table->longs[table->count++] = (struct option){option->name, takes_value, NULL, (int)code};
    if (!option->letter)
        return;
    table->by_letter[(int)option->letter] = (int)code;
    size_t size = strlen(table->letters);
    table->letters[size] = option->letter;
    table->letters[size + 1] = option->value ? ':' : '\0';
}

void read_options(invocation *call, int count, char **arguments)
{
    const command *given = call->command;
    /* With a plus, options end at the program to run. With a minus, an operand has the code 1. */
    option_table table = {.letters = {given->runs_program ? '+' : ':', ':'}};
    if (given->orders_operands)
        table.letters[0] = '-';
    int code;
    call->named.status = &call->status;
    for (size_t i = 0; given->options[i].name; i++)
        offer(&table, given->options + i, FIRST_OWN + i);
    for (size_t i = 0; i < COMMON_COUNT; i++)
        if (takes(given, i))
            offer(&table, common + i, FIRST_COMMON + i);
    if (given->prints_table &&
        given->reads_trace) /* What people type after --from. For `export` it is the format. */
        offer(&table, &(cli_option){.name = "to", .value = "TIME"}, FIRST_COMMON + TO);

    for (size_t i = table.count; i--;) /* Whichever spelling a command has, it takes both. */
        if (!strncmp(table.longs[i].name, "categor", 7))
            offer(&table,
                  &(cli_option){.name = given->reads_trace ? "categories" : "category",
                                .value = "LIST"},
                  (size_t)table.longs[i].val);

    while ((code = getopt_long(count, arguments, table.letters, table.longs, NULL)) != -1) {
        if (code == ':')
            fail("%s needs a value", arguments[optind - 1]);
        if (code == '?' && optopt > 0 && optopt < FIRST_OWN)
            fail("unknown option -%c; see `wisp %s --help`, or put -- before a word that is no "
                 "option",
                 optopt, given->name);
        if (code == '?')
            fail("unknown option %s; see `wisp %s --help`", arguments[optind - 1], given->name);
        if (code == 1) {
            *WISPI_PUSH(given_option, call->given) = (given_option){GIVEN_OPERAND, optarg};
            continue;
        }
        code = code < FIRST_OWN ? table.by_letter[code] : code;
        if (code >= FIRST_COMMON) {
            set_common(call, (size_t)(code - FIRST_COMMON), optarg);
        } else {
            size_t own = (size_t)(code - FIRST_OWN);
            call->values[own] = take_value(given->options + own, count, arguments);
            *WISPI_PUSH(given_option, call->given) = (given_option){own, call->values[own]};
            add_named(call, given->options[own].name, call->values[own]);
        }
    }
    if (given->reads_trace)
        read_filter(&call->named, &call->filter);
    fail_on_error(&call->status);
    call->operands = arguments + optind;
    call->operand_count = (size_t)(count - optind);
}

void free_invocation(invocation *call)
{
    wispi_array_free(&call->given);
    wispi_array_free(&call->named.given);
    free_filter(&call->filter);
    close_trace(&call->trace);
}

bool open_unfiltered(const invocation *call, wispi_trace *trace, work_status *status)
{
    static const char *const usual[] = {"trace.wisp"};
    return open_trace(trace, call->operand_count ? (const char *const *)call->operands : usual,
                      WISPI_MAX(call->operand_count, 1), call->opening, status);
}

void require_timeline(const invocation *call, const char *what)
{
    if (!has_timeline(&call->trace))
        fail("this profile has no timeline, which %s needs; `wisp report` and `wisp tree` show its "
             "totals",
             what);
}

void open_operands(invocation *call)
{
    open_unfiltered(call, &call->trace, &call->status);
    fail_on_error(&call->status);
    if (call->filter.range.from || call->filter.range.to != wispi_all_time().to)
        require_timeline(call, "a range of time");
    apply_filter(&call->filter, &call->trace);
}
