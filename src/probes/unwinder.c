#include "probes/unwinder.h"

#if CAN_UNWIND

#include "probes/probe.h"

#include <signal.h>
#include <ucontext.h>

enum { LARGEST_FRAME = 64 << 20, MOST_OWN_FRAMES = 8 };

static wispi_memo *rules_by_address, *rules_by_module;

/* Pages of the stack that are known to be readable. A fiber's end is not known, and above its
 * first frame may lie anything. */
typedef struct stack_window {
    uintptr_t low, high;
} stack_window;

static WISPI_THREAD_LOCAL stack_window last_window;

static WISPI_NOINLINE uintptr_t widened(uintptr_t high, stack_window before, uint64_t address)
{
    if (address - high > LARGEST_FRAME)
        return high;
    while (address >= high) {
        if (high >= before.low && high < before.high)
            high = before.high;
        else if (wispi_os_is_readable(high))
            high += WISPI_PAGE;
        else
            break;
    }
    return high;
}

typedef struct stack_view {
    stack_window now, before;
} stack_view;

WISPI_INLINE bool read_stack(void *context, uint64_t address, uint64_t *word)
{
    stack_view *view = context;
    address &= ~(uint64_t)7;
    if (WISPI_UNLIKELY(address - view->now.low >= view->now.high - view->now.low) &&
        (address < view->now.low ||
         address >= (view->now.high = widened(view->now.high, view->before, address))))
        return false;
    *word = *(const uint64_t *)address;
    return true;
}

WISPI_INLINE void look_at(stack_view *view, uintptr_t sp)
{
    if (WISPI_LIKELY(sp - view->now.low < view->now.high - view->now.low))
        return;
    view->before = view->now;
    view->now.low = view->now.high = sp & ~(uintptr_t)(WISPI_PAGE - 1);
}

/* A library that is loaded again need not be asked about again. */
static WISPI_NOINLINE uint64_t learn_rule(wispi_stream *stream, uintptr_t address, uint64_t key)
{
    packed_rule found = {.rule.kind_and_offset = RULE_UNKNOWN};
    wispi_function_key place;
    wispi_guard guard;
    if (!wispi_locate(address, &place))
        return 0;
    uint64_t in_module = wispi_stir(wispi_stir(0, (uintptr_t)place.module), place.address);
    if (place.module && !(found.bits = wispi_recall(WISPI_ACQUIRE(&rules_by_module), in_module)))
        found.bits = wispi_ask_at(stream, WISPI_ASK_RULE, place);
    if (!found.bits)
        found.rule.kind_and_offset = RULE_OUTERMOST;
    if (wispi_begin_locked(&guard)) {
        wispi_memorise(&rules_by_address, key, found.bits);
        if (place.module)
            wispi_memorise(&rules_by_module, in_module, found.bits);
        wispi_end_locked(&guard);
    }
    return found.bits;
}

WISPI_INLINE unwind_rule rule_for(wispi_stream *stream, uint64_t era, uintptr_t address)
{
    uint64_t key = wispi_stir(era, address);
    packed_rule found = {.bits = wispi_recall(WISPI_ACQUIRE(&rules_by_address), key)};
    if (WISPI_UNLIKELY(!found.bits))
        found.bits = learn_rule(stream, address, key);
    return found.rule;
}

WISPI_INLINE uint64_t era_of_code(void)
{
    return wispi_stir(0, WISPI_LOAD(&wispi_process.unloads));
}

static frame_registers interrupted(const ucontext_t *context)
{
    const mcontext_t *saved = &context->uc_mcontext;
#ifdef __x86_64__
    return (frame_registers){(uint64_t)saved->gregs[REG_RIP], (uint64_t)saved->gregs[REG_RSP],
                             (uint64_t)saved->gregs[REG_RBP], 0};
#else
    return (frame_registers){saved->pc, saved->sp, saved->regs[29], saved->regs[30]};
#endif
}

/* Its pc is zero if the context cannot be read. */
static WISPI_NOINLINE frame_registers beyond_signal(uintptr_t sp)
{
#ifdef __aarch64__
    sp += sizeof(siginfo_t);
#endif
    const ucontext_t *context = (const ucontext_t *)sp;
    if (sp % 8 || !wispi_os_is_readable(sp) ||
        !wispi_os_is_readable((uintptr_t)&context->uc_mcontext + 35 * sizeof sp))
        return (frame_registers){0};
    return interrupted(context);
}

static WISPI_NOINLINE uint32_t learn_stack(wispi_stream *stream, const uintptr_t *addresses,
                                           size_t count, uint64_t hash)
{
    uint32_t number = wispi_number_stack(stream, addresses, count);
    wispi_guard guard;
    if (number && wispi_begin_locked(&guard)) {
        wispi_memorise(&wispi_process.stack_numbers, hash, number);
        wispi_end_locked(&guard);
    }
    return number;
}

/* A stack is known by a hash of 64 bits. Among a million, two agree once in 30 million runs. */
static uint32_t walk_stack(wispi_stream *stream, frame_registers frame, uintptr_t address)
{
    uintptr_t addresses[WISPI_MAX_STACK + 1];
    uint64_t hash = wispi_stack_seed(stream), era = era_of_code();
    /* A handler may have interrupted the change of the thread's own window. */
    stack_view view = {.now = stream->outer ? (stack_window){0} : last_window};
    size_t count = 0;
    look_at(&view, frame.sp);
    for (;;) {
        addresses[count++] = address;
        hash = wispi_stir(hash, address);
        if (WISPI_UNLIKELY(count > WISPI_MAX_STACK))
            break;
        unwind_rule rule = rule_for(stream, era, address);
        if (WISPI_UNLIKELY(kind_of_rule(rule) == RULE_SIGNAL)) {
            frame = beyond_signal(frame.sp);
            address = frame.pc;
            look_at(&view, frame.sp);
        } else if (step_out(&frame, rule, read_stack, &view)) {
            address = call_before(frame.pc);
        } else {
            break;
        }
        if (frame.pc < WISPI_PAGE)
            break;
        if (WISPI_UNLIKELY(count == WISPI_MAX_STACK))
            address = 0;
    }
    if (!stream->outer)
        last_window = view.now;
    uint32_t number = (uint32_t)wispi_recall(WISPI_ACQUIRE(&wispi_process.stack_numbers), hash);
    return WISPI_LIKELY(number) ? number : learn_stack(stream, addresses, count, hash);
}

WISPI_INTERNAL uint32_t stack_of_caller(wispi_stream *stream, const frame_registers *caller)
{
    return caller ? walk_stack(stream, *caller, call_before(caller->pc)) : 0;
}

WISPI_INTERNAL uint32_t stack_of_signal(wispi_stream *stream, const void *context)
{
    frame_registers frame = interrupted(context);
    return walk_stack(stream, frame, frame.pc);
}

static WISPI_NOINLINE uint32_t stack_from(wispi_stream *stream, uintptr_t return_address)
{
    frame_registers frame = *CALLER;
    stack_view view = {.now = stream->outer ? (stack_window){0} : last_window};
    look_at(&view, frame.sp);
    for (int i = 0; i < MOST_OWN_FRAMES; i++) {
        if (call_before(frame.pc) == call_before(return_address))
            return stack_of_caller(stream, &frame);
        if (!step_out(&frame, rule_for(stream, era_of_code(), call_before(frame.pc)), read_stack,
                      &view))
            break;
    }
    return 0;
}

__attribute__((constructor)) static void offer_stacks(void)
{
    WISPI_STORE(&wispi_process.stack_from, stack_from);
}

#endif
