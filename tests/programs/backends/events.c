/* One of each event, in code that is both C and C++. It ends by printing how many of the macros'
 * arguments were evaluated. */
#include "wisp.h"

#include <stdio.h>

static int evaluated;

static int counted(int value)
{
    evaluated++;
    return value;
}

#ifdef __cplusplus
#include <string>
/* Wiped at the end of the full expression, so a macro that keeps the pointer shows it. */
struct temporary {
    std::string text;
    ~temporary()
    {
        text.assign(text.size(), '#');
    }
};
#define TEXT(literal) (counted(0), temporary{literal}.text.c_str())
#else
#define TEXT(literal) (counted(0) + (const char *)(literal))
#endif

#define WISP_CATEGORY "io"

static int spans(void)
{
    struct {
        unsigned bits : 3;
    } field = {5};
    char array[] = "array";
    WISP_FUNC();
    WISP_SCOPEF("load %d %s", counted(1), TEXT("file"));
    WISP_ARG_INT("size", counted(2));
    WISP_ARG_INT("offset", counted(-3));
    WISP_ARG_FLOAT("ratio", counted(3) / 2.0);
    WISP_ARG_STR("path", TEXT("/a"));
    WISP_NOTE("%s %d %.1f%%", array, field.bits, 0.5f);
    WISP_WORK("bytes", counted(4));
    WISP_BEGIN("plain");
    WISP_BEGINF("%s", TEXT("step"));
    WISP_END();
    WISP_END();
    WISP_WAIT_BEGIN("lock", 1);
    WISP_WAIT_END();
    if (field.bits) {
        WISP_SCOPE("early");
        return 1;
    }
    return 0;
}

static void fibers_and_flows(void)
{
    WISP_ASYNC_SCOPE(counted(7), "job %d", counted(7));
    WISP_ASYNC_BEGIN(counted(8), "get %s", TEXT("page"));
    WISP_ASYNC_END(counted(8));
    WISP_FIBER_NAME(counted(9), "fiber %d", counted(9));
    WISP_FIBER_SWITCH(counted(9));
    WISP_FIBER_SWITCH(0);
    WISP_FIBER_END(counted(9));
    WISP_WRITE("tile", counted(10));
    WISP_READ("tile", counted(10));
    WISP_ALLOC("pool", counted(11), counted(12));
    WISP_FREE("pool", counted(11));
}

int main(void)
{
    WISP_THREAD_NAME("worker %d", counted(0));
    WISP_INFO("version", "%d.0", counted(2));
    WISP_FRAME();
    WISP_FRAME_BEGIN("audio");
    spans();
    WISP_FRAME_END("audio");
    WISP_MARK("tick %d", counted(5));
    WISP_COUNTER("depth", counted(6));
    fibers_and_flows();
    printf("evaluated %d\n", evaluated);
    return 0;
}
