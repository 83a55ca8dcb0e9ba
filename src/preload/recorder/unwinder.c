#include "preload/recorder/unwinder.h"

#include "preload/probe.h"

#if CAN_UNWIND

#include <signal.h>
#include <ucontext.h>

enum { LARGEST_FRAME = 64 << 20, MAX_OWN_FRAMES = 8 };

static wispi_cache *rules_by_address, *rules_by_module;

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
        else if (wispi_is_readable(high))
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

static uint64_t key_of(uintptr_t address)
{
    return wispi_stir(wispi_stir(0, WISPI_LOAD(&wispi_process.unloads)), address);
}

/* A library that is loaded again need not be asked about again. */
static uint64_t learn_rule(void *stream, uintptr_t address, uintptr_t unused)
{
    uint64_t key = key_of(address);
    (void)unused;
    packed_rule found = {.rule.kind_and_offset = RULE_UNKNOWN};
    wispi_function_key place;
    wispi_guard guard;
    if (!wispi_locate(address, &place))
        return 0;
    uint64_t in_module = wispi_stir(wispi_stir(0, (uintptr_t)place.module), place.address);
    if (place.module && !(found.bits = wispi_cache_get(WISPI_ACQUIRE(&rules_by_module), in_module)))
        found.bits = wispi_ask_at(stream, WISPI_ASK_RULE, place);
    if (!found.bits)
        found.rule.kind_and_offset = RULE_OUTERMOST;
    if (wispi_begin_locked(&guard)) {
        wispi_cache_put(&rules_by_address, key, found.bits);
        if (place.module)
            wispi_cache_put(&rules_by_module, in_module, found.bits);
        wispi_end_locked(&guard);
    }
    return found.bits;
}

/* Zero unless it is known, or may be learnt. */
static packed_rule rule_for(wispi_stream *stream, uintptr_t address, bool may_learn)
{
    packed_rule found = {.bits =
                             wispi_cache_get(WISPI_ACQUIRE(&rules_by_address), key_of(address))};
    if (WISPI_UNLIKELY(!found.bits) && may_learn)
        found.bits = wispi_run_aside(learn_rule, stream, address, 0);
    return found;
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
    if (sp % 8 || !wispi_is_readable(sp) ||
        !wispi_is_readable((uintptr_t)&context->uc_mcontext + 35 * sizeof sp))
        return (frame_registers){0};
    return interrupted(context);
}

/* Most frames have one of a few simple shapes, and a return address finds its own with one load. An
 * entry is the address, the frame pointer's slot below the base, and the frame's size in words. */
enum { SHAPE_BITS = 13, SHAPE_OF_FP_FRAME = 1 << 8, SHAPE_OF_OUTERMOST = 2 << 8 };
static uint64_t shapes[1 << SHAPE_BITS];

WISPI_INLINE uint64_t *shape_at(uint64_t pc)
{
    return shapes + pc % WISPI_COUNT(shapes);
}

static void keep_shape(uint64_t pc, unwind_rule rule)
{
    int32_t words = rule.kind_and_offset >> 3;
    uint64_t shape = kind_of_rule(rule) == RULE_OUTERMOST ? SHAPE_OF_OUTERMOST : 0;
    if (kind_of_rule(rule) == RULE_FROM_FP && rule.return_slot == -1 && words == 2 &&
        rule.fp_slot == -2)
        shape = SHAPE_OF_FP_FRAME;
    if (kind_of_rule(rule) == RULE_FROM_SP && rule.return_slot == -1 && words > 0 && words < 256 &&
        rule.fp_slot <= 0 && -rule.fp_slot <= words)
        shape = (uint64_t)(-rule.fp_slot << 8 | words);
    if (shape)
        WISPI_STORE(shape_at(pc), pc << 16 | shape);
}

void forget_unloaded_code(void)
{
    for (size_t i = 0; i < WISPI_COUNT(shapes) && WISPI_LOAD(&rules_by_address); i++)
        WISPI_STORE(shapes + i, 0);
}

typedef struct stack_walk {
    frame_registers frame;
    stack_view view;
    uint64_t hash;
    size_t count;
    bool was_interrupted; /* The frame's pc is no return address. */
    bool lacks_rule;
    uintptr_t *addresses; /* NULL if only the hash is wanted, and nothing is to be learnt. */
} stack_walk;

WISPI_INLINE void add_address(stack_walk *walk, uintptr_t address)
{
    if (walk->addresses)
        walk->addresses[walk->count] = address;
    walk->count++;
    walk->hash = wispi_stir(walk->hash, address);
}

/* These two return true at the outermost frame. This one stops at any that is not simple. */
WISPI_INLINE bool take_simple_frames(stack_walk *walk)
{
    uint64_t pc = walk->frame.pc, sp = walk->frame.sp, fp = walk->frame.fp, hash = walk->hash;
    uint64_t last = walk->view.now.high - 16;
    size_t count = walk->count;
    for (uint64_t shape;
         count < WISPI_MAX_STACK && pc && (shape = WISPI_LOAD(shape_at(pc))) >> 16 == pc;) {
        uint64_t address = call_before(pc);
        if ((uint16_t)shape == SHAPE_OF_FP_FRAME) {
            if (WISPI_UNLIKELY(fp < sp || fp > last))
                break;
            sp = fp + 16;
            fp = ((const uint64_t *)sp)[-2];
        } else if ((uint8_t)shape) {
            uint64_t base = sp + (uint64_t)8 * (uint8_t)shape, slot = (uint8_t)(shape >> 8);
            if (WISPI_UNLIKELY(base > last))
                break;
            uint64_t saved = *((const uint64_t *)base - slot);
            sp = base;
            fp = slot ? saved : fp;
        } else {
            walk->count = count;
            walk->hash = hash;
            add_address(walk, address);
            return true;
        }
        pc = ((const uint64_t *)sp)[-1];
        count++;
        hash = wispi_stir(hash, address);
    }
    walk->frame = (frame_registers){pc, sp, fp, 0};
    walk->count = count;
    walk->hash = hash;
    return false;
}

static WISPI_NOINLINE bool take_any_frame(wispi_stream *stream, stack_walk *walk)
{
    frame_registers *frame = &walk->frame;
    uintptr_t address = walk->was_interrupted ? frame->pc : call_before(frame->pc);
    if (frame->pc < WISPI_PAGE)
        return true;
    add_address(walk, walk->count < WISPI_MAX_STACK ? address : 0);
    if (walk->count > WISPI_MAX_STACK)
        return true;
    packed_rule found = rule_for(stream, address, walk->addresses);
    unwind_rule rule = found.rule;
    if ((walk->lacks_rule = !found.bits))
        return true;
    if (!walk->was_interrupted)
        keep_shape(frame->pc, rule);
    walk->was_interrupted = kind_of_rule(rule) == RULE_SIGNAL;
    if (!walk->was_interrupted)
        return !step_out(frame, rule, read_stack, &walk->view);
    *frame = beyond_signal(frame->sp);
    look_at(&walk->view, frame->sp);
    return false;
}

WISPI_INLINE void begin_walk(stack_walk *walk, const wispi_stream *stream,
                             const frame_registers *frame)
{
    /* They have just been stored one by one, and a wider load would have to wait for that. */
    const volatile frame_registers *words = frame;
    walk->frame = (frame_registers){words->pc, words->sp, words->fp, words->link};
    walk->hash = wispi_stack_seed(stream);
    walk->count = 0;
    walk->was_interrupted = false;
    walk->lacks_rule = false;
    walk->addresses = NULL;
    /* A handler may have interrupted the change of the thread's own window. */
    walk->view = (stack_view){.now = stream->outer ? (stack_window){0} : WISPI_MINE(last_window)};
    look_at(&walk->view, frame->sp);
}

static uint64_t learn_stack(void *stream, uintptr_t frame, uintptr_t unused)
{
    uintptr_t addresses[WISPI_MAX_STACK + 1];
    stack_walk walk;
    wispi_guard guard;
    (void)unused;
    begin_walk(&walk, stream, (const frame_registers *)frame);
    walk.addresses = addresses;
    while (!take_any_frame(stream, &walk))
        continue;
    uint32_t number = wispi_number_stack(stream, addresses, walk.count);
    if (number && wispi_begin_locked(&guard)) {
        wispi_cache_put(&wispi_process.stack_numbers, walk.hash, number);
        wispi_end_locked(&guard);
    }
    return number;
}

/* A stack is known by a hash of 64 bits. Among a million, two agree once in 30 million runs. */
static WISPI_NOINLINE uint32_t recall_stack(wispi_stream *stream, const frame_registers *frame)
{
    stack_walk walk;
    begin_walk(&walk, stream, frame);
    while ((walk.was_interrupted || !take_simple_frames(&walk)) && !take_any_frame(stream, &walk))
        continue;
    if (!stream->outer)
        WISPI_MINE(last_window) = walk.view.now;
    return walk.lacks_rule
               ? 0
               : (uint32_t)wispi_cache_get(WISPI_ACQUIRE(&wispi_process.stack_numbers), walk.hash);
}

WISPI_INTERNAL uint32_t stack_of_caller(wispi_stream *stream, const frame_registers *caller)
{
    uint32_t number = caller ? recall_stack(stream, caller) : 0;
    return WISPI_LIKELY(number) || !caller
               ? number
               : (uint32_t)wispi_run_aside(learn_stack, stream, caller, 0);
}

static WISPI_NOINLINE uint32_t stack_from(wispi_stream *stream, uintptr_t return_address)
{
    frame_registers frame = *CALLER;
    stack_view view = {.now = stream->outer ? (stack_window){0} : WISPI_MINE(last_window)};
    look_at(&view, frame.sp);
    for (int i = 0; i < MAX_OWN_FRAMES; i++) {
        if (call_before(frame.pc) == call_before(return_address))
            return stack_of_caller(stream, &frame);
        if (!step_out(&frame, rule_for(stream, call_before(frame.pc), true).rule, read_stack,
                      &view))
            break;
    }
    return 0;
}

__attribute__((constructor)) static void offer_stacks(void)
{
    static const wispi_unwinder unwinder = {stack_from};
    WISPI_STORE(&wispi_process.unwinder, &unwinder);
}

#else

void forget_unloaded_code(void)
{
}

#endif
