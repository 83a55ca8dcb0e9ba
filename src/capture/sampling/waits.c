#include "capture/sampling/waits.h"

#if CAN_UNWIND

#include "base/memory.h"
#include "base/units.h"
#include "capture/proc/system_calls.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/syscall.h>

enum { SECOND = 1000000000, SPREAD = 16 };

uint64_t weigh(int64_t *debt, uint64_t nominal, uint64_t interval)
{
    /* What is owed beyond this was spent where no sighting reaches, and stays uncovered. */
    int64_t most = (int64_t)interval * SPREAD * 2;
    *debt = WISPI_MAX(WISPI_MIN(*debt - (int64_t)nominal, most), -most);
    double scale = 1 + (double)*debt / (double)(SPREAD * WISPI_MAX(interval, 1));
    int64_t weight = (int64_t)((double)nominal * WISPI_MAX(scale, 1 / (double)SPREAD));
    *debt -= weight - (int64_t)nominal;
    return (uint64_t)weight;
}

void begin_wait(kernel_events *log, target_finder *targets, sampled_task *task,
                const system_call *seen, uint32_t stack)
{
    open_wait *wait = &task->wait;
    system_call call = *seen;
    char bytes[1024];
    wispi_builder target = wispi_build(bytes, sizeof bytes);
    end_wait(log, task);
    if (call.number == SYS_exit || call.number == SYS_exit_group)
        return;
    /* After a stop, a call with a timeout goes on under this number, with its arguments. */
    if (call.number == SYS_restart_syscall && task->restarted_call)
        call.number = task->restarted_call;
    add_target(&target, targets, task->process->pid, task->tid, &call);
    uint32_t lock = 0;
    if (describe_call(call.number).subject == ON_FUTEX) {
        add_formatted(&target, "0x%" PRIx64, call.arguments[0]);
        lock = place_of_data(log->code, &task->process->space, call.arguments[0]);
    }
    free(wait->target);
    *wait = (open_wait){.stack = stack,
                        .lock = lock ? store_stack(log, &lock, 1) : 0,
                        .call = call.number,
                        .target = copy_text(bytes)};
}

void extend_wait(sampled_task *task, uint64_t ns, uint64_t seen_ns)
{
    task->wait.unwritten_ns += ns;
    task->wait.seen_ns = seen_ns;
}

static void write_wait(kernel_events *log, sampled_task *task)
{
    open_wait *wait = &task->wait;
    char bytes[32];
    wispi_builder name = wispi_build(bytes, sizeof bytes);
    if (!wait->stack || !wait->unwritten_ns)
        return;
    if (describe_call(wait->call).name)
        wispi_add(&name, describe_call(wait->call).name);
    else if (wait->call >= 0)
        add_formatted(&name, "syscall %" PRId64, wait->call);
    wispi_value values[] = {wispi_uint(wait->stack), wispi_uint(wait->unwritten_ns),
                            wispi_text(bytes, name.size),
                            wispi_text(wait->target, strlen(wait->target)), wispi_uint(wait->lock)};
    observe(log, WISPI_BLOCKED_TIME, wait->seen_ns, task->number, values, WISPI_COUNT(values));
    wait->written_ns += wait->unwritten_ns;
    wait->unwritten_ns = 0;
}

void flush_wait(kernel_events *log, sampled_task *task)
{
    if (task->wait.unwritten_ns >= WISPI_MIN(task->wait.written_ns, SECOND))
        write_wait(log, task);
}

void end_wait(kernel_events *log, sampled_task *task)
{
    write_wait(log, task);
    task->wait.stack = 0;
}

#endif
