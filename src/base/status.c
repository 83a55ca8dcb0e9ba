#include "base/status.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>

static _Thread_local work_status *current;

__attribute__((format(printf, 2, 0))) static void keep_first(work_status *status,
                                                             const char *format, va_list list)
{
    if (atomic_exchange(&status->is_claimed, true))
        return;
    vsnprintf(status->message, sizeof status->message, format, list);
    status->is_failed = true;
}

bool set_error(work_status *status, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    keep_first(status, format, list);
    va_end(list);
    return false;
}

void set_current_error(const char *format, ...)
{
    work_status fatal = {0};
    va_list list;
    va_start(list, format);
    keep_first(current ? current : &fatal, format, list);
    va_end(list);
    fail_on_error(&fatal);
}

bool should_current_stop(void)
{
    return current && should_stop(current);
}

bool is_current_quiet(void)
{
    return current && current->is_quiet;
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
