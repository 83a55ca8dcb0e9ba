/* GCC's OpenMP runtime tells a tool nothing, and LLVM's can run GCC's programs. So under --openmp
 * the loader finds this library as libgomp.so.1. It has that name's versions but none of its
 * functions, and is a filter, which makes the loader look for those in LLVM's. */
#include "preload/interpose.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

EXPORTED const char wispi_stands_in_for_gomp = 1;

/* LLVM's has these, but aborts in them for a `scan` or a conditional `lastprivate`. */
static bool is_partial(const char *name)
{
    static const char *const names[] = {"GOMP_loop_start",          "GOMP_loop_ull_start",
                                        "GOMP_loop_ordered_start",  "GOMP_loop_ull_ordered_start",
                                        "GOMP_loop_doacross_start", "GOMP_loop_ull_doacross_start",
                                        "GOMP_sections2_start"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (!strcmp(name, names[i]))
            return true;
    return false;
}

static void check_import(const char *name, const char *version, void *path)
{
    /* This is GCC's default for schedule(runtime). LLVM's is static. */
    if (strstr(name, "_runtime"))
        setenv("OMP_SCHEDULE", "dynamic,1", 0);
    if (dlvsym(RTLD_DEFAULT, name, version) && !is_partial(name))
        return;
    if (dlsym(RTLD_DEFAULT, "__kmpc_fork_call"))
        dprintf(STDERR_FILENO,
                "wisp: %s needs %s, which LLVM's OpenMP runtime lacks%s, so --openmp cannot record "
                "it\n",
                (const char *)path, name, is_partial(name) ? " in part" : "");
    else
        dprintf(STDERR_FILENO,
                "wisp: --openmp needs LLVM's OpenMP runtime to run %s; install it, which on Debian "
                "is libomp-dev\n",
                (const char *)path);
    _exit(2);
}

/* The loader would find a missing function only at its first call, in the midst of the run. */
__attribute__((constructor)) static void check_imports(int count, char **arguments)
{
    for (const struct link_map *module = _r_debug.r_map; module; module = module->l_next)
        each_import_from(module_of(module), "libgomp.so.1", check_import,
                         *module->l_name || !count ? module->l_name : arguments[0]);
}
