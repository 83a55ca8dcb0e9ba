/* Puts the agent into a process, gives it errands, and takes it out again. */
#include "base/memory.h"
#include "capture/patching/available.h"

#if CAN_INJECT

#include "base/system.h"
#include "capture/injection/host_process.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SHORT_DESK = offsetof(agent_desk, trace_path) };

static bool is_in_agent(const void *context, uint64_t address)
{
    const host_process *host = context;
    return address - host->stub < STUB_SIZE ||
           (host->agent && address - host->agent < host->image->size);
}

/* A thread that is in the agent may hold its lock. */
static borrowed_thread borrow(host_process *host)
{
    borrowed_thread thread = {.stub = host->stub};
    thread.error = pause_one_thread(&host->pause, (hazard){is_in_agent, host}, &thread.held);
    char byte;
    if (!thread.error && read_at(host->memory, host->stub, &byte, 1) != 1)
        thread.error = ESRCH;
    if (!thread.error && !write_stub(host->memory, host->stub))
        thread.error = EROFS;
    return thread;
}

bool read_desk(const host_process *host, agent_desk *desk, size_t size)
{
    char ours[512], theirs[sizeof ours]; /* These have its build id. */
    return read_at(host->image->handle, 0, ours, sizeof ours) == sizeof ours &&
           read_at(host->memory, host->agent, theirs, sizeof theirs) == sizeof theirs &&
           !memcmp(ours, theirs, sizeof ours) &&
           read_at(host->memory, host->agent + host->image->desk, desk, size) == (int64_t)size;
}

/* The agent's last page is for our own use. */
static uint64_t scratch_of(const host_process *host)
{
    return host->agent + host->image->size;
}

static void send_errand(host_process *host, borrowed_thread *thread, agent_desk *desk, size_t size)
{
    uint64_t address = host->agent + host->image->desk;
    desk->has_succeeded = false;
    if (!thread->error && write_at(host->memory, address, desk, size) != (int64_t)size)
        thread->error = ESRCH;
    call_function(thread, host->agent + host->image->entry);
    if (!thread->error)
        read_at(host->memory, address, desk, SHORT_DESK);
}

const char *run_errand(host_process *host, agent_desk *desk, int plan)
{
    borrowed_thread thread = borrow(host);
    if (!thread.error && desk->errand == ERRAND_PLACE)
        desk->handle = give_handle(&thread, scratch_of(host), plan);
    send_errand(host, &thread, desk, SHORT_DESK);
    return thread.error ? describe_error(host, thread.error) : NULL;
}

/* glibc and musl each have a thread's id at a place of their own, after a pointer to itself. */
static uint32_t find_id_offset(const thread_stop *stop)
{
    enum { OF_GLIBC = 0x2d0, OF_MUSL = 0x30 };
    uint32_t words[256] = {0}, offset = 0;
    uint64_t self = 0;
    thread_status status;
    read_memory(stop->tid, stop->registers.fs_base, words, sizeof words);
    memcpy(&self, words, sizeof self);
    if (!self || self != stop->registers.fs_base || !read_status(stop->tid, &status))
        return 0;
    for (uint32_t at = sizeof words; (at -= (uint32_t)sizeof *words);)
        if (words[at / sizeof *words] == status.own_tid && offset != OF_GLIBC && offset != OF_MUSL)
            offset = at;
    return offset;
}

static void map_image(host_process *host, borrowed_thread *thread)
{
    const agent_image *image = host->image;
    int handle = give_handle(thread, scratch_of(host), image->handle);
    EACH (const Elf64_Phdr, segment, image->segments) {
        uint64_t before = segment->p_vaddr % WISPI_PAGE, at = host->agent + segment->p_vaddr;
        if (!(segment->p_flags & PF_W)) {
            CALL_IN(thread, mmap, at - before, before + segment->p_filesz,
                    segment->p_flags & PF_X ? PROT_READ | PROT_EXEC : PROT_READ,
                    MAP_PRIVATE | MAP_FIXED, (uint64_t)handle, segment->p_offset - before);
            continue;
        }
        char *bytes = allocate(1, segment->p_filesz);
        read_at(image->handle, segment->p_offset, bytes, segment->p_filesz);
        write_at(host->memory, at, bytes, segment->p_filesz);
        free(bytes);
    }
    borrowed_thread anyway = {thread->held, host->stub, thread->held->is_stopped ? 0 : ESRCH};
    if (handle >= 0)
        CALL_IN(&anyway, close, (uint64_t)handle);
}

static void unmap_image(host_process *host)
{
    borrowed_thread thread = borrow(host);
    CALL_IN(&thread, munmap, host->agent, host->image->size + WISPI_PAGE);
    host->agent = 0;
    if (!thread.error)
        erase_stub(host->memory, host->stub);
}

/* The process gets an opening of its own, since our lock on ours tells that we are alive. */
static void join_trace(host_process *host, borrowed_thread *thread, const wispi_file *file,
                       agent_desk *desk)
{
    int trace = open(file->alias, O_RDWR | O_CLOEXEC);
    desk->trace_id = file->id;
    desk->handle = thread->error ? -1 : give_handle(thread, scratch_of(host), trace);
    snprintf(desk->trace_path, sizeof desk->trace_path, "%s", getenv("WISP_OUT"));
    snprintf(desk->trace_alias, sizeof desk->trace_alias, "%s", file->alias);
    close(trace);
    send_errand(host, thread, desk, sizeof *desk);
}

const char *inject_agent(host_process *host, const wispi_recording *recording, uint32_t id_offset,
                         bool is_attached)
{
    borrowed_thread thread = borrow(host);
    if (thread.error)
        return describe_error(host, thread.error);
    agent_desk desk = {ERRAND_ARRIVE, .is_attached = is_attached,
                       .id_offset = id_offset ? id_offset : find_id_offset(&thread.held->stop)};
    int64_t start =
        !desk.id_offset
            ? -1
            : CALL_IN(&thread, mmap, 0, host->image->size + WISPI_PAGE, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, UINT64_MAX, 0);
    if (start == -1) {
        if (thread.held->is_stopped)
            erase_stub(host->memory, host->stub);
        return thread.error ? describe_error(host, thread.error)
                            : "has threads that are neither glibc's nor musl's";
    }
    host->agent = (uint64_t)start;
    map_image(host, &thread);
    join_trace(host, &thread, &recording->file, &desk);
    if (!desk.has_succeeded && thread.held->is_stopped)
        unmap_image(host);
    return thread.error         ? describe_error(host, thread.error)
           : desk.has_succeeded ? NULL
                                : "could not map the trace";
}

typedef struct departure {
    const host_process *host;
    wispi_array modules;
} departure;

static bool is_in_our_code(const void *context, uint64_t address)
{
    const departure *self = context;
    EACH (const live_module, module, self->modules)
        if (address - (uintptr_t)module->placed.plan < module->plan->code_end)
            return true;
    return is_in_agent(self->host, address);
}

/* Code that equals its file again can share the file's pages again. */
static bool equals_file(const host_process *host, const process_mapping *mapping)
{
    enum { STEP = 1 << 16 };
    static char ours[STEP], theirs[STEP];
    struct stat status;
    int handle = open_mapped_file(host->tid, mapping);
    bool is_equal = handle >= 0 && !fstat(handle, &status) && status.st_ino == mapping->inode;
    for (uint64_t at = mapping->start; is_equal && at < mapping->end; at += STEP) {
        int64_t size = read_at(handle, mapping->file_offset + at - mapping->start, theirs,
                               WISPI_MIN(STEP, mapping->end - at));
        is_equal = size > 0 && read_at(host->memory, at, ours, (size_t)size) == size &&
                   !memcmp(ours, theirs, (size_t)size);
    }
    if (handle >= 0)
        close(handle);
    return is_equal;
}

static void share_code_again(host_process *host, const wispi_array *modules)
{
    wispi_array equal = {0};
    resume_process(&host->pause);
    EACH (const process_mapping, mapping, host->code) {
        bool was_patched = false;
        EACH (const live_module, module, *modules)
            was_patched |= !module->has_failed && module->start < mapping->end &&
                           mapping->start < module->start + module->size;
        if (was_patched && equals_file(host, mapping))
            *WISPI_PUSH(process_mapping, equal) = *mapping;
    }
    borrowed_thread thread = {
        .error = equal.count ? pause_and_survey(host, (hazard){is_in_agent, host}) : ESRCH};
    uint64_t resumptions = host->pause.resumptions;
    thread = thread.error ? thread : borrow(host);
    EACH (const process_mapping, mapping, host->code) {
        EACH (const process_mapping, known, equal)
            if (host->pause.resumptions == resumptions && known->start == mapping->start &&
                known->end == mapping->end && known->inode == mapping->inode)
                CALL_IN(&thread, madvise, mapping->start, mapping->end - mapping->start,
                        MADV_DONTNEED);
    }
    wispi_array_free(&equal);
}

/* A thread may still be on the last errand of a `wisp record` that was killed. */
const char *remove_abandoned_agent(host_process *host)
{
    agent_desk desk;
    int error = pause_process(&host->pause, (hazard){is_in_agent, host});
    if (error || !survey_host(host))
        return describe_error(host, error ? error : ESRCH);
    if (host->agent && read_desk(host, &desk, SHORT_DESK) && desk.has_arrived && !desk.is_attached)
        return "was started by another `wisp record --calls`";
    const char *why = host->agent ? remove_agent(host) : NULL;
    return why || !host->agent ? why : "still has the agent of an earlier recording in it";
}

/* A thread in the allocator has its way back through the agent. */
static bool depart(host_process *host, agent_desk *desk, hazard avoided)
{
    enum { TRIES = 50, REST_MS = 2 };
    desk->errand = ERRAND_DEPART;
    for (int tries = 0; tries < TRIES; tries++) {
        if (pause_process(&host->pause, avoided) || run_errand(host, desk, -1))
            return false;
        if (!desk->is_busy)
            return desk->has_succeeded;
        resume_process(&host->pause);
        sleep_ms(REST_MS);
    }
    return false;
}

/* Under a filter that came meanwhile, the agent is already still, and its code stays mapped. */
const char *remove_agent(host_process *host)
{
    departure self = {.host = host};
    agent_desk desk;
    if (!read_desk(host, &desk, SHORT_DESK))
        return "has the agent of another build of Wisp in it";
    bool may_call = !check_filters(host);
    desk.errand = ERRAND_STOP;
    const char *why = may_call && desk.has_arrived ? run_errand(host, &desk, -1) : NULL;
    resume_process(&host->pause);
    if (why || !survey_host(host))
        return why;
    read_live_modules(host, 0, &self.modules);
    int error = change_code(host, &self.modules, true);
    if (!error && may_call && !pause_process(&host->pause, (hazard){is_in_our_code, &self})) {
        share_code_again(host, &self.modules);
        if (!desk.has_arrived || depart(host, &desk, (hazard){is_in_our_code, &self}))
            unmap_image(host);
    }
    free_live_modules(&self.modules);
    return error && error != ESRCH ? describe_error(host, error) : NULL;
}

#endif
