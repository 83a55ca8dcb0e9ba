/* A back end with every hook. Each prints a line, unless QUIET is in the environment. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define WISP_BACKEND_WANTS(event) (!getenv("QUIET"))

#define WISP_ON_BEGIN(source, text)                                                                \
    printf("begin %s|%s|%s|%s\n", (source)->name, text, (source)->category, (source)->function)
#define WISP_ON_END() puts("end")
#define WISP_ON_ARG_INT(source, value) printf("arg_int %s|%" PRId64 "\n", (source)->name, value)
#define WISP_ON_ARG_FLOAT(source, value) printf("arg_float %s|%g\n", (source)->name, value)
#define WISP_ON_ARG_STR(source, text) printf("arg_str %s|%s\n", (source)->name, text)
#define WISP_ON_NOTE(source, text) printf("note %s|%s\n", (source)->name, text)
#define WISP_ON_WORK(source, amount) printf("work %s|%g\n", (source)->name, amount)
#define WISP_ON_MARK(source, text) printf("mark %s|%s\n", (source)->name, text)
#define WISP_ON_COUNTER(source, value) printf("counter %s|%g\n", (source)->name, value)
#define WISP_ON_FRAME(source) printf("frame %s\n", (source)->name)
#define WISP_ON_FRAME_BEGIN(source) printf("frame_begin %s\n", (source)->name)
#define WISP_ON_FRAME_END(source) printf("frame_end %s\n", (source)->name)
#define WISP_ON_FIBER_SWITCH(id) printf("fiber_switch %" PRIu64 "\n", id)
#define WISP_ON_FIBER_NAME(id, text) printf("fiber_name %" PRIu64 "|%s\n", id, text)
#define WISP_ON_FIBER_END(id) printf("fiber_end %" PRIu64 "\n", id)
#define WISP_ON_ASYNC_BEGIN(source, id, text)                                                      \
    printf("async_begin %" PRIu64 "|%s|%s\n", id, (source)->name, text)
#define WISP_ON_ASYNC_END(source, id) printf("async_end %" PRIu64 "\n", id)
#define WISP_ON_FLOW(source, verb, key)                                                            \
    printf("flow %s|%s|%" PRIu64 "\n", (source)->name, verb, key)
#define WISP_ON_ALLOC(source, address, size)                                                       \
    printf("alloc %s|%" PRIu64 "|%" PRIu64 "\n", (source)->name, address, size)
#define WISP_ON_FREE(source, address) printf("free %s|%" PRIu64 "\n", (source)->name, address)
#define WISP_ON_THREAD_NAME(text) printf("thread_name %s\n", text)
#define WISP_ON_INFO(source, text) printf("info %s|%s\n", (source)->name, text)
