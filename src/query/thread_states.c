#include "query/thread_states.h"

#include "base/memory.h"
#include "reader/events/kernel.h"

#include <stdlib.h>

typedef struct followed_thread {
    state_stretch stretch; /* If that is not open, its start is when the thread was last known. */
    uint32_t last_core;    /* That it ran on. */
    bool has_run, is_open;
} followed_thread;

typedef struct state_follower {
    const wispi_trace *trace;
    followed_thread *threads; /* By track. */
    wispi_map occupants;      /* By source and core: the last track to come on it, plus one. */
    void (*visit)(void *context, const state_stretch *stretch);
    void *context;
} state_follower;

core_switch read_switch(const wispi_event *event)
{
    wispi_bytes values = event->values;
    uint32_t core = (uint32_t)wispi_take_integer(&values);
    uint64_t why = wispi_take_integer(&values);
    return (core_switch){core, why,
                         event->kind == WISPI_ON_CORE ? THREAD_RUNNING
                         : why == WISPI_PREEMPTED     ? THREAD_PREEMPTED
                         : why == WISPI_TASK_ENDED    ? THREAD_ENDED
                                                      : THREAD_BLOCKED};
}

static void end_stretch(const state_follower *follower, followed_thread *thread, int64_t time)
{
    thread->stretch.end = WISPI_MAX(thread->stretch.start, time);
    if (thread->is_open)
        follower->visit(follower->context, &thread->stretch);
    thread->stretch.start = thread->stretch.end;
    thread->is_open = false;
}

static void begin_stretch(const state_follower *follower, state_stretch next)
{
    followed_thread *thread = follower->threads + next.track;
    end_stretch(follower, thread, next.start);
    thread->stretch = next;
    thread->is_open = true;
}

/* Takes the core from the thread that last had it, and returns the time from which it is free. */
static int64_t take_core(state_follower *follower, uint32_t track, uint32_t core, int64_t time)
{
    const wispi_trace *trace = follower->trace;
    uint32_t source = wispi_process_at(trace, wispi_track_at(trace, track)->process)->source;
    uint32_t *occupant = wispi_map_at(&follower->occupants, wispi_key(source, core));
    followed_thread *last = *occupant ? follower->threads + *occupant - 1 : NULL;
    *occupant = track + 1;
    if (!last || last->last_core != core)
        return time;
    if (last->is_open && last->stretch.state == THREAD_RUNNING)
        end_stretch(follower, last, time);
    return WISPI_MAX(time, last->stretch.start);
}

static void begin_running(state_follower *follower, uint32_t track, uint32_t core, int64_t time)
{
    followed_thread *thread = follower->threads + track;
    begin_stretch(follower,
                  (state_stretch){.start = take_core(follower, track, core, time),
                                  .track = track,
                                  .core = core,
                                  .state = THREAD_RUNNING,
                                  .has_migrated = thread->has_run && thread->last_core != core});
    thread->last_core = core;
    thread->has_run = true;
}

static void follow_switch(state_follower *follower, const wispi_event *event)
{
    core_switch change = read_switch(event);
    const followed_thread *thread = follower->threads + event->track;
    if (change.state == THREAD_RUNNING) {
        begin_running(follower, event->track, change.core, event->time);
        return;
    }
    if (!thread->has_run)
        begin_running(follower, event->track, change.core,
                      WISPI_MIN(thread->stretch.start, event->time));
    begin_stretch(follower, (state_stretch){.start = event->time,
                                            .track = event->track,
                                            .core = change.core,
                                            .state = change.state});
}

void visit_thread_states(const wispi_trace *trace,
                         void (*visit)(void *context, const state_stretch *stretch), void *context)
{
    state_follower follower = {trace, allocate(trace->tracks.count, sizeof(followed_thread)),
                               .visit = visit, .context = context};
    wispi_kernel_reader reader;
    wispi_event event;
    for (size_t i = trace->tasks.count; i--;) {
        const wispi_task *task = WISPI_AT(wispi_task, trace->tasks, i);
        follower.threads[task->track - 1].stretch.start =
            wispi_time_of_ns(WISPI_AT(wispi_source, trace->sources, task->source), task->since_ns);
    }
    wispi_kernel_reader_begin(&reader, trace);
    reader.sees_hidden = true;
    while (wispi_kernel_reader_next(&reader, WISPI_END_OF_TIME, &event))
        if (wispi_is_switch(event.kind))
            follow_switch(&follower, &event);
    for (size_t track = 0; track < trace->tracks.count; track++)
        end_stretch(&follower, follower.threads + track, WISPI_END_OF_TIME);
    wispi_kernel_reader_free(&reader);
    wispi_map_free(&follower.occupants);
    free(follower.threads);
}
