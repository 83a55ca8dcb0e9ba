/* Under a seccomp filter, one system call of ours could get the program killed. A confined recorder
 * makes none: it fills the slots that it has, and counts the rest as lost. */
#include "recorder/core/process.h"

WISPI_INTERNAL bool wispi_try_system_calls(void)
{
    WISPI_ADD(&wispi_process.in_system, 1u);
    if (WISPI_LIKELY(!WISPI_ADD(&wispi_process.confinements, 0u)))
        return true;
    wispi_end_system_calls();
    return false;
}

WISPI_INTERNAL bool wispi_begin_system_calls(void)
{
    if (WISPI_LIKELY(wispi_try_system_calls()))
        return true;
    if (WISPI_ACQUIRE(&wispi_process.awake))
        wispi_note_gap(wispi_process.current->page, WISPI_GAP_CONFINED);
    return false;
}

WISPI_INTERNAL void wispi_end_system_calls(void)
{
    WISPI_ADD(&wispi_process.in_system, UINT32_MAX);
}

WISPI_INTERNAL bool wispi_is_readable(uintptr_t address)
{
    bool is_readable;
    if (!wispi_begin_system_calls())
        return false;
    is_readable = wispi_os_is_readable(address);
    wispi_end_system_calls();
    return is_readable;
}

WISPI_INTERNAL wispi_stack_range wispi_signal_stack_range(void)
{
    wispi_stack_range range = {0, 0};
    if (wispi_try_system_calls()) {
        range = wispi_os_signal_stack();
        wispi_end_system_calls();
    }
    return range;
}

/* The wait has an end, since a forked child inherits the count of its parent's other threads. */
WISPI_INTERNAL void wispi_confine(bool binds_all_threads)
{
    enum { max_waits = 20000 };
    uint32_t attempts = 0;
    bool may_wait = WISPI_ADD(&wispi_process.confinements, 1u) == 1 && binds_all_threads;
    while (may_wait && WISPI_ADD(&wispi_process.in_system, 0u) && attempts < max_waits)
        wispi_os_wait(attempts++);
}
