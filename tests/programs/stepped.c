/* ROUNDS LENGTH ALARM: steps a child through a recording, one instruction at a time. Whenever the
 * trace has changed, it copies it to killed.wisp, prints a line and waits for one.
 * Each round has a note of LENGTH bytes. Every ALARM instructions, if not 0, a handler records. */
#include "scenario.h"
#include "wisp.h"

#ifdef __linux__
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FILLER = '~', PAGE = 4096, LARGEST_TRACE = 4 << 20 };

static void handle(int number)
{
    (void)number;
    WISP_BEGIN("handler");
    WISP_END();
}

static void *visit(void *unused)
{
    WISP_THREAD_NAME("visitor");
    WISP_MARK("visit");
    return unused;
}

static void record(long rounds, size_t length)
{
    static char note[4096];
    struct sigaction action = {.sa_handler = handle, .sa_flags = SA_RESTART};
    pthread_t visitor;
    memset(note, FILLER, length);
    CHECK(!sigaction(SIGALRM, &action, NULL));
    CHECK(!ptrace(PTRACE_TRACEME, 0, NULL, NULL) && !raise(SIGSTOP));
    CHECK(wisp_start(NULL) == WISP_OK);
    CHECK(!pthread_create(&visitor, NULL, visit, NULL) && !pthread_join(visitor, NULL));
    for (; rounds; rounds--) {
        WISP_SCOPE("round");
        WISP_NOTE("%s", note);
    }
}

/* The copying of a note makes thousands of states that differ in nothing else. */
static int take_news(const char *now, char *last, size_t size)
{
    int is_news = 0;
    for (size_t start = 0; start < size; start += PAGE) {
        if (!memcmp(now + start, last + start, PAGE))
            continue;
        for (size_t i = start; i < start + PAGE; i++)
            is_news |= now[i] != last[i] && now[i] != FILLER;
        memcpy(last + start, now + start, PAGE);
    }
    return is_news;
}

static void look(void)
{
    static char last[LARGEST_TRACE];
    static const char *now;
    static int file = -1;
    struct stat status;
    if (file < 0 && (file = open("trace.wisp", O_RDONLY)) < 0)
        return;
    now = now ? now : mmap(NULL, LARGEST_TRACE, PROT_READ, MAP_SHARED, file, 0);
    CHECK(now != MAP_FAILED && !fstat(file, &status) && status.st_size <= LARGEST_TRACE);
    size_t size = (size_t)status.st_size;
    if (take_news(now, last, size)) {
        FILE *copy = fopen("killed.wisp", "wb");
        CHECK(copy && fwrite(last, 1, size, copy) == size && !fclose(copy));
        CHECK(puts("look") >= 0 && !fflush(stdout) && getchar() == '\n');
    }
}

static void step_through(pid_t child, long alarm_every)
{
    int status;
    pid_t thread = waitpid(child, &status, 0);
    CHECK(!ptrace(PTRACE_SETOPTIONS, child, NULL, (long)(PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL)));
    for (long count = 1; WIFSTOPPED(status) || thread != child; count++) {
        long passed = WSTOPSIG(status);
        look();
        if (alarm_every && count % alarm_every == 0)
            kill(child, SIGALRM);
        if (WIFSTOPPED(status))
            ptrace(PTRACE_SINGLESTEP, thread, NULL,
                   passed == SIGTRAP || passed == SIGSTOP ? 0 : passed);
        CHECK((thread = waitpid(-1, &status, __WALL)) > 0);
    }
    CHECK(!status);
}

int main(int argc, char **argv)
{
    cpu_set_t one = {0};
    CPU_SET((size_t)sched_getcpu(), &one); /* Waking another core at each step takes far longer. */
    CHECK(argc == 4 && !sched_setaffinity(0, sizeof one, &one));
    pid_t child = fork();
    if (child)
        step_through(child, strtol(argv[3], NULL, 10));
    else
        record(strtol(argv[1], NULL, 10), strtoul(argv[2], NULL, 10));
    return 0;
}
#else
int main(void)
{
    return 1;
}
#endif
