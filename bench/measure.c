/* Runs a command with its output discarded. Prints the wall and CPU nanoseconds and the peak bytes
 * of it and the processes that it waited for. A child's peak is at least its parent's size at the
 * fork, which is why this is not done from Python. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __APPLE__
enum { PEAK_UNIT = 1 };
#else
enum { PEAK_UNIT = 1024 };
#endif

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double ns_of(struct timeval time)
{
    return (double)time.tv_sec * 1e9 + (double)time.tv_usec * 1e3;
}

int main(int count, char **arguments)
{
    struct rusage usage;
    int status;
    double start = now_ns();
    pid_t child = count > 1 ? fork() : -1;
    if (!child) {
        dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
        execvp(arguments[1], arguments + 1);
        _exit(127);
    }
    if (child < 0 || wait4(child, &status, 0, &usage) < 0 || status)
        return 1;
    printf("%.0f %.0f %ld\n", now_ns() - start, ns_of(usage.ru_utime) + ns_of(usage.ru_stime),
           usage.ru_maxrss * PEAK_UNIT);
    return 0;
}
