#include "base/programs.h"
#include "cli/help.h"
#include "serve/server.h"

#include <stdio.h>

enum { PORT, NO_OPEN, SOURCE_DIR, ELF };

static void open_files(void *call, wispi_trace *trace)
{
    open_unfiltered(call, trace);
}

static void run_command(char **words, size_t count, const wispi_trace *trace, output *out)
{
    static invocation call; /* A command that fails leaves this for the next to free. */
    wispi_array_free(&call.given);
    free_filter(&call.filter);
    call = (invocation){
        .command = find_command(*words), .filter = no_filter(), .trace = *trace, .is_open = true};
    call.out = *out;
    restart_options();
    read_options(&call, (int)count, words);
    call.command->run(&call);
    *out = call.out;
}

static int run(invocation *call)
{
    static view_session session = {.open = open_files, .lock = PTHREAD_MUTEX_INITIALIZER};
    static view_settings settings = {.session = &session, .run_command = run_command};
    size_t port = count_option(call, PORT, 0, 0);
    wispi_trace trace;
    if (port > UINT16_MAX)
        reject_value("port", call->values[PORT], "it must be 65535 or less");
    settings.source_folders = folder_options(call, SOURCE_DIR);
    session.context = call;
    call->elf = call->values[ELF];
    open_files(call, &trace);
    view_addresses addresses = start_server(&settings, (uint16_t)port);
    puts(addresses.page);
    fflush(stdout);
    if (!call->values[NO_OPEN])
        say(open_in_browser(addresses.once)
                ? "Ctrl-C ends the viewer"
                : "open that address in a browser; Ctrl-C ends the viewer");
    keep_session(&session, &trace);
}

const command view_command = {
    .name = "view",
    .operands = "[FILE...]",
    .summary = "Show the timeline in a browser",
    .options = {[PORT] = {"port", 0, "N", "the port on 127.0.0.1 (default: 0, any free one)"},
                [NO_OPEN] = {"no-open", 0, NULL, "only print the address"},
                [SOURCE_DIR] = {"source-dir", 0, "DIR",
                                "show sources under DIR (default: here); may repeat"},
                [ELF] = {"elf", 0, "FILE", "a board's program, to name its functions"}},
    .writes_files = true,
    .run = run,
};
