#include "base/memory.h" /* So that the file is never empty. */

#if HAVE_LIBDW

#include "symbols/cfi.h"
#include "symbols/sections.h"

#include <dwarf.h>
#include <gelf.h>
#include <stdlib.h>

static const unwind_rule unknown = {.kind_and_offset = RULE_UNKNOWN};

enum { START_ENTRY = 8 };

const unsigned char *segment_bytes(Elf *elf, uint32_t type, uint64_t *address, size_t *size)
{
    size_t count = 0, file_size = 0;
    const char *file = elf_rawfile(elf, &file_size);
    GElf_Phdr segment;
    elf_getphdrnum(elf, &count);
    for (size_t i = 0; file && i < count && gelf_getphdr(elf, (int)i, &segment); i++) {
        uint64_t inside = *address ? *address - segment.p_vaddr : 0;
        if (segment.p_type != type || inside >= segment.p_filesz || segment.p_offset > file_size ||
            segment.p_filesz > file_size - segment.p_offset)
            continue;
        *address = segment.p_vaddr + inside;
        *size = (size_t)(segment.p_filesz - inside);
        return (const unsigned char *)file + segment.p_offset + inside;
    }
    return NULL;
}

static int32_t signed_at(const unsigned char *at)
{
    int32_t number;
    memcpy(&number, at, sizeof number);
    return number;
}

/* Linkers all write the table in this one encoding. */
static void find_starts(frame_tables *tables)
{
    enum { COUNT = 8, HEAD = 12 };
    static const unsigned char usual[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                          DW_EH_PE_datarel | DW_EH_PE_sdata4};
    size_t size;
    const unsigned char *head =
        segment_bytes(tables->elf, PT_GNU_EH_FRAME, &tables->starts_base, &size);
    if (!head || size < HEAD || memcmp(head, usual, sizeof usual) != 0)
        return;
    tables->starts = head + HEAD;
    tables->start_count = WISPI_MIN((size_t)signed_at(head + COUNT), (size - HEAD) / START_ENTRY);
}

void open_frame_tables(frame_tables *tables, Elf *elf)
{
    GElf_Ehdr header;
    *tables = (frame_tables){.elf = elf,
                             .for_exceptions = dwarf_getcfi_elf(elf),
                             .machine = gelf_getehdr(elf, &header) ? header.e_machine : EM_NONE};
    find_starts(tables);
}

void close_frame_tables(frame_tables *tables)
{
    dwarf_cfi_end(tables->for_exceptions);
    dwarf_end(tables->debug);
}

static bool has_debug_frame(Elf *elf)
{
    GElf_Shdr header;
    return find_section(elf, ".debug_frame", &header) ||
           find_section(elf, ".zdebug_frame", &header);
}

/* To be freed, or NULL. */
static Dwarf_Frame *frame_at(frame_tables *tables, uint64_t address)
{
    Dwarf_Frame *frame;
    if (!dwarf_cfi_addrframe(tables->for_exceptions, address, &frame))
        return frame;
    if (!tables->has_sought_debug && has_debug_frame(tables->elf))
        tables->debug = dwarf_begin_elf(tables->elf, DWARF_C_READ, NULL);
    tables->has_sought_debug = true;
    return dwarf_cfi_addrframe(dwarf_getcfi(tables->debug), address, &frame) ? NULL : frame;
}

typedef enum { IS_UNDEFINED, IS_KEPT, IS_IN_SLOT, IS_ELSEWHERE } whereabouts;

static whereabouts find_register(Dwarf_Frame *frame, int number, int16_t *slot)
{
    Dwarf_Op room[3], *steps;
    size_t count;
    if (dwarf_frame_register(frame, number, room, &steps, &count))
        return IS_ELSEWHERE;
    if (!count)
        return steps ? IS_UNDEFINED : IS_KEPT;
    if (count != 2 || steps[0].atom != DW_OP_call_frame_cfa || steps[1].atom != DW_OP_plus_uconst)
        return IS_ELSEWHERE;
    int64_t offset = (int64_t)steps[1].number;
    if (offset % 8 || offset / 8 != (int16_t)(offset / 8))
        return IS_ELSEWHERE;
    *slot = (int16_t)(offset / 8);
    return IS_IN_SLOT;
}

static bool has_atoms(const Dwarf_Op *steps, size_t count, const uint8_t *atoms, size_t wanted)
{
    for (size_t i = 0; i < count && count == wanted; i++)
        if (atoms[i] && steps[i].atom != atoms[i])
            return false;
    return count == wanted;
}

/* One expression serves all of x86-64's stubs: each has pushed a word from some byte of it on. */
static bool is_for_stubs(const Dwarf_Op *steps, size_t count, uint64_t address, int64_t *offset)
{
    enum { THRESHOLD = 4 };
    static const uint8_t atoms[] = {DW_OP_breg7, DW_OP_breg16, DW_OP_lit15, DW_OP_and, 0,
                                    DW_OP_ge,    DW_OP_lit3,   DW_OP_shl,   DW_OP_plus};
    if (!has_atoms(steps, count, atoms, sizeof atoms))
        return false;
    bool has_pushed = (int)(address % 16) >= steps[THRESHOLD].atom - DW_OP_lit0;
    *offset = (int64_t)(steps[0].number + (has_pushed ? 8 : 0));
    return true;
}

static rule_kind find_base(Dwarf_Frame *frame, uint64_t address, uint8_t sp, uint8_t fp,
                           int64_t *offset)
{
    const uint8_t realigned[] = {(uint8_t)(DW_OP_breg0 + fp), DW_OP_deref};
    Dwarf_Op *steps;
    size_t count;
    if (dwarf_frame_cfa(frame, &steps, &count))
        return RULE_UNKNOWN;
    if (count == 1 && steps->atom == DW_OP_bregx) {
        *offset = (int64_t)steps->number2;
        return steps->number == sp   ? RULE_FROM_SP
               : steps->number == fp ? RULE_FROM_FP
                                     : RULE_UNKNOWN;
    }
    if (has_atoms(steps, count, realigned, sizeof realigned)) {
        *offset = (int64_t)steps->number;
        return RULE_REALIGNED;
    }
    return is_for_stubs(steps, count, address, offset) ? RULE_FROM_SP : RULE_UNKNOWN;
}

static unwind_rule rule_of(Dwarf_Frame *frame, uint64_t address, bool is_arm)
{
    const uint8_t sp = is_arm ? 31 : 7, fp = is_arm ? 29 : 6;
    unwind_rule rule = {0};
    bool is_signal = false;
    int64_t offset = 0;
    int return_register = dwarf_frame_info(frame, NULL, NULL, &is_signal);
    if (is_signal)
        return (unwind_rule){.kind_and_offset = RULE_SIGNAL};
    whereabouts caller = find_register(frame, return_register, &rule.return_slot);
    if (caller == IS_UNDEFINED)
        return (unwind_rule){.kind_and_offset = RULE_OUTERMOST};
    rule_kind kind = find_base(frame, address, sp, fp, &offset);
    if (kind == RULE_UNKNOWN || caller == IS_ELSEWHERE || offset % 8 || offset != (int32_t)offset)
        return unknown;
    if (kind != RULE_REALIGNED)
        find_register(frame, fp, &rule.fp_slot);
    rule.kind_and_offset = (int32_t)offset | (int32_t)kind;
    return rule;
}

/* The kernel's code for it on arm64 has no table: mov x8, #139; svc #0. */
static bool returns_from_signal(Elf *elf, uint64_t address)
{
    static const uint32_t code[] = {0xd2801168, 0xd4000001};
    size_t size;
    const unsigned char *bytes = segment_bytes(elf, PT_LOAD, &address, &size);
    return bytes && size >= sizeof code && !memcmp(bytes, code, sizeof code);
}

unwind_rule find_rule(frame_tables *tables, uint64_t address)
{
    bool is_arm = tables->machine == EM_AARCH64;
    if (is_arm && returns_from_signal(tables->elf, (address + 1) & ~UINT64_C(3)))
        return (unwind_rule){.kind_and_offset = RULE_SIGNAL};
    Dwarf_Frame *frame = is_arm || tables->machine == EM_X86_64 ? frame_at(tables, address) : NULL;
    unwind_rule rule = frame ? rule_of(frame, address, is_arm) : unknown;
    free(frame);
    return rule;
}

static uint64_t start_at(const frame_tables *tables, size_t index)
{
    return tables->starts_base + (uint64_t)(int64_t)signed_at(tables->starts + index * START_ENTRY);
}

uint64_t find_function_start(frame_tables *tables, uint64_t address)
{
    size_t low = 0, high = tables->start_count;
    Dwarf_Frame *frame;
    WISPI_BISECT(low, high, start_at(tables, middle) <= address);
    if (!low || dwarf_cfi_addrframe(tables->for_exceptions, address, &frame))
        return 0;
    free(frame);
    return start_at(tables, low - 1);
}

#endif
