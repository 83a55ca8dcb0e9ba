#include "capture/launch/preload.h"

#include <stddef.h>

#ifdef __linux__

#include "base/memory.h"
#include "base/message.h"
#include "format/layout.h"
#include "preload/executable.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LINK_THE_HOOKS                                                                             \
    "so Wisp's hooks cannot be preloaded; link it with libwisp-hooks.a, or add wisp.h with "       \
    "WISP_IMPLEMENTATION and WISP_FUNCTION_HOOKS"

static void extend_variable(const char *name, const char *before, const char *after)
{
    const char *old = getenv(name);
    old = old && *old ? old : NULL;
    char *value = format_text("%s%s%s%s", before, old && *before ? ":" : "", old ? old : "",
                              old && *after ? ":" : "");
    char *whole = format_text("%s%s", value, after);
    setenv(name, whole, 1);
    free(value);
    free(whole);
}

/* LD_PRELOAD cannot quote a space or a colon. A name in /proc lasts only as long as we do, but it
 * is the first choice, since scripts often replace the search path. */
static char *alias_of(const char *library, bool may_outlive_us)
{
    const char *slash = strrchr(library, '/');
    if (!may_outlive_us || strpbrk(library, ":;"))
        return format_text("/proc/%ld/fd/%d", (long)getpid(), open(library, O_RDONLY | O_CLOEXEC));
    char *folder = format_text("%.*s", (int)(slash - library), library);
    extend_variable("LD_LIBRARY_PATH", "", folder);
    free(folder);
    return copy_text(slash + 1);
}

/* It is beside the tool, or where it is installed from there, so both may be moved. */
char *find_library(const char *name, const char *what_needs_it)
{
    char *tool = realpath("/proc/self/exe", NULL);
    if (!tool)
        return NULL;
    *strrchr(tool, '/') = 0;
    char *built = format_text("%s/%s", tool, name);
    char *installed = format_text("%s/" PRELOAD_FOLDER "/%s", tool, name);
    char *library = realpath(access(built, R_OK) ? installed : built, NULL);
    if (!library)
        say("warning: %s is missing, so %s will record nothing", installed, what_needs_it);
    free(installed);
    free(built);
    free(tool);
    return library;
}

static void replace_gnu_openmp(void)
{
    char *library = find_library("openmp/libgomp.so.1", "--openmp, in a program from GCC,");
    if (library) {
        *strrchr(library, '/') = 0;
        extend_variable("LD_LIBRARY_PATH", library, "");
    }
    free(library);
}

void preload_hooks(const char *program, bool may_outlive_us, uint32_t probes)
{
    bool with_probes = probes != 0;
    if (must_be_spared(examine_executable(program).kind))
        return;
    if (probes & WISPI_PROBE_OPENMP)
        replace_gnu_openmp();
    char *library = probes & WISPI_PROBE_LIBRARIES
                        ? find_library("libwisp-probes-parallel.so", "--openmp, --mpi and --blas")
                    : with_probes ? find_library("libwisp-probes.so", "--calls, --heap and --locks")
                                  : find_library("libwisp-preload.so", "-finstrument-functions");
    if (library) {
        char *alias = strpbrk(library, " :") ? alias_of(library, may_outlive_us) : NULL;
        const char *name = alias ? alias : library;
        /* The probes must come before any allocator that the user preloads. */
        extend_variable("LD_PRELOAD", with_probes ? name : "", with_probes ? "" : name);
        /* AddressSanitizer would refuse to start behind another library. */
        extend_variable("ASAN_OPTIONS", ASAN_SETTING, "");
        free(alias);
    }
    free(library);
}

const char *preload_obstacle(const char *program)
{
    return obstacle_of(examine_executable(program).kind);
}

bool is_static_program(const char *program)
{
    return examine_executable(program).kind == IS_STATIC;
}

static bool is_script(const char *program)
{
    char start[2];
    int handle = open(program, O_RDONLY | O_CLOEXEC);
    if (handle < 0)
        return false;
    bool is_marked = read(handle, start, sizeof start) == sizeof start && !memcmp(start, "#!", 2);
    close(handle);
    return is_marked;
}

const char *explain_hooks(const char *program, bool was_preloaded)
{
    static char words[256];
    loading_kind kind = examine_executable(program).kind;
    if (obstacle_of(kind)) {
        snprintf(words, sizeof words, "%s, %s", obstacle_of(kind),
                 kind == IS_PRIVILEGED ? "so it ignores Wisp" : LINK_THE_HOOKS);
        return words;
    }
    if (was_preloaded && is_script(program))
        return "is a script, and nothing that it ran recorded; `wisp record --sample` shows where "
               "its time goes, or build its programs with -finstrument-functions -g, and not "
               "statically";
    return was_preloaded ? "is not instrumented; `wisp record --sample` shows where its time goes "
                           "as it is, and --calls, -finstrument-functions or wisp.h give it spans"
                         : "has no spans from wisp.h, and --no-preload keeps the hooks of "
                           "-finstrument-functions out";
}

#else

char *find_library(const char *name, const char *what_needs_it)
{
    (void)name, (void)what_needs_it;
    return NULL;
}

bool is_static_program(const char *program)
{
    (void)program;
    return false;
}

void preload_hooks(const char *program, bool may_outlive_us, uint32_t probes)
{
    (void)program, (void)may_outlive_us, (void)probes;
}

const char *preload_obstacle(const char *program)
{
    (void)program;
    return NULL;
}

const char *explain_hooks(const char *program, bool was_preloaded)
{
    (void)program, (void)was_preloaded;
    return "is not instrumented; add spans with wisp.h, or build it with -finstrument-functions -g "
           "and link it with libwisp-hooks.a";
}

#endif
