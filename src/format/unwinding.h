/* How to get from a frame to its caller's, at one address. `wisp record` works these rules out of a
 * module's call frame information, for itself and for the processes that ask. */
#ifndef FORMAT_UNWINDING_H
#define FORMAT_UNWINDING_H

#include "format/linkage.h"

#if defined(__linux__) && defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__))
#define CAN_UNWIND 1
#else
#define CAN_UNWIND 0
#endif

/* Where the frame's base is: the stack pointer as it was before the call. */
typedef enum {
    RULE_NONE,      /* Nobody answered. */
    RULE_FROM_SP,   /* The stack pointer plus the offset. */
    RULE_FROM_FP,   /* The frame pointer plus the offset. */
    RULE_REALIGNED, /* Stored at the frame pointer plus the offset. The caller's is stored at it. */
    RULE_UNKNOWN,   /* No information: a frame pointer is the only hope. */
    RULE_SIGNAL,    /* The stack pointer is at the context that a signal interrupted. */
    RULE_OUTERMOST
} rule_kind;

typedef struct unwind_rule {
    int32_t kind_and_offset; /* The offset is a multiple of eight. */
    /* In words from the base. Zero if the value is still in its register. */
    int16_t return_slot, fp_slot;
} unwind_rule;

typedef union packed_rule {
    unwind_rule rule;
    uint64_t bits; /* As it is asked for and kept. */
} packed_rule;

typedef struct frame_registers {
    uint64_t pc, sp, fp;
    uint64_t link; /* Of an interrupted frame on arm64. Otherwise zero. */
} frame_registers;

/* Gives false if the word is not on the stack. */
typedef bool stack_reader(void *context, uint64_t address, uint64_t *word);

static inline rule_kind kind_of_rule(unwind_rule rule)
{
    return (rule_kind)(rule.kind_and_offset & 7);
}

WISPI_INLINE bool step_by_frame_pointer(frame_registers *frame, stack_reader *read, void *context)
{
    uint64_t record = frame->fp;
    if (record < frame->sp || record % 8)
        return false;
    frame->sp = record + 16;
    return read(context, record + 8, &frame->pc) && read(context, record, &frame->fp);
}

/* Moves to the caller, whose pc is a return address. Not for RULE_SIGNAL. */
WISPI_INLINE bool step_out(frame_registers *frame, unwind_rule rule, stack_reader *read,
                           void *context)
{
    uint64_t offset = (uint64_t)(int64_t)(rule.kind_and_offset & ~7), base, link = frame->link;
    rule_kind kind = kind_of_rule(rule);
    frame->link = 0;
    if (kind == RULE_FROM_SP)
        base = frame->sp + offset;
    else if (kind == RULE_FROM_FP)
        base = frame->fp + offset;
    else if (kind != RULE_REALIGNED)
        return kind == RULE_UNKNOWN && step_by_frame_pointer(frame, read, context);
    else if (!read(context, frame->fp + offset, &base) || !read(context, frame->fp, &frame->fp))
        return false;
    if (base < frame->sp + !link)
        return false;
    /* After its pop, an epilogue may still say that the frame pointer is on the stack. */
    uint64_t fp_at = base + (uint64_t)(INT64_C(8) * rule.fp_slot);
    if (rule.fp_slot && fp_at >= frame->sp && !read(context, fp_at, &frame->fp))
        return false;
    frame->sp = base;
    frame->pc = link;
    return rule.return_slot
               ? read(context, base + (uint64_t)(INT64_C(8) * rule.return_slot), &frame->pc)
               : link != 0;
}

/* An address in the call before a return address, without arm64's signature. */
static inline uint64_t call_before(uint64_t return_address)
{
#ifdef __aarch64__
    return_address &= (UINT64_C(1) << 48) - 1;
#endif
    return return_address - 1;
}

#endif
