#include "capture/sampling/discovery.h"

#if CAN_UNWIND

#include "base/memory.h"
#include "capture/sampling/listed_code.h"

#include <stdlib.h>
#include <unistd.h>

enum { SECOND = 1000000000, MAX_NEW_IDS = 256, REST_PER_COST = 200 };

/* An orphan of a program that we started comes to us. */
static bool is_of_program(const sampling_session *session, const thread_status *status)
{
    if (status->pid == (uint32_t)getpid() || status->pid == session->helper)
        return false;
    return (status->pid == session->root && !session->tasks.last_number) ||
           process_with(&session->tasks, status->parent_pid) ||
           (!session->request.pid && status->parent_pid == (uint32_t)getpid());
}

/* Returns false if there is no such thread. */
static bool consider(sampling_session *session, uint32_t tid, uint64_t since_ns)
{
    thread_status status;
    if (task_with(&session->tasks, tid))
        return true;
    if (!read_status(tid, &status))
        return false;
    if (!status.has_memory)
        return true;
    sampled_process *process = process_with(&session->tasks, status.pid);
    if (!process && is_of_program(session, &status)) {
        process = new_process(status.pid, status.parent_pid,
                              process_with(&session->tasks, status.parent_pid));
        process->exec_mark = read_exec_mark(tid);
        process->space.count = 0;
        learn_program(process, status.name);
    }
    if (process)
        begin_task(&session->tasks, process, tid, status.name, since_ns);
    return true;
}

void find_all_tasks(sampling_session *session, uint64_t since_ns)
{
    wispi_array pids = {0}, tids = {0};
    *WISPI_PUSH(uint32_t, pids) = session->request.pid ? session->root : (uint32_t)getpid();
    if (!session->request.is_one_look)
        add_descendants(&pids);
    EACH (uint32_t, pid, pids)
        list_threads(*pid, &tids);
    EACH (uint32_t, tid, tids)
        consider(session, *tid, since_ns);
    wispi_array_free(&pids);
    wispi_array_free(&tids);
}

/* The file's last number is the last id that the kernel gave to any thread. */
static uint32_t read_last_id(const task_finder *finder)
{
    char text[128] = "";
    const char *last =
        pread(finder->counter, text, sizeof text - 1, 0) > 0 ? strrchr(text, ' ') : NULL;
    return last ? (uint32_t)strtoul(last, NULL, 10) : 0;
}

void open_task_finder(task_finder *finder, uint64_t since_ns)
{
    *finder = (task_finder){.counter = open_proc("loadavg"), .searched_ns = since_ns};
    finder->last_id = read_last_id(finder);
}

/* Ids wrap round, and a container may fake that file, so all of /proc is also searched at times. */
void find_new_tasks(task_finder *finder, sampling_session *session, uint64_t now)
{
    uint32_t first = finder->last_id + 1, last = finder->last_id = read_last_id(finder);
    uint64_t since_ns = finder->searched_ns;
    finder->searched_ns = now;
    EACH (uint32_t, id, finder->unseen)
        consider(session, *id, since_ns);
    finder->unseen.count = 0;
    if (last + 1 - first > MAX_NEW_IDS || now >= finder->full_search_ns) {
        find_all_tasks(session, since_ns);
        uint64_t cost = wispi_os_monotonic_ns() - now;
        finder->full_search_ns = now + WISPI_MAX(REST_PER_COST * cost, SECOND);
        return;
    }
    for (uint32_t id = first; id <= last; id++)
        if (!consider(session, id, since_ns))
            *WISPI_PUSH(uint32_t, finder->unseen) = id;
}

void close_task_finder(task_finder *finder)
{
    if (finder->counter >= 0)
        close(finder->counter);
    wispi_array_free(&finder->unseen);
}

#endif
