/* STEP...: records, and treats the recorder's file badly in between. It checks that errno and its
 * own files are left alone, and prints how many events it emitted. */
#include "scenario.h"
#include "wisp.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 3, MOST_FILES = 300, ODD_ERRNO = 4321 };

static atomic_long emitted;
static long count;
static const char *value;
static int own = -1;

static void *spans(void *unused)
{
    errno = ODD_ERRNO;
    for (long i = 0; i < count; i++) {
        WISP_SCOPE("outer");
        WISP_BEGINF("inner %ld", i);
        WISP_COUNTER("i", i);
        WISP_END();
        CHECK(errno == ODD_ERRNO);
    }
    emitted += 5 * count;
    return unused;
}

static void *frames(void *unused)
{
    for (long i = 0; i < count; i++) {
        WISP_FRAME();
        WISP_FRAME_BEGIN("job");
        WISP_SCOPE("work");
        WISP_FRAME_END("job");
    }
    return unused;
}

static void *snapshots(void *unused)
{
    for (int i = 0; i < 3; i++) {
        spans(NULL);
        CHECK(wisp_snapshot(i % 2 ? "copy.json" : "copy.wisp") == WISP_OK);
    }
    return unused;
}

static void in_threads(void *(*work)(void *), bool together)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(!pthread_create(threads + i, NULL, work, NULL) &&
              (together || !pthread_join(threads[i], NULL)));
    for (int i = 0; together && i < THREADS; i++)
        CHECK(!pthread_join(threads[i], NULL));
}

static void deep(void)
{
    for (long i = 0; i < count; i++)
        WISP_BEGIN("deep");
    for (long i = 0; i < count; i++)
        WISP_END();
    emitted += 2 * count;
}

static void forked(void)
{
    int status;
    pid_t child = fork();
    if (!child) {
        spans(NULL);
        _exit(0);
    }
    CHECK(child > 0 && waitpid(child, &status, 0) == child && !status);
    emitted += 5 * count;
    errno = ODD_ERRNO;
}

static void long_name(void)
{
    char *name = malloc((size_t)count + 1);
    CHECK(name);
    memset(name, 'n', (size_t)count);
    wisp_begin(wisp_site_create(name, (size_t)count, name, (size_t)count, 1, NULL, 0));
    wisp_note(name, (size_t)count);
    wisp_end();
    free(name);
    emitted += 3;
}

static void long_text(void)
{
    static char text[WISP_MAX_TEXT + 1];
    memset(text, 't', (size_t)count % sizeof text);
    WISP_SCOPEF("%s", text);
    emitted += 2;
}

static bool record(const char *step)
{
    errno = ODD_ERRNO;
    if (!strcmp(step, "spans"))
        spans(NULL);
    else if (!strcmp(step, "threads") || !strcmp(step, "together"))
        in_threads(spans, !strcmp(step, "together"));
    else if (!strcmp(step, "frames"))
        in_threads(frames, true);
    else if (!strcmp(step, "snapshots"))
        in_threads(snapshots, true);
    else if (!strcmp(step, "deep"))
        deep();
    else if (!strcmp(step, "fork"))
        forked();
    else if (!strcmp(step, "name"))
        long_name();
    else if (!strcmp(step, "text"))
        long_text();
    else if (!strcmp(step, "snapshot"))
        wisp_snapshot(value);
    else
        return false;
    CHECK(errno == ODD_ERRNO);
    return true;
}

/* Every number that the recorder may have had is now the program's. */
static void take_descriptors(void)
{
    own = open(value, O_RDWR | O_CREAT | O_EXCL, 0666);
    CHECK(own >= 0 && write(own, "mine", 4) == 4);
    for (int file = 3; file < MOST_FILES; file++)
        CHECK(dup2(own, file) == file);
}

static void disturb(const char *step)
{
    if (!strcmp(step, "close"))
        for (int file = 3; file < MOST_FILES; file++)
            close(file);
    else if (!strcmp(step, "own"))
        take_descriptors();
    else if (!strcmp(step, "chdir"))
        CHECK(!chdir(value));
    else if (!strcmp(step, "mkdir"))
        CHECK(!mkdir(value, 0777));
    else if (!strcmp(step, "remove"))
        CHECK(!remove(value));
    else if (!strcmp(step, "link"))
        CHECK(!link("trace.wisp", value));
    else if (!strcmp(step, "sleep"))
        usleep((useconds_t)count * 1000);
    else
        CHECK(!strcmp(step, "wait") && puts("waiting") >= 0 && !fflush(stdout) && getchar());
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        char step[32];
        size_t size = strcspn(argv[i], "=");
        snprintf(step, sizeof step, "%.*s", (int)size, argv[i]);
        value = argv[i] + size + (argv[i][size] != 0);
        count = strtol(value, NULL, 10);
        if (!record(step))
            disturb(step);
    }
    for (int file = 3; own >= 0 && file < MOST_FILES; file++)
        CHECK(lseek(file, 0, SEEK_CUR) == 4);
    printf("%ld\n", (long)emitted);
    return 0;
}
