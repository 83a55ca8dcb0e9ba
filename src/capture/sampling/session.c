#include "capture/sampling/session.h"

#if CAN_UNWIND

#include "base/memory.h"
#include "capture/proc/stops.h"
#include "capture/sampling/jit_names.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    SECOND = 1000000000,
    FIRST_COPY = 16 << 10,
    LARGEST_COPY = 256 << 10,
    COPY_MARGIN = 2 << 10
};

/* The page has only the last pause and the last resumption. */
bool was_paused(const sampling_session *session, uint64_t ns)
{
    const wispi_probes *probes = &session->log.chunks.names->recording->page->probes;
    uint64_t paused = WISPI_LOAD(&probes->paused_ns), resumed = WISPI_LOAD(&probes->resumed_ns);
    return paused > resumed ? ns >= paused || ns < resumed : ns >= paused && ns < resumed;
}

void sleep_until(uint64_t ns)
{
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                    &(struct timespec){(time_t)(ns / SECOND), (long)(ns % SECOND)}, NULL);
}

void map_code(sampling_session *session, sampled_process *process, uint32_t tid,
              const process_mapping *mapping, const char *build_id)
{
    uint32_t module = module_of_mapping(&session->code, tid, mapping, build_id);
    add_mapping(&process->space,
                (code_mapping){.start = mapping->start,
                               .end = mapping->end,
                               .file_offset = mapping->file_offset,
                               .module = module ? module : jit_module_of(&session->code, process)});
}

copied_stack copy_stack(sampling_session *session, const sampled_task *task,
                        frame_registers registers)
{
    size_t size = task->stack_size ? task->stack_size : FIRST_COPY;
    wispi_reserve(&session->bytes, size);
    return (copied_stack){.registers = registers,
                          .bytes = session->bytes.items,
                          .size = read_memory(task->tid, registers.sp, session->bytes.items, size),
                          .tid = task->tid};
}

/* The next copy is as large as the deepest stack of late. */
void unwind_stack(sampling_session *session, sampled_task *task, const copied_stack *copy,
                  unwound_stack *found)
{
    unwind_copy(&session->code, &task->process->space, copy, found);
    uint64_t needed = WISPI_MIN(found->size + found->size / 4 + COPY_MARGIN, LARGEST_COPY);
    uint64_t before = task->stack_size ? task->stack_size : FIRST_COPY;
    task->stack_size = (uint32_t)WISPI_MAX(needed, before - before / 64);
}

/* The kernel also refuses a thread that is ending, or that we trace under the id it had before
 * exec. */
void note_refusal(sampling_session *session, const sampled_task *task)
{
    sampled_process *process = task->process;
    sampling_outcome *outcome = session->outcome;
    thread_status status;
    if (process->is_forbidden || !read_status(task->tid, &status) || strchr("ZX", status.state) ||
        !status.has_memory || is_traced_by_us(&status))
        return;
    process->is_forbidden = true;
    if (outcome->refusals++)
        return;
    char *why =
        process->has_leak_checker
            ? copy_text(
                  "its LeakSanitizer fails if a thread is traced; set ASAN_OPTIONS=detect_leaks=0")
            : explain_refusal(process->pid);
    snprintf(outcome->refusal, sizeof outcome->refusal, "process %u (%s): %s", process->pid,
             status.name, why);
    free(why);
}

#endif
