/* Finds what each arm64 instruction refers to, and where it leads. */
#include "base/memory.h"
#include "capture/patching/available.h"

#if CAN_PATCH

#include "capture/patching/arm64/arm64.h"

enum { LINK_REGISTER = 30 };
#define NOP 0xd503201fu

static uint16_t take_register_jump(module_code *code, decoder_state *state, uint32_t word,
                                   uint32_t at)
{
    enum { JUMPS, CALLS, RETURNS_TO, NEAR_SUM = 24, WITH_KEY = 1 << 11 };
    uint32_t target = word >> 5 & 31, form = word >> 21 & 7;
    if (form == CALLS) {
        add_call(code, state, UINT64_MAX);
        return CANNOT_MOVE;
    }
    if (form != JUMPS && (form != RETURNS_TO || (target != LINK_REGISTER && !(word & WITH_KEY))))
        blame(state, HAS_ODD_FRAME);
    state->has_popped |= form == RETURNS_TO;
    bool is_table = state->sum_at && state->sum_register == target && at - state->sum_at < NEAR_SUM;
    add_transfer(code, state, at, 0,
                 form != JUMPS ? RETURN
                 : is_table    ? TABLE_JUMP
                               : INDIRECT_JUMP);
    return ENDS_FLOW;
}

/* Clang before 15 leaves epilogues out of its tables. These are ldp or ldr that move the stack
 * pointer up afterwards, and `add sp, sp`. */
static bool pops_frame(uint32_t word)
{
    return (word & 0xfbe003e0) == 0xa8c003e0 || (word & 0xffe003e0) == 0x6cc003e0 ||
           (word & 0xfbf00fe0) == 0xf84007e0 || (word & 0xff8003ff) == 0x910003ff;
}

/* Returns the marks of an instruction that does not branch. */
static uint16_t take_operands(module_code *code, decoder_state *state, uint32_t word, uint32_t at)
{
    if (takes_address(word) && !(word >> 31))
        mark(code, at + (uint64_t)distance_to_address(word), IS_REACHED | IS_CALLED | IS_LABEL);
    if ((word & 0xdf000000) == 0x8b000000) { /* add, of registers */
        state->sum_register = word & 31;
        state->sum_at = at;
    }
    state->has_popped |= pops_frame(word);
    if ((word & 0x3b000000) == 0x18000000) { /* ldr, of a literal */
        mark(code, at + (uint64_t)signed_field(word, 5, 19) * 4, IS_READ | IS_REACHED);
        return CANNOT_MOVE;
    }
    if (word >> 24 != 0xd4 && word >> 16) /* svc, brk and udf */
        return 0;
    state->may_fall_out &= (word & 0xffe0001f) == 0xd4000001;
    return CANNOT_MOVE;
}

static uint16_t take_word(module_code *code, decoder_state *state, uint32_t word, uint32_t at)
{
    uint64_t far_target = at + (uint64_t)signed_field(word, 0, 26) * 4;
    if (word >> 26 == 0x25) { /* bl */
        add_call(code, state, far_target);
        return CANNOT_MOVE;
    }
    if (word >> 26 == 0x05) { /* b */
        add_transfer(code, state, at, far_target, JUMP);
        return ENDS_FLOW;
    }
    if (word >> 25 == 0x6b)
        return take_register_jump(code, state, word, at);
    if (!tests_flags(word) && (word & 0x7c000000) != 0x34000000) /* cbz, tbz and their opposites */
        return take_operands(code, state, word, at);
    if (tests_flags(word) && at == state->flags_from - 1)
        mark(code, at, GIVES_FLAGS);
    add_transfer(code, state, at,
                 at + (uint64_t)signed_field(word, 5, tests_bit(word) ? 14 : 19) * 4, BRANCH);
    return 0;
}

static void decode_stretch(module_code *code, decoder_state *state, uint32_t at, uint32_t end)
{
    uint32_t start = at;
    if ((code->base + at) % WORD_SIZE || (end - at) % WORD_SIZE)
        blame(state, HAS_DATA);
    for (; at + WORD_SIZE <= end; at += WORD_SIZE) {
        uint32_t word = word_at(code->bytes + at);
        if (!take_filler(code, state, at, WORD_SIZE, word == NOP || !word))
            end_instruction(code, state, at, take_word(code, state, word, at));
    }
    /* No patch covers two instructions, so it does not matter which a jump table leads to. */
    for (at = start + WORD_SIZE; state->range && state->range->has_indirect_jump && at < end;
         at += WORD_SIZE)
        if (code->marks[at - WORD_SIZE] & (ENDS_FLOW | IS_PADDING) &&
            !(code->marks[at] & IS_PADDING))
            code->marks[at] |= IS_REACHED;
}

/* These are bti c, bti jc, paciasp and pacibsp. */
static uint32_t landing_size(const unsigned char *code)
{
    uint32_t word = word_at(code);
    return (word & ~0x80u) == 0xd503245f || (word & ~0x40u) == 0xd503233f ? WORD_SIZE : 0;
}

const instruction_set arm64_instructions = {
    {31, 0}, 3 << 24, decode_stretch, landing_size, choose_arm64_regions, put_arm64_region};

#endif
