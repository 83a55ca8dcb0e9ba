#include "base/memory.h"
#include "capture/patching/available.h"

#if CAN_INJECT

#include "base/system.h"
#include "capture/injection/host_process.h"
#include "preload/filter.h"
#include "symbols/sections.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

bool open_agent_image(agent_image *image, const char *path)
{
    GElf_Ehdr header;
    GElf_Shdr desk;
    GElf_Phdr segment;
    *image = (agent_image){.handle = path ? open_to_read(path) : -1};
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(image->handle, ELF_C_READ_MMAP, NULL);
    if (elf && gelf_getehdr(elf, &header) && find_section(elf, DESK_SECTION, &desk)) {
        image->entry = header.e_entry;
        image->desk = desk.sh_addr;
    }
    for (int i = 0; image->desk && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD)
            continue;
        *WISPI_PUSH(Elf64_Phdr, image->segments) = segment;
        image->size =
            (segment.p_vaddr + segment.p_memsz + WISPI_PAGE - 1) / WISPI_PAGE * WISPI_PAGE;
    }
    elf_end(elf);
    return image->size;
}

void close_agent_image(agent_image *image)
{
    if (image->handle >= 0)
        close(image->handle);
    wispi_array_free(&image->segments);
}

static void forget_code(host_process *host)
{
    EACH (process_mapping, mapping, host->code)
        free((char *)mapping->path);
    host->code.count = 0;
}

static void take_mapping(void *context, const process_mapping *mapping)
{
    host_process *host = context;
    wispi_string name = wispi_file_name(wispi_string_of(mapping->path, path_size_of(mapping)));
    if (!strcmp(mapping->path, "[vdso]"))
        host->stub = mapping->end - STUB_SIZE;
    if (wispi_same(name, wispi_c_string(AGENT_FILE))) {
        host->agent = host->agent ? host->agent : mapping->start;
    } else if (mapping->is_code && mapping->inode &&
               strncmp(mapping->path, "/memfd:" PLAN_FILE_NAME, strlen("/memfd:" PLAN_FILE_NAME)) !=
                   0) {
        process_mapping *kept = WISPI_PUSH(process_mapping, host->code);
        *kept = *mapping;
        kept->path = copy_text(mapping->path);
    }
}

/* The first thread may have ended before the others. */
static uint32_t living_thread(uint32_t pid)
{
    wispi_array tids = {0};
    thread_status status;
    uint32_t found = read_status(pid, &status) && status.has_memory ? pid : 0;
    if (!found)
        list_threads(pid, &tids);
    EACH (uint32_t, tid, tids)
        found = !found && read_status(*tid, &status) && status.has_memory ? *tid : found;
    wispi_array_free(&tids);
    return found;
}

bool survey_host(host_process *host)
{
    char byte;
    forget_code(host);
    host->agent = 0;
    host->tid = living_thread(host->pause.pid);
    /* Memory that an exec has left reads as empty, where a bad address is an error. */
    return host->tid && visit_mappings(host->tid, take_mapping, host) &&
           pread(host->memory, &byte, 1, (off_t)host->stub) == (host->stub ? 1 : -1);
}

/* The auxiliary vector is the last thing that an exec sets up. */
static bool is_inside_exec(uint32_t tid)
{
    char path[64];
    uint64_t first_type = 0;
    snprintf(path, sizeof path, "/proc/%u/auxv", tid);
    int handle = open_to_read(path);
    if (handle >= 0) {
        read_at(handle, 0, &first_type, sizeof first_type);
        close(handle);
    }
    return !first_type;
}

int pause_and_survey(host_process *host, hazard avoided)
{
    int error = pause_process(&host->pause, avoided);
    if (error || host->surveyed_at == host->pause.resumptions)
        return error;
    host->surveyed_at = host->pause.resumptions;
    return survey_host(host) ? 0 : ESRCH;
}

const char *describe_error(const host_process *host, int error)
{
    static char words[512];
    char *refusal = error == EPERM || error == EACCES ? explain_refusal(host->pause.pid) : NULL;
    if (error == ESRCH)
        return "has ended";
    if (error == ETIMEDOUT)
        return "has a thread that did not stop or go on in time, such as one that waits for a disk";
    if (error == EBUSY)
        return "has a thread that stays inside the code that was to be changed";
    snprintf(words, sizeof words,
             refusal ? "cannot be looked into: %s" : "could not take Wisp's agent: %s%s",
             refusal ? refusal : strerror(error), error == ENOSYS ? "; that needs Linux 5.6" : "");
    free(refusal);
    return words;
}

const char *open_host(host_process *host, uint32_t pid, const agent_image *image)
{
    char path[64];
    thread_status status;
    *host = (host_process){.pause.pid = pid, .image = image, .tid = living_thread(pid)};
    snprintf(path, sizeof path, "/proc/%u/mem", host->tid);
    if ((host->memory = open(path, O_RDWR | O_CLOEXEC)) < 0)
        return describe_error(host, errno == ENOENT ? ESRCH : errno);
    if (flock(host->memory, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
        return "is having its calls recorded by another `wisp record`";
    if (is_inside_exec(host->tid) || !survey_host(host) || !read_status(host->tid, &status))
        return describe_error(host, ESRCH);
    if (status.tracer && !is_traced_by_us(&status))
        return describe_error(host, EPERM);
    if (host->stub >> 32 == 0)
        return "is a 32-bit program, or has no vDSO";
    EACH (process_mapping, mapping, host->code)
        if (!strncmp(wispi_file_name(wispi_c_string(mapping->path)).bytes, "libwisp-probes", 14))
            return "has the probes of another `wisp record` in it";
    return status.has_shadow_stack ? "has a shadow stack, so no thread of it can be borrowed"
                                   : NULL;
}

void close_host(host_process *host)
{
    end_pause(&host->pause);
    if (host->memory >= 0)
        close(host->memory);
    forget_code(host);
    wispi_array_free(&host->code);
    wispi_map_free(&host->settled);
}

/* Returns 0, EACCES if they cannot be read, or EPERM if one forbids our calls. */
static int judge_filters(uint32_t tid, uint32_t count)
{
    enum { GET_FILTER = 0x420c, MAX_STEPS = 4096 };
    static const uint32_t more[] = {SYS_socketpair, SYS_recvmsg, SYS_process_vm_readv};
    static filter_step steps[MAX_STEPS];
    for (uint32_t i = 0; i < count; i++) {
        long size = trace_thread(GET_FILTER, tid, i, (uintptr_t)steps);
        filter_program filter = {(unsigned short)size, steps};
        if (size < 0)
            return errno == EINVAL || errno == ENOENT ? EPERM : EACCES;
        for (size_t call = 0; call < WISPI_COUNT(more); call++)
            if (!spares_call(&filter, more[call]))
                return EPERM;
        if (!spares_recorder(&filter))
            return EPERM;
    }
    return 0;
}

/* Only root can read a filter. As many as we have ourselves are taken for our container's. */
const char *check_filters(host_process *host)
{
    wispi_array tids = {0};
    thread_status status, ours = {0};
    uint32_t most = 0, strictest = 0;
    list_threads(host->pause.pid, &tids);
    EACH (uint32_t, tid, tids) {
        if (read_status(*tid, &status) && status.has_memory && status.filters > most) {
            most = status.filters;
            strictest = *tid;
        }
    }
    wispi_array_free(&tids);
    read_status((uint32_t)getpid(), &ours);
    if (most == ours.filters || !most)
        return NULL;
    int error = pause_process(&host->pause, (hazard){0});
    if (error)
        return describe_error(host, error);
    error = judge_filters(strictest, most);
    if (error == EACCES)
        return "has a seccomp filter that might kill it for the recorder's system calls, and only "
               "root outside a container can read that";
    return error ? "has a seccomp filter that forbids the recorder's system calls" : NULL;
}

#endif
