#include "capture/launch/program.h"

#include "base/message.h"
#include "base/programs.h"
#include "base/system.h"
#include "capture/launch/preload.h"

#include <stdlib.h>
#include <unistd.h>

char *find_program(const char *name)
{
    bool has_folder = strpbrk(name, FOLDER_MARKS), is_path = has_folder || SHELL_LOOKS_HERE;
    char *here = runnable_at(name);
    if (here && is_path)
        return here;
    char *found = has_folder ? NULL : runnable_on_path(name);
    bool is_here = here, exists = is_path && !access(name, F_OK);
    free(here);
    if (found)
        return found;
    if (is_here)
        say("%s: command not found; did you mean ./%s?", name, name);
    else
        say("%s: %s", name, exists ? "not an executable file" : "command not found");
    exit(exists ? EXIT_CANNOT_RUN : EXIT_NOT_FOUND);
}

const char *explain_silence(const char *program, bool was_preloaded)
{
    if (is_privileged(program))
        return "is set-uid or set-gid, so it ignores Wisp's settings; run it as its owner, or "
               "record a copy without that bit";
    return explain_hooks(program, was_preloaded);
}
