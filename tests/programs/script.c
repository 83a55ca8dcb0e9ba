/* Does what its arguments say, in order, and prints each control function's result.
 * "scope=net ... }" is a span in the category net, and is named after it. */
#include "scenario.h"
#include "wisp.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static char **words;
static int position;
static wisp_options options;

static void run_block(void);

static int is(const char *word, const char *command)
{
    return strcspn(word, "=") == strlen(command) && !strncmp(word, command, strlen(command));
}

#define DEFINE_EVENTS(function)                                                                    \
    static void function(const char *word)                                                         \
    {                                                                                              \
        if (is(word, "scope")) {                                                                   \
            WISP_SCOPE(WISP_CATEGORY);                                                             \
            run_block();                                                                           \
        } else if (is(word, "scopef")) {                                                           \
            WISP_SCOPEF("%s", WISP_CATEGORY);                                                      \
            run_block();                                                                           \
        } else if (is(word, "begin")) {                                                            \
            WISP_BEGIN(WISP_CATEGORY);                                                             \
            run_block();                                                                           \
            WISP_END();                                                                            \
        } else if (is(word, "beginf")) {                                                           \
            WISP_BEGINF("%s", WISP_CATEGORY);                                                      \
            run_block();                                                                           \
            WISP_END();                                                                            \
        } else if (is(word, "plain")) {                                                            \
            size_t size = strlen(WISP_CATEGORY);                                                   \
            wisp_begin(wisp_site_create(WISP_CATEGORY, size, NULL, 0, 0, WISP_CATEGORY, size));    \
            run_block();                                                                           \
            wisp_end();                                                                            \
        } else if (is(word, "enabled")) {                                                          \
            printf("%d\n", WISP_ENABLED());                                                        \
        } else {                                                                                   \
            CHECK(is(word, "mark"));                                                               \
            WISP_MARK(WISP_CATEGORY);                                                              \
        }                                                                                          \
    }

#define WISP_CATEGORY "net"
DEFINE_EVENTS(net_event)
#undef WISP_CATEGORY
#define WISP_CATEGORY "io"
DEFINE_EVENTS(io_event)
#undef WISP_CATEGORY

static void start(const char *path)
{
    options.path = path;
    printf("%d\n", wisp_start(&options));
    memset(&options, 0, sizeof options);
}

/* The child runs the block and exits. The parent waits for it, and skips the block. */
static void fork_block(pid_t child)
{
    int status;
    if (!child) {
        run_block();
        exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child && !status);
    while (strcmp(words[++position], "done") != 0)
        continue;
}

static void run_block(void)
{
    const char *word;
    while (words[position + 1] && strcmp(word = words[++position], "}") != 0 &&
           strcmp(word, "done") != 0) {
        const char *value = strchr(word, '=') ? strchr(word, '=') + 1 : NULL;
        if (is(word, "start"))
            start(value);
        else if (is(word, "option-paused"))
            options.paused = 1;
        else if (is(word, "option-categories"))
            options.categories = value;
        else if (is(word, "option-limit"))
            options.limit = strtoull(value, NULL, 10);
        else if (is(word, "stop"))
            printf("%d\n", wisp_stop());
        else if (is(word, "pause"))
            printf("%d\n", wisp_pause());
        else if (is(word, "resume"))
            printf("%d\n", wisp_resume());
        else if (is(word, "categories"))
            printf("%d\n", wisp_set_categories(value));
        else if (is(word, "arg"))
            WISP_ARG_INT("at", position);
        else if (is(word, "note"))
            WISP_NOTE("%d", position);
        else if (is(word, "name"))
            WISP_THREAD_NAME("%s", value);
        else if (is(word, "spans"))
            for (long left = atol(value); left; left--) {
                WISP_SCOPE("span");
            }
        else if (is(word, "fork"))
            fork_block(fork());
        else if (is(word, "chdir"))
            CHECK(!chdir(value));
        else if (is(word, "pid"))
            printf("%ld\n", (long)getpid());
        else if (is(word, "wait"))
            CHECK(puts("waiting") >= 0 && getchar() == EOF);
        else if (is(word, "kill"))
            raise(SIGKILL);
        else if (is(word, "abort"))
            abort();
        else if (is(word, "_exit"))
            _exit(0);
        else if (is(word, "exit"))
            exit(0);
        else
            (value && !strcmp(value, "io") ? io_event : net_event)(word);
    }
}

int main(int argc, char **argv)
{
    (void)argc;
    words = argv;
    setvbuf(stdout, NULL, _IONBF, 0);
    run_block();
    return 0;
}
