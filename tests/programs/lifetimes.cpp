// Spans before main, after it, and as threads exit or are cancelled. Argument: how many threads.
#include "scenario.h"
#include "wisp.h"

#include <limits.h>
#include <pthread.h>
#include <unistd.h>

namespace
{
struct Global {
    Global() noexcept
    {
        WISP_SCOPE("constructor");
    }
    ~Global()
    {
        WISP_SCOPE("destructor");
    }
} global;

struct Local {
    ~Local()
    {
        WISP_SCOPE("thread_local");
    }
};

pthread_key_t key;

// Asks for a second round, which comes after the recorder's own handler.
void leave_thread(void *value)
{
    WISP_SCOPE("key");
    if (value == &key)
        pthread_setspecific(key, &global);
}

// Records only in the last round, as a signal handler may: no handler of the recorder follows.
pthread_key_t late_key;
const char rounds[PTHREAD_DESTRUCTOR_ITERATIONS] = {};

void leave_late(void *round)
{
    const char *next = static_cast<const char *>(round) + 1;
    if (next < rounds + sizeof rounds) {
        pthread_setspecific(late_key, next);
        return;
    }
    WISP_SCOPE("late");
}

void *work(void *cancelled)
{
    thread_local Local local;
    pthread_setspecific(late_key, rounds);
    pthread_setspecific(key, &key);
    WISP_BEGIN("work");
    WISP_END();
    while (cancelled)
        pause();
    return nullptr;
}

__attribute__((destructor)) void last()
{
    WISP_SCOPE("last");
}
} // namespace

int main(int argc, char **argv)
{
    CHECK(argc == 2 && !pthread_key_create(&key, leave_thread));
    CHECK(!pthread_key_create(&late_key, leave_late));
    CHECK(!atexit([] { WISP_SCOPE("atexit"); }));
    for (int i = 0; i < atoi(argv[1]); i++) {
        pthread_t thread;
        CHECK(!pthread_create(&thread, nullptr, work, i % 2 ? &key : nullptr));
        CHECK((i % 2 == 0 || !pthread_cancel(thread)) && !pthread_join(thread, nullptr));
    }
}
