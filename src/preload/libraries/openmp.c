/* Wisp as a tool of LLVM's OpenMP runtime: parallel regions, loops and barriers. */
#include "preload/libraries/openmp.h"

#define WAIT_SITE(name, flags)                                                                     \
    PROBE_SITE(name, "openmp", WISPI_SITE_WAIT | WISPI_SITE_SCOPED | (flags))

static wisp_site barrier_site = WAIT_SITE("barrier", WISPI_SITE_GATHERS);
static wisp_site taskwait_site = WAIT_SITE("taskwait", 0);
static wisp_site fork_site = PROBE_SITE("parallel", "openmp", WISPI_SITE_RUNTIME);
static wisp_site threads_site = PROBE_SITE("threads", "openmp", 0);

static void leave_region(omp_thread *self, omp_region *region)
{
    if (region && !WISPI_ADD(&region->users, UINT32_MAX))
        free_record(self, region);
}

static void on_parallel_begin(ompt_data *parent, const void *frame, ompt_data *data,
                              unsigned threads, int flags, const void *return_address)
{
    omp_thread *self = this_omp_thread();
    omp_region *region = data->pointer = take_record(self);
    (void)parent, (void)frame, (void)threads, (void)flags;
    this_thread.is_in_openmp = true;
    if (!region)
        return;
    const void *place = take_place(return_address);
    *region = (omp_region){.id = next_id(self),
                           .site = construct_at(self, "parallel", 0, place),
                           .place = place,
                           .return_address = return_address,
                           .users = 1};
    record_number(WISPI_WRITE, &fork_site, NOW, region->id);
}

static void on_parallel_end(ompt_data *data, ompt_data *parent, int flags,
                            const void *return_address)
{
    (void)data, (void)parent, (void)flags, (void)return_address;
    this_thread.is_in_openmp = false;
}

/* Barriers take turns with two keys, since a quick thread may be at the next while a slow one is
 * still leaving the last. */
static void begin_implicit_task(omp_thread *self, omp_region *region, ompt_data *data,
                                unsigned threads, unsigned index)
{
    omp_task *task = data->pointer = take_record(self);
    omp_frame *frame = task ? push_frame(self, TASK_FRAME, task) : NULL;
    if (task)
        *task = (omp_task){.id = next_id(self),
                           .running_on = self,
                           .has_started = true,
                           .is_alone = !region || threads < 2};
    if (frame)
        frame->is_implicit = true;
    if (!frame || !region)
        return;
    task->barrier_key = threads < 2 ? 0 : 2 * region->id;
    task->inner_scope = (omp_scope){task->barrier_key, &barrier_site};
    frame->region = region;
    wispi_order_ticks();
    frame->token = begin_runtime_span(region->site);
    if (index) {
        WISPI_ADD(&region->users, 1u);
        record_number(WISPI_READ, &fork_site, AT_LAST_EVENT, region->id);
    } else if (frame->token != WISPI_TOKEN_NONE) {
        record_number(WISPI_ARG, &threads_site, AT_LAST_EVENT, threads);
    }
}

/* A worker hears of a region's end only when the next one begins, so it goes by the first thread's.
 */
static void end_span_in(const omp_region *region, uint32_t token)
{
    uint64_t ended_at = region ? WISPI_ACQUIRE(&region->ended_at) : 0;
    if (ended_at)
        end_span_at(token, ended_at);
    else
        end_probed_span(token);
}

static void end_implicit_task(omp_thread *self, unsigned index)
{
    uint32_t depth = self->depth;
    while (depth &&
           (self->frames[depth - 1].kind != TASK_FRAME || !self->frames[depth - 1].is_implicit))
        depth--;
    if (!depth)
        return;
    end_frames(self, depth);
    omp_frame frame = *top_frame(self);
    end_span_in(frame.region, frame.token);
    pop_frame(self);
    if (frame.region && !index)
        WISPI_RELEASE(&frame.region->ended_at, read_ticks());
    if (!self->depth) /* The runtime is shutting down, or this is a worker. */
        this_thread.is_in_openmp = true;
    leave_region(self, frame.region);
    free_record(self, frame.task);
}

static void on_implicit_task(int endpoint, ompt_data *region, ompt_data *data, unsigned threads,
                             unsigned index, int flags)
{
    omp_thread *self = this_omp_thread();
    if (self && endpoint == SCOPE_BEGIN)
        begin_implicit_task(self, region ? region->pointer : NULL, data, threads, index);
    else if (self)
        end_implicit_task(self, index);
    (void)flags;
}

/* The runtime tells of no end of GCC's `single`, so those have no span. */
static void on_work(int kind, int endpoint, ompt_data *region, ompt_data *data, uint64_t count,
                    const void *return_address)
{
    omp_thread *self = this_omp_thread();
    omp_task *task = task_in(data);
    const omp_frame *top = top_frame(self);
    bool is_loop = kind == WORK_LOOP || (kind >= WORK_STATIC_LOOP && kind <= WORK_OTHER_LOOP);
    (void)count;
    if (!self || !task)
        return;
    if (kind == WORK_TASKLOOP)
        task->loop_site = endpoint == SCOPE_BEGIN ? construct_at(self, "taskloop", WISPI_SITE_TASK,
                                                                 take_place(return_address))
                                                  : NULL;
    if (!is_loop && kind != WORK_SECTIONS)
        return;
    if (top && top->kind == LOOP_FRAME && top->task == task)
        end_frames(self, self->depth - 1);
    /* GCC begins a region and its loop in one call, which only the first thread makes. */
    const omp_region *team = region ? region->pointer : NULL;
    if (team && (is_runtimes_own(return_address) || return_address == team->return_address))
        return_address = team->place;
    omp_frame *frame = endpoint == SCOPE_BEGIN ? push_frame(self, LOOP_FRAME, task) : NULL;
    if (frame)
        frame->token = begin_runtime_span(
            construct_at(self, is_loop ? "loop" : "sections", 0, return_address));
}

static void begin_wait_of(omp_thread *self, int kind, omp_task *task)
{
    const omp_frame *top = top_frame(self);
    bool is_barrier = kind != SYNC_TASKWAIT && kind != SYNC_TASKGROUP;
    if (is_barrier && top && top->kind == LOOP_FRAME && top->task == task)
        end_frames(self, self->depth - 1);
    omp_frame *frame = push_frame(self, WAIT_FRAME, task);
    if (!frame || !task)
        return;
    uint64_t key = is_barrier ? task->barrier_key : task->inner_scope.key;
    if (kind == SYNC_TASKWAIT && task->has_children)
        frame->token = begin_runtime_wait(&taskwait_site, NULL);
    else if (kind != SYNC_TASKWAIT && key)
        frame->token =
            begin_runtime_wait(is_barrier ? &barrier_site : task->inner_scope.site, &key);
    if (is_barrier && key)
        record_number(WISPI_WAKE, &barrier_site, AT_LAST_EVENT, key);
}

static void end_wait_of(omp_thread *self, int kind)
{
    const omp_frame *frame = unwind_to(self, WAIT_FRAME, NULL);
    omp_task *task = frame ? frame->task : NULL;
    if (task && kind == SYNC_TASKWAIT && task->has_children) {
        receive_children(task);
        end_runtime_span(frame->token, AT_LAST_EVENT);
    } else if (frame) {
        end_span_in(self->depth > 1 ? frame[-1].region : NULL, frame->token);
    }
    if (task && task->barrier_key && kind != SYNC_TASKWAIT && kind != SYNC_TASKGROUP) {
        task->barrier_key ^= 1;
        if (!task->groups)
            task->inner_scope.key = task->barrier_key;
    }
    if (frame)
        pop_frame(self);
}

static void on_sync_region_wait(int kind, int endpoint, ompt_data *region, ompt_data *data,
                                const void *return_address)
{
    (void)region, (void)return_address;
    if (endpoint == SCOPE_BEGIN)
        begin_wait_of(this_omp_thread(), kind, task_in(data));
    else
        end_wait_of(this_omp_thread(), kind);
}

static int measure_runtime(struct dl_phdr_info *module, size_t size, void *address)
{
    (void)size;
    for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum;
         part++) {
        uintptr_t start = module->dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_LOAD && (uintptr_t)address - start < part->p_memsz &&
            *module->dlpi_name) {
            runtime_start = start;
            runtime_end = start + part->p_memsz;
        }
    }
    return runtime_end != 0;
}

static int initialize(ompt_lookup *lookup, int device, ompt_data *data)
{
    static ompt_function *const callbacks[] = {
        [ON_THREAD_BEGIN] = (ompt_function *)on_thread_begin,
        [ON_THREAD_END] = (ompt_function *)on_thread_end,
        [ON_PARALLEL_BEGIN] = (ompt_function *)on_parallel_begin,
        [ON_PARALLEL_END] = (ompt_function *)on_parallel_end,
        [ON_TASK_CREATE] = (ompt_function *)on_task_create,
        [ON_TASK_SCHEDULE] = (ompt_function *)on_task_schedule,
        [ON_IMPLICIT_TASK] = (ompt_function *)on_implicit_task,
        [ON_SYNC_REGION_WAIT] = (ompt_function *)on_sync_region_wait,
        [ON_MUTEX_RELEASED] = (ompt_function *)on_mutex_released,
        [ON_DEPENDENCES] = (ompt_function *)on_dependences,
        [ON_WORK] = (ompt_function *)on_work,
        [ON_SYNC_REGION] = (ompt_function *)on_sync_region,
        [ON_MUTEX_ACQUIRE] = (ompt_function *)on_mutex_acquire,
        [ON_MUTEX_ACQUIRED] = (ompt_function *)on_mutex_acquired};
    ompt_set_callback *set = (ompt_set_callback *)lookup("ompt_set_callback");
    (void)device, (void)data;
    dl_iterate_phdr(measure_runtime, (void *)(uintptr_t)lookup);
    for (int i = 0; set && i < (int)WISPI_COUNT(callbacks); i++)
        if (callbacks[i])
            set(i, callbacks[i]);
    return set != NULL;
}

static void finalize(ompt_data *data)
{
    (void)data;
}

EXPORTED ompt_tool *ompt_start_tool(unsigned version, const char *runtime);

ompt_tool *ompt_start_tool(unsigned version, const char *runtime)
{
    static ompt_tool tool = {initialize, finalize, {0}};
    static wisp_site key = PROBE_SITE(WISPI_OPENMP_FACT, "openmp", 0);
    if (!is_probing(WISPI_PROBE_OPENMP))
        return NEXT(ompt_start_tool) ? NEXT(ompt_start_tool)(version, runtime) : NULL;
    const char *name = next_exporter("wispi_stands_in_for_gomp") ? WISPI_REPLACED_RUNTIME : runtime;
    wisp_info(&key, name, strlen(name));
    return &tool;
}
