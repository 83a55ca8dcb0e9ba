/* For Emscripten, as C or C++. The first argument is what to do. */
#include "wisp.h"

#include <emscripten/emscripten.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#define HOSTILE "<img src=x onerror=\"window.ran=1\"> %s \\ caf\xc3\xa9"

enum { WORKERS = 2, ROUNDS = 20000 };

static jmp_buf way_back;

static int fib(int n)
{
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

static void give_up(void)
{
#ifdef __cplusplus
    throw 1;
#else
    longjmp(way_back, 1);
#endif
}

__attribute__((noinline)) static void attempt(int size)
{
    volatile char frame[256];
    frame[size] = 0;
    give_up();
}

static void recover(void)
{
}

__attribute__((noinline)) static void survive(void)
{
#ifdef __cplusplus
    (void)way_back;
    try {
        attempt(1);
    } catch (int) {
    }
#else
    if (!setjmp(way_back))
        attempt(1);
#endif
    recover();
}

WISP_NO_INSTRUMENT static void spin(int spans)
{
    for (int i = 0; i < spans; i++) {
        WISP_SCOPE("tick");
    }
}

/* Notes the page's own time inside a span, for the test to compare with. */
WISP_NO_INSTRUMENT static void witness(void)
{
    WISP_SCOPE("witness");
    emscripten_run_script("for (var t = performance.now(); performance.now() < t + 2;);"
                          "globalThis.witnessed = performance.now();"
                          "for (t = performance.now(); performance.now() < t + 2;);");
}

#ifdef __EMSCRIPTEN_PTHREADS__
static int turn;

/* The threads take turns, so each `turn` truly comes after the one before. */
WISP_NO_INSTRUMENT static void *work(void *number)
{
    int me = (int)(intptr_t)number;
    WISP_THREAD_NAME("worker %d", me);
    WISP_SCOPE("work");
    for (int i = me; i < 20; i += WORKERS) {
        while (__atomic_load_n(&turn, __ATOMIC_ACQUIRE) != i)
            continue;
        WISP_MARK("turn %d", i);
        __atomic_store_n(&turn, i + 1, __ATOMIC_RELEASE);
    }
    return fib(3) ? NULL : number;
}

WISP_NO_INSTRUMENT static void *flood(void *spans)
{
    spin((int)(intptr_t)spans);
    return NULL;
}

WISP_NO_INSTRUMENT static void *crash(void *spans)
{
    WISP_SCOPE("outer");
    spin((int)(intptr_t)spans);
    __builtin_trap();
}

WISP_NO_INSTRUMENT static void *save(void *name)
{
    return (void *)(intptr_t)wisp_web_save((const char *)name);
}

WISP_NO_INSTRUMENT static void on_threads(void *(*function)(void *), void *first, void *second)
{
    pthread_t threads[WORKERS];
    pthread_create(threads, NULL, function, first);
    pthread_create(threads + 1, NULL, function, second);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
}
#endif

WISP_NO_INSTRUMENT static void everything(void)
{
    for (int i = 0; i < 3; i++) {
        WISP_FRAME_BEGIN("frame");
        WISP_BEGINF("step %d", i);
        WISP_ARG_INT("result", fib(5));
        WISP_COUNTER("level", i);
        WISP_END();
        WISP_FRAME_END("frame");
    }
    WISP_ASYNC_BEGIN(1, "request");
    WISP_BEGINF("%s", HOSTILE);
    WISP_MARK("fetchStart");
    WISP_END();
    WISP_ASYNC_END(1);
    survive();
    witness();
#ifdef __EMSCRIPTEN_PTHREADS__
    WISP_SCOPE("wait");
    on_threads(work, (void *)0, (void *)1);
#endif
}

WISP_NO_INSTRUMENT int main(int count, char **arguments)
{
    const char *what = count > 1 ? arguments[1] : "everything";
    int spans = count > 2 ? (int)strtol(arguments[2], NULL, 10) : ROUNDS;
    if (!strcmp(what, "everything")) {
        everything();
        return 0;
    }
    if (!strcmp(what, "by-hand") && (wisp_web_save(NULL) != WISP_ERROR_STOPPED || wisp_start(NULL)))
        return 2;
    WISP_BEGIN("outer");
    if (!strcmp(what, "scare-and-kill"))
        emscripten_run_script("process.emit('uncaughtExceptionMonitor', new Error())");
    spin(spans);
    if (!strcmp(what, "trap"))
        __builtin_trap();
    if (!strcmp(what, "abort"))
        abort();
    if (!strcmp(what, "exit"))
        exit(3);
    if (!strcmp(what, "kill") || !strcmp(what, "scare-and-kill"))
        emscripten_run_script("process.kill(process.pid, 'SIGKILL')");
    WISP_END();
#ifdef __EMSCRIPTEN_PTHREADS__
    if (!strcmp(what, "flood"))
        on_threads(flood, (void *)(intptr_t)spans, (void *)(intptr_t)spans);
    if (!strcmp(what, "worker-trap")) {
        pthread_t thread;
        pthread_create(&thread, NULL, crash, (void *)(intptr_t)spans);
        emscripten_exit_with_live_runtime();
    }
    if (!strcmp(what, "save"))
        on_threads(save, (void *)"saved.wisp", (void *)"saved.wisp");
#endif
    if (!strcmp(what, "by-hand"))
        return wisp_snapshot("early.wisp") || wisp_stop() || wisp_web_save("late.wisp") ||
               wisp_web_replay();
    free(malloc(2 << 20)); /* Aborts if the trace has taken the heap. */
    return 0;
}
