/* Keeps the recorder's slow work safe from signals, cancellation, forks and itself. */
#include "recorder/core/process.h"

#ifndef WISPI_SINGLE_HEADER
wispi_process_state wispi_process;
WISPI_COPY_LOCAL wispi_thread_state wispi_my_state;
#endif

WISPI_INTERNAL bool wispi_raise_guard(wispi_guard *guard)
{
    enum { neither_ticket_nor_position = 2 };
    guard->has_masked = !wispi_me.is_aside;
    if (guard->has_masked) {
        if (!wispi_begin_system_calls())
            return false;
        wispi_os_raise_signal_mask(&guard->signal_mask);
    }
    wispi_me.guarded = true;
    if (wispi_me.stream && !wispi_me.stream->ticket) {
        wispi_me.stream = NULL;
        wispi_me.missed_begins = true;
    }
    guard->stream = wispi_me.stream;
    guard->state = 0;
    if (guard->stream) {
        guard->state = WISPI_LOAD(&guard->stream->writer.state);
        WISPI_STORE(&guard->stream->writer.state, (uintptr_t)neither_ticket_nor_position);
    }
    wispi_me.was_idle = guard->state & 1;
    return true;
}

WISPI_INTERNAL void wispi_lower_guard(wispi_guard *guard)
{
    if (wispi_me.stream)
        WISPI_RELEASE(&wispi_me.stream->writer.state,
                      guard->stream == wispi_me.stream && !(guard->state & 1)
                          ? guard->state
                          : wispi_me.stream->ticket);
    wispi_me.guarded = false;
    if (guard->has_masked) {
        wispi_os_lower_signal_mask(&guard->signal_mask);
        wispi_end_system_calls();
    }
}

WISPI_PRIVATE void wispi_wipe_by_hand(void)
{
    if (wispi_process.unshared)
        memset(wispi_process.unshared, 0, sizeof *wispi_process.unshared);
    if (wispi_me.stream)
        memset(wispi_me.stream, 0, sizeof *wispi_me.stream);
}

/* The system's wiping also covers _Fork and clone, which run no handlers. */
WISPI_INTERNAL void *wispi_allocate_unshared(void)
{
    static uint32_t wiping_by_hand;
    void *page = wispi_os_allocate(WISPI_PAGE);
    if (page && !WISPI_LOAD(&wiping_by_hand) && !wispi_os_wipe_on_fork(page, WISPI_PAGE) &&
        !WISPI_SWAP(&wiping_by_hand, 1u))
        wispi_os_after_fork(wispi_wipe_by_hand);
    return page;
}

WISPI_INTERNAL bool wispi_lock(void)
{
    wispi_unshared *unshared = WISPI_ACQUIRE(&wispi_process.unshared);
    uint32_t attempts = 0;
    if (!unshared) {
        wispi_unshared *fresh = (wispi_unshared *)wispi_allocate_unshared();
        if (!fresh)
            return false;
        if (WISPI_CAS(&wispi_process.unshared, &unshared, fresh))
            unshared = fresh;
        else
            wispi_os_free(fresh, WISPI_PAGE);
    }
    while (WISPI_SWAP(&unshared->lock, 1u) && wispi_os_await_holder(attempts++))
        continue;
    return true;
}

WISPI_INTERNAL void wispi_unlock(void)
{
    WISPI_RELEASE(&wispi_process.unshared->lock, 0u);
}

WISPI_INTERNAL bool wispi_begin_locked(wispi_guard *guard)
{
    static uint32_t warned;
    if (wispi_me.guarded || !wispi_raise_guard(guard))
        return false;
    if (wispi_lock()) {
        wispi_still_has_file(wispi_process.current);
        return true;
    }
    if (!WISPI_SWAP(&warned, 1u))
        wispi_warn("cannot record: no memory could be mapped", NULL, NULL, NULL);
    wispi_lower_guard(guard);
    return false;
}

WISPI_INTERNAL void wispi_end_locked(wispi_guard *guard)
{
    wispi_unlock();
    wispi_lower_guard(guard);
}
