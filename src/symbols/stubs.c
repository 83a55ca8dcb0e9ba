#include "base/memory.h"

#if HAVE_LIBDW

#include "symbols/sections.h"
#include "symbols/stubs.h"

/* Returns the address of the pointer that a stub jumps through, or zero. */
static uint64_t slot_of_stub(const unsigned char *code, size_t size, uint64_t address, bool is_arm)
{
    uint32_t words[2];
    for (size_t at = 0; is_arm && at + sizeof words <= size; at += sizeof *words) {
        memcpy(words, code + at, sizeof words);
        if ((words[0] & 0x9f00001f) != 0x90000010) /* adrp x16, and then ldr x17, [x16, #offset] */
            continue;
        int64_t pages = (int32_t)((words[0] >> 5 << 2 | (words[0] >> 29 & 3)) << 11) / 2048;
        return ((address + at) & ~UINT64_C(0xfff)) + (uint64_t)(pages * 4096) +
               (uint64_t)(words[1] >> 10 & 0xfff) * 8;
    }
    for (size_t at = 0; !is_arm && at + 6 <= size; at++) {
        int32_t offset;
        memcpy(&offset, code + at + 2, sizeof offset);
        if (code[at] == 0xff && code[at + 1] == 0x25) /* jmp *offset(%rip) */
            return address + at + 6 + (uint64_t)(int64_t)offset;
    }
    return 0;
}

static void find_relocation(Elf *elf, const char *table, uint64_t slot, stub_target *target)
{
    GElf_Shdr header, of_symbols;
    GElf_Rela entry;
    GElf_Sym found;
    Elf_Data *entries = elf_getdata(find_section(elf, table, &header), NULL);
    for (int i = 0; entries && gelf_getrela(entries, i, &entry); i++) {
        if (entry.r_offset != slot)
            continue;
        Elf_Scn *symbols = elf_getscn(elf, header.sh_link);
        if (!GELF_R_SYM(entry.r_info))
            target->chooser = (uint64_t)entry.r_addend;
        else if (gelf_getshdr(symbols, &of_symbols) &&
                 gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(entry.r_info), &found))
            target->symbol = elf_strptr(elf, of_symbols.sh_link, found.st_name);
    }
}

bool find_stub_target(Elf *elf, uint64_t address, stub_target *target)
{
    static const char *const tables[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    GElf_Ehdr whole;
    GElf_Shdr header;
    *target = (stub_target){0};
    for (size_t i = 0; i < WISPI_COUNT(tables) && gelf_getehdr(elf, &whole); i++) {
        const Elf_Data *code = elf_getdata(find_section(elf, tables[i], &header), NULL);
        if (!code || !code->d_buf || address - header.sh_addr >= code->d_size)
            continue;
        size_t size = header.sh_entsize == 8 ? 8 : 16,
               start = (size_t)(address - header.sh_addr) / size * size;
        uint64_t slot = slot_of_stub((const unsigned char *)code->d_buf + start,
                                     WISPI_MIN(size, code->d_size - start), header.sh_addr + start,
                                     whole.e_machine == EM_AARCH64);
        find_relocation(elf, ".rela.plt", slot, target);
        if (!target->symbol && !target->chooser)
            find_relocation(elf, ".rela.dyn", slot, target);
        return true;
    }
    return false;
}

#endif
