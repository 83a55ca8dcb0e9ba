#include "base/memory.h"
#include "capture/patching/available.h"

#if CAN_PATCH

#include "base/system.h"
#include "capture/injection/pauses.h"
#include "os/os.h"

#include <errno.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum { MILLISECOND = 1000000, FIRST_TRY_MS = 10, LAST_TRY_MS = 320, PATIENCE_MS = 4000 };

void wait_for_thread(unsigned attempts)
{
    if (attempts < 8)
        sched_yield();
    else
        nanosleep(&(struct timespec){.tv_nsec = WISPI_MIN(attempts, 500) * 1000L}, NULL);
}

#ifdef __x86_64__

/* The kernel's frame for a signal is known by its code segment, and by a pointer to just above it.
 * One that is left over from an earlier signal only makes us more careful. */
static void find_interrupted(held_thread *thread)
{
    enum { STEP = 2048, MAX_STEPS = 16, USER_CODE = 0x33 };
    enum { FRAME_WORDS = offsetof(ucontext_t, uc_mcontext.fpregs) / 8 + 1 };
    uint64_t words[STEP + FRAME_WORDS], start = thread->stop.registers.rsp & ~UINT64_C(7);
    size_t found = 0, count = WISPI_COUNT(words);
    memset(thread->interrupted, 0, sizeof thread->interrupted);
    for (int step = 0; step < MAX_STEPS && count == WISPI_COUNT(words);
         step++, start += 8 * (size_t)STEP) {
        count = read_memory(thread->stop.tid, start, words, sizeof words) / 8;
        for (size_t i = 0; i + FRAME_WORDS <= count && i < STEP && found < MAX_INTERRUPTED; i++) {
            const uint64_t *saved = words + i + offsetof(ucontext_t, uc_mcontext) / 8;
            if ((uint16_t)saved[REG_CSGSFS] == USER_CODE && !words[i + 1] &&
                words[i + FRAME_WORDS - 1] - (start + 8 * i) < WISPI_PAGE)
                thread->interrupted[found++] = saved[REG_RIP];
        }
    }
    thread->was_searched = true;
}

#else

/* Only a scan of the heap pauses a process here, and that has no hazard. */
static void find_interrupted(held_thread *thread)
{
    thread->was_searched = true;
}

#endif

static bool is_at_hazard(held_thread *thread, hazard avoided, bool looks_into_handlers)
{
    if (!avoided.is_at)
        return false;
    if (looks_into_handlers && !thread->was_searched)
        find_interrupted(thread);
    for (size_t i = 0; looks_into_handlers && i < MAX_INTERRUPTED && thread->interrupted[i]; i++)
        if (avoided.is_at(avoided.context, thread->interrupted[i]))
            return true;
    return avoided.is_at(avoided.context, registers_of(&thread->stop).pc);
}

static bool is_timed_epoll(const system_call *call)
{
#ifdef SYS_epoll_wait
    if (call->number == SYS_epoll_wait)
        return (int)call->arguments[3] > 0;
#endif
    return call->number == SYS_epoll_pwait && (int)call->arguments[3] > 0;
}

/* The kernel tells a thread's times by its core's own clock, which we can read only from there.
 * Returns what leads from that clock to ours. */
static bool find_clock_offset(size_t core, uint64_t *offset)
{
    enum { FRESH_NS = 100 * MILLISECOND };
    static struct {
        uint64_t offset, read_ns;
    } known[CPU_SETSIZE];
    cpu_set_t ours, only;
    if (core >= CPU_SETSIZE || sched_getaffinity(0, sizeof ours, &ours))
        return false;
    CPU_ZERO(&only);
    CPU_SET(core, &only);
    if (wispi_os_monotonic_ns() - known[core].read_ns > FRESH_NS) {
        thread_files files = {(uint32_t)getpid(), (uint32_t)syscall(SYS_gettid), 0, 0, 0, 0};
        if (sched_setaffinity(0, sizeof only, &only))
            return false;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &(struct timespec){0}); /* It updates that time. */
        uint64_t theirs = read_last_run(&files);
        known[core].read_ns = wispi_os_monotonic_ns();
        known[core].offset = known[core].read_ns - theirs;
        sched_setaffinity(0, sizeof ours, &ours);
        close_thread_files(&files);
    }
    *offset = known[core].offset;
    return true;
}

static held_thread note_wait(uint32_t pid, uint32_t tid)
{
    thread_files files = {pid, tid, 0, 0, 0, 0};
    held_thread thread = {.stop.tid = tid};
    system_call call;
    thread_status status;
    uint64_t offset, last_run_ns;
    if (look_at_thread(&files, &call) == SEEN_BLOCKED && is_timed_epoll(&call) &&
        read_status(tid, &status) && (last_run_ns = read_last_run(&files)) &&
        find_clock_offset(read_last_core(&files), &offset)) {
        thread.waits = status.waits;
        thread.waiting_since_ns = last_run_ns + offset;
    }
    close_thread_files(&files);
    return thread;
}

/* The wait begins again, so its timeout must be what was left. The C library's wrapper has no more
 * use for that register: it checks the result, or returns. */
static void shorten_timeout(held_thread *thread)
{
    thread_stop *stop = &thread->stop;
    system_call call = call_of(stop);
    thread_status status;
    unsigned char next[6] = {0};
    uint64_t since_ns = thread->waiting_since_ns, now = wispi_os_monotonic_ns();
    thread->waiting_since_ns = 0;
    if (!since_ns || since_ns > now || !stop->was_blocking || !is_timed_epoll(&call) ||
        !read_status(stop->tid, &status) || status.waits != thread->waits + 1)
        return;
    read_memory(stop->tid, call.pc, next, sizeof next);
    if (*next == 0xc3 || !memcmp(next, "\x48\x3d\x00\xf0\xff\xff", sizeof next)) {
        uint64_t timeout_ms = (uint32_t)call.arguments[3];
        timeout_ms -= WISPI_MIN((now - since_ns) / MILLISECOND, timeout_ms);
#ifdef __x86_64__
        stop->registers.r10 = timeout_ms;
#else
        stop->registers.regs[3] = timeout_ms;
#endif
        move_registers(stop, PTRACE_SETREGSET);
    }
}

static held_thread *thread_with(const process_pause *pause, uint32_t tid)
{
    EACH (held_thread, thread, pause->threads)
        if (thread->stop.tid == tid)
            return thread;
    return NULL;
}

static void forget_thread(process_pause *pause, held_thread *thread)
{
    *thread = *WISPI_AT(held_thread, pause->threads, --pause->threads.count);
}

/* Returns 0 also if it has ended, or EAGAIN while another of our threads has it. */
static int ask_to_stop(process_pause *pause, held_thread thread)
{
    thread_status status;
    int error = request_stop(&thread.stop, pause->pid, thread.stop.tid);
    if (!error) {
        pause->began_ns = pause->began_ns ? pause->began_ns : wispi_os_monotonic_ns();
        pause->resumptions++; /* It has run until now. */
        *WISPI_PUSH(held_thread, pause->threads) = thread;
    }
    if (!error || !read_status(thread.stop.tid, &status) || !status.has_memory)
        return 0;
    return is_traced_by_us(&status) ? EAGAIN : error;
}

/* Returns how many have yet to stop. */
static size_t collect_stops(process_pause *pause)
{
    size_t pending = 0;
    for (size_t i = pause->threads.count; i--;) {
        held_thread *thread = WISPI_AT(held_thread, pause->threads, i);
        stop_progress progress = thread->is_stopped ? STOP_MADE : check_stop(&thread->stop);
        if (progress == STOP_MADE && !thread->is_stopped)
            shorten_timeout(thread);
        thread->is_stopped = progress == STOP_MADE;
        pending += progress == STOP_PENDING;
        if (progress == STOP_VOID)
            forget_thread(pause, thread);
    }
    return pending;
}

/* Sets `asked` if there was a thread that we did not hold. All is read first, to keep the pause
 * short. */
static int ask_new_threads(process_pause *pause, bool *asked)
{
    wispi_array tids = {0}, fresh = {0};
    int error = 0;
    list_threads(pause->pid, &tids);
    EACH (uint32_t, tid, tids) {
        if (thread_with(pause, *tid))
            continue;
        *WISPI_PUSH(held_thread, fresh) = note_wait(pause->pid, *tid);
    }
    size_t before = pause->threads.count;
    EACH (held_thread, thread, fresh)
        if (!error || error == EAGAIN) {
            int result = ask_to_stop(pause, *thread);
            error = result ? result : error;
        }
    *asked = pause->threads.count > before || error == EAGAIN;
    wispi_array_free(&tids);
    wispi_array_free(&fresh);
    return error == EAGAIN ? 0 : error;
}

/* Lets each run for a moment that is at the hazard. A single step would kill it if we died. */
static bool nudge_threads(process_pause *pause, hazard avoided)
{
    bool has_any = false;
    for (size_t i = pause->threads.count; i--;) {
        held_thread *thread = WISPI_AT(held_thread, pause->threads, i);
        if (!is_at_hazard(thread, avoided, true))
            continue;
        has_any = true;
        pause->resumptions++;
        if (release_thread(&thread->stop, false))
            forget_thread(pause, thread);
    }
    return has_any;
}

static int try_pause(process_pause *pause, hazard avoided, uint64_t end_ns)
{
    int fault = ETIMEDOUT;
    for (unsigned attempts = 0; wispi_os_monotonic_ns() < end_ns; attempts++) {
        bool asked;
        int error = ask_new_threads(pause, &asked);
        if (error)
            return error;
        for (unsigned waits = 0; collect_stops(pause); wait_for_thread(waits++))
            if (wispi_os_monotonic_ns() >= end_ns)
                return ETIMEDOUT;
        if (nudge_threads(pause, avoided)) {
            fault = EBUSY;
            wait_for_thread(attempts + 8);
        } else if (!asked) {
            return pause->threads.count ? 0 : ESRCH;
        }
    }
    return fault;
}

/* The others must not wait long for a thread that is slow to stop. */
int pause_process(process_pause *pause, hazard avoided)
{
    uint64_t end_ns = wispi_os_monotonic_ns() + (uint64_t)PATIENCE_MS * MILLISECOND;
    for (uint64_t ms = FIRST_TRY_MS;; ms = WISPI_MIN(2 * ms, LAST_TRY_MS)) {
        int error = try_pause(pause, avoided, wispi_os_monotonic_ns() + ms * MILLISECOND);
        if ((error != ETIMEDOUT && error != EBUSY) || wispi_os_monotonic_ns() > end_ns)
            return error;
        for (uint64_t rested = 0; rested < ms; rested++) {
            resume_process(pause);
            sleep_ms(1);
        }
    }
}

/* The kernel would not restart a restartable sequence that the thread had been taken out of. */
static bool is_in_sequence(const thread_stop *stop)
{
    enum { GET_RSEQ_CONFIGURATION = 0x420f };
    uint64_t configuration[3] = {0}, current = 0, sequence[3] = {0};
    trace_thread(GET_RSEQ_CONFIGURATION, stop->tid, sizeof configuration, (uintptr_t)configuration);
    return configuration[0] &&
           read_memory(stop->tid, configuration[0] + 8, &current, sizeof current) && current &&
           read_memory(stop->tid, current, sequence, sizeof sequence) &&
           registers_of(stop).pc - sequence[1] < sequence[2];
}

static held_thread *find_free_thread(const process_pause *pause, hazard avoided)
{
    EACH (held_thread, thread, pause->threads)
        if (thread->is_stopped && !thread->stop.rest && !is_at_hazard(thread, avoided, false) &&
            !is_in_sequence(&thread->stop))
            return thread;
    return NULL;
}

int pause_one_thread(process_pause *pause, hazard avoided, held_thread **found)
{
    uint64_t end_ns = wispi_os_monotonic_ns() + (uint64_t)PATIENCE_MS * MILLISECOND;
    for (size_t turn = 0; !(*found = find_free_thread(pause, avoided)); turn++) {
        wispi_array tids = {0};
        if (turn)
            resume_process(pause);
        wait_for_thread((unsigned)turn);
        list_threads(pause->pid, &tids);
        uint32_t tid = tids.count ? *WISPI_AT(uint32_t, tids, turn % tids.count) : 0;
        wispi_array_free(&tids);
        held_thread thread = note_wait(pause->pid, tid);
        int error = !tid ? ESRCH : thread_with(pause, tid) ? 0 : ask_to_stop(pause, thread);
        if (error && error != EAGAIN)
            return error;
        uint64_t next_ns = wispi_os_monotonic_ns() + (uint64_t)FIRST_TRY_MS * MILLISECOND;
        for (unsigned waits = 0; collect_stops(pause) && wispi_os_monotonic_ns() < next_ns;)
            wait_for_thread(waits++);
        thread_status status;
        if (!read_status(pause->pid, &status) ||
            (!status.has_memory && tid == pause->pid && turn > 64))
            return ESRCH;
        if (next_ns > end_ns)
            return ETIMEDOUT;
    }
    return 0;
}

bool resume_process(process_pause *pause)
{
    if (pause->is_kept)
        return false;
    pause->resumptions++;
    collect_stops(pause);
    /* Those that were running may take our core, so they go last. */
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = pause->threads.count; i--;) {
            held_thread *thread = WISPI_AT(held_thread, pause->threads, i);
            if (thread->is_stopped && thread->stop.was_blocking == !pass &&
                release_thread(&thread->stop, false))
                forget_thread(pause, thread);
        }
    }
    if (pause->began_ns)
        pause->longest_ns = WISPI_MAX(pause->longest_ns, wispi_os_monotonic_ns() - pause->began_ns);
    pause->began_ns = 0;
    return !pause->threads.count;
}

/* One that still has not stopped is let go by the kernel, when we end. */
void end_pause(process_pause *pause)
{
    pause->is_kept = false;
    for (int waited = 0; !resume_process(pause) && waited < PATIENCE_MS; waited++)
        sleep_ms(1);
    EACH (held_thread, thread, pause->threads)
        if (thread->is_stopped)
            release_thread(&thread->stop, true);
    wispi_array_free(&pause->threads);
}

#endif
