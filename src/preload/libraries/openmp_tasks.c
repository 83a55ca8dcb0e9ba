/* OpenMP's explicit tasks, and the edges between them. */
#include "preload/libraries/openmp.h"

#define FLOW_SITE(name, flags) PROBE_SITE(name, "openmp", WISPI_SITE_RUNTIME | (flags))

static wisp_site spawn_site = FLOW_SITE("task", 0);
static wisp_site children_site = FLOW_SITE("taskwait", WISPI_SITE_GATHERS);
static wisp_site writer_site = FLOW_SITE("depend", 0);
static wisp_site readers_site = FLOW_SITE("depend", WISPI_SITE_GATHERS);
static wisp_site dependences_wait =
    PROBE_SITE("taskwait", "openmp", WISPI_SITE_WAIT | WISPI_SITE_SCOPED);
static wisp_site group_wait =
    PROBE_SITE("taskgroup", "openmp",
               WISPI_SITE_WAIT | WISPI_SITE_SCOPED | WISPI_SITE_GATHERS | WISPI_SITE_ANY_WAKE);

static const char deferred_kind[] = "task", undeferred_kind[] = "task\0undeferred";

/* A record is in use by one task at a time, so it serves as a key that is soon used again. */
static uint64_t spawn_key(const omp_task *task)
{
    return (uintptr_t)task / sizeof(omp_record) & UINT64_C(0x7ffffffff);
}

static wisp_site *site_of_task(omp_thread *self, const omp_task *parent, bool is_undeferred,
                               const void *return_address)
{
    if (is_runtimes_own(return_address) && parent->loop_site)
        return parent->loop_site;
    return is_undeferred ? construct_at(self, undeferred_kind, 0, return_address)
                         : construct_at(self, deferred_kind, WISPI_SITE_TASK, return_address);
}

/* A wait for dependences is announced as a task. */
static void begin_dependences_wait(omp_thread *self, omp_task *parent, omp_task *awaited)
{
    omp_frame *frame = push_frame(self, WAIT_FRAME, parent);
    if (frame) {
        frame->awaited = awaited;
        frame->token = begin_runtime_wait(&dependences_wait, NULL);
    }
}

void on_task_create(ompt_data *parent_data, const void *frame, ompt_data *data, int flags,
                    int has_dependences, const void *return_address)
{
    omp_thread *self = this_omp_thread();
    omp_task *parent = task_in(parent_data), *task = parent ? (omp_task *)take_record(self) : NULL;
    (void)frame, (void)has_dependences;
    data->pointer = task;
    if (WISPI_UNLIKELY(!task))
        return;
    bool is_undeferred = parent->is_final || (flags & TASK_UNDEFERRED && !parent->is_alone);
    wisp_site *site = flags & TASK_TASKWAIT
                          ? NULL
                          : site_of_task(self, parent, is_undeferred, take_place(return_address));
    *task = (omp_task){.id = next_id(self),
                       .parent_id = parent->id,
                       .site = site,
                       .loop_site = site == parent->loop_site ? site : NULL,
                       .own_scope = parent->inner_scope,
                       .inner_scope = parent->inner_scope,
                       .is_undeferred = !site || !(site->flags & WISPI_SITE_TASK),
                       .is_final = flags & TASK_FINAL,
                       .is_alone = parent->is_alone};
    if (WISPI_UNLIKELY(flags & TASK_TASKWAIT)) {
        begin_dependences_wait(self, parent, task);
    } else if (!task->is_undeferred) {
        parent->has_children = true;
        record_number(WISPI_WRITE, &spawn_site, NOW, spawn_key(task));
    }
}

/* `ordered depend` joins the iterations of a loop, each of which is a list of numbers. */
static void follow_iteration(const omp_task *task, const ompt_dependence *list, int count)
{
    static wisp_site edge_site = FLOW_SITE("ordered", 0);
    static wisp_site wait_site =
        PROBE_SITE("ordered", "openmp", WISPI_SITE_WAIT | WISPI_SITE_SCOPED);
    uint64_t key = task->barrier_key;
    bool is_sink = list->type == DEPEND_SINK;
    for (int i = 0; i < count; i++)
        key = key * UINT64_C(0x9e3779b97f4a7c15) + list[i].variable.value;
    uint32_t token = is_sink && read_ticks() - sink_since > ticks_in_microsecond()
                         ? begin_span_at(&wait_site, sink_since)
                         : WISPI_TOKEN_NONE;
    wispi_order_ticks();
    record_number(is_sink ? WISPI_READ : WISPI_WRITE, &edge_site, NOW, key);
    end_runtime_span(token, AT_LAST_EVENT);
}

/* Only tasks with one parent depend on each other. Any kind but `in` is taken for `inout`. */
void on_dependences(ompt_data *data, const ompt_dependence *list, int count)
{
    omp_task *task = task_in(data);
    if (task && count && (list->type == DEPEND_SOURCE || list->type == DEPEND_SINK)) {
        follow_iteration(task, list, count);
        return;
    }
    for (int i = 0; task && i < count; i++) {
        omp_dependences *block = task->dependences;
        if (!block || block->count == LISTED_DEPENDENCES) {
            if (!(block = (omp_dependences *)take_record(this_omp_thread())))
                return;
            *block = (omp_dependences){.more = task->dependences};
            task->dependences = block;
        }
        block->writes |= (uint32_t)(list[i].type != DEPEND_IN) << block->count;
        block->keys[block->count++] =
            list[i].variable.value + task->parent_id * UINT64_C(0x9e3779b97f4a7c15);
    }
}

/* A reader follows the last writer. A writer also follows all that have read since. */
static void take_dependences(const omp_task *task, event_time time)
{
    for (const omp_dependences *block = task->dependences; block; block = block->more) {
        for (uint32_t i = 0; i < block->count; i++, time = AT_LAST_EVENT) {
            record_number(WISPI_READ, &writer_site, time, block->keys[i]);
            if (block->writes >> i & 1)
                record_number(WISPI_RECEIVE, &readers_site, AT_LAST_EVENT, block->keys[i]);
        }
    }
}

static void give_dependences(const omp_task *task)
{
    for (const omp_dependences *block = task->dependences; block; block = block->more) {
        for (uint32_t i = 0; i < block->count; i++) {
            if (block->writes >> i & 1)
                record_number(WISPI_WRITE, &writer_site, AT_LAST_EVENT, block->keys[i]);
            else
                record_number(WISPI_SEND, &readers_site, AT_LAST_EVENT, block->keys[i]);
        }
    }
}

static void free_task(omp_thread *self, omp_task *task)
{
    for (omp_dependences *block = task->dependences, *more; block; block = more) {
        more = block->more;
        free_record(self, block);
    }
    free_record(self, task);
}

/* A task from another thread must not seem to begin before that one gave it. */
static void start_task(omp_thread *self, omp_task *task)
{
    omp_frame *frame = push_frame(self, TASK_FRAME, task);
    if (WISPI_UNLIKELY(!frame))
        return;
    if (((omp_record *)task)->owner != self || task->dependences || task->has_started)
        wispi_order_ticks();
    task->running_on = self;
    frame->token = begin_runtime_span(task->site);
    if (!task->is_undeferred)
        record_number(WISPI_READ, &spawn_site, AT_LAST_EVENT, spawn_key(task));
    if (WISPI_UNLIKELY(task->dependences) && !task->has_started)
        take_dependences(task, AT_LAST_EVENT);
    task->has_started = true;
}

/* An untied task runs in parts, each of which follows the one before. */
static void suspend_task(omp_thread *self, omp_task *task)
{
    const omp_frame *frame = unwind_to(self, TASK_FRAME, task);
    task->running_on = NULL;
    if (!frame)
        return;
    record_number(WISPI_WRITE, &spawn_site, NOW, spawn_key(task));
    end_runtime_span(frame->token, AT_LAST_EVENT);
    pop_frame(self);
}

static void end_task(omp_thread *self, omp_task *task)
{
    const omp_frame *frame = unwind_to(self, TASK_FRAME, task);
    if (!task->is_undeferred) {
        record_number(WISPI_SEND, &children_site, NOW, task->parent_id);
        if (task->own_scope.key)
            record_number(WISPI_WAKE, task->own_scope.site, AT_LAST_EVENT, task->own_scope.key);
        if (WISPI_UNLIKELY(task->dependences))
            give_dependences(task);
    }
    if (WISPI_LIKELY(frame)) {
        end_runtime_span(frame->token, task->is_undeferred ? NOW : AT_LAST_EVENT);
        pop_frame(self);
    }
    free_task(self, task);
}

static void end_dependences_wait(omp_thread *self)
{
    const omp_frame *frame = unwind_to(self, WAIT_FRAME, NULL);
    if (!frame || !frame->awaited)
        return;
    wispi_order_ticks();
    take_dependences(frame->awaited, NOW);
    free_task(self, frame->awaited);
    end_frames(self, self->depth - 1);
}

void on_task_schedule(ompt_data *prior_data, int status, ompt_data *next_data)
{
    omp_thread *self = this_omp_thread();
    omp_task *prior = task_in(prior_data), *next = task_in(next_data);
    if (WISPI_UNLIKELY(!self || status == STATUS_EARLY_FULFILL || status == STATUS_LATE_FULFILL))
        return;
    if (status == STATUS_SWITCH || status == STATUS_YIELD) {
        if (next && (next->running_on != self || next == prior))
            start_task(self, next);
        else if (prior && next)
            suspend_task(self, prior);
    } else if (WISPI_UNLIKELY(status == STATUS_TASKWAIT_COMPLETE)) {
        end_dependences_wait(self);
        if (prior_data)
            prior_data->pointer = NULL;
    } else if (prior) {
        end_task(self, prior);
        prior_data->pointer = NULL;
    }
}

void receive_children(omp_task *task)
{
    wispi_order_ticks();
    record_number(WISPI_RECEIVE, &children_site, NOW, task->id);
    task->has_children = false;
}

void on_sync_region(int kind, int endpoint, ompt_data *region, ompt_data *data,
                    const void *return_address)
{
    omp_task *task = kind == SYNC_TASKGROUP ? task_in(data) : NULL;
    omp_thread *self = task ? this_omp_thread() : NULL;
    omp_taskgroup *group = !self                     ? NULL
                           : endpoint == SCOPE_BEGIN ? (omp_taskgroup *)take_record(self)
                                                     : task->groups;
    (void)region, (void)return_address;
    if (group && endpoint == SCOPE_BEGIN) {
        *group = (omp_taskgroup){task->groups, task->inner_scope};
        task->groups = group;
        task->inner_scope = (omp_scope){next_id(self), &group_wait};
    } else if (group) {
        task->groups = group->outer;
        task->inner_scope = group->scope_before;
        free_record(self, group);
    }
}
