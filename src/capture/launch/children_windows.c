#include "base/win32.h"
#include "capture/launch/children.h"

#ifdef _WIN32

#include "base/message.h"
#include "capture/launch/program.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static HANDLE child, job;
static atomic_bool told_to_stop;

/* The console sends these to the program too. */
static BOOL WINAPI note_interrupt(DWORD event)
{
    told_to_stop = true;
    return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
}

/* It starts suspended, so that nothing it starts is outside the job. */
uint64_t start_program(const char *path, char **command, bool adopts_orphans, exec_notice notice)
{
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_BREAKAWAY_OK};
    PROCESS_INFORMATION started;
    (void)notice;
    if (!spawn(path, command, NULL, CREATE_SUSPENDED, &started)) {
        say("cannot run %s: %s", path, strerror(errno));
        exit(EXIT_CANNOT_RUN);
    }
    child = started.hProcess;
    job = adopts_orphans ? CreateJobObjectA(NULL, NULL) : NULL;
    if (adopts_orphans &&
        !(SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits) &&
          AssignProcessToJobObject(job, child)))
        say("warning: Windows will not say what %s starts, so recording ends with it", path);
    SetConsoleCtrlHandler(note_interrupt, TRUE);
    give_console_back();
    ResumeThread(started.hThread);
    CloseHandle(started.hThread);
    return started.dwProcessId;
}

program_end wait_for_program(const char *path)
{
    DWORD status = 0;
    if (WaitForSingleObject(child, INFINITE) || !GetExitCodeProcess(child, &status))
        fail("cannot wait for %s: Windows error %lu", path, GetLastError());
    CloseHandle(child);
    take_console();
    program_end end = {.status = status};
    if (status == CONTROL_C_EXIT)
        snprintf(end.cause, sizeof end.cause, "was ended by Ctrl-C");
    else if (status >> 28 == 0xc) /* How Windows marks its own errors. */
        snprintf(end.cause, sizeof end.cause, "was ended by exception 0x%lX", status);
    return end;
}

void leave_child_signals(void)
{
}

uint32_t own_helper(void)
{
    return 0;
}

bool has_orphans(int trace)
{
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION counts;
    (void)trace;
    return job &&
           QueryInformationJobObject(job, JobObjectBasicAccountingInformation, &counts,
                                     sizeof counts, NULL) &&
           counts.ActiveProcesses;
}

bool was_told_to_stop(void)
{
    return told_to_stop;
}

#endif
