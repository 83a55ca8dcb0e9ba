#include "capture/injection/attachment.h"

#include "base/memory.h"
#include "capture/patching/available.h"

bool can_inject(void)
{
    return CAN_INJECT;
}

#if CAN_INJECT

#include "base/message.h"
#include "capture/injection/host_process.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SECOND = 1000000000, LOOK_NS = SECOND / 10, REST_PER_COST = 20 };

struct attachment {
    agent_image image;
    metadata_writer *writer;
    patch_work work;
    wispi_array hosts; /* host_process * */
    wispi_map files;
    size_t next_host; /* In a look that is under way, plus one. */
    wispi_strings told;
    bool has_begun;
    process_pause child;
    uint64_t next_look_ns, longest_pause_ns;
};

static void tell_of_failure(void *context, const char *what, const char *why)
{
    attachment *self = context;
    size_t before = self->told.ends.count;
    if (strcmp(why, "has ended") != 0 && wispi_intern(&self->told, wispi_c_string(what)) == before)
        store_escape(self->writer, wispi_c_string(what), why);
}

attachment *open_attachment(const char *agent, module_shelf *shelf, metadata_writer *writer)
{
    attachment *self = allocate(1, sizeof *self);
    *self = (attachment){.writer = writer,
                         .work = {shelf, FOR_AGENT, tell_of_failure, self, &self->files}};
    if (open_agent_image(&self->image, agent))
        return self;
    close_attachment(self);
    return NULL;
}

static void drop_host(attachment *self, size_t index)
{
    host_process **place = WISPI_AT(host_process *, self->hosts, index), *host = *place;
    close_host(host);
    self->longest_pause_ns = WISPI_MAX(self->longest_pause_ns, host->pause.longest_ns);
    free(host);
    memmove(place, place + 1, (--self->hosts.count - index) * sizeof(host_process *));
}

void close_attachment(attachment *self)
{
    if (!self)
        return;
    while (self->hosts.count)
        drop_host(self, 0);
    wispi_array_free(&self->hosts);
    wispi_strings_free(&self->told);
    wispi_map_free(&self->files);
    close_agent_image(&self->image);
    free(self);
}

static bool has_our_agent(const attachment *self, const host_process *host)
{
    agent_desk desk;
    return host->agent && self->writer->recording &&
           read_desk(host, &desk, offsetof(agent_desk, trace_path)) &&
           desk.trace_id == self->writer->recording->file.id;
}

static const char *add_host(attachment *self, uint32_t pid)
{
    host_process *host = *WISPI_PUSH(host_process *, self->hosts) = allocate(1, sizeof *host);
    const char *why = open_host(host, pid, &self->image);
    if (!why && has_our_agent(self, host)) {
        settle_inherited_code(host);
    } else if (!why) {
        why = check_filters(host);
        why = why || !host->agent ? why : remove_abandoned_agent(host);
    }
    resume_process(&host->pause);
    host->is_given_up = why;
    return why;
}

/* A static program has its C library inside, and no loader beside it. */
static plan_reader reader_for(const host_process *host)
{
    EACH (const process_mapping, mapping, host->code)
        if (!strncmp(wispi_file_name(wispi_c_string(mapping->path)).bytes, "ld-", 3))
            return FOR_AGENT;
    return FOR_AGENT_IN_STATIC;
}

static void ignore_failure(void *context, const char *what, const char *why)
{
    (void)context, (void)what, (void)why;
}

const char *prepare_attachment(attachment *self, uint32_t pid)
{
    const char *why = add_host(self, pid);
    host_process *host = *WISPI_AT(host_process *, self->hosts, 0);
    wispi_array found = {0};
    if (why || !survey_host(host))
        return why ? why : "has ended";
    plan_new_code(
        host, &(patch_work){self->work.shelf, reader_for(host), ignore_failure, NULL, &self->files},
        &found);
    wispi_array_free(&found);
    wispi_map_free(&host->settled);
    return NULL;
}

static const char *patch_host(attachment *self, host_process *host, uint32_t id_offset)
{
    wispi_array found = {0};
    const char *why = NULL;
    self->work.reader = reader_for(host);
    size_t count = plan_new_code(host, &self->work, &found);
    if (count)
        why = check_filters(host);
    if (count && !why && !host->agent)
        why = inject_agent(host, self->writer->recording, id_offset, !host->pause.is_kept);
    resume_process(&host->pause);
    if (!why && self->work.shelf->probes & WISPI_PROBE_HEAP)
        list_modules(host, &self->work);
    if (count && !why)
        patch_new_code(host, &self->work, &found);
    else if (!why && found.count) /* They are only to be watched, once there is more. */
        wispi_map_free(&host->settled);
    wispi_array_free(&found);
    host->is_given_up = why;
    return why;
}

static void tell_of_process(attachment *self, uint32_t pid, const char *why)
{
    thread_status status;
    char *name =
        why && read_status(pid, &status) ? format_text("process %u (%s)", pid, status.name) : NULL;
    if (name)
        tell_of_failure(self, name, why);
    free(name);
}

/* The child of a vfork has its parent's memory, where all is done already. */
static bool shares_memory(uint32_t pid)
{
    enum { COMPARE_MEMORY = 1 };
    thread_status status;
    return !read_status(pid, &status) ||
           !syscall(SYS_kcmp, pid, status.parent_pid, COMPARE_MEMORY, 0, 0);
}

/* One that has become another program is a new host. Returns how many were added. */
static size_t find_hosts(attachment *self, bool wants_all)
{
    wispi_array pids = {0};
    wispi_map known = {0};
    size_t added = 0;
    EACH (host_process *, host, self->hosts)
        *WISPI_PUSH(uint32_t, pids) = (*host)->pause.pid;
    for (size_t i = self->hosts.count; i--;) {
        host_process *host = *WISPI_AT(host_process *, self->hosts, i);
        if (host->memory < 0 ? !shares_memory(host->pause.pid) : survey_host(host))
            *wispi_map_at(&known, host->pause.pid) = true;
        else
            drop_host(self, i);
    }
    add_descendants(&pids);
    EACH (uint32_t, pid, pids) {
        thread_status status;
        if (wispi_map_get(&known, *pid) || shares_memory(*pid) || !read_status(*pid, &status))
            continue;
        *wispi_map_at(&known, *pid) = true;
        const char *why = add_host(self, *pid);
        if (why && !strcmp(why, "has ended"))
            drop_host(self, self->hosts.count - 1);
        else
            added++;
        if (wants_all)
            tell_of_process(self, *pid, why);
    }
    wispi_array_free(&pids);
    wispi_map_free(&known);
    return added;
}

/* It returns after each process that took long, so that the recording ends on time. */
bool tend_attachment(attachment *self)
{
    uint64_t began_ns = wispi_os_monotonic_ns();
    EACH (host_process *, host, self->hosts)
        resume_process(&(*host)->pause);
    if (!self->next_host && began_ns < self->next_look_ns)
        return true;
    if (!self->next_host) {
        find_hosts(self, true);
        self->next_host = 1;
        self->next_look_ns =
            began_ns +
            WISPI_MAX(LOOK_NS,
                      REST_PER_COST * WISPI_MIN(wispi_os_monotonic_ns() - began_ns, LOOK_NS));
    }
    while (self->next_host <= self->hosts.count) {
        host_process *host = *WISPI_AT(host_process *, self->hosts, self->next_host++ - 1);
        if (!host->is_given_up && survey_host(host))
            tell_of_process(self, host->pause.pid, patch_host(self, host, 0));
        if (self->has_begun && wispi_os_monotonic_ns() - began_ns > LOOK_NS / 10)
            return true;
    }
    self->next_host = 0;
    self->has_begun = true;
    return self->hosts.count;
}

void list_hosts(const attachment *self, wispi_array *pids)
{
    EACH (host_process *, host, self->hosts)
        if ((*host)->memory >= 0 && has_our_agent(self, *host))
            *WISPI_PUSH(uint32_t, *pids) = (*host)->pause.pid;
}

/* A child that was forked meanwhile has the patches too. Parents come first, so that ends. */
uint64_t leave_attachment(attachment *self)
{
    enum { MAX_ROUNDS = 8 };
    wispi_map left = {0};
    bool has_left_any = true;
    for (int round = 0; round < MAX_ROUNDS && has_left_any; round++) {
        has_left_any = false;
        if (round)
            find_hosts(self, false);
        EACH (host_process *, each, self->hosts) {
            host_process *host = *each;
            if (host->memory < 0 || wispi_map_get(&left, host->pause.pid) || !survey_host(host) ||
                !has_our_agent(self, host))
                continue;
            const char *why = remove_agent(host);
            resume_process(&host->pause);
            if (why && strcmp(why, "has ended") != 0)
                say("warning: process %u keeps some patches, which do no harm: it %s",
                    host->pause.pid, why);
            *wispi_map_at(&left, host->pause.pid) = has_left_any = true;
        }
        has_left_any |= !round;
    }
    wispi_map_free(&left);
    while (self->hosts.count)
        drop_host(self, 0);
    return self->longest_pause_ns;
}

void hold_child(attachment *self, uint32_t pid)
{
    held_thread *thread;
    self->child = (process_pause){.pid = pid};
    pause_one_thread(&self->child, (hazard){0}, &thread);
}

/* The probes need the thread's pointer, and its id in the record there. Both C libraries set these
 * first of all. glibc names the place of the id to the kernel, and musl's is fixed. */
static uint32_t run_until_ready(held_thread *thread)
{
    enum { MAX_STOPS = 128, LONGEST_RECORD = 1024, OF_MUSL = 0x30, PATIENCE_S = 5 };
    const struct user_regs_struct *all = &thread->stop.registers;
    uint64_t end_ns = wispi_os_monotonic_ns() + (uint64_t)PATIENCE_S * SECOND;
    bool has_started = false, has_pointer = false;
    for (int stops = 0; stops < MAX_STOPS && !run_to_call(thread, end_ns); stops++) {
        if ((int64_t)all->rax == -ENOSYS) /* The call is only beginning. */
            continue;
        if (has_pointer) {
            uint64_t offset = all->rdi - all->fs_base;
            return all->orig_rax == SYS_set_tid_address && offset < LONGEST_RECORD
                       ? (uint32_t)offset
                       : OF_MUSL;
        }
        has_pointer = has_started && all->fs_base;
        has_started |= all->orig_rax == SYS_execve && !all->rax;
    }
    return 0;
}

const char *patch_child(attachment *self, uint32_t pid)
{
    held_thread *thread = self->child.threads.items;
    uint32_t id_offset =
        self->child.threads.count && thread->is_stopped ? run_until_ready(thread) : 0;
    bool was_held = self->child.threads.count;
    host_process host;
    const char *why = open_host(&host, pid, &self->image);
    host.pause = self->child;
    host.pause.is_kept = true;
    if (!why && !id_offset)
        why = was_held ? "sets up no thread of glibc or musl" : describe_error(&host, EPERM);
    why = why ? why : patch_host(self, &host, id_offset);
    if (!why && host.agent)
        erase_stub(host.memory, host.stub);
    close_host(&host);
    return why;
}

#else

/* `wisp record` asks first. */

attachment *open_attachment(const char *agent, module_shelf *shelf, metadata_writer *writer)
{
    (void)agent, (void)shelf, (void)writer;
    return NULL;
}

void close_attachment(attachment *self)
{
    (void)self;
}

const char *prepare_attachment(attachment *self, uint32_t pid)
{
    (void)self, (void)pid;
    return NULL;
}

bool tend_attachment(attachment *self)
{
    return self;
}

void list_hosts(const attachment *self, wispi_array *pids)
{
    (void)self, (void)pids;
}

uint64_t leave_attachment(attachment *self)
{
    return self != NULL;
}

void hold_child(attachment *self, uint32_t pid)
{
    (void)self, (void)pid;
}

const char *patch_child(attachment *self, uint32_t pid)
{
    return prepare_attachment(self, pid);
}

#endif
