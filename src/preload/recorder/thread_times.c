/* Notes the time that a thread spends off its core, with no perf events. Such time makes a long gap
 * between two events, and an event after a long gap always takes the slow path. There, the thread's
 * CPU clock tells how much of the gap it ran. */
#ifdef WISPI_TIMES_THREADS

#include <sys/resource.h>
#include <sys/syscall.h>

enum {
    READING_TICKS = 1 << 16, /* The least between two readings, each of which is a system call. */
    SHORTEST_NS = 5000,      /* Less than this is an interrupt. */
    LONG_SLEEP_NS = 500000   /* From this on, it is worth a file to learn how the sleep ended. */
};

/* The times that it has had to wait for a core, added up. Zero if the kernel does not say. */
static uint64_t read_run_delay(void)
{
    char text[96] = "";
    long handle =
        syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    uint64_t delay = 0;
    if (handle < 0)
        return 0;
    syscall(SYS_pread64, handle, text, sizeof text - 1, 0L);
    syscall(SYS_close, handle);
    for (const char *at = strchr(text, ' '); at && *++at >= '0' && *at <= '9';)
        delay = delay * 10 + (uint64_t)(*at - '0');
    return delay;
}

/* Returns the part of some time off the core in which the thread could have run. */
static uint64_t preempted_part(wispi_thread_times *times, uint64_t off_ns)
{
    struct rusage usage = {0};
    syscall(SYS_getrusage, RUSAGE_THREAD, &usage);
    uint64_t known = times->delay, sleeps = times->sleeps, preemptions = times->preemptions;
    bool was_stale = times->is_delay_stale;
    times->sleeps = (uint64_t)usage.ru_nvcsw;
    times->preemptions = (uint64_t)usage.ru_nivcsw;
    if (times->sleeps == sleeps) {
        times->delay += times->preemptions == preemptions ? 0 : off_ns;
        return off_ns;
    }
    times->is_delay_stale = off_ns < LONG_SLEEP_NS;
    if (times->is_delay_stale)
        return 0;
    times->delay = read_run_delay();
    if (times->delay < known || (was_stale && times->preemptions == preemptions))
        return 0;
    return WISPI_MIN(times->delay - known, off_ns);
}

/* Reading the CPU clock often lets the kernel preempt the thread, so the wall clock comes after. */
static void read_times(wispi_thread_times *times, uint64_t *blocked, uint64_t *preempted)
{
    struct timespec used;
    bool is_read = !syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &used);
    uint64_t wall = wispi_os_monotonic_ns();
    times->tick = wispi_cpu_ticks();
    if (!is_read)
        return;
    uint64_t cpu = (uint64_t)used.tv_sec * 1000000000 + (uint64_t)used.tv_nsec;
    int64_t off = times->wall ? (int64_t)(wall - times->wall - (cpu - times->cpu)) : 0;
    if (!times->wall) {
        preempted_part(times, 0);
        times->is_delay_stale = true;
    }
    times->wall = wall;
    times->cpu = cpu;
    uint64_t ready = off >= SHORTEST_NS ? preempted_part(times, (uint64_t)off) : 0;
    *preempted += ready;
    *blocked += off >= SHORTEST_NS ? (uint64_t)off - ready : 0;
}

static WISPI_NOINLINE void write_time_off_core(wispi_stream *stream)
{
    enum { TRIES = 3 };
    uint64_t blocked = 0, preempted = 0;
    int host_errno = errno;
    if (!wispi_try_system_calls())
        return;
    for (int i = 0; i < TRIES && wispi_cpu_ticks() - stream->times.tick >= READING_TICKS; i++)
        read_times(&stream->times, &blocked, &preempted);
    wispi_end_system_calls();
    errno = host_errno;
    wispi_value values[] = {wispi_uint(blocked), wispi_uint(preempted)};
    if (blocked || preempted)
        wispi_write_event(stream, WISPI_TIME_OFF_CORE, 0, values, WISPI_COUNT(values));
}

static void wispi_note_time_off_core(wispi_stream *stream)
{
    if (wispi_cpu_ticks() - stream->times.tick >= READING_TICKS && !stream->outer)
        write_time_off_core(stream);
}

#endif
