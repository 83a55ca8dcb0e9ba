#include "capture/perf/sampler.h"

#include "base/memory.h"
#include "base/message.h"
#include "base/system.h"
#include "base/units.h"
#include "format/unwinding.h"

#if CAN_UNWIND

#include "capture/perf/copied_stack.h"
#include "capture/perf/perf_rings.h"
#include "capture/perf/sampled_tasks.h"
#include "recorder/storage/ring.h"

#include <errno.h>
#include <stdlib.h>

#define NO_PERF_IN_A_RING "a ring cannot hold the kernel's samples"

enum { MILLISECOND = 1000000, DEFAULT_REST_MS = 100, AWAITED_REST_MS = 20, PAUSING_REST_MS = 5 };

struct sampler {
    perf_rings rings;
    code_map code;
    kernel_events log;
    sampled_tasks tasks;
    const wispi_probes *probes;
    uint32_t period_ns;
    int rest_ms; /* Between writes. */
    perf_poller poller;
};

/* The records, as linux/perf_event.h describes them. */

typedef struct sample_record {
    struct perf_event_header header;
    perf_origin origin;
    uint64_t abi, registers[SAMPLED_REGISTERS]; /* With no ABI there is nothing more to read. */
    uint64_t room, stack[];                     /* After its room comes the size that was used. */
} sample_record;

typedef struct name_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    char name[];
} name_record;

typedef struct fork_record {
    struct perf_event_header header;
    uint32_t pid, parent_pid, tid, parent_tid;
} fork_record;

typedef struct lost_record {
    struct perf_event_header header;
    uint64_t id, count;
} lost_record;

/* The page has only the last pause and the last resumption. */
static bool was_paused(const wispi_probes *probes, uint64_t ns)
{
    uint64_t paused = WISPI_LOAD(&probes->paused_ns), resumed = WISPI_LOAD(&probes->resumed_ns);
    return paused > resumed ? ns >= paused || ns < resumed : ns >= paused && ns < resumed;
}

static size_t unwind_sample(sampler *self, const sampled_task *task, const sample_record *sample,
                            uint32_t *places)
{
    if (sample->abi == PERF_SAMPLE_REGS_ABI_NONE)
        return 0;
    bool has_stack = sample->abi == PERF_SAMPLE_REGS_ABI_64 && sample->room;
    copied_stack copy = {.registers = {.pc = sample->registers[SAMPLED_PC],
                                       .sp = sample->registers[SAMPLED_SP],
                                       .fp = sample->registers[SAMPLED_FP]},
                         .bytes = (const unsigned char *)sample->stack,
                         .size = has_stack ? sample->stack[sample->room / 8] : 0};
#ifdef __aarch64__
    copy.registers.link = sample->registers[SAMPLED_LINK];
#endif
    size_t count = unwind_copy(&self->code, space_of(&self->tasks, task), &copy, places);
    /* In the midst of exec, the registers are still those of the program before. */
    if (!count && (sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER)
        places[count++] = place_in_module(&self->code, 0, 0);
    return count;
}

static void take_sample(sampler *self, const sampled_task *task, const sample_record *sample)
{
    uint32_t places[WISPI_MAX_STACK + 1];
    if (was_paused(self->probes, sample->origin.ns))
        return;
    uint32_t stack = store_stack(&self->log, places, unwind_sample(self, task, sample, places));
    observe(&self->log, WISPI_SAMPLE, sample->origin.ns, task->number,
            (wispi_value[]){wispi_uint(stack), wispi_uint(self->period_ns)}, 2);
}

static void take_mapping(sampler *self, const sampled_task *task, const mapping_record *record)
{
    enum { HAS_BUILD_ID = 1 << 14 }; /* Older headers lack its name. */
    char bytes[WISPI_MAX_BUILD_ID];
    wispi_builder id = wispi_build(bytes, sizeof bytes);
    size_t id_size = record->header.misc & HAS_BUILD_ID ? record->id_size : 0;
    for (size_t i = 0; i < WISPI_MIN(id_size, sizeof record->id); i++)
        add_formatted(&id, "%02x", record->id[i]);
    add_mapping(
        space_of(&self->tasks, task),
        (code_mapping){.start = record->start,
                       .end = record->start + record->size,
                       .file_offset = record->file_offset,
                       .module = module_for(&self->code, record->path, id.size ? bytes : NULL)});
}

/* One thread may name another. */
static void take_name(sampler *self, const name_record *record, uint64_t ns, uint32_t core)
{
    sampled_tasks *tasks = &self->tasks;
    sampled_task *task;
    if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC)
        put_on_core(tasks, exec_task(tasks, record->pid, record->name, ns), core, ns);
    else if ((task = task_with(tasks, record->pid, record->tid, ns)))
        rename_task(tasks, task, record->name);
}

static void take_record_of(sampler *self, sampled_task *task,
                           const struct perf_event_header *header, uint64_t ns)
{
    const void *record = header;
    const fork_record *child = record;
    bool is_preempted = header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    if (header->type == PERF_RECORD_SAMPLE)
        take_sample(self, task, record);
    else if (header->type == PERF_RECORD_MMAP2)
        take_mapping(self, task, record);
    else if (header->type == PERF_RECORD_FORK)
        fork_task(&self->tasks, task, child->pid, child->tid, ns);
    else if (header->type == PERF_RECORD_EXIT)
        take_off_core(&self->tasks, task, WISPI_TASK_ENDED, ns);
    else if (header->type == PERF_RECORD_SWITCH && header->misc & PERF_RECORD_MISC_SWITCH_OUT)
        take_off_core(&self->tasks, task, is_preempted ? WISPI_PREEMPTED : WISPI_BLOCKED, ns);
}

static void take_record(void *context, const struct perf_event_header *header, perf_origin origin,
                        uint32_t core)
{
    sampler *self = context;
    const void *record = header;
    sampled_task *task;
    if (header->type == PERF_RECORD_LOST) {
        count_lost(&self->log, ((const lost_record *)record)->count);
    } else if (header->type == PERF_RECORD_THROTTLE) { /* At least one sample is not taken. */
        count_lost(&self->log, 1);
    } else if (header->type == PERF_RECORD_COMM) {
        take_name(self, record, origin.ns, core);
    } else if ((task = task_with(&self->tasks, origin.pid, origin.tid, origin.ns))) {
        put_on_core(&self->tasks, task, core, origin.ns); /* Any record shows that it runs there. */
        take_record_of(self, task, header, origin.ns);
    }
}

static void *keep_sampling(void *context)
{
    sampler *self = context;
    bool goes_on = true;
    for (uint64_t written_ns = 0; goes_on;) {
        goes_on = await_perf_records(
            &self->poller, WISPI_LOAD(&self->probes->paused_ns) ? PAUSING_REST_MS : self->rest_ms);
        drain_perf_rings(&self->rings, take_record, self);
        uint64_t now = wispi_os_monotonic_ns();
        if (!goes_on || now - written_ns >= (uint64_t)self->rest_ms * MILLISECOND) {
            flush_kernel_events(&self->log);
            written_ns = now;
        }
    }
    return NULL;
}

static void add_refusal(wispi_builder *why, const perf_rings *rings, int error)
{
    char level[16] = "";
    int handle = open_to_read("/proc/sys/kernel/perf_event_paranoid");
    if (handle >= 0) {
        read_at(handle, 0, level, sizeof level - 1);
        close_handle(handle);
    }
    if (rings->lacks_memory)
        wispi_add(why, "the kernel would lock no memory for perf events (see ulimit -l)");
    else if (error == EACCES && strtol(level, NULL, 10) > 2)
        wispi_add(why, "perf_event_open was refused (kernel.perf_event_paranoid is above 2)");
    else
        add_formatted(why, "perf_event_open was refused (%s)", strerror(error));
}

void require_perf_events(uint32_t period_ns, bool is_ring)
{
    char bytes[128];
    wispi_builder why = wispi_build(bytes, sizeof bytes);
    perf_rings rings;
    int error = open_perf_rings(&rings, period_ns);
    close_perf_rings(&rings);
    add_refusal(&why, &rings, error);
    if (error || is_ring)
        fail("--sample needs timers in the program, which --no-preload forbids, because %s",
             is_ring ? NO_PERF_IN_A_RING : bytes);
}

static void describe_method(sampling_method *method, uint32_t period_ns, const perf_rings *rings,
                            int error)
{
    wispi_builder text = wispi_build(method->text, sizeof method->text);
    add_formatted(&text, "at %.0f Hz with ", 1e9 / period_ns);
    if (!method->uses_timers) {
        add_formatted(&text, "perf events and %u KiB of stack%s", rings->stack_size / 1024,
                      rings->has_kernel_time ? "" : ", leaving out time in the kernel");
        return;
    }
    wispi_add(&text, "timers and no context switches, because ");
    if (error)
        add_refusal(&text, rings, error);
    else
        wispi_add(&text, NO_PERF_IN_A_RING);
}

sampler *start_sampling(metadata_writer *writer, uint32_t period_ns, bool is_awaited,
                        sampling_method *method)
{
    perf_rings rings = {0};
    bool is_ring = wispi_is_ring(writer->recording);
    int error = is_ring ? 0 : open_perf_rings(&rings, period_ns);
    *method = (sampling_method){.uses_timers = is_ring || error, .was_refused = error};
    describe_method(method, period_ns, &rings, error);
    if (method->uses_timers)
        return NULL;
    sampler *self = allocate(1, sizeof *self);
    *self = (sampler){.rings = rings,
                      .log = {.names = writer, .code = &self->code},
                      .tasks.log = &self->log,
                      .probes = &writer->recording->page->probes,
                      .period_ns = period_ns,
                      .rest_ms = is_awaited ? AWAITED_REST_MS : DEFAULT_REST_MS};
    open_code_map(&self->code);
    start_perf_poller(&self->poller, &self->rings, keep_sampling, self);
    return self;
}

bool stop_sampling(sampler *self)
{
    stop_perf_poller(&self->poller);
    bool saw_any = self->code.modules.count > 1;
    close_perf_rings(&self->rings);
    free_tasks(&self->tasks);
    free_kernel_events(&self->log);
    close_code_map(&self->code);
    free(self);
    return saw_any;
}

#else

/* `wisp record` refuses the option before it comes to these. */

void require_perf_events(uint32_t period_ns, bool is_ring)
{
    (void)period_ns, (void)is_ring;
}

sampler *start_sampling(metadata_writer *writer, uint32_t period_ns, bool is_awaited,
                        sampling_method *method)
{
    (void)writer, (void)period_ns, (void)is_awaited, (void)method;
    return NULL;
}

bool stop_sampling(sampler *self)
{
    return self;
}

#endif
