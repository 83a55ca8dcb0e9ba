/* Marks every place in a module that control may reach. Too many marks are safe. */
#include "base/memory.h"
#include "capture/patching/available.h"

#if CAN_PATCH

#include "capture/patching/module_code.h"
#include "symbols/sections.h"

#include <stdlib.h>

code_range *range_around(const module_code *code, uint32_t at)
{
    size_t low = 0, high = code->ranges.count;
    WISPI_BISECT(low, high, range_at(code, middle)->start <= at);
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

static bool is_frameless_at(const module_code *code, decoder_state *state, uint32_t at)
{
    frame_base base = frame_base_at(&state->frame, code->base + at);
    return base.reg == code->processor->frameless.reg &&
           base.offset == code->processor->frameless.offset;
}

void add_transfer(module_code *code, decoder_state *state, uint32_t at, uint64_t target,
                  transfer_kind kind)
{
    if (kind <= BRANCH)
        mark(code, target, state->range ? IS_BRANCHED_TO : IS_REACHED | IS_CALLED);
    if (!state->range)
        return;
    state->range->has_indirect_jump |= kind >= TABLE_JUMP;
    *WISPI_PUSH(code_transfer, code->transfers) = (code_transfer){
        at, (uint32_t)target, (uint8_t)kind, is_frameless_at(code, state, at) || state->has_popped};
}

void blame(const decoder_state *state, leaving_reason why)
{
    if (state->range && !state->range->fault)
        state->range->fault = why;
}

void add_call(module_code *code, decoder_state *state, uint64_t target)
{
    mark(code, target, IS_REACHED | IS_CALLED);
    state->may_fall_out = state->has_popped = false;
    if (state->range && target > state->range->start && target < state->range->end)
        blame(state, HAS_ODD_FRAME);
}

bool take_filler(module_code *code, decoder_state *state, uint32_t at, uint32_t size,
                 bool is_filler)
{
    state->may_fall_out |= !is_filler;
    if (!is_filler || !state->is_dead)
        return false;
    for (uint32_t i = 0; i < size; i++)
        code->marks[at + i] |= IS_PADDING;
    code->marks[at] |= BEGINS_INSTRUCTION;
    return true;
}

void end_instruction(module_code *code, decoder_state *state, uint32_t at, uint16_t marks)
{
    code->marks[at] |= BEGINS_INSTRUCTION | marks;
    state->is_dead = marks & ENDS_FLOW;
    state->may_fall_out &= !state->is_dead;
    state->has_popped &= !state->is_dead;
}

static void decode_range(module_code *code, decoder_state *state, const frame_entry *frame)
{
    enum { LANDING_SIZE = 4 };
    uint32_t start = (uint32_t)(frame->start - code->base), index = (uint32_t)code->ranges.count;
    size_t transfers = code->transfers.count;
    code_range *range = WISPI_PUSH(code_range, code->ranges);
    *range = (code_range){frame, start, (uint32_t)(frame->end - code->base), start, .group = index};
    if (frame->is_special)
        range->fault = HAS_ODD_FRAME;
    if (index && range[-1].end == start && state->may_fall_out)
        range->fault = SHARES_CODE;
    if (range->end - start > LANDING_SIZE)
        range->entry += code->processor->landing_size(code->bytes + start);
    *state = (decoder_state){range, open_frame_cursor(frame), .flags_from = start + 1};
    range->starts_frameless = is_frameless_at(code, state, start);
    code->processor->decode(code, state, start, range->end);
    if (state->may_fall_out && is_frameless_at(code, state, range->end - 1))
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
        code->processor->decode(code, &state, at, (uint32_t)(frame->start - code->base));
        decode_range(code, &state, frame);
        at = (uint32_t)(frame->end - code->base);
    }
    code->processor->decode(code, &state, at, section->end);
}

/* A movable module has addresses only where it is relocated. The kernel restarts a sequence only
 * while a thread is inside it, so none of that may move. */
static void mark_pointers(module_code *code)
{
    GElf_Shdr header, sequences;
    if (!find_section(code->elf, "__rseq_cs", &sequences))
        sequences.sh_addr = sequences.sh_size = 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(code->elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS ||
            (header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) != SHF_ALLOC ||
            (code->is_movable && !(header.sh_flags & SHF_WRITE) && header.sh_type != SHT_RELA))
            continue;
        Elf_Data *data = elf_rawdata(section, NULL);
        for (uint64_t at = -header.sh_addr % 8, word; data && at + 8 <= data->d_size; at += 8) {
            memcpy(&word, (const char *)data->d_buf + at, sizeof word);
            mark(code, word - code->base, IS_REACHED | IS_CALLED);
            uint64_t place = header.sh_addr + at;
            if (header.sh_type == SHT_RELA)
                memcpy(&place, (const char *)data->d_buf + at - at % sizeof(Elf64_Rela),
                       sizeof place);
            code_range *range =
                place - sequences.sh_addr < sequences.sh_size && word - code->base < code->size
                    ? range_around(code, (uint32_t)(word - code->base))
                    : NULL;
            if (range)
                range->fault = HAS_SEQUENCE;
        }
    }
}

void decode_module(module_code *code)
{
    size_t transfers = 0;
    wispi_array pads = {0};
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
