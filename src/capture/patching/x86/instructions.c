/* Decodes with Zydis. That would take most of the planner's time, but a program has few forms of
 * instruction: those that differ only in their constants are decoded once. */
#include "base/memory.h"
#include "capture/patching/available.h"

#if CAN_PATCH && HAVE_ZYDIS

#include "capture/patching/x86/x86.h"

enum { FORM_BITS = 12, LONGEST_FORM = 7, MEMORY_BY_RIP = 5 };

/* A form is the bytes before an instruction's constants. */
typedef struct known_form {
    uint64_t bytes, mask;
    ZydisDecodedInstruction instruction;
} known_form;

/* Only one thread plans at a time. */
static known_form forms[1 << FORM_BITS];
static uint8_t sizes_of_forms[1 << 16]; /* The last one's with the same hash of three bytes. */

static uint8_t *size_for(uint64_t bytes)
{
    /* A call or a jump has its constant at once. */
    uint32_t start = (bytes & 0xfe) == X86_CALL ? X86_CALL : bytes & 0xffffff;
    return sizes_of_forms + (start * 0x9e3779b1 >> 16);
}

static uint64_t mask_of(unsigned size)
{
    return (UINT64_C(1) << 8 * size) - 1;
}

static known_form *form_for(uint64_t bytes, unsigned size)
{
    return forms + ((bytes & mask_of(size)) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - FORM_BITS));
}

static int64_t signed_at(const unsigned char *at, unsigned bits)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return (int64_t)(word << (64 - bits)) >> (64 - bits);
}

static const ZydisDecodedInstruction *with_constants(ZydisDecodedInstruction *found,
                                                     const unsigned char *bytes)
{
    ZydisDecodedInstructionRaw *raw = &found->raw;
    if (raw->disp.size)
        raw->disp.value = signed_at(bytes + raw->disp.offset, raw->disp.size);
    if (raw->imm[0].size)
        raw->imm[0].value.s = signed_at(bytes + raw->imm[0].offset, raw->imm[0].size);
    if (raw->imm[0].size && raw->imm[0].size < 64 && !raw->imm[0].is_signed)
        raw->imm[0].value.u &= mask_of(raw->imm[0].size / 8u);
    return found;
}

const ZydisDecodedInstruction *decode_at(const module_code *code, uint32_t at, uint32_t end)
{
    static ZydisDecoder decoder;
    static ZydisDecodedInstruction found;
    const unsigned char *bytes = code->bytes + at;
    bool has_room = code->size - at >= ZYDIS_MAX_INSTRUCTION_LENGTH + sizeof(uint64_t);
    uint64_t start = has_room ? (uint64_t)signed_at(bytes, 64) : 0;
    known_form *form = form_for(start, *size_for(start));
    if (has_room && form->mask && (start & form->mask) == form->bytes)
        return form->instruction.length <= end - at ? with_constants(&form->instruction, bytes)
                                                    : NULL;
    if (!found.length) {
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
        ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, true);
    }
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, end - at, &found)))
        return NULL;
    unsigned size = found.raw.disp.size     ? found.raw.disp.offset
                    : found.raw.imm[0].size ? found.raw.imm[0].offset
                                            : found.length;
    if (has_room && size <= LONGEST_FORM && found.encoding != ZYDIS_INSTRUCTION_ENCODING_3DNOW &&
        found.encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX) {
        *size_for(start) = (uint8_t)size;
        *form_for(start, size) = (known_form){start & mask_of(size), mask_of(size), found};
    }
    return &found;
}

bool is_rip_relative(const ZydisDecodedInstruction *instruction)
{
    return instruction->raw.disp.size == 32 && instruction->attributes & ZYDIS_ATTRIB_HAS_MODRM &&
           !instruction->raw.modrm.mod && instruction->raw.modrm.rm == MEMORY_BY_RIP;
}

#endif
