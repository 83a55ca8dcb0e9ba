#include "base/memory.h"
#include "capture/patching/available.h"

#if CAN_PATCH

#include "capture/patching/module_code.h"
#include "symbols/cfi.h"
#include "symbols/sections.h"

#include <stdlib.h>
#include <unistd.h>

static int by_start(const void *first, const void *second)
{
    return COMPARE(((const code_section *)first)->start, ((const code_section *)second)->start);
}

/* The code is the executable segment that has .text. */
static bool find_code(module_code *code)
{
    GElf_Shdr text, header;
    GElf_Phdr segment;
    size_t names, size = 0;
    if (!find_section(code->elf, ".text", &text) || elf_getshdrstrndx(code->elf, &names))
        return false;
    uint64_t low = UINT64_MAX, high = 0;
    for (int i = 0; gelf_getphdr(code->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && text.sh_addr - segment.p_vaddr < segment.p_filesz)
            break;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(code->elf, section));) {
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR) ||
            header.sh_addr - segment.p_vaddr >= segment.p_filesz ||
            header.sh_size > segment.p_filesz || segment.p_filesz > code->processor->largest_code)
            continue;
        const char *name = elf_strptr(code->elf, names, header.sh_name);
        uint32_t start = (uint32_t)(header.sh_addr - segment.p_vaddr);
        *WISPI_PUSH(code_section, code->sections) =
            (code_section){start, start + (uint32_t)header.sh_size, name && strstr(name, "plt")};
        low = WISPI_MIN(low, header.sh_addr);
        high = WISPI_MAX(high, header.sh_addr + header.sh_size);
    }
    if (low >= high || (segment.p_flags & (PF_R | PF_W | PF_X)) != (PF_R | PF_X))
        return false;
    sort_items(&code->sections, sizeof(code_section), by_start);
    uint32_t reached = 0;
    EACH (code_section, section, code->sections) {
        section->start = WISPI_MAX(section->start - (uint32_t)(low - segment.p_vaddr), reached);
        reached = section->end =
            WISPI_MAX(section->end - (uint32_t)(low - segment.p_vaddr), reached);
    }
    code->base = low;
    code->size = (uint32_t)(high - low);
    code->bytes = segment_bytes(code->elf, PT_LOAD, &low, &size);
    return code->bytes && low == code->base && size >= code->size;
}

/* Returns why the module is to be left alone, or NULL. */
static const char *mark_symbols(module_code *code, Elf_Scn *section, const GElf_Shdr *header,
                                function_choice choice, module_plan *plan)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(code->elf, header->sh_link, symbol.st_name);
        uint64_t at = symbol.st_value - code->base;
        if (name && !choice.has_symbol && !choice.wants_none &&
            !strcmp(name, "__cyg_profile_func_enter"))
            return "was built with -finstrument-functions, which reports its calls already";
        if (name && symbol.st_shndx != SHN_UNDEF && !strcmp(name, "__sanitizer_set_report_path"))
            return "has a sanitizer's run time in it, which the recorder's own calls would enter";
        if (!name || at >= code->size || symbol.st_shndx == SHN_UNDEF ||
            GELF_ST_TYPE(symbol.st_info) == STT_TLS)
            continue;
        if (GELF_ST_BIND(symbol.st_info) != STB_LOCAL)
            code->marks[at] |= IS_REACHED;
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
            code->marks[at] |= strstr(name, ".cold") ? IS_COLD : HAS_NAME;
        else if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT)
            code->marks[at] |= IS_READ | IS_REACHED;
        if (!strncmp(name, "wisp_", 5) || strstr(name, "wispi_"))
            code->marks[at] |= IS_UNWANTED;
        bool is_function = GELF_ST_TYPE(symbol.st_info) == STT_FUNC ||
                           GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC;
        if (!is_function || !choice.has_symbol ||
            !choice.has_symbol(choice.context, name, symbol.st_value))
            continue;
        if (GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC)
            *WISPI_PUSH(uint64_t, plan->left[IS_INDIRECT]) = symbol.st_value;
        else
            code->marks[at] |= IS_CHOSEN;
    }
    return NULL;
}

static const instruction_set *instructions_of(const GElf_Ehdr *file)
{
#if HAVE_ZYDIS
    if (file->e_machine == EM_X86_64)
        return &x86_instructions;
#endif
    return file->e_machine == EM_AARCH64 ? &arm64_instructions : NULL;
}

static const char *examine(module_code *code, function_choice choice, module_plan *plan)
{
    GElf_Ehdr file;
    GElf_Shdr header;
    if (!gelf_getehdr(code->elf, &file) || !(code->processor = instructions_of(&file)))
        return "is no program for x86-64 or arm64";
    if (!find_code(code))
        return "has no section .text, or one that is writable or too large";
    if (find_section(code->elf, ".gopclntab", &header) ||
        find_section(code->elf, ".note.go.buildid", &header))
        return "has Go in it, whose run time must know every instruction's place";
    if (find_section(code->elf, ".note.wisp", &header) &&
        !find_section(code->elf, ".symtab", &header))
        return "has Wisp's recorder in it, and no symbols to tell that from the rest";
    code->is_movable = file.e_type == ET_DYN;
    code->marks = allocate((size_t)code->size + 1, sizeof *code->marks);
    if (file.e_entry - code->base < code->size) /* It has no return address. */
        code->marks[file.e_entry - code->base] |= IS_UNWANTED;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(code->elf, section));) {
        bool has_symbols = gelf_getshdr(section, &header) &&
                           (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM);
        const char *why = has_symbols ? mark_symbols(code, section, &header, choice, plan) : NULL;
        if (why)
            return why;
    }
    read_frame_entries(code->elf, &code->frames);
    return NULL;
}

static bool has_chosen_symbol(const module_code *code)
{
    EACH (const frame_entry, frame, code->frames)
        if (frame->start - code->base < code->size &&
            code->marks[frame->start - code->base] & IS_CHOSEN)
            return true;
    return false;
}

/* The time of a function that is not wanted belongs to the one that jumped to it. */
static void add_silent_callees(module_code *code, uint32_t count)
{
    wispi_array callers = {0};
    EACH (code_range, range, code->ranges)
        if (range->number && !range->is_bare)
            *WISPI_PUSH(code_range *, callers) = range;
    for (size_t i = 0; i < callers.count; i++) {
        const code_range *caller = *WISPI_AT(code_range *, callers, i);
        EACH_PART(part, code, caller)
        {
            EACH_TRANSFER(each, part)
            {
                code_range *callee = each->kind <= BRANCH ? range_around(code, each->target) : NULL;
                size_t before = code->regions.count;
                if (!callee || callee->start != each->target || !callee->is_entry ||
                    callee->number || callee->is_silent || callee->fault ||
                    code->marks[callee->start] & IS_UNWANTED)
                    continue;
                callee->is_silent = true;
                if (!code->processor->choose_regions(code, callee) || code->regions.count == before)
                    continue;
                callee->number = ++count;
                *WISPI_PUSH(code_range *, callers) = callee;
            }
        }
    }
    wispi_array_free(&callers);
}

static code_range *range_of_entry(const module_code *code, const allocator_entry *entry)
{
    uint64_t at = entry->address - code->base;
    code_range *range = at < code->size ? range_around(code, (uint32_t)at) : NULL;
    return range && range->start == at ? range : NULL;
}

/* Only the entry is changed, so it does not matter whether the rest is understood. */
static void add_bare_detours(module_code *code, module_plan *plan, uint32_t *count)
{
    size_t allocating = 0;
    EACH (const allocator_entry, entry, code->allocators) {
        code_range *range = range_of_entry(code, entry);
        if (range && !range->number) {
            range->is_bare = true;
            range->number = code->processor->choose_regions(code, range) ? ++*count : 0;
        }
        bool is_done = range && range->number;
        plan->detoured += is_done;
        plan->missed = !is_done && entry->shape.effect <= FREES ? entry->address : plan->missed;
        allocating += entry->shape.effect <= FREES;
    }
    code->has_allocator = allocating && !plan->missed;
}

static void plan_functions(module_code *code, function_choice choice, module_plan *plan)
{
    wispi_array cramped = {0};
    decode_module(code);
    find_functions(code);
    EACH (const allocator_entry, entry, code->allocators)
        if (range_of_entry(code, entry))
            range_of_entry(code, entry)->detour = entry;
    EACH (code_range, range, code->ranges) {
        uint64_t address = code->base + range->start;
        if (choice.wants_none || !range->is_entry || code->marks[range->start] & IS_UNWANTED ||
            (choice.has_symbol && !(code->marks[range->start] & IS_CHOSEN)) ||
            (choice.has_address &&
             !choice.has_address(choice.context, address, range->end - range->start)))
            continue;
        if (!range->fault && code->processor->choose_regions(code, range))
            range->number = (uint32_t)++plan->patched;
        else if (range->fault)
            *WISPI_PUSH(uint64_t, plan->left[range->fault]) = address;
        else
            *WISPI_PUSH(code_range *, cramped) = range;
    }
    /* By now their later neighbours may have room for them. */
    EACH (code_range *, range, cramped)
        if (code->processor->choose_regions(code, *range))
            (*range)->number = (uint32_t)++plan->patched;
        else
            *WISPI_PUSH(uint64_t, plan->left[HAS_NO_ROOM]) = code->base + (*range)->start;
    wispi_array_free(&cramped);
    uint32_t count = (uint32_t)plan->patched;
    add_bare_detours(code, plan, &count);
    add_silent_callees(code, count);
    plan->bytes = write_plan(code);
}

module_plan plan_module(int handle, function_choice choice)
{
    elf_version(EV_CURRENT);
    module_code code = {.elf = elf_begin(handle, ELF_C_READ_MMAP, NULL)};
    module_plan plan = {0};
    if (choice.wants_detours)
        code.allocators = find_allocator_entries(code.elf, choice.is_library);
    bool has_work = code.allocators.count || !choice.wants_none;
    plan.refusal = has_work ? examine(&code, choice, &plan) : NULL;
    if (has_work && !plan.refusal &&
        (code.allocators.count || !choice.has_symbol || has_chosen_symbol(&code)))
        plan_functions(&code, choice, &plan);
    else if (code.allocators.count)
        plan.missed = WISPI_AT(allocator_entry, code.allocators, 0)->address;
    wispi_array *arrays[] = {&code.frames,     &code.sections, &code.ranges,    &code.transfers,
                             &code.references, &code.regions,  &code.allocators};
    for (size_t i = 0; i < WISPI_COUNT(arrays); i++)
        wispi_array_free(arrays[i]);
    free(code.marks);
    elf_end(code.elf);
    close(handle);
    return plan;
}

#endif
