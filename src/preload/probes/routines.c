/* The routines that trampolines call. A patched function's caller may rely on every register, so
 * these save those that the fast paths may use, and the slow path is run with the rest saved. */
#include "preload/patched.h"

#if CAN_BE_PATCHED

enum { STATE_AREAS = 256 };

#ifdef __x86_64__

#include <cpuid.h>

/* The trampoline has saved rdi, but for a return. */
__asm__(".macro wisp_push names:vararg\n"
        ".irp name, \\names\n"
        "push %\\name\n.cfi_adjust_cfa_offset 8\n"
        ".endr\n.endm\n"
        ".macro wisp_pop names:vararg\n"
        ".irp name, \\names\n"
        "pop %\\name\n.cfi_adjust_cfa_offset -8\n"
        ".endr\n.endm\n"
        ".macro wisp_routine name, work, slot, keeps_rdi=0\n"
        ".pushsection .text\n.p2align 5\n.type \\name, @function\n"
        "\\name:\n.cfi_startproc\nendbr64\n"
        ".if \\keeps_rdi\nwisp_push rdi\n.endif\n"
        "wisp_push rax, r11, r10, r9, r8, rcx, rdx, rsi\n"
        "lea \\slot, %rsi\nmov %rsp, %rdx\ncall \\work\n"
        "wisp_pop rsi, rdx, rcx, r8, r9, r10, r11, rax\n"
        ".if \\keeps_rdi\nwisp_pop rdi\n.endif\n"
        "ret\n.cfi_endproc\n.size \\name, . - \\name\n.popsection\n.endm\n"
        "wisp_routine probe_entry, on_entry, 80(%rsp)\n"
        "wisp_routine probe_tail_call, on_tail_call, 80(%rsp)\n"
        "wisp_routine probe_exit, on_exit_by_jump, (%rdi)\n"
        "wisp_routine probe_return, on_return, 72(%rsp), 1\n");

/* x87, SSE, AVX and AVX-512: all that the C library may touch. */
enum { SAVED_STATES = 0xe7, STATE_SIZE = 2688, FIRST_VECTOR = 160, STATE_HEADER = 512 };

#define SAVE(bytes)                                                                                \
    __asm__ __volatile__("xsave64 (%0)" : : "r"(bytes), "a"(SAVED_STATES), "d"(0) : "memory")
#define RESTORE(bytes)                                                                             \
    __asm__ __volatile__("xrstor64 (%0)" : : "r"(bytes), "a"(SAVED_STATES), "d"(0) : "memory")
#define ALIGNS_STACK __attribute__((force_align_arg_pointer))

static bool can_save_registers(void)
{
    static unsigned features;
    unsigned other;
    if (!features)
        __get_cpuid(1, &other, &other, &features, &other);
    return features & bit_OSXSAVE;
}

#else

#include <sys/auxv.h>

/* The trampoline has saved x0 and x30. An indirect jump may stay in its function after all, where
 * the flags are live. */
__asm__(".macro wisp_pairs move\n"
        "\\move x1, x2, [sp]\n\\move x3, x4, [sp, 16]\n\\move x5, x6, [sp, 32]\n"
        "\\move x7, x8, [sp, 48]\n\\move x9, x10, [sp, 64]\n\\move x11, x12, [sp, 80]\n"
        "\\move x13, x14, [sp, 96]\n\\move x15, x16, [sp, 112]\n\\move x17, x18, [sp, 128]\n.endm\n"
        ".macro wisp_routine name, work\n"
        ".pushsection .text\n.p2align 4\n.type \\name, %function\n"
        "\\name:\n.cfi_startproc\nhint 34\n"
        "sub sp, sp, 160\n.cfi_def_cfa_offset 160\nwisp_pairs stp\n"
        "mrs x1, nzcv\nstp x1, x30, [sp, 144]\n.cfi_offset 30, -8\n"
        "add x1, sp, 176\nmov x2, sp\nbl \\work\n"
        "ldp x1, x30, [sp, 144]\n.cfi_restore 30\nmsr nzcv, x1\n"
        "wisp_pairs ldp\nadd sp, sp, 160\n.cfi_def_cfa_offset 0\n"
        "ret\n.cfi_endproc\n.size \\name, . - \\name\n.popsection\n.endm\n"
        "wisp_routine probe_entry, on_entry\n"
        "wisp_routine probe_tail_call, on_tail_call\n"
        "wisp_routine probe_exit, on_exit_by_jump\n"
        "wisp_routine probe_return, on_return\n"
        /* A system call clears the upper parts of SVE's registers. */
        ".macro wisp_state name, move\n"
        ".pushsection .text\n.arch_extension sve\n.p2align 2\n"
        "\\name:\n"
        ".irp n, "
        "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "\\move q\\n, [x0, 16 * \\n]\n.endr\n"
        "cbz w1, 1f\nadd x0, x0, 512\n"
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
        "\\move p\\n, [x0, \\n, mul vl]\n.endr\nadd x0, x0, 512\n"
        ".irp n, "
        "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "\\move z\\n, [x0, \\n, mul vl]\n.endr\n"
        "1: ret\n.popsection\n.endm\n"
        "wisp_state save_vectors, str\nwisp_state restore_vectors, ldr\n");

enum { STATE_SIZE = 1024 + 32 * 256, FIRST_VECTOR = 0, STATE_HEADER = 0 };

__attribute__((visibility("hidden"))) void save_vectors(void *bytes, int has_sve),
    restore_vectors(void *bytes, int has_sve);
static int has_sve;

#define SAVE(bytes) save_vectors(bytes, has_sve)
#define RESTORE(bytes) restore_vectors(bytes, has_sve)
#define ALIGNS_STACK

static bool can_save_registers(void)
{
    enum { HAS_SVE = 1 << 22 };
    has_sve = (getauxval(AT_HWCAP) & HAS_SVE) != 0;
    return true;
}

#endif

typedef struct state_area {
    _Alignas(64) unsigned char bytes[STATE_SIZE];
    uint32_t is_taken;
} state_area;

WISPI_INLINE void run_saved(state_area *area, probe_thread *thread, probe_hit *hit)
{
    SAVE(area->bytes);
    hit->vectors = area->bytes + FIRST_VECTOR;
    probe_slowly(thread, hit);
    RESTORE(area->bytes);
}

static WISPI_NOINLINE void run_saved_on_stack(probe_thread *thread, probe_hit *hit)
{
    state_area area;
    for (volatile unsigned char *at = area.bytes + STATE_HEADER;
         at < area.bytes + STATE_HEADER + 64;)
        *at++ = 0;
    run_saved(&area, thread, hit);
}

/* The saved state is too large for a small stack. */
ALIGNS_STACK void run_slow_path(probe_thread *thread, probe_hit *hit)
{
    static state_area areas[STATE_AREAS];
    size_t first = (size_t)((uintptr_t)thread / 1024 * 0x9e3779b1 >> 16);
    for (size_t i = 0; i < STATE_AREAS; i++) {
        state_area *area = areas + (first + i) % STATE_AREAS;
        if (WISPI_SWAP(&area->is_taken, 1u))
            continue;
        run_saved(area, thread, hit);
        WISPI_RELEASE(&area->is_taken, 0u);
        return;
    }
    run_saved_on_stack(thread, hit);
}

__attribute__((visibility("hidden"))) extern void probe_entry(void);
__attribute__((visibility("hidden"))) extern void probe_tail_call(void);
__attribute__((visibility("hidden"))) extern void probe_exit(void);
__attribute__((visibility("hidden"))) extern void probe_return(void);

bool fill_routines(void (*routines[ROUTINE_COUNT])(void))
{
    routines[ENTRY_ROUTINE] = probe_entry;
    routines[TAIL_CALL_ROUTINE] = probe_tail_call;
    routines[EXIT_ROUTINE] = probe_exit;
    routines[RETURN_ROUTINE] = probe_return;
    return can_save_registers();
}

#endif
