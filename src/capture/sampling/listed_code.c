#include "capture/sampling/listed_code.h"

#if CAN_UNWIND

#include "base/memory.h"
#include "format/settings.h"

#include <stdlib.h>

/* A file's first bytes have its headers and its build id. */
enum { FINGERPRINT_SIZE = 1024 };

typedef struct fingerprint {
    uint64_t address;
    uint32_t module, check;
} fingerprint;

static uint32_t check_at(uint32_t tid, uint64_t address)
{
    char bytes[FINGERPRINT_SIZE];
    return wispi_checksum(bytes, read_memory(tid, address, bytes, sizeof bytes));
}

typedef struct code_lister {
    sampling_session *session;
    sampled_process *process;
    uint32_t tid;
    uint64_t file_start, inode; /* Of the last mapping of a file's first page. */
    bool has_begun;
} code_lister;

/* LeakSanitizer has its heap at one of these addresses, also when it is linked statically. */
static bool is_of_leak_checker(const process_mapping *mapping)
{
    return mapping->start == UINT64_C(0x600000000000) ||
           mapping->start == UINT64_C(0x500000000000) ||
           wispi_is_among(wispi_file_name(wispi_c_string(mapping->path)),
                          "libasan.so*,liblsan.so*");
}

static bool is_leak_checking_off(uint32_t tid)
{
    enum { ROOM = 1 << 17 };
    static const char setting[] = "detect_leaks=0";
    char *variables = allocate(1, ROOM);
    int64_t size = read_proc(variables, ROOM, "%u/environ", tid);
    bool is_off = size > 0 && memmem(variables, (size_t)size, setting, sizeof setting - 1);
    free(variables);
    return is_off;
}

static void take_mapping(void *context, const process_mapping *mapping)
{
    code_lister *lister = context;
    sampled_process *process = lister->process;
    if (!lister->has_begun)
        process->space.count = process->fingerprints.count = 0;
    lister->has_begun = true;
    process->has_leak_checker |= is_of_leak_checker(mapping) && !is_leak_checking_off(lister->tid);
    if (mapping->inode && !mapping->file_offset) {
        lister->file_start = mapping->start;
        lister->inode = mapping->inode;
    }
    if (!mapping->is_code)
        return;
    map_code(lister->session, process, lister->tid, mapping, NULL);
    uint32_t module = WISPI_AT(code_mapping, process->space, process->space.count - 1)->module;
    if (mapping->inode && mapping->inode == lister->inode && module != process->jit_module)
        *WISPI_PUSH(fingerprint, process->fingerprints) =
            (fingerprint){lister->file_start, module, check_at(lister->tid, lister->file_start)};
}

bool list_code(sampling_session *session, sampled_process *process, uint32_t tid)
{
    enum { REST_PER_COST = 50, FREE_LISTINGS = 16 };
    uint64_t began_ns = wispi_os_monotonic_ns();
    bool is_listed =
        visit_mappings(tid, take_mapping, &(code_lister){session, process, tid, 0, 0, false});
    /* Only listings that find nothing new are rationed, as a program that starts needs many. */
    uint32_t check = (uint32_t)process->space.count;
    EACH (code_mapping, each, process->space)
        check = check * 31 + (uint32_t)(each->start >> 12) + each->module;
    process->same_listings = check == process->listing_check ? process->same_listings + 1 : 0;
    process->listing_check = check;
    process->relist_ns = began_ns;
    if (process->same_listings > FREE_LISTINGS)
        process->relist_ns += REST_PER_COST * (wispi_os_monotonic_ns() - began_ns);
    return is_listed;
}

static bool has_module(const code_map *code, const unwound_stack *found, uint32_t module)
{
    for (size_t i = 0; i < found->count; i++)
        if (place_at(code, found->places[i])->module == module)
            return true;
    return false;
}

bool is_listing_stale(sampling_session *session, const sampled_task *task,
                      const unwound_stack *found)
{
    const sampled_process *process = task->process;
    /* A search may have got past code that is not listed, so a whole stack proves nothing. */
    if (!found->count || (found->left_code && wispi_os_monotonic_ns() >= process->relist_ns))
        return true;
    EACH (const fingerprint, each, process->fingerprints)
        if (has_module(&session->code, found, each->module) &&
            check_at(task->tid, each->address) != each->check)
            return true;
    return false;
}

uint64_t read_exec_mark(uint32_t tid)
{
    char bytes[1024];
    int64_t size = read_proc(bytes, sizeof bytes, "%u/auxv", tid);
    return size > 16 ? (uint64_t)wispi_checksum(bytes, (size_t)size) + 1 : 0;
}

#endif
