#include "base/whole_file.h"

#include "base/memory.h"
#include "base/message.h"
#include "base/system.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static char *volatile partial;

static void remove_partial(void)
{
    if (partial)
        unlink(partial);
}

FILE *whole_file_open(const char *path)
{
    if (!strcmp(path, "-"))
        return stdout;
    file_kind kind = kind_at(path);
    if (kind == KIND_MISSING || kind == KIND_FILE)
        partial = format_text("%s.part%ld", path, (long)getpid());
    atexit(remove_partial);
    before_being_ended(remove_partial);
    FILE *file = partial ? create_new_file(partial) : fopen(path, "wb");
    if (!file)
        fail("cannot write %s: %s", path, strerror(errno));
    return file;
}

void whole_file_close(FILE *file, const char *path)
{
    char *finished = partial;
    if (ferror(file) || (file == stdout ? fflush(file) : fclose(file)) ||
        (finished && !replace_file(finished, path)))
        fail("cannot write %s: %s", path, strerror(errno));
    partial = NULL;
    free(finished);
}
