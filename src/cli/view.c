#include "base/programs.h"
#include "cli/help.h"
#include "load/open.h"
#include "serve/server.h"

#include <stdio.h>

enum { PORT, NO_OPEN, OLD, SOURCE_DIR, ELF, EVENT };

static bool open_files(void *call, wispi_trace *trace, work_status *status)
{
    return open_unfiltered(call, trace, status);
}

static int run(invocation *call)
{
    static view_session session = {.open = open_files, .lock = PTHREAD_MUTEX_INITIALIZER};
    static view_settings settings = {.session = &session};
    size_t port = count_option(call, PORT, 0, 0);
    wispi_trace trace;
    if (port > UINT16_MAX)
        reject_value("port", call->values[PORT], "it must be 65535 or less");
    settings.source_folders = folder_options(call, SOURCE_DIR);
    session.context = call;
    call->opening = (open_options){call->values[ELF], call->values[EVENT]};
    if (call->values[OLD]) {
        static wispi_trace old;
        open_trace(&old, call->values + OLD, 1, call->opening, &call->status);
        fail_on_error(&call->status);
        settings.old = &old;
    }
    view_addresses addresses;
    if (open_files(call, &trace, &call->status))
        start_server(&settings, (uint16_t)port, &addresses, &call->status);
    fail_on_error(&call->status);
    puts(addresses.page);
    fflush(stdout);
    if (!call->values[NO_OPEN])
        say(open_in_browser(addresses.once)
                ? "Ctrl-C ends the viewer"
                : "open that address in a browser; Ctrl-C ends the viewer");
    begin_session(&session, &trace, &call->status);
    fail_on_error(&call->status);
    keep_session(&session);
}

const command view_command = {
    .name = "view",
    .operands = "[FILE...]",
    .summary = "Show the timeline in a browser",
    .options = {[PORT] = {"port", 0, "N", "the port on 127.0.0.1 (default: 0, any free one)"},
                [NO_OPEN] = {"no-open", 0, NULL, "only print the address"},
                [OLD] = {"old", 0, "FILE", "an earlier run to compare with"},
                [SOURCE_DIR] = {"source-dir", 0, "DIR",
                                "show sources under DIR (default: here); may repeat"},
                [ELF] = {"elf", 0, "FILE", "a board's program, to name its functions"},
                [EVENT] = {"event", 0, "NAME",
                           "which event of another tool's profile, such as D1mr"}},
    .writes_files = true,
    .run = run,
};
