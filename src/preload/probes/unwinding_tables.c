/* Tells the C++ run time's unwinder and debuggers how to get out of a trampoline. Each is given a
 * frame of its own, whose caller is the place in the module that it stands for. */
#include "preload/patched.h"

#include "preload/interpose.h"

#if CAN_BE_PATCHED && defined(__x86_64__)

#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>

/* GDB's interface for code that is made at run time. It finds these names in our symbol table. */
typedef struct debugger_entry {
    struct debugger_entry *next, *previous;
    const void *image;
    uint64_t size;
} debugger_entry;

WISPI_USED static struct {
    uint32_t version, action;
    debugger_entry *changed, *first;
} __jit_debug_descriptor = {.version = 1};

void __jit_debug_register_code(void);
WISPI_NOINLINE void __jit_debug_register_code(void)
{
    WISPI_BARRIER();
}

enum { CODE_SECTION = 1, FRAME_SECTION, SYMBOL_SECTION, NAME_SECTION, SECTIONS };
#define NAMES "\0.text\0.eh_frame\0.symtab\0.strtab\0wisp_probe"

/* As .eh_frame_hdr. With no table, the unwinder reads the frames one by one. */
typedef struct frame_index {
    uint8_t version, encodings[3];
    int32_t frames;
} frame_index;

/* An ELF file, for a debugger. */
typedef struct frame_image {
    Elf64_Ehdr header;
    Elf64_Shdr sections[SECTIONS];
    Elf64_Sym symbols[2];
    char names[48];
    unsigned char frames[320], jump_frames[80];
    frame_index indexes[2]; /* Of those two. */
    debugger_entry entry;
} frame_image;

#define PUT(out, bytes) ((out) = (unsigned char *)mempcpy(out, bytes, sizeof(bytes) - 1))

static unsigned char *put_constant(unsigned char *out, uint64_t number)
{
    *out++ = 0x0e; /* DW_OP_const8u */
    return mempcpy(out, &number, sizeof number);
}

static unsigned char *put_offset_in_plan(unsigned char *out, const patch_plan *plan)
{
    out = put_constant(PUT(out, "\x80\x00"), (uintptr_t)plan); /* breg16 0 */
    return PUT(out, "\x1c");                                   /* minus */
}

/* A DWARF expression that leaves the address of the planned_origin for the program counter. It
 * halves a range of them, which it keeps as its start and its count. */
static unsigned char *put_search(unsigned char *out, const patch_plan *plan)
{
    _Static_assert(sizeof(planned_origin) == 12, "lit12");
    out = put_constant(put_constant(out, (uintptr_t)origins_of(plan)), plan->origin_count);
    PUT(out, "\x12\x31\x2c\x28\x24\x00" /* dup; lit1; le; bra to the last drop */
             "\x12\x31\x25\x16\x14\x1c" /* dup; lit1; shr; swap; over; minus: start, half, rest */
             "\x17\x3c\x1e\x14\x22"     /* rot; lit12; mul; over; plus: rest, start, middle */
             "\x12\x94\x04");           /* dup; deref_size 4 */
    out = put_offset_in_plan(out, plan);
    return PUT(out, "\x2b\x28\x01\x00\x16" /* gt; bra 1; swap */
                    "\x13\x16\x2f\xd6\xff" /* drop; swap; skip to the first dup */
                    "\x13");               /* drop */
}

/* Puts a CIE of version 1, with absolute addresses and the return address in column 16, and begins
 * an FDE at `*entry`. */
static unsigned char *begin_frames(unsigned char *out, unsigned char **entry, uint64_t start,
                                   uint64_t size)
{
    uint64_t range[] = {start, size};
    *entry = PUT(out, "\x0c\0\0\0\0\0\0\0\x01\0\x01\x78\x10\0\0\0");
    return mempcpy(PUT(out, "\0\0\0\0\x14\0\0\0"), range, sizeof range);
}

static void end_frames(const unsigned char *out, unsigned char *entry)
{
    uint32_t length = (uint32_t)((out - entry + 7) / 8 * 8 - 4);
    memcpy(entry, &length, sizeof length);
}

/* A jump in a hole is in none of the module's tables. It gets a frame whose caller is its target.
 */
static void put_jump_frames(unsigned char *out, const patched_module *module)
{
    unsigned char *entry;
    out = begin_frames(out, &entry, module->base + module->plan->low,
                       module->plan->high - module->plan->low);
    PUT(out, "\x0c\x07\x00"             /* def_cfa rsp + 0 */
             "\x16\x10\x0d"             /* val_expression for the return address */
             "\x80\x06\x80\x01\x94\x04" /* pc + 6; the four bytes at pc + 1 */
             "\x08\x20\x24\x08\x20\x26" /* shl 32; shra 32 */
             "\x22");                   /* plus */
    end_frames(out, entry);
}

static void put_frames(unsigned char *out, const patched_module *module)
{
    const patch_plan *plan = module->plan;
    unsigned char *entry, *size;
    out = begin_frames(out, &entry, (uintptr_t)(plan + 1), plan->code_end - sizeof *plan);

    size = PUT(out, "\x0f"); /* def_cfa_expression: rsp + pushed */
    out = put_search(size + 1, plan);
    PUT(out, "\x23\x08\x94\x02\x77\x00\x22");
    *size = (unsigned char)(out - size - 1);

    /* val_expression for the return address: origin + is_copy * (offset - at) + base + 1 */
    size = PUT(out, "\x16\x10");
    out = put_search(size + 1, plan);
    PUT(out, "\x12\x23\x04\x94\x04\x16\x12\x23\x0a\x94\x02\x16\x94\x04");
    out = put_offset_in_plan(out, plan);
    out = put_constant(PUT(out, "\x16\x1c\x1e\x22"), module->base + 1);
    PUT(out, "\x22");
    *size = (unsigned char)(out - size - 1);
    end_frames(out, entry);
}

static void put_sections(frame_image *image, const patch_plan *plan)
{
    image->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_machine = EM_X86_64,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(frame_image, sections),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = SECTIONS,
        .e_shstrndx = NAME_SECTION};
    memcpy(image->names, NAMES, sizeof NAMES);
    image->sections[CODE_SECTION] = (Elf64_Shdr){1, SHT_NOBITS, SHF_ALLOC | SHF_EXECINSTR,
                                                 (uintptr_t)plan, .sh_size = plan->code_end};
    image->sections[FRAME_SECTION] = (Elf64_Shdr){7,
                                                  SHT_PROGBITS,
                                                  SHF_ALLOC,
                                                  (uintptr_t)image->frames,
                                                  offsetof(frame_image, frames),
                                                  .sh_size = sizeof image->frames};
    image->sections[SYMBOL_SECTION] = (Elf64_Shdr){17,
                                                   SHT_SYMTAB,
                                                   .sh_offset = offsetof(frame_image, symbols),
                                                   sizeof image->symbols,
                                                   NAME_SECTION,
                                                   1,
                                                   .sh_entsize = sizeof(Elf64_Sym)};
    image->sections[NAME_SECTION] = (Elf64_Shdr){
        25, SHT_STRTAB, .sh_offset = offsetof(frame_image, names), .sh_size = sizeof NAMES};
    image->symbols[1] = (Elf64_Sym){
        33, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0, CODE_SECTION, (uintptr_t)plan, plan->code_end};
}

static void put_index(frame_index *index, const unsigned char *frames)
{
    enum { OMITTED = 0xff, ADDRESS_FROM_HERE = 0x1b };
    *index = (frame_index){1,
                           {ADDRESS_FROM_HERE, OMITTED, OMITTED},
                           (int32_t)(frames - (const unsigned char *)&index->frames)};
}

void describe_trampolines(patched_module *module)
{
    enum { REGISTER = 1 };
    frame_image *image =
        mmap(NULL, sizeof *image, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (image == MAP_FAILED)
        return;
    put_sections(image, module->plan);
    put_frames(image->frames, module);
    put_jump_frames(image->jump_frames, module);
    put_index(image->indexes, image->frames);
    put_index(image->indexes + 1, image->jump_frames);
    WISPI_RELEASE(&module->unwinding, (void *)image->indexes);

    image->entry = (debugger_entry){__jit_debug_descriptor.first, NULL, image, sizeof *image};
    if (image->entry.next)
        image->entry.next->previous = &image->entry;
    __jit_debug_descriptor.first = __jit_debug_descriptor.changed = &image->entry;
    __jit_debug_descriptor.action = REGISTER;
    __jit_debug_register_code();
}

/* Since GCC 12, this is how the unwinder finds a module's tables. */
#ifdef DLFO_STRUCT_HAS_EH_DBASE
static bool jumps_to_trampoline(const patched_module *module, const unsigned char *code)
{
    enum { PAGE = 4096, NEAR_JUMP = 0xe9 };
    const patch_plan *plan = module->plan;
    int32_t distance;
    if ((uintptr_t)code - module->base - plan->low >= plan->high - plan->low ||
        (uintptr_t)code % PAGE > PAGE - NEAR_JUMP_SIZE || *code != NEAR_JUMP)
        return false;
    memcpy(&distance, code + 1, sizeof distance);
    return (uintptr_t)code + NEAR_JUMP_SIZE + (uintptr_t)(intptr_t)distance - (uintptr_t)plan <
           plan->code_end;
}

static bool is_hole(const patched_module *module, const unsigned char *code)
{
    const planned_patch *patches = patches_of(module->plan);
    for (uint32_t i = 0; i < module->plan->patch_count; i++)
        if (module->base + patches[i].at == (uintptr_t)code)
            return patches[i].role == HOLE_PATCH;
    return false;
}

EXPORTED int _dl_find_object(void *address, struct dl_find_object *object)
{
    int result = NEXT(_dl_find_object)(address, object);
    for (const patched_module *each = WISPI_ACQUIRE(&patched_modules); each; each = each->next) {
        char *start = (char *)each->plan;
        frame_index *indexes = WISPI_ACQUIRE(&each->unwinding);
        if (indexes && !result && jumps_to_trampoline(each, address) && is_hole(each, address))
            object->dlfo_eh_frame = indexes + 1;
        if (!indexes || !result || (uintptr_t)address - (uintptr_t)start >= each->plan->code_end)
            continue;
        *object = (struct dl_find_object){.dlfo_map_start = start,
                                          .dlfo_map_end = start + each->plan->code_end,
                                          .dlfo_link_map = (struct link_map *)own_library(),
                                          .dlfo_eh_frame = indexes};
        return 0;
    }
    return result;
}
#endif

#elif CAN_BE_PATCHED

/* Here a DWARF expression cannot read the program counter. */
void describe_trampolines(patched_module *module)
{
    (void)module;
}

#endif
