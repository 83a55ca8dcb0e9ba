/* Uses every public macro and function, in code that is both C99 and C++11. Each parameter and
 * variable is used by Wisp alone, so WISP_DISABLE must not leave it unused. */
#ifdef SYSTEM_HEADERS_LAST
#include "wisp.h"
#endif

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#ifdef __cplusplus
#include <string>
#include <thread>
#endif

#include "wisp.h"

static void macros(int number, size_t size, float real, const char *text, unsigned char small)
{
    WISP_FUNC();
    WISP_SCOPE("scope");
    WISP_SCOPEF("no values");
    WISP_SCOPEF("%d %s", number, text);
    WISP_BEGIN("begin");
    WISP_BEGINF("%zu", size);
    WISP_BEGIN_FUNC();
    WISP_ARG_INT("size", size);
    WISP_ARG_FLOAT("real", real);
    WISP_ARG_STR("text", text);
    WISP_NOTE("note");
    WISP_WORK("bytes", size);
    WISP_END();
    WISP_END();
    WISP_END();
    if (WISP_ENABLED())
        WISP_MARK("%d", number);
    else
        WISP_MARK("off");
    WISP_COUNTER("number", number);
    WISP_COUNTER("size", size);
    WISP_COUNTER("real", real);
    WISP_COUNTER("small", small);
    WISP_COUNTER("truth", number > 0);
    WISP_FRAME();
    WISP_FRAME_BEGIN("set");
    WISP_FRAME_END("set");
    WISP_THREAD_NAME("%s", text);
    WISP_THREAD_ORDER(size);
    WISP_INFO("key", "value");
}

enum colour { RED, GREEN };

/* An id or a key may be of any of these types. */
#define WITH_ID(id)                                                                                \
    do {                                                                                           \
        WISP_ASYNC_SCOPE(id, "async scope");                                                       \
        WISP_ASYNC_BEGIN(id, "async %d", 1);                                                       \
        WISP_ASYNC_ARG_INT(id, "int", 1);                                                          \
        WISP_ASYNC_ARG_FLOAT(id, "float", 1.5f);                                                   \
        WISP_ASYNC_ARG_STR(id, "text", "text");                                                    \
        WISP_ASYNC_END(id);                                                                        \
        WISP_FIBER_NAME(id, "fiber %d", 1);                                                        \
        WISP_FIBER_SWITCH(id);                                                                     \
        WISP_FIBER_SWITCH(0);                                                                      \
        WISP_FIBER_END(id);                                                                        \
        WISP_WRITE("datum", id);                                                                   \
        WISP_READ("datum", id);                                                                    \
        WISP_READ_NEXT("datum", id);                                                               \
        WISP_SEND("queue", id);                                                                    \
        WISP_SEND_SHARED("queue", id);                                                             \
        WISP_RECEIVE_SHARED("queue", id);                                                          \
        WISP_RECEIVE("queue", id);                                                                 \
        WISP_WAIT_BEGIN("wait", id);                                                               \
        WISP_WAKE("wait", id);                                                                     \
        WISP_ALLOC("pool", id, sizeof(int));                                                       \
        WISP_FREE("pool", id);                                                                     \
        WISP_WAIT_END();                                                                           \
    } while (0)

static void ids(const void *pointer, int number, enum colour colour, uint64_t wide)
{
    char array[4] = "";
    WITH_ID(pointer);
    WITH_ID(array);
    WITH_ID(number);
    WITH_ID(0);
    WITH_ID(colour);
    WISP_WRITE("datum", RED);
    WISP_WRITE("datum", wide);
    WISP_WRITE("datum", &wide);
    WISP_WRITE("datum", NULL);
    WISP_WRITE("datum", number > 0);
}

static void flow_functions(const char *text, size_t size, uint64_t id)
{
    wisp_site *site = wisp_site_create(text, size, NULL, 0, 1, NULL, 0);
    wisp_fiber_name(id, text, size);
    wisp_fiber_switch(id);
    wisp_fiber_switch(0);
    wisp_fiber_end(id);
    wisp_async_begin(site, id, text, size);
    wisp_async_arg_int(site, id, 1);
    wisp_async_arg_float(site, id, 1.5);
    wisp_async_arg_str(site, id, text, size);
    wisp_async_end(site, id);
    wisp_write(site, id);
    wisp_read(site, id);
    wisp_read_next(site, id);
    wisp_send(site, id);
    wisp_receive(site, id);
#ifndef WISP_BARE_METAL
    wisp_send_shared(site, id);
    wisp_receive_shared(site, id);
#endif
    wisp_wait_begin(site, id);
    wisp_wake(site, id);
    wisp_wait_end();
    wisp_alloc(site, id, size);
    wisp_free(site, id);
}

static void functions(const char *text, size_t size)
{
    wisp_site *site = wisp_site_create(text, size, NULL, 0, 1, NULL, 0);
    wisp_track *track = wisp_track_create(text, size);
    uint64_t now = wisp_now();
    wisp_begin(site);
    wisp_begin_text(site, text, size);
    wisp_arg_int(site, wisp_enabled(site));
    wisp_arg_float(site, 1.5);
    wisp_arg_str(site, text, size);
    wisp_note(text, size);
    wisp_work(site, 1);
    wisp_end();
    wisp_end();
    wisp_mark(site, text, size);
    wisp_counter_int(site, -1);
    wisp_counter_uint(site, wisp_buffer_used());
    wisp_counter_float(site, 1.5);
    wisp_frame(site);
    wisp_frame_end(site);
    wisp_frame_begin(site);
    wisp_suppress_calls();
    wisp_allow_calls();
    wisp_thread_name(text, size);
    wisp_thread_order(1);
    wisp_info(site, text, size);
    wisp_span_at(track, site, now, now + 1);
}

int main(void)
{
    static wisp_options options;
    int error = wisp_start(&options);
    wisp_pause();
    wisp_resume();
    wisp_set_categories("*");
    macros(1, 2, 3.0f, wisp_error_text(error), 4);
    functions("plain", 5);
    ids(&options, -1, GREEN, UINT64_MAX);
    flow_functions("flow", 4, 1);
    wisp_snapshot("snapshot.wisp");
    return wisp_stop();
}
