/* Records a thread's name when it is set, so that a crash does not lose it. */
#include "preload/bridge.h"

#include <time.h>

typedef struct naming {
    pthread_t thread;
    const char *name;
} naming;

/* The id of a thread's clock is made from the thread's own, which libc does not otherwise tell. */
static void record_name(void *context)
{
    const naming *given = context;
    char name[16] = "";
    clockid_t clock;
    memcpy(name, given->name, strnlen(given->name, sizeof name - 1));
    if (!pthread_getcpuclockid(given->thread, &clock))
        rename_recorded_thread(~(uint32_t)clock >> 3, name);
}

int note_thread_name(int error, pthread_t thread, const char *name)
{
    if (!error && !is_in_recorder() && is_recording())
        run_guarded(record_name, &(naming){thread, name});
    return error;
}

EXPORTED int pthread_setname_np(pthread_t thread, const char *name)
{
    return note_thread_name(NEXT(pthread_setname_np)(thread, name), thread, name);
}
