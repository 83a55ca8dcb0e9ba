/* Finds what each x86-64 instruction refers to, and where it leads. */
#include "base/memory.h"
#include "capture/patching/available.h"

#if CAN_PATCH && HAVE_ZYDIS

#include "capture/patching/x86/x86.h"
#include "symbols/cfi.h"

enum { WITH_INDEX = 4, STACK_POINTER = 4, REGISTER_MODE = 3, NO_TRACK = 0x3e };

static void mark_operands(module_code *code, decoder_state *state,
                          const ZydisDecodedInstruction *found, uint32_t next)
{
    const ZydisDecodedInstructionRaw *raw = &found->raw;
    if (is_rip_relative(found)) {
        uint64_t target = next + (uint64_t)raw->disp.value;
        bool is_lea = found->mnemonic == ZYDIS_MNEMONIC_LEA;
        mark(code, target, is_lea ? IS_REACHED | IS_CALLED | IS_LABEL : IS_READ | IS_REACHED);
        if (is_lea && target >= code->size)
            *WISPI_PUSH(data_reference, code->references) =
                (data_reference){code->base + target, next - 1};
    } else if (!code->is_movable && raw->disp.size >= 32) {
        mark(code, (uint64_t)raw->disp.value - code->base, IS_REACHED);
    }
    if (!code->is_movable && raw->imm[0].size >= 32 && !raw->imm[0].is_relative)
        mark(code, raw->imm[0].value.u - code->base, IS_REACHED | IS_CALLED);
    if (state->range && raw->disp.value < 0 && raw->modrm.rm == WITH_INDEX &&
        raw->sib.base == STACK_POINTER && !raw->rex.B)
        state->range->uses_red_zone = true;
}

/* These are jcc, setcc, cmovcc, adc and sbb. */
static bool reads_flags(const ZydisDecodedInstruction *found)
{
    unsigned row = found->opcode >> 4;
    if (found->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
        return false;
    return found->mnemonic == ZYDIS_MNEMONIC_ADC || found->mnemonic == ZYDIS_MNEMONIC_SBB ||
           (found->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT
                ? row == 7
                : found->opcode_map == ZYDIS_OPCODE_MAP_0F && (row == 4 || row == 8 || row == 9));
}

static void follow_flags(module_code *code, decoder_state *state,
                         const ZydisDecodedInstruction *found)
{
    ZydisMnemonic name = found->mnemonic;
    if (reads_flags(found))
        mark(code, state->flags_from - 1, GIVES_FLAGS);
    if (name != ZYDIS_MNEMONIC_MOV && name != ZYDIS_MNEMONIC_LEA && name != ZYDIS_MNEMONIC_POP &&
        name != ZYDIS_MNEMONIC_PUSH && name != ZYDIS_MNEMONIC_ENDBR64)
        state->flags_from = 0;
}

static bool is_table_jump(const module_code *code, const decoder_state *state,
                          const ZydisDecodedInstruction *found, uint32_t at)
{
    enum { NEAR_SUM = 24, NO_BASE = 5, TIMES_8 = 3 };
    const ZydisDecodedInstructionRaw *raw = &found->raw;
    if (raw->modrm.mod == REGISTER_MODE)
        return code->bytes[at] == NO_TRACK ||
               (state->sum_register == (raw->rex.B * 8u | raw->modrm.rm) && state->sum_at &&
                at - state->sum_at < NEAR_SUM);
    uint64_t table = (uint64_t)raw->disp.value, first = 0;
    size_t size = 0;
    const void *entries = !raw->modrm.mod && raw->modrm.rm == WITH_INDEX &&
                                  raw->sib.base == NO_BASE && raw->sib.scale == TIMES_8 && table
                              ? segment_bytes(code->elf, PT_LOAD, &table, &size)
                              : NULL;
    if (entries && size >= sizeof first)
        memcpy(&first, entries, sizeof first);
    first -= code->base;
    return code->bytes[at] == NO_TRACK ||
           (first > state->range->start && first < state->range->end);
}

/* Returns the marks of an instruction that changes the flow. */
static uint16_t take_flow(module_code *code, decoder_state *state,
                          const ZydisDecodedInstruction *found, uint32_t at)
{
    enum { NEAR_INDIRECT = 4 };
    uint32_t next = at + found->length;
    bool is_direct = found->raw.imm[0].is_relative;
    uint64_t target = next + (uint64_t)found->raw.imm[0].value.s;
    switch (found->mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
        add_call(code, state, is_direct ? target : UINT64_MAX);
        state->flags_from = is_direct && target < code->size ? (uint32_t)target + 1 : 0;
        return CANNOT_MOVE;
    case ZYDIS_MNEMONIC_RET:
        if (found->opcode != X86_RET)
            blame(state, HAS_ODD_FRAME);
        add_transfer(code, state, at, 0, RETURN);
        return ENDS_FLOW;
    case ZYDIS_MNEMONIC_JMP:
        if (!is_direct && found->raw.modrm.reg != NEAR_INDIRECT)
            blame(state, HAS_UNKNOWN_JUMPS);
        add_transfer(code, state, at, target,
                     is_direct                                               ? JUMP
                     : state->range && is_table_jump(code, state, found, at) ? TABLE_JUMP
                                                                             : INDIRECT_JUMP);
        return ENDS_FLOW;
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
        return CANNOT_MOVE | ENDS_FLOW;
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD1:
        state->may_fall_out = false;
        return CANNOT_MOVE;
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_INT:
    case ZYDIS_MNEMONIC_ENDBR64:
        return CANNOT_MOVE;
    default:
        if (is_direct)
            add_transfer(code, state, at, target, BRANCH);
        return is_direct && !reads_flags(found) ? CANNOT_MOVE : 0;
    }
}

static void take_instruction(module_code *code, decoder_state *state,
                             const ZydisDecodedInstruction *found, uint32_t at)
{
    enum { ADD_TO_RM = 1 };
    const ZydisDecodedInstructionRaw *raw = &found->raw;
    bool is_filler =
        found->mnemonic == ZYDIS_MNEMONIC_NOP || found->mnemonic == ZYDIS_MNEMONIC_INT3;
    if (state->flags_from)
        follow_flags(code, state, found);
    if (take_filler(code, state, at, found->length, is_filler))
        return;
    if (!is_filler && (raw->disp.size || raw->imm[0].size))
        mark_operands(code, state, found, at + found->length);
    if (found->mnemonic == ZYDIS_MNEMONIC_ADD && raw->modrm.mod == REGISTER_MODE &&
        !raw->imm[0].size) {
        state->sum_register = found->opcode == ADD_TO_RM ? raw->rex.B * 8u | raw->modrm.rm
                                                         : raw->rex.R * 8u | raw->modrm.reg;
        state->sum_at = at;
    }
    end_instruction(code, state, at, take_flow(code, state, found, at));
}

static void decode_stretch(module_code *code, decoder_state *state, uint32_t at, uint32_t end)
{
    while (at < end) {
        const ZydisDecodedInstruction *found = decode_at(code, at, end);
        if (found) {
            take_instruction(code, state, found, at);
        } else {
            blame(state, HAS_DATA);
            state->is_dead = false;
        }
        at += found ? found->length : 1;
    }
}

static uint32_t landing_size(const unsigned char *code)
{
    static const unsigned char end_branch[] = {0xf3, 0x0f, 0x1e, 0xfa};
    return memcmp(code, end_branch, sizeof end_branch) ? 0 : sizeof end_branch;
}

const instruction_set x86_instructions = {
    {7, 8}, 1 << 29, decode_stretch, landing_size, choose_x86_regions, put_x86_region};

#endif
