#include "preload/bridge.h"

#include <unistd.h>

typedef struct guarded_work {
    void (*run)(void *context);
    void *context;
} guarded_work;

static uint64_t do_work(void *subject, uintptr_t first, uintptr_t second)
{
    const guarded_work *work = subject;
    (void)first, (void)second;
    work->run(work->context);
    return true;
}

bool run_guarded(void (*work)(void *context), void *context)
{
    return wispi_run_guarded(do_work, &((guarded_work){work, context}), 0, 0);
}

bool run_aside(void (*work)(void *context), void *context)
{
    return wispi_run_aside(do_work, &((guarded_work){work, context}), 0, 0);
}

bool is_in_recorder(void)
{
    return wispi_me.guarded || wispi_me.is_aside;
}

bool try_system_calls(void)
{
    return wispi_try_system_calls();
}

void end_system_calls(void)
{
    wispi_end_system_calls();
}

/* A thread that may not read the clock stays as if behind a guard, where events are ignored. */
void confine_recorder(bool binds_all_threads, bool forbids_clock)
{
    int host_errno = errno;
    wispi_confine(binds_all_threads);
    errno = host_errno;
    if (!forbids_clock)
        return;
    wispi_me.guarded = true;
    if (wispi_me.stream)
        WISPI_STORE(&wispi_me.stream->writer.state, (uintptr_t)2);
    if (is_recording())
        note_gap(WISPI_GAP_CONFINED);
}

void release_recorder(bool forbade_clock)
{
    if (forbade_clock && wispi_me.stream)
        wispi_leave(wispi_me.stream);
    wispi_me.guarded = wispi_me.guarded && !forbade_clock;
    WISPI_ADD(&wispi_process.confinements, UINT32_MAX);
}

void start_recorder(void)
{
    wispi_find_host();
}

bool is_recording(void)
{
    const wispi_recording *recording = WISPI_LOAD(&wispi_process.current);
    return wispi_process.from_environment.path && recording && recording->from_environment;
}

void rename_recorded_thread(uint64_t tid, const char *name)
{
    wispi_guard guard;
    if (!wispi_begin_locked(&guard))
        return;
    if (wispi_process.current && wispi_process.unshared->joined &&
        !WISPI_LOAD(&wispi_process.current->was_truncated))
        for (wispi_stream *root = wispi_process.unshared->streams; root; root = root->next)
            if (root->tid == tid && root->recording == wispi_process.current)
                wispi_note_system_name(root, name);
    wispi_end_locked(&guard);
}

bool wants_probes(void)
{
    return wispi_process.current->page->probes.wanted;
}

bool is_only_recorder(void)
{
    return WISPI_LOAD(&wispi_process.copies) == 1;
}

bool is_probe_wanted(uint32_t probe)
{
    return is_recording() && wispi_process.current->page->probes.wanted & probe;
}

bool is_sampled(void)
{
    return WISPI_LOAD(&wispi_process.current->page->header.gaps) & WISPI_GAP_UNSAMPLED;
}

void note_gap(uint32_t gap)
{
    wispi_note_gap(wispi_process.current->page, gap);
}

int last_trace_handle(void)
{
    return WISPI_LOAD(&wispi_process.current->file.handle);
}

bool is_trace(int handle)
{
    return wispi_is_this_file(&wispi_process.current->file, handle);
}

int trace_handle(void)
{
    int handle;
    return wispi_file_handle(&wispi_process.current->file, &handle) ? WISPI_NO_FILE : handle;
}

/* Only access leaves out the capabilities that exec will drop, and only open heeds Landlock. */
bool is_trace_at_path(void)
{
    const char *path = wispi_process.current->file.path;
    int handle = access(path, R_OK | W_OK) ? -1 : open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    bool is_there = handle >= 0 && is_trace(handle);
    if (handle >= 0)
        close(handle);
    return is_there;
}

bool is_readable(const void *bytes, size_t size)
{
    uintptr_t page = (uintptr_t)bytes & ~(uintptr_t)(WISPI_PAGE - 1);
    while (page && page < (uintptr_t)bytes + size && wispi_os_is_readable(page))
        page += WISPI_PAGE;
    return page && page >= (uintptr_t)bytes + size;
}

void note_escape(uint32_t gap, const char *program, const char *why)
{
    char bytes[WISPI_MAX_PATH];
    wispi_builder key = wispi_build(bytes, sizeof bytes);
    note_gap(gap);
    wispi_add(&key, WISPI_ESCAPE_FACT);
    wispi_add(&key, program);
    wispi_value site[] = {wispi_uint(WISPI_SITE_PROBE), wispi_uint(0), wispi_text(bytes, key.size)};
    wispi_value label[] = {wispi_text(NULL, 0), wispi_text(why, strlen(why))};
    if (!wispi_lock())
        return;
    wispi_recording *recording = wispi_session();
    uint32_t id = ++wispi_process.sites;
    if (recording && wispi_write_name(recording, WISPI_SITE, id, site, WISPI_COUNT(site)))
        wispi_write_name(recording, WISPI_INFO, id, label, WISPI_COUNT(label));
    wispi_unlock();
}

bool release_faults(void)
{
    return wispi_os_release_faults();
}

void catch_faults(void)
{
    wispi_expect_truncation();
}
