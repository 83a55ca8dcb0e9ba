/* Stands at the entry of each function of an allocator, wherever that is and whoever calls it. */
#include "preload/patched.h"

#include "preload/allocator.h"

#if CAN_BE_PATCHED

#include <sys/syscall.h>
#include <unistd.h>

enum { ARGUMENTS = 6 };

typedef uintptr_t any_call(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

/* It has a probe's place. */
typedef struct call_detour {
    void (*routine)(void);
    any_call *rest, *calm;
    uintptr_t entry, own_start, own_size;
    call_probe *probe;
    call_shape shape;
} call_detour;

_Static_assert(sizeof(call_detour) <= PROBE_SIZE, "a detour fits in a probe's place");

#ifdef __x86_64__

enum { KEPT = 6 };

__asm__(".pushsection .text\n.p2align 5\n.type take_detour, @function\n"
        "take_detour:\n.cfi_startproc\nendbr64\n"
        ".irp name, r15, r14, r13, r12, rbx, rbp, r11, r9, r8, rcx, rdx, rsi, rdi\n"
        "push %\\name\n.cfi_adjust_cfa_offset 8\n.endr\n"
        "mov %rsp, %rdi\ncall on_detour\n"
        ".irp name, rdi, rsi, rdx, rcx, r8, r9, r11\n"
        "pop %\\name\n.cfi_adjust_cfa_offset -8\n.endr\n"
        "add $48, %rsp\n.cfi_adjust_cfa_offset -48\n"
        "test %al, %al\njz 1f\nmov %rdi, %rax\nret\n1: jmp *8(%r11)\n"
        ".cfi_endproc\n.size take_detour, . - take_detour\n.popsection\n");

#else

enum { KEPT = 12 };

__asm__(".pushsection .text\n.p2align 4\n.type take_detour, %function\n"
        "take_detour:\n.cfi_startproc\nhint 34\n"
        "stp x0, x1, [sp, -160]!\n.cfi_def_cfa_offset 160\n"
        "stp x2, x3, [sp, 16]\nstp x4, x5, [sp, 32]\nstp x17, x29, [sp, 48]\n"
        "stp x19, x20, [sp, 64]\nstp x21, x22, [sp, 80]\nstp x23, x24, [sp, 96]\n"
        "stp x25, x26, [sp, 112]\nstp x27, x28, [sp, 128]\nstp xzr, x30, [sp, 144]\n"
        ".cfi_offset 30, -8\nmov x0, sp\nbl on_detour\nmov w9, w0\n"
        "ldp x2, x3, [sp, 16]\nldp x4, x5, [sp, 32]\nldr x17, [sp, 48]\nldr x30, [sp, 152]\n"
        "ldp x0, x1, [sp], 160\n.cfi_restore 30\n.cfi_def_cfa_offset 0\n"
        "tbz w9, 0, 1f\nret\n1: ldr x16, [x17, 8]\nbr x16\n"
        ".cfi_endproc\n.size take_detour, . - take_detour\n.popsection\n");

#endif

/* As the routine has saved it. The result takes the place of the first argument. */
typedef struct detour_frame {
    uintptr_t arguments[ARGUMENTS];
    const call_detour *detour;
    uintptr_t kept[KEPT]; /* The frame pointer is first. */
    uintptr_t return_address;
} detour_frame;

__attribute__((visibility("hidden"))) extern void take_detour(void);
__attribute__((visibility("hidden"))) extern const char __ehdr_start[], __etext[];

WISPI_THREAD_LOCAL heap_thread this_heap_thread;
busy_stripe busy_stripes[BUSY_STRIPES];

static call_detour *detour_of(const patched_module *module, uint32_t number)
{
    return (call_detour *)probe_of(module, module->plan->function_count + number);
}

void prepare_detours(const patched_module *module)
{
    const patch_plan *plan = module->plan;
    for (uint32_t i = 0; i < plan->detour_count; i++) {
        const planned_detour *planned = detours_of(plan) + i;
        *detour_of(module, i) =
            (call_detour){take_detour,
                          (any_call *)((uintptr_t)plan + planned->rest),
                          (any_call *)(planned->calm ? module->base + planned->calm : 0),
                          module->base + functions_of(plan)[planned->function].start,
                          module->base + planned->own_start,
                          planned->own_end - planned->own_start,
                          probe_of(module, planned->function),
                          planned->shape};
    }
}

uintptr_t past_detour(uintptr_t function)
{
    for (const patched_module *each = WISPI_ACQUIRE(&patched_modules); each; each = each->next)
        for (uint32_t i = 0; each->is_applied && i < each->plan->detour_count; i++)
            if (detour_of(each, i)->entry == function)
                return (uintptr_t)detour_of(each, i)->rest;
    return function;
}

WISPI_INLINE uintptr_t call_inside(any_call *function, const detour_frame *frame, call_place place)
{
    const uintptr_t *words = frame->arguments;
    allocator_call call;
    enter_allocator(&call, place);
    uintptr_t result = function(words[0], words[1], words[2], words[3], words[4], words[5]);
    leave_allocator(&call);
    return result;
}

#define CALLER_OF(frame)                                                                           \
    (&(const frame_registers){(frame)->return_address, (uintptr_t)((frame) + 1), (frame)->kept[0], \
                              0})

WISPI_INLINE uintptr_t argument(const detour_frame *frame, uint8_t number, uintptr_t otherwise)
{
    return number ? frame->arguments[number - 1] : otherwise;
}

static size_t whole_pages(size_t size)
{
    size_t in_page = (size_t)sysconf(_SC_PAGESIZE) - 1;
    return (size + in_page) & ~in_page;
}

/* No exception may pass through us. So the twin is tried, and a failure is left to happen again. */
WISPI_INLINE bool follow_allocation(detour_frame *frame, call_shape shape)
{
    bool throws = shape.effect == ALLOCATES_OR_THROWS;
    bool is_new = throws || shape.effect == ALLOCATES_CALMLY;
    any_call *function = throws ? frame->detour->calm : frame->detour->rest;
    uintptr_t old = argument(frame, shape.old, 0), size;
    if (!function)
        return false;
    bool is_huge = __builtin_mul_overflow(argument(frame, shape.size, 0),
                                          argument(frame, shape.count, 1), &size);
    if (old)
        count_busy(1);
    bool was_freed = note_free(old);
    uintptr_t result = call_inside(function, frame, is_new ? IN_OPERATOR_NEW : IN_DETOUR);
    uintptr_t block = !shape.result ? result
                      : (int)result ? 0
                                    : *(const uintptr_t *)argument(frame, shape.result, 0);
    if (block && shape.effect == ALLOCATES_TEXT)
        size = strlen((const char *)block) + 1;
    if (shape.effect == ALLOCATES_PAGES)
        size = whole_pages(size);
    if (block && is_drawn(size))
        record_alloc(block, size, CALLER_OF(frame));
    else if (was_freed && !block && (size || is_huge) && shape.effect != ALLOCATES_OR_FREES)
        record_failed_realloc(old);
    if (old)
        count_busy(UINT32_MAX);
    if (throws && !block)
        return false;
    frame->arguments[0] = result;
    return true;
}

static void note_mapping(const detour_frame *frame, uintptr_t start, uintptr_t end)
{
    if (end > start)
        record_mapping(start, end - start, CALLER_OF(frame));
}

static void note_unmapping(uintptr_t start, uintptr_t end)
{
    if (end > start)
        record_mapping(start, end - start, NULL);
}

static uintptr_t follow_mapping(const detour_frame *frame, call_effect effect)
{
    enum { KEEPS_OLD = 4 };
    const uintptr_t *words = frame->arguments;
    uintptr_t start = words[0], end = start + whole_pages(words[1]);
    uintptr_t old_break = effect == SETS_BREAK ? (uintptr_t)syscall(SYS_brk, 0) : 0;
    bool unmaps = (effect == UNMAPS || (effect == REMAPS && !(words[3] & KEEPS_OLD))) &&
                  whole_pages(start) == start;
    if (unmaps)
        note_unmapping(start, end);
    uintptr_t result = call_inside(frame->detour->rest, frame, IN_DETOUR);
    bool has_failed =
        effect == UNMAPS || effect == SETS_BREAK ? (int)result : result == UINTPTR_MAX;
    if (has_failed && unmaps && effect == REMAPS) {
        note_mapping(frame, start, end);
    } else if (!has_failed && (effect == MAPS || effect == REMAPS)) {
        note_mapping(frame, result, result + whole_pages(words[effect == MAPS ? 1 : 2]));
    } else if (!has_failed && effect != UNMAPS) {
        uintptr_t from = effect == SETS_BREAK ? old_break : result;
        uintptr_t to = effect == SETS_BREAK ? start : result + start;
        note_mapping(frame, from, to);
        note_unmapping(to, from);
    }
    return result;
}

/* Once exit has been called, what lies deeper on that stack is only left over from earlier calls.
 */
static void follow_exit(const detour_frame *frame, call_effect effect)
{
    static heap_ending at_exit;
    heap_ending ending = {.sp = (uintptr_t)(frame + 1), .stripes = (uintptr_t)busy_stripes};
#ifdef __x86_64__
    __asm__("mov %%fs:0, %0" : "=r"(ending.thread_pointer));
#else
    __asm__("mrs %0, tpidr_el0" : "=r"(ending.thread_pointer));
#endif
    for (size_t i = 0; i < WISPI_MIN(WISPI_COUNT(ending.registers), (size_t)KEPT); i++)
        ending.registers[i] = frame->kept[i];
    if (effect == BEGINS_EXIT)
        at_exit = ending;
    else
        ask_for_scan(at_exit.thread_pointer == ending.thread_pointer ? &at_exit : &ending);
}

static WISPI_NOINLINE bool follow_rare_call(detour_frame *frame, call_effect effect)
{
    if (effect >= BEGINS_EXIT) {
        follow_exit(frame, effect);
        return false;
    }
    if (frame->return_address - (uintptr_t)__ehdr_start < (uintptr_t)(__etext - __ehdr_start))
        return false;
    if (effect != RESIZES_IN_PLACE) {
        frame->arguments[0] = follow_mapping(frame, effect);
        return true;
    }
    uintptr_t block = frame->arguments[0], size = frame->arguments[1];
    frame->arguments[0] = call_inside(frame->detour->rest, frame, IN_DETOUR);
    if (frame->arguments[0] < size)
        return true;
    note_free(block);
    if (is_drawn(size))
        record_alloc(block, size, CALLER_OF(frame));
    return true;
}

WISPI_INLINE bool follow_call(detour_frame *frame, call_shape shape)
{
    if (shape.effect < RESIZES_IN_PLACE)
        return follow_allocation(frame, shape);
    if (shape.effect != FREES)
        return follow_rare_call(frame, (call_effect)shape.effect);
    note_free(frame->arguments[0]);
    frame->arguments[0] = call_inside(frame->detour->rest, frame, IN_DETOUR);
    return true;
}

/* Returns false if the function is to go on as if it had no detour. */
bool on_detour(detour_frame *frame);
__attribute__((used)) bool on_detour(detour_frame *frame)
{
    const call_detour *detour = frame->detour;
    call_place place = place_of_call(frame);
    if (frame->return_address - detour->own_start < detour->own_size ||
        (place && !(place == IN_OPERATOR_NEW && detour->shape.effect == FREES)) ||
        !is_heap_watched(detour->probe))
        return false;
#ifdef WISPI_AGENT /* It must not be unmapped while a call is yet to come back to it. */
    count_busy(1);
    bool is_done = follow_call(frame, detour->shape);
    count_busy(UINT32_MAX);
    return is_done;
#else
    return follow_call(frame, detour->shape);
#endif
}

#endif
