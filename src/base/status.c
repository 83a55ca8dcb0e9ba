#include "base/status.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>

static _Thread_local work_status *current;

bool set_error(work_status *status, const char *format, ...)
{
    if (atomic_exchange(&status->is_claimed, true))
        return false;
    va_list list;
    va_start(list, format);
    vsnprintf(status->message, sizeof status->message, format, list);
    va_end(list);
    status->is_failed = true;
    return false;
}

const char *error_of(const work_status *status)
{
    if (!status->is_claimed)
        return NULL;
    while (!status->is_failed) /* Another thread is writing the message. */
        sched_yield();
    return status->message;
}

work_status *work_for(work_status *status)
{
    work_status *before = current;
    current = status;
    return before;
}

work_status *current_work(void)
{
    return current;
}

void fail_on_error(const work_status *status)
{
    if (error_of(status))
        fail("%s", status->message);
}
