#include "capture/perf/copied_stack.h"

#if CAN_UNWIND

#include <signal.h>
#include <ucontext.h>

static bool read_copy(void *context, uint64_t address, uint64_t *word)
{
    const copied_stack *copy = context;
    uint64_t offset = address - copy->registers.sp;
    if (offset >= copy->size || copy->size - offset < sizeof *word)
        return false;
    memcpy(word, copy->bytes + offset, sizeof *word);
    return true;
}

static bool step_out_of_signal(frame_registers *frame, copied_stack *copy)
{
#ifdef __aarch64__
    uint64_t saved = frame->sp + sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext);
    return read_copy(copy, saved + offsetof(mcontext_t, regs[29]), &frame->fp) &&
           read_copy(copy, saved + offsetof(mcontext_t, regs[30]), &frame->link) &&
           read_copy(copy, saved + offsetof(mcontext_t, sp), &frame->sp) &&
           read_copy(copy, saved + offsetof(mcontext_t, pc), &frame->pc);
#else
    uint64_t saved = frame->sp + offsetof(ucontext_t, uc_mcontext);
    return read_copy(copy, saved + offsetof(mcontext_t, gregs[REG_RBP]), &frame->fp) &&
           read_copy(copy, saved + offsetof(mcontext_t, gregs[REG_RSP]), &frame->sp) &&
           read_copy(copy, saved + offsetof(mcontext_t, gregs[REG_RIP]), &frame->pc);
#endif
}

size_t unwind_copy(code_map *map, wispi_array *space, copied_stack *copy,
                   uint32_t places[WISPI_MAX_STACK + 1])
{
    frame_registers frame = copy->registers;
    uint32_t place = place_in_space(map, space, frame.pc);
    size_t count = 0;
    for (size_t steps = 0; place && steps < WISPI_MAX_STACK; steps++) {
        unwind_rule rule = place_at(map, place)->rule;
        rule_kind kind = kind_of_rule(rule);
        if (kind != RULE_SIGNAL)
            places[count++] = place;
        /* The loader's entry has no rule, and clears the frame pointer. */
        if (kind == RULE_OUTERMOST || (kind == RULE_UNKNOWN && !frame.fp))
            return count;
        if (kind == RULE_SIGNAL ? !step_out_of_signal(&frame, copy)
                                : !step_out(&frame, rule, read_copy, copy))
            break;
        place = place_in_space(map, space, kind == RULE_SIGNAL ? frame.pc : call_before(frame.pc));
    }
    if (count)
        places[count++] = place_in_module(map, 0, 0);
    return count;
}

#endif
