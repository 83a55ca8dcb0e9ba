#include "base/system.h"
#include "cli/command.h"
#include "tsp/server.h"

#include <errno.h>
#include <stdio.h>

enum { PORT, USUAL_PORT = 8080 };

static int run(invocation *call)
{
    size_t number = count_option(call, PORT, 0, USUAL_PORT);
    uint16_t port = (uint16_t)number;
    wispi_array folders = {0};
    if (number > UINT16_MAX)
        reject_value("port", call->values[PORT], "it must be 65535 or less");
    for (size_t i = 0; i < WISPI_MAX(call->operand_count, 1); i++) {
        const char *given = call->operand_count ? call->operands[i] : ".";
        char *folder = whole_path(given);
        if (!folder || kind_at(folder) != KIND_FOLDER)
            fail("%s: %s", given,
                 folder ? "this is no folder; name the one that has the traces" : strerror(errno));
        *WISPI_PUSH(char *, folders) = folder;
    }
    start_trace_server(folders, &port, &call->status);
    fail_on_error(&call->status);
    printf("http://127.0.0.1:%d" TSP_BASE "\n", port);
    fflush(stdout);
    say("give that address to the trace viewer of Theia or VS Code; Ctrl-C ends the server");
    for (;;)
        sleep_ms(INT32_MAX);
}

const command tsp_command = {
    .name = "tsp",
    .operands = "[DIR...]",
    .summary = "Serve the traces under some folders to Theia's or VS Code's viewer",
    .options = {[PORT] = {"port", 0, "N", "the port on 127.0.0.1; 0 is any (default: 8080)"}},
    .run = run,
};
