/* Visits a plug-in twice, loading it anew each time. */
#include "cases.h"

#include <dlfcn.h>

CALLED void callback(void)
{
    leaf();
}

int main(int argc, char **argv)
{
    for (int round = 0; round < twice; round++) {
        void *library = dlopen(argv[argc - 1], RTLD_NOW | RTLD_LOCAL);
        void (*visit)(void (*)(void));
        CHECK(library);
        *(void **)&visit = dlsym(library, "visit");
        visit(callback);
        CHECK(!dlclose(library));
    }
    return 0;
}
