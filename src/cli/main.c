#include "base/message.h"
#include "base/stage.h"
#include "base/system.h"
#include "cli/help.h"
#include "load/open.h"
#include "load/shrinking.h"

#include <stdio.h>

const command *const all_commands[] = {&record_command,     &ctl_command,      &stacks_command,
                                       &report_command,     &view_command,     &tree_command,
                                       &callers_command,    &annotate_command, &frames_command,
                                       &path_command,       &heap_command,     &diff_command,
                                       &info_command,       &events_command,   &sql_command,
                                       &export_command,     &tsp_command,      &pack_command,
                                       &completion_command, &manual_command,   NULL};

/* Each job's commands follow its first. */
static const struct {
    const command *first;
    const char *heading;
} jobs[] = {{&record_command, "Record"},
            {&report_command, "Find what is slow, or what grows"},
            {&info_command, "Look closer"},
            {&export_command, "Share"},
            {&completion_command, "Set up"}};

static void print_usage(FILE *file)
{
    fputs("usage: wisp COMMAND [OPTION...] [FILE...]\n", file);
    for (size_t i = 0, job = 0; all_commands[i]; i++) {
        if (job < WISPI_COUNT(jobs) && jobs[job].first == all_commands[i])
            fprintf(file, "\n%s:\n", jobs[job++].heading);
        fprintf(file, "  %-10s %s\n", all_commands[i]->name, all_commands[i]->summary);
    }
    fputs("\nFILE is trace.wisp unless you name others. `wisp COMMAND --help` lists the options.\n"
          "To start: wisp record --sample ./app && wisp report\n",
          file);
}

const command *find_command(const char *name)
{
    for (size_t i = 0; all_commands[i]; i++)
        if (!strcmp(name, all_commands[i]->name))
            return all_commands[i];
    fail("unknown command '%s'; see `wisp --help`", name);
}

int main(int count, char **arguments)
{
    set_up_output();
    if (count < 2) {
        print_usage(stderr);
        return EXIT_BAD_INPUT;
    }
    const char *name = arguments[1];
    if (!strcmp(name, "--version") || !strcmp(name, "version")) {
        printf("wisp %s (format version %d)\n", WISP_VERSION, WISPI_FORMAT_VERSION);
        return 0;
    }
    if (!strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help")) {
        if (count == 2) {
            print_usage(stdout);
            return 0;
        }
        name = arguments[2];
        arguments[2] = "--help";
    }
    invocation call = {.command = find_command(name), .filter = no_filter()};
    read_options(&call, count - 1, arguments + 1);
    begin_stage(call.command->name);
    int status = call.command->run(&call);
    end_stage();
    fail_on_error(&call.status);
    if (call.command->prints_table)
        end_output(&call.out);
    insist_on_sizes(&call.trace);
    free_invocation(&call);
    return status;
}
