/* Gives each thread a stream, and takes it back for another when the thread exits. */
#include "recorder/core/process.h"

/* More spare streams than this give up their slots' memory. */
enum { WISPI_MAPPED_SPARES = 2 };

WISPI_PRIVATE void wispi_reset_stack(wispi_stream *stream)
{
    wispi_writer *writer = &stream->writer;
    wispi_leave_fiber(stream);
    if (stream->carries_scopes)
        wispi_set_carrying(stream, false);
    if (writer->stack && writer->stack != stream->first_frames)
        wispi_return_block(writer->stack, (writer->max_depth + 1) * sizeof *writer->stack);
    writer->stack = stream->first_frames;
    writer->stack[0].owner = 1;
    writer->max_depth = WISPI_FIRST_FRAMES - 1;
    writer->depth = writer->stack->skipped = 0;
    stream->calls.count = stream->calls.overflow = stream->calls.quick_count = 0;
}

WISPI_PRIVATE wispi_stream *wispi_new_stream(void)
{
    wispi_stream *stream = (wispi_stream *)wispi_allocate_unshared();
    if (stream) {
        stream->root = stream;
        wispi_reset_stack(stream);
    } else {
        wispi_warn_of_loss("no memory could be mapped");
    }
    return stream;
}

WISPI_INTERNAL wispi_stream *wispi_add_nested(wispi_stream *outer)
{
    wispi_stream *stream = wispi_new_stream();
    if (!stream)
        return NULL;
    stream->root = outer->root;
    stream->outer = outer;
    stream->recording = outer->recording;
    stream->max_calls = outer->max_calls;
    stream->writer.state = stream->ticket = 1;
    wispi_lock(); /* Whoever stops a sink follows these links. */
    outer->nested = stream;
    wispi_unlock();
    return stream;
}

WISPI_PRIVATE void wispi_move_to(wispi_stream *root, wispi_recording *recording)
{
    wispi_stream *stream;
    if (root->recording)
        wispi_release_recording(root->recording);
    if (recording)
        recording->users++;
    for (stream = root; stream; stream = stream->nested) {
        wispi_slot_unmap(&stream->slot);
        stream->slot.size = 0;
        stream->writer.chunk = NULL;
        stream->writer.cursor = stream->clock_offset = stream->own_ticks = 0;
        WISPI_STORE(&stream->writer.limit, 0u);
        WISPI_STORE(&stream->interrupted, 0u);
        stream->recording = recording;
    }
    root->next_slot.bytes = NULL;
    root->number = 0;
}

WISPI_INTERNAL void wispi_drop_spares(void)
{
    wispi_stream *stream;
    for (stream = wispi_process.unshared->spares; stream; stream = stream->next)
        wispi_move_to(stream, NULL);
}

WISPI_PRIVATE void wispi_close_thread(wispi_stream *root, wispi_closing how)
{
    wispi_stream *stream;
    wispi_settle(root);
    for (stream = root; stream; stream = stream->nested)
        wispi_close_chunk(stream, how);
}

WISPI_INTERNAL void wispi_finish_thread(wispi_recording *recording, uint32_t why)
{
    wispi_stream *stream = wispi_me.stream;
    bool keep_slot = why == WISPI_PROCESS_STOPPED && recording->from_environment;
    /* Under a signal handler, the event that it interrupted may yet go on in this slot. */
    if (!stream || stream->recording != recording || !wispi_me.was_idle)
        return;
    wispi_close_thread(stream, keep_slot ? WISPI_CLOSE_APPEND : WISPI_CLOSE_IN_PLACE);
    if (why == WISPI_PROCESS_EXITED)
        wispi_write_thread_end(stream);
}

WISPI_PRIVATE void wispi_retire(wispi_stream *root)
{
    wispi_unshared *unshared = wispi_process.unshared;
    wispi_stream *stream;
    *(root->previous ? &root->previous->next : &unshared->streams) = root->next;
    if (root->next)
        root->next->previous = root->previous;
    for (stream = root; stream; stream = stream->nested) {
        wispi_reset_stack(stream);
        if (unshared->spare_count >= WISPI_MAPPED_SPARES)
            wispi_slot_unmap(&stream->slot);
    }
    unshared->late_count -= root->late_thread != 0;
    root->late_thread = root->number = root->name_size = 0;
    root->has_order = false;
    root->next = unshared->spares;
    unshared->spares = root;
    unshared->spare_count++;
}

WISPI_PRIVATE void wispi_leave_ring(wispi_stream *root)
{
    wispi_stream *stream;
    wispi_give_up_segment(root->recording, &root->next_slot);
    for (stream = root; stream; stream = stream->nested)
        wispi_give_up_segment(root->recording, &stream->slot);
    wispi_end_owner(root->recording, root->owner);
}

/* Its state stays as it is, and matches no later ticket. */
WISPI_PRIVATE void wispi_take_back(wispi_stream *root, bool ends_now)
{
    if (root->recording == wispi_process.current && !WISPI_LOAD(&root->recording->was_truncated)) {
        wispi_close_thread(root, WISPI_CLOSE_APPEND);
        if (ends_now)
            wispi_write_thread_end(root);
        if (wispi_is_ring(root->recording))
            wispi_leave_ring(root);
    } else {
        wispi_move_to(root, NULL);
    }
    wispi_retire(root);
}

WISPI_PRIVATE uint64_t wispi_detach(void *subject, uintptr_t first, uintptr_t second)
{
    wispi_guard guard;
    (void)subject, (void)first, (void)second;
    if (!wispi_begin_locked(&guard))
        return false;
    wispi_me.has_exited = true;
    if (wispi_me.stream)
        wispi_take_back(wispi_me.stream, true);
    wispi_me.stream = NULL;
    wispi_end_locked(&guard);
    return true;
}

WISPI_PRIVATE void wispi_thread_exited(void)
{
    wispi_stream *stream = wispi_me.stream;
    if (stream && stream->fiber)
        wispi_host_switch_fiber(0);
    if (stream && stream->calls.count && (stream = wispi_enter(WISPI_TOKEN_NONE))) {
        wispi_end_calls(stream, 0, WISPI_ENDED_UNWOUND); /* Left by pthread_exit. */
        wispi_leave(stream);
    }
    if (!WISPI_LOAD(&wispi_process.confinements)) /* Its events are in the file as they are. */
        wispi_run_aside(wispi_detach, NULL, 0, 0);
}

WISPI_INTERNAL void wispi_expect_thread_exits(void)
{
    if (!wispi_process.watching_threads)
        wispi_os_on_thread_exit(wispi_thread_exited);
    wispi_process.watching_threads = true;
}

/* A signal handler or a last destructor may record after the thread's exit handler. */
WISPI_PRIVATE void wispi_take_back_late_streams(void)
{
    wispi_stream *stream, *next;
    for (stream = wispi_process.unshared->streams; stream; stream = next) {
        next = stream->next;
        if (stream->late_thread && wispi_os_thread_is_gone(stream->late_thread))
            wispi_take_back(stream, false);
    }
}

WISPI_PRIVATE wispi_stream *wispi_adopt_stream(void)
{
    wispi_unshared *unshared = wispi_process.unshared;
    wispi_stream *stream;
    if (unshared->late_count)
        wispi_take_back_late_streams();
    if ((stream = unshared->spares)) {
        unshared->spares = stream->next;
        unshared->spare_count--;
    } else if (!(stream = wispi_new_stream())) {
        return NULL;
    }
    /* Ticket 1 is what a cache holds before it is linked. */
    stream->ticket = stream->quick_ticket = (wispi_process.tickets += 2) + 1;
    stream->uses_fibers = false;
    stream->forgot_begins = wispi_me.missed_begins;
#ifdef WISPI_AGENT /* It hears of no thread's exit. */
    wispi_me.has_exited = true;
#endif
    stream->late_thread = wispi_me.has_exited ? wispi_os_thread_id() : 0;
    unshared->late_count += stream->late_thread != 0;
    stream->previous = NULL;
    stream->next = unshared->streams;
    if (stream->next)
        stream->next->previous = stream;
    unshared->streams = stream;
    wispi_os_watch_thread();
    return stream;
}

WISPI_PRIVATE void wispi_announce(wispi_stream *stream)
{
    wispi_recording *recording = stream->recording;
    wispi_builder name = wispi_build(stream->system_name, sizeof stream->system_name);
    wispi_os_thread_name(&name);
    stream->tid = wispi_os_thread_id();
    stream->number = ++recording->streams;
    stream->next_sequence = stream->closed_events = stream->rotated_events = stream->retry_at = 0;
    stream->owner = recording->owner ? wispi_add_owner(recording, recording->owner) : 0;
    WISPI_ADD(&recording->page->threads, 1u);
    wispi_describe_thread(stream);
}

WISPI_PRIVATE void wispi_prepare(wispi_stream *root, wispi_recording *recording)
{
    const wispi_call_limits *limits = &recording->page->calls;
    wispi_stream *stream;
    if (root->recording != recording)
        wispi_move_to(root, recording);
    else if (root->number) /* The next chunk will say that nothing is open. */
        wispi_close_thread(root, WISPI_CLOSE_APPEND);
    root->switch_ticket = 0;
    root->epoch = wispi_process.halts + 1;
    if (root->writer.depth || root->writer.stack->skipped || root->fiber)
        root->forgot_begins = true;
    for (stream = root; stream; stream = stream->nested) {
        wispi_reset_stack(stream);
        stream->max_calls = limits->max_depth ? limits->max_depth : UINT32_MAX;
    }
    root->max_quick_calls =
        wispi_uses_cpu_ticks(recording) && !limits->min_ticks ? root->max_calls : 0;
    if (!root->number)
        wispi_announce(root);
    WISPI_STORE(&root->writer.control, &recording->page->control);
    WISPI_STORE(&root->stopped, 0u);
}

WISPI_PRIVATE uint64_t wispi_attaching_side_task(void *subject, uintptr_t first, uintptr_t second)
{
    wispi_recording *recording;
    wispi_stream *stream = NULL;
    wispi_guard guard;
    (void)subject, (void)first, (void)second;
    if (!wispi_begin_locked(&guard))
        return 0;
    recording = wispi_session();
    if (recording && WISPI_LOAD(&wispi_process.awake)) {
        stream = wispi_me.stream;
        if (!stream || WISPI_LOAD(&stream->stopped)) {
            stream = wispi_me.stream = stream ? stream : wispi_adopt_stream();
            if (stream)
                wispi_prepare(stream, recording);
        }
    }
    wispi_end_locked(&guard);
    return (uintptr_t)stream;
}

WISPI_INTERNAL wispi_stream *wispi_attach(void)
{
    return (wispi_stream *)(uintptr_t)wispi_run_aside(wispi_attaching_side_task, NULL, 0, 0);
}

WISPI_PRIVATE bool wispi_count_as_missed(uint64_t events)
{
    wispi_shared_page *page = wispi_process.current ? wispi_process.current->page : NULL;
    bool counts = page && !(WISPI_LOAD(&page->control) & WISPI_CONTROL_PAUSED);
    if (counts)
        WISPI_ADD(&page->header.lost, events);
    wispi_me.missed_begins = true;
    return counts;
}

/* A confined recorder's recording cannot end, so it needs no lock. */
WISPI_INTERNAL WISPI_NOINLINE bool wispi_count_unattached(uint64_t events)
{
    wispi_guard guard;
    bool counts;
    if ((wispi_me.stream && wispi_me.stream->ticket) || wispi_me.is_aside ||
        !WISPI_ACQUIRE(&wispi_process.awake))
        return false;
    if (!wispi_begin_locked(&guard))
        return WISPI_LOAD(&wispi_process.confinements) && wispi_count_as_missed(events);
    counts = wispi_count_as_missed(events);
    wispi_end_locked(&guard);
    return counts;
}

WISPI_INTERNAL void wispi_host_link(wispi_thread_cache *cache)
{
    wispi_stream *stream = wispi_me.stream;
    if (stream && stream->ticket && !WISPI_LOAD(&stream->stopped) &&
        wispi_uses_cpu_ticks(stream->recording)) {
        cache->writer = &stream->writer;
        cache->ticket = stream->quick_ticket;
    }
}
