#include "base/memory.h"
#include "capture/patching/available.h"

#if CAN_PATCH

#include "capture/patching/frame_entries.h"
#include "symbols/cfi.h"
#include "symbols/sections.h"

#include <dwarf.h>

enum { NO_REGISTER = 255, SIGNS_RETURN_ADDRESS = 0x2d };

static uint64_t take_fixed(wispi_bytes *bytes, size_t size)
{
    uint64_t number = 0;
    size = WISPI_MIN(size, (size_t)(bytes->end - bytes->at));
    memcpy(&number, bytes->at, size);
    bytes->at += size;
    return number;
}

static uint64_t take_number(wispi_bytes *bytes)
{
    uint64_t number;
    wispi_take_varint(bytes, &number);
    return number;
}

/* `bias` turns a pointer to the bytes into their address. */
static uint64_t take_pointer(wispi_bytes *bytes, uint8_t encoding, uint64_t bias)
{
    uint64_t here = (uintptr_t)bytes->at + bias, number;
    if (encoding == DW_EH_PE_omit)
        return 0;
    if ((encoding & 15) == DW_EH_PE_uleb128)
        number = take_number(bytes);
    else if ((encoding & 15) == DW_EH_PE_sdata4)
        number = (uint64_t)(int64_t)(int32_t)take_fixed(bytes, 4);
    else
        number = take_fixed(bytes, encoding & 7 ? (size_t)1 << ((encoding & 7) - 1) : 8);
    return number && (encoding & 0x70) == DW_EH_PE_pcrel ? here + number : number;
}

typedef struct common_entry {
    wispi_bytes program;
    uint32_t step;
    uint8_t of_addresses, of_handlers; /* Encodings. */
    bool has_data, is_special;
} common_entry;

static common_entry read_common_entry(const Dwarf_CIE *cie)
{
    wispi_bytes data = {cie->augmentation_data,
                        cie->augmentation_data + cie->augmentation_data_size};
    common_entry found = {{cie->initial_instructions, cie->initial_instructions_end},
                          .of_handlers = DW_EH_PE_omit,
                          .step = (uint32_t)cie->code_alignment_factor,
                          .has_data = *cie->augmentation == 'z'};
    for (const char *letter = cie->augmentation + found.has_data; *letter; letter++) {
        if (*letter == 'R')
            found.of_addresses = (uint8_t)take_fixed(&data, 1);
        else if (*letter == 'L')
            found.of_handlers = (uint8_t)take_fixed(&data, 1);
        else if (*letter == 'P')
            take_pointer(&data, (uint8_t)take_fixed(&data, 1), 0);
        else if (*letter != 'B') /* That is arm64's other key. */
            found.is_special = true;
    }
    return found;
}

static frame_entry read_entry(const Dwarf_FDE *fde, const common_entry *common, uint64_t bias)
{
    frame_entry entry = {.first = common->program,
                         .program = {fde->start, fde->end},
                         .step = common->step,
                         .is_special = common->is_special};
    entry.start = take_pointer(&entry.program, common->of_addresses, bias);
    entry.end = entry.start + take_pointer(&entry.program, common->of_addresses & 15, 0);
    uint64_t size = common->has_data ? take_number(&entry.program) : 0;
    wispi_bytes data = {entry.program.at, entry.program.at};
    entry.program.at = data.end += WISPI_MIN(size, (uint64_t)(entry.program.end - data.at));
    entry.handlers = take_pointer(&data, common->of_handlers, bias);
    return entry;
}

static int by_start(const void *first, const void *second)
{
    return COMPARE(((const frame_entry *)first)->start, ((const frame_entry *)second)->start);
}

void read_frame_entries(Elf *elf, wispi_array *entries)
{
    GElf_Shdr header;
    Elf_Data *data = elf_rawdata(find_section(elf, ".eh_frame", &header), NULL);
    const unsigned char *identity = (const unsigned char *)elf_getident(elf, NULL);
    wispi_array commons = {0};
    wispi_map numbers = {0};
    Dwarf_CFI_Entry found;
    for (Dwarf_Off at = 0, next;
         data && data->d_buf && !dwarf_next_cfi(identity, data, true, at, &next, &found);
         at = next) {
        if (dwarf_cfi_cie_p(&found)) {
            *WISPI_PUSH(common_entry, commons) = read_common_entry(&found.cie);
            *wispi_map_at(&numbers, at) = (uint32_t)commons.count;
        } else if (commons.count && wispi_map_get(&numbers, found.fde.CIE_pointer)) {
            uint32_t number = wispi_map_get(&numbers, found.fde.CIE_pointer);
            *WISPI_PUSH(frame_entry, *entries) =
                read_entry(&found.fde, WISPI_AT(common_entry, commons, number - 1),
                           header.sh_addr - (uintptr_t)data->d_buf);
        }
    }
    sort_items(entries, sizeof(frame_entry), by_start);
    wispi_array_free(&commons);
    wispi_map_free(&numbers);
}

bool read_landing_pads(Elf *elf, const frame_entry *entry, wispi_array *pads)
{
    uint64_t address = entry->handlers;
    size_t size;
    const unsigned char *start = segment_bytes(elf, PT_LOAD, &address, &size);
    if (!start)
        return false;
    wispi_bytes table = {start, start + size};
    uint64_t base =
        take_pointer(&table, (uint8_t)take_fixed(&table, 1), address - (uintptr_t)start);
    if (take_fixed(&table, 1) != DW_EH_PE_omit)
        take_number(&table);
    uint8_t encoding = (uint8_t)take_fixed(&table, 1);
    uint64_t length = take_number(&table);
    if (length > (uint64_t)(table.end - table.at) || encoding == DW_EH_PE_omit)
        return false;
    for (table.end = table.at + length; table.at < table.end; take_number(&table)) {
        take_pointer(&table, encoding, 0);
        take_pointer(&table, encoding, 0);
        uint64_t pad = take_pointer(&table, encoding, 0);
        if (pad)
            *WISPI_PUSH(uint64_t, *pads) = (base ? base : entry->start) + pad;
    }
    return true;
}

static void skip_block(wispi_bytes *rest)
{
    uint64_t size = take_number(rest);
    rest->at += WISPI_MIN(size, (uint64_t)(rest->end - rest->at));
}

static void take_step(frame_cursor *cursor, uint8_t step)
{
    wispi_bytes *rest = &cursor->rest;
    switch (step & 0xc0 ? step & 0xc0 : step) {
    case DW_CFA_advance_loc:
        cursor->address += cursor->step * (step & 0x3f);
        break;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        cursor->address +=
            cursor->step * take_fixed(rest, (size_t)1 << (step - DW_CFA_advance_loc1));
        break;
    case DW_CFA_def_cfa:
        cursor->base.reg = take_number(rest);
        cursor->base.offset = take_number(rest);
        break;
    case DW_CFA_def_cfa_register:
        cursor->base.reg = take_number(rest);
        break;
    case DW_CFA_def_cfa_offset:
        cursor->base.offset = take_number(rest);
        break;
    case DW_CFA_def_cfa_expression:
        cursor->base.reg = NO_REGISTER;
        skip_block(rest);
        break;
    case DW_CFA_remember_state:
        cursor->saved[cursor->depth++ % WISPI_COUNT(cursor->saved)] = cursor->base;
        break;
    case DW_CFA_restore_state:
        cursor->base = cursor->saved[--cursor->depth % WISPI_COUNT(cursor->saved)];
        break;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        take_number(rest);
        skip_block(rest);
        break;
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        take_number(rest);
        take_number(rest);
        break;
    case DW_CFA_offset:
    case DW_CFA_restore_extended:
    case DW_CFA_undefined:
    case DW_CFA_same_value:
    case DW_CFA_GNU_args_size:
        take_number(rest);
        break;
    case DW_CFA_restore:
    case DW_CFA_nop:
    case SIGNS_RETURN_ADDRESS:
        break;
    default: /* Nothing more is known of this function. */
        cursor->base.reg = NO_REGISTER;
        rest->at = rest->end;
    }
}

frame_cursor open_frame_cursor(const frame_entry *entry)
{
    frame_cursor cursor = {.rest = entry->first, .address = entry->start, .step = entry->step};
    frame_base_at(&cursor, entry->start);
    cursor.rest = entry->program;
    return cursor;
}

frame_base frame_base_at(frame_cursor *cursor, uint64_t address)
{
    while (cursor->address <= address && cursor->rest.at < cursor->rest.end)
        take_step(cursor, *cursor->rest.at++);
    return cursor->base;
}

#endif
