/* Marks every place in a module that control may reach. Too many marks are safe. */
#include "base/memory.h"
#include "capture/patching/available.h"

#if CAN_PATCH

#include "capture/patching/module_code.h"
#include "symbols/cfi.h"

#include <stdlib.h>

enum { MEMORY_BY_RIP = 5, WITH_INDEX = 4, STACK_POINTER = 4, REGISTER_MODE = 3, NO_TRACK = 0x3e };

/* What the instructions just before tell of this one. */
typedef struct decoder_state {
    code_range *range; /* NULL between ranges. */
    frame_cursor frame;
    bool is_dead;      /* Control does not fall through to here. */
    bool may_fall_out; /* Not even if the range ends here. */
    uint32_t
        flags_from; /* The function that was called or entered, plus one, until flags are set. */
    uint32_t sum_register, sum_at; /* The last add's, as a jump table needs one. */
} decoder_state;

bool decode_at(const module_code *code, uint32_t at, uint32_t end, ZydisDecodedInstruction *found)
{
    return ZYAN_SUCCESS(
        ZydisDecoderDecodeInstruction(&code->decoder, NULL, code->bytes + at, end - at, found));
}

bool is_rip_relative(const ZydisDecodedInstruction *instruction)
{
    return instruction->raw.disp.size == 32 && instruction->attributes & ZYDIS_ATTRIB_HAS_MODRM &&
           !instruction->raw.modrm.mod && instruction->raw.modrm.rm == MEMORY_BY_RIP;
}

code_range *range_around(const module_code *code, uint32_t at)
{
    uint32_t low = 0, high = (uint32_t)code->ranges.count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (range_at(code, middle)->start <= at)
            low = middle + 1;
        else
            high = middle;
    }
    return low && at < range_at(code, low - 1)->end ? range_at(code, low - 1) : NULL;
}

static int by_place(const void *at, const void *transfer)
{
    return COMPARE(*(const uint32_t *)at, ((const code_transfer *)transfer)->at);
}

const code_transfer *transfer_at(const module_code *code, uint32_t at)
{
    return code->transfers.count ? bsearch(&at, code->transfers.items, code->transfers.count,
                                           sizeof(code_transfer), by_place)
                                 : NULL;
}

static void mark(module_code *code, uint64_t at, uint16_t marks)
{
    if (at < code->size)
        code->marks[at] |= marks;
}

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

static void add_transfer(module_code *code, decoder_state *state, uint32_t at, uint64_t target,
                         transfer_kind kind)
{
    if (kind <= BRANCH)
        mark(code, target, state->range ? IS_BRANCHED_TO : IS_REACHED | IS_CALLED);
    if (!state->range)
        return;
    state->range->has_indirect_jump |= kind >= TABLE_JUMP;
    *WISPI_PUSH(code_transfer, code->transfers) = (code_transfer){
        at, (uint32_t)target, (uint8_t)kind, is_frameless_at(&state->frame, code->base + at)};
}

static void blame(const decoder_state *state, leaving_reason why)
{
    if (state->range && !state->range->fault)
        state->range->fault = why;
}

/* Returns the marks of an instruction that changes the flow. */
static uint16_t take_flow(module_code *code, decoder_state *state,
                          const ZydisDecodedInstruction *found, uint32_t at)
{
    enum { NEAR_RETURN = 0xc3, NEAR_INDIRECT = 4 };
    uint32_t next = at + found->length;
    bool is_direct = found->raw.imm[0].is_relative;
    uint64_t target = next + (uint64_t)found->raw.imm[0].value.s;
    switch (found->mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
        mark(code, is_direct ? target : UINT64_MAX, IS_REACHED | IS_CALLED);
        state->flags_from = is_direct && target < code->size ? (uint32_t)target + 1 : 0;
        state->may_fall_out = false;
        if (state->range && is_direct && target > state->range->start && target < state->range->end)
            blame(state, HAS_ODD_FRAME);
        return CANNOT_MOVE;
    case ZYDIS_MNEMONIC_RET:
        if (found->opcode != NEAR_RETURN)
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
    if (is_filler && state->is_dead) {
        for (uint32_t i = 0; i < found->length; i++)
            code->marks[at + i] |= IS_PADDING;
        code->marks[at] |= BEGINS_INSTRUCTION;
        return;
    }
    state->may_fall_out |= !is_filler;
    if (!is_filler && (raw->disp.size || raw->imm[0].size))
        mark_operands(code, state, found, at + found->length);
    if (found->mnemonic == ZYDIS_MNEMONIC_ADD && raw->modrm.mod == REGISTER_MODE &&
        !raw->imm[0].size) {
        state->sum_register = found->opcode == ADD_TO_RM ? raw->rex.B * 8u | raw->modrm.rm
                                                         : raw->rex.R * 8u | raw->modrm.reg;
        state->sum_at = at;
    }
    uint16_t marks = take_flow(code, state, found, at);
    code->marks[at] |= BEGINS_INSTRUCTION | marks;
    state->is_dead = marks & ENDS_FLOW;
    state->may_fall_out &= !state->is_dead;
}

static void decode_stretch(module_code *code, decoder_state *state, uint32_t at, uint32_t end)
{
    for (ZydisDecodedInstruction found; at < end; at += found.length) {
        if (decode_at(code, at, end, &found)) {
            take_instruction(code, state, &found, at);
        } else {
            blame(state, HAS_DATA);
            found.length = 1;
            state->is_dead = false;
        }
    }
}

static void decode_range(module_code *code, decoder_state *state, const frame_entry *frame)
{
    static const unsigned char end_branch[] = {0xf3, 0x0f, 0x1e, 0xfa};
    uint32_t start = (uint32_t)(frame->start - code->base), index = (uint32_t)code->ranges.count;
    size_t transfers = code->transfers.count;
    code_range *range = WISPI_PUSH(code_range, code->ranges);
    *range = (code_range){frame, start, (uint32_t)(frame->end - code->base), start, .group = index};
    if (frame->is_special)
        range->fault = HAS_ODD_FRAME;
    if (index && range[-1].end == start && state->may_fall_out)
        range->fault = SHARES_CODE;
    if (range->end - start > sizeof end_branch &&
        !memcmp(code->bytes + start, end_branch, sizeof end_branch))
        range->entry += sizeof end_branch;
    *state = (decoder_state){range, open_frame_cursor(frame), .flags_from = start + 1};
    range->starts_frameless = is_frameless_at(&state->frame, frame->start);
    decode_stretch(code, state, start, range->end);
    if (state->may_fall_out && is_frameless_at(&state->frame, frame->end - 1))
        blame(state, SHARES_CODE);
    else /* A compiler's function may end where it cannot be reached. */
        state->may_fall_out = false;
    range->transfers.count = code->transfers.count - transfers;
    state->range = NULL;
    state->is_dead = !state->may_fall_out;
    state->flags_from = 0;
}

static void decode_section(module_code *code, const code_section *section)
{
    decoder_state state = {0};
    uint32_t at = section->start;
    EACH (const frame_entry, frame, code->frames) {
        if (frame->start < code->base + at || frame->end > code->base + section->end ||
            frame->end <= frame->start)
            continue;
        decode_stretch(code, &state, at, (uint32_t)(frame->start - code->base));
        decode_range(code, &state, frame);
        at = (uint32_t)(frame->end - code->base);
    }
    decode_stretch(code, &state, at, section->end);
}

/* A movable module has addresses only where it is relocated. */
static void mark_pointers(module_code *code)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(code->elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS ||
            (header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) != SHF_ALLOC ||
            (code->is_movable && !(header.sh_flags & SHF_WRITE) && header.sh_type != SHT_RELA))
            continue;
        Elf_Data *data = elf_rawdata(section, NULL);
        for (uint64_t at = -header.sh_addr % 8, word; data && at + 8 <= data->d_size; at += 8) {
            memcpy(&word, (const char *)data->d_buf + at, sizeof word);
            mark(code, word - code->base, IS_REACHED | IS_CALLED);
        }
    }
}

void decode_module(module_code *code)
{
    size_t transfers = 0;
    wispi_array pads = {0};
    ZydisDecoderInit(&code->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&code->decoder, ZYDIS_DECODER_MODE_MINIMAL, true);
    EACH (const code_section, section, code->sections)
        if (!section->is_stubs)
            decode_section(code, section);
    mark_pointers(code);
    EACH (code_range, range, code->ranges) {
        if (range->transfers.count)
            range->transfers.items = WISPI_AT(code_transfer, code->transfers, transfers);
        transfers += range->transfers.count;
        if (range->frame->handlers && !read_landing_pads(code->elf, range->frame, &pads))
            range->fault = HAS_UNKNOWN_JUMPS;
    }
    EACH (uint64_t, pad, pads)
        mark(code, *pad - code->base, IS_REACHED);
    wispi_array_free(&pads);
}

#endif
