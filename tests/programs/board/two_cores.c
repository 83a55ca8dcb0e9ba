/* The bare-metal recorder on a desktop, with threads as cores and a signal as the interrupt. It
 * writes its stream or its ring to stdout, and how many interrupts there were to stderr. */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static _Thread_local volatile uint32_t this_core, is_masked, in_interrupt;

static uint32_t mask_interrupts(uint32_t masked)
{
    uint32_t before = is_masked;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    is_masked = masked;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return before;
}

#define WISP_BARE_METAL
#define WISP_CORES 2
#define WISP_CORE() this_core
#define WISP_MASK_INTERRUPTS() mask_interrupts(1)
#define WISP_RESTORE_INTERRUPTS(before) (void)mask_interrupts(before)
#define WISP_IN_INTERRUPT() in_interrupt
#define WISP_IMPLEMENTATION
#include "wisp.h"

static uint32_t interrupts;
static long laps;

static uint64_t read_clock(void *context)
{
    struct timespec now;
    (void)context;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint32_t)(now.tv_sec * 100000000 + now.tv_nsec / 10);
}

static int send_bytes(void *context, const void *bytes, size_t size)
{
    (void)context;
    return fwrite(bytes, 1, size, stdout) != size;
}

static void on_signal(int number)
{
    if (is_masked)
        return;
    in_interrupt = (uint32_t)number;
    WISP_BEGIN("interrupt");
    __atomic_fetch_add(&interrupts, 1, __ATOMIC_RELAXED);
    WISP_END();
    in_interrupt = 0;
}

static void *work(void *number)
{
    sigset_t alarm_only;
    this_core = number != NULL;
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    pthread_sigmask(SIG_UNBLOCK, &alarm_only, NULL);
    for (long i = 0; i < laps; i++) {
        WISP_SCOPE("outer");
        WISP_BEGINF("inner %ld", i);
        WISP_END();
    }
    pthread_sigmask(SIG_BLOCK, &alarm_only, NULL);
    return NULL;
}

int main(int count, char **words)
{
    static uint64_t buffer[4096];
    const wisp_options options = {.buffer = buffer,
                                  .buffer_size = sizeof buffer,
                                  .write =
                                      count > 2 && !strcmp(words[2], "stream") ? send_bytes : NULL,
                                  .clock = read_clock,
                                  .clock_bits = 32,
                                  .ticks_per_second = 100000000};
    pthread_t other;
    sigset_t all;
    laps = strtol(words[1], NULL, 10);
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    if (wisp_start(&options))
        return 1;
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    pthread_create(&other, NULL, work, &other);
    work(NULL);
    pthread_join(other, NULL);
    if (wisp_stop() || (!options.write && send_bytes(NULL, buffer, wisp_buffer_used())))
        return 1;
    fprintf(stderr, "%u", interrupts);
    return 0;
}
