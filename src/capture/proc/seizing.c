#include "base/memory.h"
#include "format/unwinding.h"

#if CAN_UNWIND

#include "base/system.h"
#include "capture/proc/proc_files.h"
#include "capture/proc/seizing.h"

#include <errno.h>
#include <pthread.h>
#include <sys/ptrace.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* A seize waits for an exec, and an exec waits until we have reaped the traced threads that it has
 * killed. So if a seize takes this long, another of our threads reaps them. */
enum { STUCK_NS = 5000000 };

static pthread_mutex_t seizing = PTHREAD_MUTEX_INITIALIZER, reaping = PTHREAD_MUTEX_INITIALIZER;
static int stuck_timer = -1;
static _Atomic uint32_t seized_pid;
static wispi_map reaped; /* The ids of those whose fate has yet to be asked for. */

/* The end of a traced thread is told to us first. That of our own child is another's to take. */
static thread_fate take_news(uint32_t pid, uint32_t tid)
{
    siginfo_t news = {0};
    thread_status status;
    if (waitid(P_PID, tid, &news, WEXITED | WNOHANG | WNOWAIT | __WALL))
        return VANISHED;
    /* Until this news is taken, ptrace refuses a thread whose id seems to have changed, as it may
     * in another pid namespace too. Other stops keep theirs, which holds the signal if we die. */
    if (news.si_code == CLD_TRAPPED && news.si_status >> 8 == PTRACE_EVENT_EXEC) {
        waitid(P_PID, tid, &news, WSTOPPED | WNOHANG | __WALL);
        return AT_EXEC;
    }
    if (!news.si_pid || news.si_code == CLD_TRAPPED)
        return STILL_THERE;
    if (tid != pid || !read_status(tid, &status) || status.parent_pid != (uint32_t)getpid())
        waitid(P_PID, tid, &news, WEXITED | WNOHANG | __WALL);
    return ENDED;
}

thread_fate fate_of(uint32_t pid, uint32_t tid)
{
    pthread_mutex_lock(&reaping);
    bool was_reaped = wispi_map_get(&reaped, tid);
    if (was_reaped)
        wispi_map_remove(&reaped, tid);
    thread_fate fate = was_reaped ? ENDED : take_news(pid, tid);
    pthread_mutex_unlock(&reaping);
    return fate;
}

static void *reap_when_stuck(void *unused)
{
    for (uint64_t times; read(stuck_timer, &times, sizeof times) > 0 || errno == EINTR;) {
        uint32_t pid = seized_pid;
        wispi_array tids = {0};
        list_threads(pid, &tids);
        pthread_mutex_lock(&reaping);
        EACH (uint32_t, tid, tids)
            if (*tid != pid && take_news(pid, *tid) == ENDED)
                *wispi_map_at(&reaped, *tid) = true;
        pthread_mutex_unlock(&reaping);
        wispi_array_free(&tids);
    }
    return unused;
}

static int start_reaper(void)
{
    pthread_t reaper;
    stuck_timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (stuck_timer < 0)
        return errno;
    int error = start_background_thread(&reaper, reap_when_stuck, NULL);
    if (!error)
        return pthread_detach(reaper);
    close(stuck_timer);
    stuck_timer = -1;
    return error;
}

static void set_stuck_timer(long ns)
{
    timerfd_settime(stuck_timer, 0, &(struct itimerspec){{0, ns}, {0, ns}}, NULL);
}

int seize_thread(uint32_t pid, uint32_t tid)
{
    pthread_mutex_lock(&seizing);
    int error = stuck_timer < 0 ? start_reaper() : 0;
    if (!error) {
        seized_pid = pid;
        set_stuck_timer(STUCK_NS);
        error = ptrace(PTRACE_SEIZE, tid, 0L, (long)PTRACE_O_TRACEEXEC) ? errno : 0;
        set_stuck_timer(0);
    }
    pthread_mutex_unlock(&seizing);
    return error;
}

#endif
