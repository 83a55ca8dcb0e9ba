/* Prints what a program can see of the functions that the probes stand in for. */
#include "../scenario.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;

static void *nothing(void *unused)
{
    return unused;
}

static void in_thread(void *(*routine)(void *))
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, routine, NULL) && !pthread_join(thread, NULL));
}

static void pending_dlerror(void)
{
    void *self = dlopen(NULL, RTLD_NOW);
    jmp_buf place;
    CHECK(!dlopen("libnowhere.so", RTLD_NOW));
    in_thread(nothing);
    if (!setjmp(place))
        longjmp(place, 1);
    CHECK(!system("true")); /* NOLINT(cert-env33-c) */
    puts(dlerror() ? "the error is there" : "the error is gone");
    dlclose(self);
}

static void odd_deadlines(void)
{
    pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
    struct timespec odd = {0, -1}, past = {0, 0};
    printf("%d\n", pthread_rwlock_timedrdlock(&lock, &odd));
    printf("%d\n", pthread_rwlock_timedwrlock(&lock, &(struct timespec){0, 1000000000}));
    printf("%d\n", pthread_rwlock_clockwrlock(&lock, CLOCK_BOOTTIME, &past));
    printf("%d\n", pthread_mutex_clocklock(&mutex, CLOCK_BOOTTIME, &past));
    printf("%d\n", pthread_mutex_timedlock(&mutex, &odd));
    printf("%d\n", pthread_mutex_timedlock(&mutex, &odd));
    printf("%d\n", pthread_mutex_timedlock(&mutex, &past));
}

static void *take_mutex(void *unused)
{
    printf("%d\n", pthread_mutex_lock(&mutex));
    return unused;
}

static void robust_mutex(void)
{
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&mutex, &kind);
    alarm(10);
    in_thread(take_mutex);
    take_mutex(NULL);
    pthread_mutex_unlock(&mutex);
    take_mutex(NULL);
    in_thread(take_mutex);
    take_mutex(NULL);
}

static void unlock_slowly(void *unused)
{
    (void)unused;
    pthread_mutex_unlock(&mutex);
    usleep(300000);
}

static void *wait_for_ever(void *unused)
{
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(unlock_slowly, NULL);
    while (!unused)
        pthread_cond_wait(&condition, &mutex);
    pthread_cleanup_pop(1);
    return unused;
}

static void cancelled_wait(void)
{
    pthread_t thread;
    void *result;
    CHECK(!pthread_create(&thread, NULL, wait_for_ever, NULL) && !pthread_cancel(thread));
    CHECK(!pthread_join(thread, &result) && result == PTHREAD_CANCELED);
    for (int i = 0; i < 100; i++)
        pthread_cond_signal(&condition);
}

static sigjmp_buf after_fault;

static void on_fault(int number)
{
    siglongjmp(after_fault, number);
}

static void touch_beyond_a_file(void)
{
    volatile char *page = mmap(NULL, 1, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0);
    fflush(stdout);
    printf("%d\n", *page);
}

static void tell_action(void)
{
    struct sigaction action;
    sigaction(SIGBUS, NULL, &action);
    printf("%d %d %x\n", action.sa_handler == SIG_DFL, action.sa_handler == on_fault,
           action.sa_flags & (SA_SIGINFO | SA_ONSTACK | SA_NODEFER));
}

static void bus_errors(void)
{
    tell_action();
    struct sigaction once = {.sa_handler = on_fault, .sa_flags = (int)SA_RESETHAND};
    CHECK(signal(SIGBUS, on_fault) == SIG_DFL && !sigaction(SIGBUS, &once, NULL));
    /* NOLINTBEGIN(clang-analyzer-*): as Python's subprocess does. */
    if (!vfork())
        _exit(signal(SIGBUS, SIG_DFL) != on_fault);
    /* NOLINTEND(clang-analyzer-*) */
    wait(NULL);
    tell_action();
    if (!sigsetjmp(after_fault, 1))
        touch_beyond_a_file();
    tell_action();
    touch_beyond_a_file();
}

static void sent_bus_error(void)
{
    raise(SIGBUS);
}

static void blocking(void)
{
    sigset_t all, before, now;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    free(strdup("slow work has a mask of its own"));
    sigprocmask(SIG_SETMASK, &before, &now);
    printf("%d %d\n", sigismember(&before, SIGBUS), sigismember(&now, SIGBUS));
    sigprocmask(SIG_BLOCK, NULL, &now);
    printf("%d\n", sigismember(&now, SIGBUS));
}

/* The loader must search by this program's paths, not by the probes'. */
static void loading_by_name(void)
{
    CHECK(dlopen("thrower", RTLD_NOW | (getenv("DEEP") ? RTLD_DEEPBIND : 0)));
}

static void closing(void)
{
    int open = 0;
    for (int handle = 3; handle < 300; handle++)
        open += fcntl(handle, F_GETFD) >= 0;
    printf("%d\n", open);
    for (int handle = 240; handle < 260; handle++)
        CHECK(dup2(1, handle) == handle && !close(handle) && fcntl(handle, F_GETFD) < 0);
}

/* The plug-in's constructor waits for a thread that throws. */
static void loading(void)
{
    alarm(10);
    for (int i = 0; i < 2; i++) {
        void *library = dlopen(getenv("PLUGIN"), RTLD_NOW);
        CHECK(library && !dlclose(library));
    }
}

int main(int argc, char **argv)
{
    SCENARIO(pending_dlerror), SCENARIO(odd_deadlines), SCENARIO(robust_mutex);
    SCENARIO(cancelled_wait), SCENARIO(bus_errors), SCENARIO(sent_bus_error);
    SCENARIO(blocking), SCENARIO(loading_by_name), SCENARIO(closing), SCENARIO(loading);
    return 99;
}
