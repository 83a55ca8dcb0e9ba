/* Calls what the recorder also calls, from the same file. */
#define WISP_IMPLEMENTATION
#include "wisp.h"

#include "../scenario.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static void atfork(void)
{
    CHECK(!pthread_atfork(NULL, NULL, NULL));
}

static void library(void)
{
    void *self = dlopen(NULL, RTLD_NOW);
    CHECK(self && !dlclose(self));
}

static void parent_spans(void)
{
    for (int i = 0; i < 1000; i++) {
        WISP_SCOPE("parent");
    }
}

static void child(void)
{
    parent_spans();
    if (!fork()) {
        for (int i = 0; i < 1000; i++) {
            WISP_SCOPE("child");
        }
        _exit(0);
    }
    CHECK(wait(NULL) > 0);
    parent_spans();
}

int main(int argc, char **argv)
{
    SCENARIO(atfork);
    SCENARIO(library);
    SCENARIO(child);
    return 2;
}
