#include "base/memory.h"
#include "base/message.h"
#include "capture/snapshot.h"
#include "cli/command.h"
#include "platform/os.h"
#include "trace/naming.h"
#include "trace/open.h"

#include <stdlib.h>

enum { OUTPUT, FROM, UNTIL, ELF };

static int run(invocation *call)
{
    const char *input = call->operand_count ? call->operands[0] : "trace.wisp";
    const char *wanted = call->values[OUTPUT];
    if (call->operand_count > 1)
        fail("pack takes one trace; name the copy with -o");
    wispi_range range = {duration_option(call, FROM),
                         call->values[UNTIL] ? duration_option(call, UNTIL) : WISPI_END_OF_TIME};
    if (range.from > range.to)
        fail("--from is later than --until");
    open_unnamed_trace(&call->trace, input, -1, NULL);
    const wispi_source *source = call->trace.sources.items;
    const char *dot = strrchr(input, '.');
    int stem = (int)(dot && !strcmp(dot, ".wisp") ? (size_t)(dot - input) : strlen(input));
    char *path = wanted ? format_text("%s", wanted) : format_text("%.*s.packed.wisp", stem, input);
    if (wispi_os_is_at(file_of(source)->handle, path) || is_being_recorded(path))
        fail("%s is %s; give the copy another name", path,
             is_being_recorded(path) ? "being recorded to" : "the trace itself");
    if (content_at(path) == HOLDS_OTHER)
        fail("%s exists and is not a trace; give the copy another name", path);

    wispi_array named = name_functions(&call->trace, call->values[ELF]);
    write_snapshot(&call->trace, &named, range, path);
    warn_of_damage(&call->trace);
    if (!wanted)
        say("wrote %s", path);
    wispi_array_free(&named);
    free(path);
    return 0;
}

const command pack_command = {
    .name = "pack",
    .operands = "[FILE]",
    .summary = "Copy a trace, even a live one, to a compact file with its functions' names",
    .options = {[OUTPUT] = {"output", 'o', "FILE", "where to write (default: NAME.packed.wisp)"},
                [FROM] = {"from", 0, "TIME", "leave out chunks that end before this time"},
                [UNTIL] = {"until", 0, "TIME", "leave out chunks that begin after this time"},
                [ELF] = {"elf", 0, "FILE", "a board's program, to name its functions"}},
    .run = run,
};
