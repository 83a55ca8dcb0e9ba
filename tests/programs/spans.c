/* Each kind of event, and what recording must leave alone. */
#include "scenario.h"
#include "wisp.h"

#include <errno.h>
#include <float.h>
#include <pthread.h>

static void helper(void)
{
    WISP_FUNC();
}

static void kinds(void)
{
    char text[] = "copied";
    WISP_SCOPE("outer");
    WISP_ARG_INT("int", INT64_MIN);
    WISP_ARG_FLOAT("float", 0.1);
    WISP_ARG_STR("text", text);
    WISP_ARG_STR("null", NULL);
    text[0] = '!';
    helper();
    WISP_BEGINF("row %d of %s", 7, "table");
    WISP_NOTE("note %u", 8u);
    WISP_WORK("bytes", 1000);
    WISP_WORK("bytes", 24);
    WISP_WORK("flop", 0.5);
    WISP_END();
    WISP_BEGIN_FUNC();
    WISP_MARK("mark %c", 'x');
    WISP_END();
}

static void counters(void)
{
    WISP_COUNTER("c", INT64_MIN);
    WISP_COUNTER("c", INT64_MAX);
    WISP_COUNTER("c", UINT64_MAX);
    WISP_COUNTER("c", (INT64_C(1) << 53) + 1);
    WISP_COUNTER("c", UINT32_MAX);
    WISP_COUNTER("c", (signed char)-1);
    WISP_COUNTER("c", 0.1 + 0.2);
    WISP_COUNTER("c", DBL_MAX);
    WISP_COUNTER("c", DBL_TRUE_MIN);
    WISP_COUNTER("c", 0.25f);
    WISP_COUNTER("c", -1.5L);
}

static void *labelled(void *order)
{
    WISP_THREAD_NAME("replaced");
    WISP_THREAD_NAME("worker %d", *(int *)order);
    WISP_THREAD_ORDER(*(int *)order);
    return NULL;
}

static void labels(void)
{
    int orders[] = {3, -2, 1};
    wisp_pause();
    WISP_INFO("version", "replaced");
    WISP_INFO("version", "%d.%s", 1, "beta");
    WISP_THREAD_NAME("main");
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        CHECK(!pthread_create(&thread, NULL, labelled, orders + i) && !pthread_join(thread, NULL));
    }
}

static void mistakes(void)
{
    WISP_END();
    {
        WISP_SCOPE("scope");
        WISP_END();
        WISP_BEGIN("forgotten");
    }
    WISP_SCOPE("after");
}

static int counts[12];

static void use_every_macro(void)
{
    WISP_SCOPEF("%d", counts[0]++);
    WISP_BEGINF("%d", counts[1]++);
    WISP_ARG_INT("key", counts[2]++);
    WISP_ARG_FLOAT("key", counts[3]++);
    WISP_ARG_STR("key", counts[4]++ ? "again" : "first");
    WISP_NOTE("%d", counts[5]++);
    WISP_WORK("unit", counts[6]++);
    WISP_END();
    WISP_MARK("%d", counts[7]++);
    WISP_COUNTER("counter", counts[8]++);
}

static void evaluations(void)
{
    use_every_macro();
    use_every_macro();
    WISP_THREAD_NAME("%d", counts[9]++);
    WISP_THREAD_ORDER(counts[10]++);
    WISP_INFO("key", "%d", counts[11]++);
    for (int i = 0; i < 12; i++)
        printf("%d", counts[i]);
}

/* Enough events to fill slots, so that the recorder makes system calls. */
static void keep_errno(void)
{
    errno = EDOM;
    WISP_THREAD_NAME("name");
    WISP_INFO("key", "value");
    for (int i = 0; i < 20000; i++) {
        use_every_macro();
        CHECK(errno == EDOM);
    }
}

int main(int argc, char **argv)
{
    SCENARIO(kinds);
    SCENARIO(counters);
    SCENARIO(labels);
    SCENARIO(mistakes);
    SCENARIO(evaluations);
    SCENARIO(keep_errno);
    return 2;
}
