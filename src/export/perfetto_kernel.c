/* Samples and context switches, as Perfetto's own sources from the kernel write them. */
#include "base/memory.h"
#include "export/perfetto.h"
#include "query/schedule.h"
#include "query/stacks.h"

enum interned_data {
    FUNCTION_NAMES = 5,
    FRAMES = 6,
    CALLSTACKS = 7,
    MAPPING_PATHS = 17,
    SOURCE_PATHS = 18,
    MAPPINGS = 19
};
enum mapping { MAPPING_PATH_IDS = 7 };
enum frame {
    FRAME_NAME_ID = 2,
    FRAME_MAPPING_ID = 3,
    FRAME_REL_PC = 4,
    FRAME_SOURCE_PATH_ID = 5,
    FRAME_LINE = 6
};
enum callstack { CALLSTACK_FRAME_IDS = 2 };
enum perf_sample {
    SAMPLE_CPU = 1,
    SAMPLE_PID = 2,
    SAMPLE_TID = 3,
    SAMPLE_CALLSTACK_ID = 4,
    SAMPLE_CPU_MODE = 5,
    SAMPLE_TIMEBASE_COUNT = 6
};
enum ftrace_event_bundle { BUNDLE_CPU = 1, BUNDLE_EVENT = 2 };
enum ftrace_event { FTRACE_TIMESTAMP = 1, FTRACE_PID = 2, FTRACE_SCHED_SWITCH = 4 };
/* Each side has a name, a tid and a priority, in that order. */
enum sched_switch { SWITCH_PREVIOUS = 1, SWITCH_PREVIOUS_STATE = 4, SWITCH_NEXT = 5 };
enum { TASK_RUNNABLE = 0, TASK_SLEEPING = 1, TASK_DEAD = 16 };
enum { USER_MODE = 2, DEFAULT_PRIORITY = 120, MAX_CORES = 1024 };

typedef struct core_state {
    uint32_t running; /* A track plus one, or zero for none of the trace's. */
    uint64_t sampled_ns;
} core_state;

static bool is_new(perfetto *writer, unsigned field, uint32_t id)
{
    uint32_t *is_defined = wispi_map_at(&writer->defined, wispi_key(field, id));
    bool was_defined = *is_defined;
    *is_defined = true;
    return !was_defined;
}

/* Ids are the trace's own numbers plus one. */
static uint32_t define_string(perfetto *writer, unsigned field, uint32_t string)
{
    if (is_new(writer, field, string))
        define_text(writer, field, string + 1, wispi_trace_string(writer->trace, string));
    return string + 1;
}

static uint32_t define_mapping(perfetto *writer, uint32_t module_name)
{
    uint32_t id = define_string(writer, MAPPING_PATHS, module_name);
    if (is_new(writer, MAPPINGS, id)) {
        size_t mapping = pb_open(&writer->interned, MAPPINGS);
        pb_varint(&writer->interned, INTERNED_ID, id);
        pb_varint(&writer->interned, MAPPING_PATH_IDS, id);
        pb_close(&writer->interned, mapping);
    }
    return id;
}

static void define_frame(perfetto *writer, uint32_t number)
{
    if (!is_new(writer, FRAMES, number))
        return;
    const wispi_site_info *site = wispi_site_at(writer->trace, number);
    protobuf *out = &writer->interned;
    uint32_t name = define_string(writer, FUNCTION_NAMES, site->name);
    uint32_t mapping = define_mapping(writer, site->category);
    uint32_t file = site->file ? define_string(writer, SOURCE_PATHS, site->file) : 0;
    size_t frame = pb_open(out, FRAMES);
    pb_varint(out, INTERNED_ID, number + 1);
    pb_varint(out, FRAME_NAME_ID, name);
    pb_varint(out, FRAME_MAPPING_ID, mapping);
    pb_varint(out, FRAME_REL_PC, 0);
    if (file) {
        pb_varint(out, FRAME_SOURCE_PATH_ID, file);
        pb_varint(out, FRAME_LINE, site->line);
    }
    pb_close(out, frame);
}

static uint32_t define_callstack(perfetto *writer, uint32_t stack)
{
    if (!is_new(writer, CALLSTACKS, stack))
        return stack + 1;
    list_frames(writer->trace, stack, &writer->stack);
    if (!writer->stack.count) /* Perfetto takes no empty stack. The first site is a lost name. */
        *WISPI_PUSH(uint32_t, writer->stack) = 0;
    EACH (uint32_t, frame, writer->stack)
        define_frame(writer, *frame);
    size_t callstack = pb_open(&writer->interned, CALLSTACKS);
    pb_varint(&writer->interned, INTERNED_ID, stack + 1);
    for (size_t i = writer->stack.count; i--;)
        pb_varint(&writer->interned, CALLSTACK_FRAME_IDS,
                  *WISPI_AT(uint32_t, writer->stack, i) + 1);
    pb_close(&writer->interned, callstack);
    return stack + 1;
}

static core_state *core_at(perfetto *writer, uint32_t core)
{
    return item_at(&writer->cores, sizeof(core_state), core);
}

void write_perf_sample(perfetto *writer, const wispi_event *sample)
{
    const perfetto_thread *thread = describe_thread(writer, sample->track);
    uint32_t process = wispi_track_at(writer->trace, sample->track)->process;
    uint32_t pid = describe_process(writer, process)->pid;
    core_state *core = core_at(writer, thread->core);
    protobuf *out = &writer->out;
    core->sampled_ns += (uint64_t)sample->duration;
    open_timed_packet(writer, sample->time);
    size_t message = pb_open(out, PACKET_PERF_SAMPLE);
    pb_varint(out, SAMPLE_CPU, thread->core);
    pb_varint(out, SAMPLE_PID, pid);
    pb_varint(out, SAMPLE_TID, thread->tid ? thread->tid : pid);
    pb_varint(out, SAMPLE_CALLSTACK_ID, define_callstack(writer, sample->stack));
    pb_varint(out, SAMPLE_CPU_MODE, USER_MODE);
    pb_varint(out, SAMPLE_TIMEBASE_COUNT, core->sampled_ns);
    pb_close(out, message);
    close_packet(writer);
}

/* Takes a track plus one. Zero is the kernel's idle task. */
static uint32_t tid_of(perfetto *writer, uint32_t running)
{
    return running ? describe_thread(writer, running - 1)->tid : 0;
}

static void put_side(perfetto *writer, unsigned first_field, uint32_t running)
{
    const wispi_trace *trace = writer->trace;
    pb_string(&writer->out, first_field,
              running ? wispi_trace_string(trace, wispi_track_at(trace, running - 1)->name)
                      : wispi_c_string("swapper"));
    pb_varint(&writer->out, first_field + 1, tid_of(writer, running));
    pb_varint(&writer->out, first_field + 2, DEFAULT_PRIORITY);
}

/* Both threads have been described. */
static void switch_core(perfetto *writer, uint32_t number, int64_t time, uint32_t next,
                        unsigned state)
{
    core_state *core = core_at(writer, number);
    protobuf *out = &writer->out;
    open_packet(writer);
    size_t bundle = pb_open(out, PACKET_FTRACE_EVENTS);
    pb_varint(out, BUNDLE_CPU, number);
    size_t event = pb_open(out, BUNDLE_EVENT);
    pb_varint(out, FTRACE_TIMESTAMP, (uint64_t)time);
    pb_varint(out, FTRACE_PID, tid_of(writer, core->running));
    size_t change = pb_open(out, FTRACE_SCHED_SWITCH);
    put_side(writer, SWITCH_PREVIOUS, core->running);
    pb_varint(out, SWITCH_PREVIOUS_STATE, state);
    put_side(writer, SWITCH_NEXT, next);
    pb_close(out, change);
    pb_close(out, event);
    pb_close(out, bundle);
    close_packet(writer);
    core->running = next;
}

/* Each switch must take the core from the thread that the last one gave it to, even where the trace
 * lacks an event. */
void write_sched_switch(perfetto *writer, const wispi_event *event)
{
    core_switch told = read_switch(event);
    perfetto_thread *thread = describe_thread(writer, event->track);
    uint32_t self = event->track + 1;
    if (told.core >= MAX_CORES || !thread->tid)
        return;
    if (thread->core != told.core && core_at(writer, thread->core)->running == self)
        switch_core(writer, thread->core, event->time, 0, TASK_RUNNABLE);
    thread->core = told.core;
    if (core_at(writer, told.core)->running != self)
        switch_core(writer, told.core, event->time, self, TASK_RUNNABLE);
    if (event->kind == WISPI_OFF_CORE) {
        unsigned stopped = told.why == WISPI_TASK_ENDED ? TASK_DEAD : TASK_SLEEPING;
        switch_core(writer, told.core, event->time, 0,
                    told.why == WISPI_PREEMPTED ? TASK_RUNNABLE : stopped);
    }
}
