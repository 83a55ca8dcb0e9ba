#include "report/follow.h"

#include "base/memory.h"
#include "base/message.h"
#include "base/system.h"
#include "base/units.h"
#include "load/open.h"
#include "query/tail.h"
#include "reader/events/kernel.h"

#include <signal.h>

typedef struct following {
    output *out;
    events_request request;
    trace_filter filter;
    uint64_t next_kernel; /* The sequence number of the first such chunk that is unread. */
} following;

static volatile sig_atomic_t told_to_stop;

static void note_signal(int number)
{
    (void)number;
    told_to_stop = 1;
}

static bool is_accepted(const trace_filter *filter, const wispi_event *event)
{
    if (event->kind == WISPI_BEGIN)
        event->span->marks = accepts_name(filter, event->site, event->values);
    /* What has been printed cannot be clipped later, so a begin or an end counts as a moment. */
    return is_in_range(filter, event->time) &&
           accepts_event(filter, event, event->span && event->span->marks);
}

static bool put_if_accepted(void *context, const wispi_event *event)
{
    following *follow = context;
    return !told_to_stop && (!is_accepted(&follow->filter, event) ||
                             put_event(follow->out, &follow->request, event));
}

/* The kernel's events come in whole chunks, some time after the threads' own. */
static bool put_kernel(following *follow, const wispi_trace *trace)
{
    wispi_trace view = *trace;
    wispi_kernel_reader kernel_reader;
    wispi_event event;
    bool goes_on = true;
    view.chunks = (wispi_array){0};
    EACH (wispi_chunk, chunk, trace->chunks) {
        if (chunk->is_kernel && !chunk->is_open && chunk->sequence >= follow->next_kernel) {
            *WISPI_PUSH(wispi_chunk, view.chunks) = *chunk;
            follow->next_kernel = chunk->sequence + 1;
        }
    }
    wispi_kernel_reader_begin(&kernel_reader, &view);
    while (goes_on && wispi_kernel_reader_next(&kernel_reader, WISPI_END_OF_TIME, &event))
        goes_on = put_if_accepted(follow, &event);
    wispi_kernel_reader_free(&kernel_reader);
    wispi_array_free(&view.chunks);
    return goes_on;
}

static void put_missed(output *out, const trace_tail *tail)
{
    char bytes[128];
    wispi_builder sentence = wispi_build(bytes, sizeof bytes);
    put_fact(out, "lost", NULL, COUNT_CELL(tail->missed));
    put_fact(out, "damaged", NULL, FLAG_CELL(wispi_count_losses(&tail->trace).damage));
    wispi_add(&sentence, "Lost: ");
    add_count(&sentence, tail->missed);
    wispi_add(&sentence, " events, which were overwritten or dropped before they could be read.");
    if (tail->missed)
        put_sentence(out, true, wispi_built(&sentence));
}

void follow_events(output *out, const events_request *request, const char *path)
{
    following follow = {out, *request, *request->filter, 0};
    work_status status = {0};
    trace_tail tail = {.path = path, .handle = open_to_read(path), .status = &status};
    follow.request.filter = &follow.filter;
    /* So that JSON gets its end. A second signal ends us at once, in case stdout is stuck. */
    on_first_interrupt(note_signal);
    poll_tail(&tail, !is_tail_recorded(&tail));
    begin_events(out, "events");
    for (;;) {
        apply_filter(&follow.filter, &tail.trace);
        bool goes_on =
            read_tail(&tail, put_if_accepted, &follow) && put_kernel(&follow, &tail.trace);
        release_filter(&follow.filter);
        if (!goes_on || tail.is_last || told_to_stop || tail.time_given > follow.filter.range.to)
            break;
        flush_table(out);
        sleep_ms(tail_rest_ms(&tail));
        if (!poll_tail(&tail, !is_tail_recorded(&tail)))
            break;
    }
    fail_on_error(&status);
    end_table(out);
    if (tail.is_last)
        warn_of_damage(&tail.trace);
    put_missed(out, &tail);
    close_handle(tail.handle);
    close_tail(&tail);
}
