/* Records a script of fibers, async spans and waits, with a clock that the script sets. No stack is
 * really switched. A line is "NANOSECONDS THREAD VERB WORD...", and one thread plays at a time.
 *
 *     fiber_script PATH [RING] */
#include "wisp.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_WORDS = 7, MOST_THREADS = 16 };

typedef struct player {
    pthread_t thread;
    sem_t turn;
    int is_started;
} player;

static player players[MOST_THREADS];
static player *leaver;
static wisp_options options;
static uint64_t now;
static const char *words[MOST_WORDS];

#define TEXT(index) words[index], strlen(words[index])
#define NUMBER(index) strtoull(words[index], NULL, 0)

static uint64_t read_clock(void *context)
{
    (void)context;
    return now;
}

/* Thread 0 plays the end. */
static void read_line(void)
{
    static char line[1 << 13];
    if (!fgets(line, sizeof line, stdin))
        snprintf(line, sizeof line, "%llu 0 quit", (unsigned long long)now);
    for (int i = 0; i < MOST_WORDS; i++) {
        const char *word = strtok(i ? NULL : line, " \n");
        words[i] = word ? word : "";
    }
    now = NUMBER(0);
}

static int is(const char *verb)
{
    return !strcmp(words[2], verb);
}

static wisp_site *site(const char *category)
{
    return wisp_site_create(TEXT(3), "script", 6, 1, *category ? category : NULL, strlen(category));
}

static int record_span(void)
{
    if (is("begin"))
        wisp_begin(site(words[4]));
    else if (is("end"))
        WISP_END();
    else if (is("item"))
        WISP_BEGINF("item %s", words[3]);
    else if (is("int"))
        wisp_arg_int(site(""), (int64_t)NUMBER(4));
    else if (is("note"))
        wisp_note(TEXT(3));
    else if (is("mark"))
        wisp_mark(site(""), NULL, 0);
    else if (is("count"))
        wisp_counter_uint(site(""), NUMBER(4));
    else if (is("frame"))
        WISP_FRAME();
    else if (is("wait"))
        wisp_wait_begin(site(""), NUMBER(4));
    else if (is("wake"))
        wisp_wake(site(""), NUMBER(4));
    else
        return 0;
    return 1;
}

static int record_woven(void)
{
    if (is("switch"))
        WISP_FIBER_SWITCH(NUMBER(3));
    else if (is("label"))
        WISP_FIBER_NAME(NUMBER(3), "%s", words[4]);
    else if (is("finish"))
        WISP_FIBER_END(NUMBER(3));
    else if (is("async")) /* name, id, category */
        wisp_async_begin(site(words[5]), NUMBER(4), NULL, 0);
    else if (is("done"))
        wisp_async_end(site(words[5]), NUMBER(4));
    else if (is("result")) /* key, id, category, value */
        wisp_async_arg_int(site(words[5]), NUMBER(4), (int64_t)NUMBER(6));
    else
        return 0;
    return 1;
}

/* The child plays the next lines. */
static void fork_for(uint64_t lines)
{
    static char script[16][256];
    int status;
    for (uint64_t i = 0; i < lines; i++)
        if (i >= 16 || !fgets(script[i], sizeof script[i], stdin))
            abort();
    if (fork()) {
        if (wait(&status) < 0 || status)
            abort();
        return;
    }
    for (uint64_t i = 0; i < lines; i++) {
        for (int j = 0; j < MOST_WORDS; j++) {
            const char *word = strtok(j ? NULL : script[i], " \n");
            words[j] = word ? word : "";
        }
        now = NUMBER(0);
        if (!record_span() && !record_woven())
            abort();
    }
    _exit(0);
}

static int control(void)
{
    if (is("pause"))
        return !wisp_pause();
    if (is("resume"))
        return !wisp_resume();
    if (is("stop"))
        return !wisp_stop();
    if (is("snapshot"))
        return !wisp_snapshot(NULL);
    if (is("kill"))
        return raise(SIGKILL);
    if (is("start")) {
        options.path = words[3];
        return !wisp_start(&options);
    }
    if (is("fork"))
        fork_for(NUMBER(3));
    if (is("sync") && (puts("") < 0 || fflush(stdout)))
        return 0;
    return is("fork") || is("sync") || is("rest");
}

static void *play(void *context);

static void hand_to(player *next)
{
    if (next->is_started) {
        sem_post(&next->turn);
        return;
    }
    next->is_started = 1;
    if (sem_init(&next->turn, 0, 0) || pthread_create(&next->thread, NULL, play, next))
        abort();
}

static void await_turn(player *me)
{
    sem_wait(&me->turn);
    if (!leaver)
        return;
    pthread_join(leaver->thread, NULL);
    leaver->is_started = 0;
    leaver = NULL;
    read_line();
}

static void *play(void *context)
{
    player *me = context;
    WISP_THREAD_NAME("t%d", (int)(me - players));
    for (;;) {
        player *next = players + NUMBER(1) % MOST_THREADS;
        if (next != me) {
            hand_to(next);
            await_turn(me);
        } else if (is("quit")) {
            return NULL;
        } else if (is("leave")) {
            leaver = me;
            hand_to(players);
            return NULL;
        } else if (record_span() || record_woven() || control()) {
            read_line();
        } else {
            abort();
        }
    }
}

int main(int count, char **arguments)
{
    options = (wisp_options){.path = arguments[1],
                             .ring = count > 2 ? strtoull(arguments[2], NULL, 10) : 0,
                             .clock = read_clock,
                             .ticks_per_second = 1000000000};
    if (wisp_start(&options) || sem_init(&players->turn, 0, 0))
        return 1;
    players->is_started = 1;
    read_line();
    play(players);
    return 0;
}
