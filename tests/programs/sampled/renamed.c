/* Code, threads and processes whose names are hard to get right. The argument says which. */
#include "burning.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile long sum;
static void *volatile block;
static pthread_barrier_t meeting;

void spin(long turns);
void twin(long turns);

APART void spin(long turns)
{
    for (long i = 0; i < turns; i++)
        sum += i;
}

APART void twin(long turns)
{
    for (long i = 0; i < turns; i++)
        sum += i;
}

static APART void call_labs(void)
{
    for (long i = 0; i < 50000000; i++)
        sum += labs(i);
}

static void run_generated_code(void)
{
    static const char count_down[] = "\x48\xff\xcf\x75\xfb\xc3";
    char path[64];
    void (*function)(long);
    void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, count_down, sizeof count_down);
    CHECK(!mprotect(code, 4096, PROT_READ | PROT_EXEC));
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    CHECK(map && fprintf(map, "%lx 6 JS:*count down\n", (unsigned long)code) && !fclose(map));
    memcpy((void *)&function, (void *)&code, sizeof function);
    function(300000000);
    puts(path);
}

static void change_title(char **words, const char *last)
{
    memset(words[0], 0, (size_t)(last - words[0]) + strlen(last));
    strcpy(words[0], "app: master -c /etc/my.conf"); /* NOLINT(clang-analyzer-security.*) */
    pid_t child = fork();
    block = malloc(1);
    spin(10000000);
    if (child)
        wait(NULL);
}

static void *name_late(void *how)
{
    void *volatile own = malloc(1);
    free(own);
    spin(20000000);
    pthread_barrier_wait(&meeting);
    if (how && !strcmp(how, "by itself"))
        pthread_setname_np(pthread_self(), how);
    else if (how)
        prctl(PR_SET_NAME, how);
    pthread_barrier_wait(&meeting);
    usleep(100000);
    return NULL;
}

static void name_threads(void)
{
    static char names[][16] = {"by itself", "by prctl"};
    pthread_t threads[3];
    pthread_barrier_init(&meeting, NULL, 4);
    for (int i = 0; i < 3; i++)
        CHECK(!pthread_create(threads + i, NULL, name_late, i < 2 ? names[i] : NULL));
    pthread_barrier_wait(&meeting);
    pthread_setname_np(threads[2], "by another");
    pthread_barrier_wait(&meeting);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

int main(int count, char **words)
{
    CHECK(count > 1);
    if (!strcmp(words[1], "spin"))
        spin(20000000L * count);
    else if (!strcmp(words[1], "stub"))
        call_labs();
    else if (!strcmp(words[1], "jit"))
        run_generated_code();
    else if (!strcmp(words[1], "title"))
        change_title(words, words[count - 1]);
    else if (!strcmp(words[1], "threads"))
        name_threads();
    else
        twin(count);
    return 3;
}
