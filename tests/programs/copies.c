/* ROUNDS LIBRARY...: in each round, loads each library, calls the next from inside it, and unloads
 * it. With WISP_DISABLE the libraries have the only copies of the recorder. */
#define WISP_IMPLEMENTATION
#include "wisp.h"

#include "scenario.h"

#include <dlfcn.h>

static char **next;

static void call_next(void)
{
    void (*visit)(void (*)(void));
    void *library;
    WISP_SCOPE("program");
    if (!*next)
        return;
    CHECK(library = dlopen(*next++, RTLD_NOW | RTLD_LOCAL));
    *(void **)&visit = dlsym(library, "visit");
    visit(call_next);
    CHECK(!dlclose(library));
}

int main(int argc, char **argv)
{
    CHECK(argc > 2);
    if (!getenv("WISP_OUT"))
        CHECK(!wisp_start(NULL));
    for (int left = atoi(argv[1]); left; left--) {
        next = argv + 2;
        call_next();
    }
    return 0;
}
