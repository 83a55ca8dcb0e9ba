#include "capture/trigger/triggers.h"

#include "base/memory.h"
#include "base/message.h"
#include "base/names.h"
#include "base/system.h"
#include "base/units.h"
#include "os/os.h"
#include "query/span_names.h"
#include "reader/index/render.h"

#include <stdlib.h>

enum { UNJUDGED, MATCHES, DIFFERS };

/* The last sign parts them, since a C++ name may hold any of the three. */
const char *add_trigger(watcher *watch, const char *text)
{
    size_t budget = strlen(text);
    trigger added = {0};
    while (budget && !strchr(">=:", text[budget - 1]))
        budget--;
    size_t size = budget ? budget - 1 : 0;
    if (size && !strncmp(text + size - 1, ">=", 2))
        size--;
    while (size && text[size - 1] == ' ')
        size--;
    if (!size)
        return "write a name and its budget, in quotes for the shell: 'query>5ms'";
    const char *why = parse_duration(text + budget + strspn(text + budget, " "), &added.budget);
    if (why)
        return why;
    added.name = copy_string(wispi_string_of(text, size));
    *WISPI_PUSH(trigger, watch->triggers) = added;
    return NULL;
}

static wispi_string name_of(const wispi_trace *trace, const wispi_event *end,
                            wispi_builder *scratch)
{
    return end->kind == WISPI_END
               ? wispi_label(trace, end->site, wispi_begin_values(end->values), scratch)
               : wispi_trace_string(trace, wispi_site_at(trace, end->site)->name);
}

static bool matches(watcher *watch, size_t index, const wispi_event *end)
{
    const wispi_trace *trace = &watch->tail.trace;
    const wispi_site_info *site = wispi_site_at(trace, end->site);
    const char *pattern = WISPI_AT(trigger, watch->triggers, index)->name.bytes;
    unsigned char *verdict = watch->verdicts + end->site * watch->triggers.count + index;
    if (*verdict == UNJUDGED)
        *verdict = is_called(wispi_trace_string(trace, site->name), pattern) ? MATCHES : DIFFERS;
    if (*verdict == MATCHES || !is_named_by_text(trace, end->site))
        return *verdict == MATCHES;
    char bytes[WISPI_MAX_RENDERED];
    wispi_builder scratch = wispi_build(bytes, sizeof bytes);
    return is_called(name_of(trace, end, &scratch), pattern);
}

static bool check_event(void *context, const wispi_event *event)
{
    watcher *watch = context;
    bool ends_span = event->kind == WISPI_END && !(event->span->flags & WISPI_SPAN_CARRIED);
    bool is_over = false;
    if (event->kind == WISPI_BEGIN)
        event->span->tag = recording_thread(&watch->tail, event);
    if (!ends_span && event->kind != WISPI_FRAME_END)
        return true;
    int64_t duration =
        ends_span ? event->span->earlier + event->time - event->span->start : event->duration;
    for (size_t i = 0; i < watch->triggers.count; i++) {
        trigger *each = WISPI_AT(trigger, watch->triggers, i);
        if ((duration > each->budget || !each->was_matched) && matches(watch, i, event)) {
            each->was_matched = true;
            is_over = is_over || duration > each->budget;
        }
    }
    if (is_over) {
        char bytes[WISPI_MAX_RENDERED];
        wispi_builder scratch = wispi_build(bytes, sizeof bytes);
        const wispi_trace *trace = &watch->tail.trace;
        note_incident(&watch->incidents, &watch->tail, event, name_of(trace, event, &scratch),
                      duration);
    }
    return true;
}

static void check_new_events(void *context)
{
    watcher *watch = context;
    trace_tail *tail = &watch->tail;
    if (!poll_tail(tail, WISPI_ACQUIRE(&watch->is_ending)))
        return;
    watch->verdicts = allocate(tail->trace.sites.ends.count, watch->triggers.count);
    read_tail(tail, check_event, watch);
    free(watch->verdicts);
}

/* A trace that cannot be read must not end us while the program goes on. */
static void *keep_watch(void *context)
{
    watcher *watch = context;
    trace_tail *tail = &watch->tail;
    char failure[LONGEST_MESSAGE];
    while (!tail->is_last) {
        wispi_os_await_change(&watch->is_ending, 0, (uint32_t)tail_rest_ms(tail));
        bool has_returned = try_quietly(check_new_events, watch, failure);
        if (!has_returned || error_of(&watch->status)) {
            say("warning: no more triggers will fire: %s",
                has_returned ? error_of(&watch->status) : failure);
            return NULL;
        }
        save_incidents(&watch->incidents, tail);
    }
    watch->missed = tail->missed;
    close_tail(tail);
    return NULL;
}

/* With its signals blocked, a limit on the size of files gives the thread an error and no more. */
void start_watching(watcher *watch, const char *path, int handle)
{
    if (!watch->triggers.count)
        return;
    open_incidents(&watch->incidents, path);
    watch->tail = (trace_tail){
        .path = path, .handle = handle, .namer.is_quiet = true, .status = &watch->status};
    int error = start_background_thread(&watch->thread, keep_watch, watch);
    watch->is_running = !error;
    if (error)
        say("warning: no trigger will fire, for want of a thread: %s", strerror(error));
}

void stop_watching(watcher *watch)
{
    if (!watch->is_running)
        return;
    WISPI_ADD(&watch->is_ending, 1u);
    wispi_os_wake_all(&watch->is_ending);
    pthread_join(watch->thread, NULL);
}

void free_watcher(watcher *watch)
{
    EACH (trigger, each, watch->triggers)
        free_string(each->name);
    wispi_array_free(&watch->triggers);
    free_incidents(&watch->incidents);
}
