#include "capture/sampling/machine_code.h"

#if CAN_UNWIND

static int32_t signed_at(const unsigned char *at)
{
    int32_t number;
    memcpy(&number, at, sizeof number);
    return number;
}

/* Returns NULL unless the file has that many bytes there. */
static const unsigned char *code_at(binary *file, uint64_t address, size_t size)
{
    wispi_bytes code = loaded_bytes(file, address);
    return (size_t)(code.end - code.at) >= size ? code.at : NULL;
}

typedef enum { NOT_A_CALL, DIRECT_CALL, INDIRECT_CALL } call_form;

#ifdef __x86_64__

/* Of an instruction with an opcode of one byte, and then these operands. */
static size_t size_with_operands(const unsigned char *operands)
{
    enum { WITH_INDEX = 4, NO_BASE = 5, REGISTER = 3 };
    unsigned mode = operands[0] >> 6, base = operands[0] & 7;
    bool has_index = mode != REGISTER && base == WITH_INDEX;
    base = has_index ? operands[1] & 7 : base;
    return 2u + has_index + (mode == 1 ? 1u : mode == 2 || (!mode && base == NO_BASE) ? 4u : 0u);
}

static call_form find_call(binary *file, uint64_t after, uint64_t *target)
{
    enum { LONGEST = 7, CALL = 0xe8, GROUP = 0xff, CALL_IN_GROUP = 2 };
    const unsigned char *code = code_at(file, after - LONGEST, LONGEST + 1);
    if (!code)
        return NOT_A_CALL;
    const unsigned char *end = code + LONGEST;
    *target = after + (uint64_t)(int64_t)signed_at(end - 4);
    if (end[-5] == CALL && code_at(file, *target, 1))
        return DIRECT_CALL;
    for (const unsigned char *at = code; at < end - 1; at++)
        if (at[0] == GROUP && (at[1] >> 3 & 7) == CALL_IN_GROUP &&
            at + size_with_operands(at + 1) == end)
            return INDIRECT_CALL;
    return NOT_A_CALL;
}

static bool is_stub(binary *file, uint64_t address)
{
    const unsigned char *code = code_at(file, address, 16);
    return code && memmem(code, 12, "\xff\x25", 2);
}

static bool jumps_to(binary *file, uint64_t from, uint64_t to)
{
    enum { REACH = 512, JUMP = 0xe9, SIZE = 5 };
    wispi_bytes code = loaded_bytes(file, from);
    for (ptrdiff_t i = 0; i + SIZE <= WISPI_MIN(code.end - code.at, REACH); i++)
        if (code.at[i] == JUMP && from + (uint64_t)(i + SIZE + signed_at(code.at + i + 1)) == to)
            return true;
    return false;
}

/* The prologue's pushes are left out, which only makes it less. */
static uint64_t frame_size_in(const unsigned char *code, size_t size)
{
    for (const unsigned char *at = code; at + 7 <= code + size; at++) {
        if (!memcmp(at, "\x48\x83\xec", 3)) /* sub $byte, %rsp */
            return at[3] & 0x7f;
        if (!memcmp(at, "\x48\x81\xec", 3)) /* sub $word, %rsp */
            return (uint64_t)WISPI_MAX(signed_at(at + 3), 0);
    }
    return 0;
}

#else

static call_form find_call(binary *file, uint64_t after, uint64_t *target)
{
    const unsigned char *code = code_at(file, after - 4, 4);
    uint32_t word = code ? (uint32_t)signed_at(code) : 0;
    *target = after - 4 + (uint64_t)(int64_t)((int32_t)(word << 6) / 16);
    if (word >> 26 == 0x25) /* bl */
        return DIRECT_CALL;
    return (word & 0xfefff000) == 0xd63f0000 ? INDIRECT_CALL : NOT_A_CALL; /* blr and blraa */
}

static bool is_stub(binary *file, uint64_t address)
{
    const unsigned char *code = code_at(file, address, 24);
    return code && memmem(code, 24, "\x20\x02\x1f\xd6", 4); /* br x17 */
}

static bool jumps_to(binary *file, uint64_t from, uint64_t to)
{
    (void)file, (void)from, (void)to;
    return false;
}

static uint64_t frame_size_in(const unsigned char *code, size_t size)
{
    (void)code, (void)size;
    return 0;
}

#endif

/* Code with no tables has no known start, so any address before it that has none either will do. */
static bool is_start_of(binary *file, uint64_t target, const code_place *place)
{
    enum { STUB_SIZE = 16, NEAR = 32, LONGEST_FUNCTION = 1 << 18 };
    uint64_t distance = place->address - target;
    /* The tables of glibc's clone end just before its system call. */
    if (kind_of_rule(place->rule) == RULE_UNKNOWN)
        return distance < LONGEST_FUNCTION &&
               (distance < NEAR || kind_of_rule(rule_at(file, target)) == RULE_UNKNOWN) &&
               (distance < STUB_SIZE || !is_stub(file, target));
    uint64_t start = start_of_function(file, place->address);
    return target == start || jumps_to(file, target, start);
}

call_evidence judge_return(code_map *map, wispi_array *space, uint64_t word, uint32_t place)
{
    uint64_t after = call_before(word) + 1, target;
    const code_mapping *mapping = mapping_at(map, space, after - 1);
    binary *file = mapping ? file_of_module(map, mapping->module) : NULL;
    if (!file)
        return mapping ? CALL_TO_ANY : NO_CALL;
    call_form form = find_call(file, after - mapping->bias, &target);
    if (form != DIRECT_CALL)
        return form == INDIRECT_CALL ? CALL_TO_ANY : NO_CALL;
    if (mapping->module == place_at(map, place)->module &&
        is_start_of(file, target, place_at(map, place)))
        return CALL_TO_THIS;
    return is_stub(file, target) ? CALL_TO_ANY : CALL_TO_OTHER;
}

uint64_t least_frame_size(code_map *map, uint32_t place)
{
    enum { LONGEST_PROLOGUE = 96 };
    uint64_t address = place_at(map, place)->address;
    binary *file = file_of_module(map, place_at(map, place)->module);
    uint64_t start = file ? start_of_function(file, address) : address;
    size_t size = (size_t)WISPI_MIN(address - start, LONGEST_PROLOGUE);
    const unsigned char *code = code_at(file, start, size);
    return code ? frame_size_in(code, size) : 0;
}

#endif
