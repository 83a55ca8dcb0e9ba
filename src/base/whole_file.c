#include "base/whole_file.h"

#include "base/memory.h"
#include "base/message.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char *volatile partial;

static void remove_partial(void)
{
    if (partial)
        unlink(partial);
}

static void remove_partial_and_die(int signal_number)
{
    remove_partial();
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

FILE *whole_file_open(const char *path)
{
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP};
    struct stat status;
    if (!strcmp(path, "-"))
        return stdout;
    if (lstat(path, &status) || S_ISREG(status.st_mode)) {
        partial = format_text("%s.part%ld", path, (long)getpid());
        atexit(remove_partial);
        for (size_t i = 0; i < WISPI_COUNT(fatal); i++)
            if (signal(fatal[i], remove_partial_and_die) == SIG_IGN)
                signal(fatal[i], SIG_IGN);
    }
    signal(SIGXFSZ, SIG_IGN);
    FILE *file = partial ? fopen(partial, "wbx") : fopen(path, "wb");
    if (!file)
        fail("cannot write %s: %s", path, strerror(errno));
    return file;
}

void whole_file_close(FILE *file, const char *path)
{
    char *finished = partial;
    if (ferror(file) || (file == stdout ? fflush(file) : fclose(file)) ||
        (finished && rename(finished, path)))
        fail("cannot write %s: %s", path, strerror(errno));
    partial = NULL;
    free(finished);
}
