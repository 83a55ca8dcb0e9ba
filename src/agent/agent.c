/* The recorder as `wisp record` puts it into a program from outside. It shares nothing with that
 * program's C library, so it takes none of its locks, and can leave again. */
#define WISPI_PRELOADED 1
#define WISP_IMPLEMENTATION
#include "wisp.h"

/* NOLINTBEGIN(bugprone-suspicious-include): these need what is private to the recorder. */
#include "preload/recorder/bridge.c"
#include "preload/recorder/budget.c"
#include "preload/recorder/call_arguments.c"
#include "preload/recorder/patched_calls.c"
#include "preload/recorder/probe_events.c"

#include "preload/recorder/heap_events.c"
#include "preload/recorder/sampled_blocks.c"
#include "preload/recorder/unwinder.c"
/* NOLINTEND(bugprone-suspicious-include) */

#include "agent/libc.h"
#include "preload/restrictions.h"

__attribute__((section(DESK_SECTION), used)) agent_desk desk;

static bool has_fault_handler;
static struct stat trace_status;
static int first_handle;
static module_list listed;

bool find_listed_module(uintptr_t address, wispi_module *module)
{
    for (uint64_t count = WISPI_ACQUIRE(&listed.count); count; count--) {
        const listed_module *each = listed.modules + count - 1;
        if (address >= each->start && address < each->end) {
            *module = (wispi_module){each->bias,
                                     each->start,
                                     each->end,
                                     each->path,
                                     wispi_string_of(each->build_id, each->id_size),
                                     false};
            return true;
        }
    }
    return false;
}

/* The recorder finds its trace as it does in a program that `wisp record` has started. */
char *getenv(const char *name)
{
    static char digits[24];
    bool is_id = !strcmp(name, "WISP_JOIN");
    if (!is_id && strcmp(name, "WISP_HANDLE") != 0)
        return !strcmp(name, "WISP_OUT")     ? desk.trace_path
               : !strcmp(name, "WISP_ALIAS") ? desk.trace_alias
                                             : NULL;
    wispi_builder number = wispi_build(digits, sizeof digits);
    wispi_add_number(&number, is_id ? desk.trace_id : (uint64_t)desk.handle);
    return digits;
}

extern const Elf64_Dyn own_dynamic[] __asm__("_DYNAMIC") __attribute__((visibility("hidden")));

/* It imports nothing, so each of its relocations only adds the address that it is at. */
static WISPI_NOINLINE void relocate(void)
{
    uintptr_t bias = (uintptr_t)__ehdr_start, start = 0, size = 0;
    for (const Elf64_Dyn *entry = own_dynamic; entry->d_tag; entry++) {
        start = entry->d_tag == DT_RELA ? bias + entry->d_un.d_ptr : start;
        size = entry->d_tag == DT_RELASZ ? entry->d_un.d_val : size;
    }
    for (const Elf64_Rela *each = (const Elf64_Rela *)start; (uintptr_t)each < start + size; each++)
        if (ELF64_R_TYPE(each->r_info) == R_X86_64_RELATIVE)
            *(uintptr_t *)(bias + each->r_offset) = bias + (uintptr_t)each->r_addend;
}

static WISPI_NOINLINE bool arrive(void)
{
    struct sigaction action = {0};
    first_handle = desk.handle = wispi_os_move_up(desk.handle);
    fstat(first_handle, &trace_status);
    ((wispi_thread_state *)(shared_locals + ((char *)&wispi_my_state - first_locals)))->guarded =
        true;
    wispi_process.permanent = true;
    wispi_host_arrive();
    wispi_awake = &wispi_process.awake;
    has_fault_handler = !sigaction(SIGBUS, NULL, &action) && action.sa_handler != SIG_IGN;
    desk.listed = &listed;
    if (!wispi_process.current) {
        close(desk.handle);
        return false;
    }
    wispi_shared_page *page = wispi_process.current->page;
    lost_events = &page->header.lost;
    begin_heap(page->probes.heap_sample);
    if (page->probes.wanted & WISPI_PROBE_HEAP)
        announce_heap(NULL);
    return true;
}

static bool place(void)
{
    patch_plan header;
    patched_module model = desk.module;
    void *plan = wispi_os_read(desk.handle, 0, &header, sizeof header) == sizeof header
                     ? mmap(NULL, header.size, PROT_READ, MAP_PRIVATE, desk.handle, 0)
                     : MAP_FAILED;
    model.plan = plan;
    bool is_placed = plan != MAP_FAILED && place_plan(model, desk.handle);
    if (plan != MAP_FAILED)
        munmap(plan, header.size);
    close(desk.handle);
    desk.first_module = patched_modules;
    return is_placed;
}

/* A forked child that has recorded nothing is not in the trace. */
static bool stop(bool retreats)
{
    wispi_guard guard;
    if (!wispi_begin_locked(&guard))
        return false;
    wispi_recording *recording = wispi_process.current;
    lost_events = NULL;
    if (recording)
        wispi_halt_session(recording);
    if (recording && wispi_process.unshared->joined)
        wispi_end_session(recording, WISPI_PROCESS_STOPPED, true);
    else if (recording)
        wispi_file_close(&recording->file);
    struct stat status; /* The recorder knows its handle by the contents, which may be truncated. */
    if (recording && !fstat(first_handle, &status) && status.st_ino == trace_status.st_ino &&
        status.st_dev == trace_status.st_dev)
        close(first_handle);
    wispi_process.current = NULL;
    WISPI_STORE(&is_retreating, retreats && (recording || is_retreating));
    wispi_end_locked(&guard);
    return true;
}

/* If the program has put its own handler in the place of ours, that may yet call ours. */
static bool depart(void)
{
    desk.is_busy = false;
    for (size_t i = 0; i < BUSY_STRIPES; i++)
        desk.is_busy |= busy_stripes[i].count != 0;
    if (desk.is_busy || (has_fault_handler && wispi_is_our_fault && !wispi_os_release_faults()))
        return false;
    desk.has_arrived = false;
    desk.first_module = NULL;
    unmap_everything();
    return true;
}

static bool is_abandoned(void)
{
    wispi_guard guard;
    if (!wispi_begin_locked(&guard))
        return false;
    bool is_alone = !wispi_process.current || wispi_is_answered_by_nobody(wispi_process.current);
    wispi_end_locked(&guard);
    return is_alone;
}

void run_errand(void);
void run_errand(void)
{
    if (desk.errand == ERRAND_ARRIVE)
        relocate();
    WISPI_BARRIER();
    if (desk.errand == ERRAND_ARRIVE)
        desk.has_succeeded = desk.has_arrived = arrive();
    else if (desk.has_arrived)
        desk.has_succeeded = desk.errand == ERRAND_PLACE  ? place()
                             : desk.errand == ERRAND_STOP ? stop(false)
                                                          : depart();
}

/* The thread may be anywhere, so this takes a stack of its own, and keeps the vector registers. It
 * masks signals, and returns with the registers set for the system call that unmasks them. */
__asm__(".lcomm errand_mask, 8\n.lcomm errand_caller, 8\n"
        ".local errand_room\n.comm errand_room, 69632, 64\n"
        ".pushsection .rodata\nerrand_blocked: .quad ~0x400004d8\n.popsection\n"
        ".pushsection .text\n.globl agent_entry\n.hidden agent_entry\nagent_entry:\nendbr64\n"
        "mov $14, %eax\nxor %edi, %edi\nlea errand_blocked(%rip), %rsi\n"
        "lea errand_mask(%rip), %rdx\nmov $8, %r10d\nsyscall\n"
        "mov %rsp, errand_caller(%rip)\nlea errand_room+65536(%rip), %rsp\ncld\n"
        "mov $0xe7, %eax\nxor %edx, %edx\nxsave64 (%rsp)\ncall run_errand\n"
        "mov $0xe7, %eax\nxor %edx, %edx\nxrstor64 (%rsp)\nmov errand_caller(%rip), %rsp\n"
        "mov $14, %eax\nmov $2, %edi\nlea errand_mask(%rip), %rsi\nxor %edx, %edx\n"
        "mov $8, %r10d\nret\n.popsection\n");

static uint64_t stop_if_abandoned(void *subject, uintptr_t first, uintptr_t second)
{
    (void)subject, (void)first, (void)second;
    return is_abandoned() && stop(true);
}

/* Nothing would read or end the trace once `wisp record` is killed. */
static void look_for_tool(void)
{
    enum { TICKS_BETWEEN = 1 << 28 };
    static uint64_t last;
    uint64_t now = wispi_cpu_ticks();
    if (!desk.is_attached || now - WISPI_LOAD(&last) < TICKS_BETWEEN)
        return;
    WISPI_STORE(&last, now);
    wispi_run_aside(stop_if_abandoned, NULL, 0, 0);
}

/* A module is restored when a thread comes from it, since only then is it surely still loaded. */
static uint64_t retreat(void *probe, uintptr_t first, uintptr_t second)
{
    const planned_function *function;
    wispi_guard guard;
    (void)first, (void)second;
    if (!wispi_begin_locked(&guard))
        return 0;
    if (is_retreating && !((const call_probe *)probe)->is_restored)
        restore_module(module_of_probe((uintptr_t)probe, &function));
    wispi_end_locked(&guard);
    return 0;
}

/* The child of a vfork has its parent's stream. */
static uint64_t note_exit(void *subject, uintptr_t first, uintptr_t second)
{
    (void)subject, (void)first, (void)second;
    if (wispi_me.stream && wispi_me.stream->tid == wispi_os_thread_id())
        wispi_finish();
    return 0;
}

static void watch(const probe_hit *hit)
{
    restriction unused;
    long words[4];
    for (size_t i = 0; i < WISPI_COUNT(words); i++)
        words[i] = (long)argument_register(hit, i);
    if (hit->probe->arguments->kind == WATCH_PRCTL)
        before_restriction(&unused, SYS_prctl, words[0], words[1], words[2]);
    if (hit->probe->arguments->kind == WATCH_SYSCALL)
        before_restriction(&unused, words[0], words[1], words[2], words[3]);
    if (hit->probe->arguments->kind == WATCH_EXIT)
        wispi_run_aside(note_exit, NULL, 0, 0);
}

bool has_older_blocks(void)
{
    return desk.is_attached;
}

bool is_heap_watched(void *probe)
{
    enum { CALLS_BETWEEN_LOOKS = 64 };
    static WISPI_THREAD_LOCAL uint32_t calls;
    static uint64_t modules_known;
    if (is_in_recorder())
        return false;
    if (WISPI_UNLIKELY(WISPI_LOAD(&is_retreating))) {
        if (!((const call_probe *)probe)->is_restored)
            wispi_run_aside(retreat, probe, 0, 0);
        return false;
    }
    if (WISPI_UNLIKELY(WISPI_LOAD(&modules_known) != WISPI_LOAD(&listed.count))) {
        WISPI_STORE(&modules_known, WISPI_LOAD(&listed.count));
        WISPI_ADD(&wispi_process.unloads, 1u);
        forget_unloaded_code();
    }
    if (++WISPI_MINE(calls) % CALLS_BETWEEN_LOOKS == 0)
        look_for_tool();
    return wispi_process.current;
}

void probe_slowly(probe_thread *thread, const probe_hit *hit)
{
    if (WISPI_LOAD(&is_retreating)) {
        if (hit->probe)
            wispi_run_aside(retreat, hit->probe, 0, 0);
        return;
    }
    record_hit(thread, hit);
    if (hit->probe && hit->probe->argument_count)
        watch(hit);
    look_for_tool();
}
