/* Records the script on stdin with a clock that the script sets, so that every time is exact.
 * A line is "NANOSECONDS VERB WORD...", and %xx in a word is a byte.
 *
 *     tool_script PATH [LIMIT] */
#include "wisp.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_WORDS = 6 };

static uint64_t now;
static char *words[MOST_WORDS];
static size_t sizes[MOST_WORDS];

#define TEXT(index) words[index], sizes[index]

static uint64_t read_clock(void *context)
{
    (void)context;
    return now;
}

static size_t unescape(char *word)
{
    size_t size = 0;
    for (const char *at = word; *at; size++) {
        char byte = (char)(*at == '%' ? strtol((char[]){at[1], at[2], 0}, NULL, 16) : *at);
        at += *at == '%' ? 3 : 1;
        word[size] = byte;
    }
    word[size] = '\0';
    return size;
}

static int read_line(void)
{
    static char line[1 << 16], nothing[1];
    if (!fgets(line, sizeof line, stdin))
        return 0;
    for (int i = 0; i < MOST_WORDS; i++) {
        char *word = strtok(i ? NULL : line, " \n");
        words[i] = word ? word : nothing;
        sizes[i] = unescape(words[i]);
    }
    now = strtoull(words[0], NULL, 10);
    return 1;
}

static int is(const char *verb)
{
    return !strcmp(words[1], verb);
}

static wisp_site *site(const char *category)
{
    return wisp_site_create(TEXT(2), "script", 6, 1, *category ? category : NULL, strlen(category));
}

static int record_detail(void)
{
    if (is("int"))
        wisp_arg_int(site(""), strtoll(words[3], NULL, 10));
    else if (is("float"))
        wisp_arg_float(site(""), strtod(words[3], NULL));
    else if (is("str"))
        wisp_arg_str(site(""), TEXT(3));
    else if (is("work"))
        wisp_work(site(""), strtod(words[3], NULL));
    else if (is("note"))
        wisp_note(TEXT(2));
    else if (is("mark"))
        wisp_mark(site(words[3]), NULL, 0);
    else if (is("count"))
        wisp_counter_int(site(""), strtoll(words[3], NULL, 10));
    else if (is("gauge"))
        wisp_counter_float(site(""), strtod(words[3], NULL));
    else if (is("name"))
        wisp_thread_name(TEXT(2));
    else if (is("order"))
        wisp_thread_order(strtoll(words[2], NULL, 10));
    else if (is("info"))
        wisp_info(site(""), TEXT(3));
    else if (is("at")) /* name, track, start, end */
        wisp_span_at(wisp_track_create(TEXT(3)), site(""), strtoull(words[4], NULL, 10),
                     strtoull(words[5], NULL, 10));
    else
        return is("wait");
    return 1;
}

static int record_frame(void)
{
    if (is("frame"))
        WISP_FRAME();
    else if (is("open"))
        wisp_frame_begin(site(words[3]));
    else if (is("close"))
        wisp_frame_end(site(words[3]));
    else if (is("pause"))
        wisp_pause();
    else if (is("resume"))
        wisp_resume();
    else
        return 0;
    return 1;
}

static int record_flow(void)
{
    static const struct {
        const char *verb;
        void (*record)(wisp_site *name, uint64_t key);
    } flows[] = {
        {"write", wisp_write},      {"read", wisp_read},        {"next", wisp_read_next},
        {"send", wisp_send},        {"receive", wisp_receive},  {"wake", wisp_wake},
        {"await", wisp_wait_begin}, {"post", wisp_send_shared}, {"fetch", wisp_receive_shared}};
    for (size_t i = 0; i < sizeof flows / sizeof *flows; i++) {
        if (is(flows[i].verb)) { /* name, key */
            flows[i].record(site(""), strtoull(words[3], NULL, 10));
            return 1;
        }
    }
    if (is("switch"))
        wisp_fiber_switch(strtoull(words[2], NULL, 10));
    return is("switch");
}

/* "thread" and "scope" last until their "leave". */
static void *play(void *unused)
{
    pthread_t thread;
    while (read_line() && !is("leave")) {
        if (is("begin")) {
            wisp_begin(site(words[3]));
        } else if (is("end")) {
            WISP_END();
        } else if (is("text")) {
            WISP_BEGINF("%s", words[2]);
        } else if (is("item")) {
            WISP_BEGINF("item %ld", strtol(words[2], NULL, 10));
        } else if (is("macro")) {
            WISP_BEGIN("macro");
        } else if (is("scope")) {
            WISP_SCOPE("scope");
            play(NULL);
        } else if (is("thread")) {
            if (pthread_create(&thread, NULL, play, NULL) || pthread_join(thread, NULL))
                abort();
        } else if (is("kill")) {
            raise(SIGKILL);
        } else if (!record_flow() && !record_frame() && !record_detail()) {
            abort();
        }
    }
    return unused;
}

int main(int count, char **arguments)
{
    wisp_options options = {.path = arguments[1],
                            .limit = count > 2 ? strtoull(arguments[2], NULL, 10) : 0,
                            .clock = read_clock,
                            .ticks_per_second = 1000000000};
    if (wisp_start(&options))
        return 1;
    play(NULL);
    return 0;
}
