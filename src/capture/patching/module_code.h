/* What the planner knows of a module's code. Places are offsets from the start of that code. */
#ifndef PATCHING_MODULE_CODE_H
#define PATCHING_MODULE_CODE_H

#include "capture/patching/frame_entries.h"
#include "capture/patching/planner.h"

#include <Zydis/Zydis.h>

/* The marks on a byte. */
enum {
    BEGINS_INSTRUCTION = 1,
    IS_BRANCHED_TO = 1 << 1, /* By a direct jump. */
    IS_REACHED = 1 << 2,     /* Perhaps, by any other means. */
    IS_CALLED = 1 << 3,      /* Or its address is known to other code. */
    IS_LABEL = 1 << 4,       /* A lea takes its address. */
    IS_READ = 1 << 5,
    CANNOT_MOVE = 1 << 6,
    ENDS_FLOW = 1 << 7,
    IS_PADDING = 1 << 8,
    GIVES_FLAGS = 1 << 9, /* A caller reads the flags that it returns with. */
    HAS_NAME = 1 << 10,
    IS_COLD = 1 << 11,
    IS_UNWANTED = 1 << 12,
    IS_BYPASSED = 1 << 14, /* A ret, which the jumps to it make by themselves. */
    IS_TAKEN = 1 << 15,    /* By a patch. */
    MAY_BE_ENTERED = IS_BRANCHED_TO | IS_REACHED
};

typedef enum { JUMP, BRANCH, RETURN, TABLE_JUMP, INDIRECT_JUMP } transfer_kind;

typedef struct code_transfer {
    uint32_t at, target; /* A target below the code has wrapped round. */
    uint8_t kind;
    bool is_frameless;
} code_transfer;

/* The code of one frame entry. A function is a group of them: one with its entry, and cold parts.
 */
typedef struct code_range {
    const frame_entry *frame;
    uint32_t start, end;
    uint32_t entry;        /* Where a probe would go: after any endbr64. */
    wispi_array transfers; /* A part of the module's. */
    uint32_t group, next;  /* Ranges: one that leads to its group's first, and the next or zero. */
    uint32_t source; /* The range that jumps to its start, plus one, or WISPI_NONE for many. */
    uint32_t label;  /* The first place in it whose address a lea takes, or zero. */
    bool starts_frameless, uses_red_zone, has_indirect_jump, is_part, is_entry;
    leaving_reason fault;

    /* Once it is a patched function's entry. */
    uint32_t number; /* From 1. */
    uint32_t resume; /* In the trampolines: just after its probe. */
} code_range;

/* Whole instructions that move to a trampoline. A jump takes their place. */
typedef struct code_region {
    uint32_t start, end;
    uint32_t hole;     /* If it has no room for a near jump: the place of one. */
    uint32_t function; /* The range with the entry. */
    uint32_t lender;   /* If it only moves to make a hole: the function that it is in, plus one. */
} code_region;

/* A lea takes the address of data, which may be a jump table. */
typedef struct data_reference {
    uint64_t address;
    uint32_t from;
} data_reference;

typedef struct module_code {
    Elf *elf;
    bool is_movable; /* It is position-independent. */
    uint64_t base;
    uint32_t size;
    const unsigned char *bytes;
    uint16_t *marks;
    ZydisDecoder decoder;
    wispi_array frames;     /* frame_entry */
    wispi_array sections;   /* code_section */
    wispi_array ranges;     /* code_range, in order. */
    wispi_array transfers;  /* code_transfer, in order. */
    wispi_array references; /* data_reference */
    wispi_array regions;    /* code_region, by function. */
} module_code;

typedef struct code_section {
    uint32_t start, end;
    bool is_stubs; /* It is a procedure linkage table. */
} code_section;

static inline code_range *range_at(const module_code *code, uint32_t index)
{
    return WISPI_AT(code_range, code->ranges, index);
}

static inline code_range *next_in_group(const module_code *code, const code_range *range)
{
    return range->next ? range_at(code, range->next) : NULL;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): these are names. */
#define EACH_PART(part, code, member)                                                              \
    for (code_range *part = range_at(code, (member)->group); part; part = next_in_group(code, part))
#define EACH_TRANSFER(each, range) EACH (const code_transfer, each, (range)->transfers)
/* NOLINTEND(bugprone-macro-parentheses) */

/* ---- decoding.c ---- */

/* Finds the ranges and their transfers, and marks all that code or data refers to. */
void decode_module(module_code *code);
bool decode_at(const module_code *code, uint32_t at, uint32_t end, ZydisDecodedInstruction *found);
bool is_rip_relative(const ZydisDecodedInstruction *instruction);
/* These give NULL if there is none. */
code_range *range_around(const module_code *code, uint32_t at);
const code_transfer *transfer_at(const module_code *code, uint32_t at);

/* ---- grouping.c ---- */

/* Joins ranges into functions, and gives each entry the reason, if any, to leave it alone. */
void find_functions(module_code *code);

/* ---- regions.c ---- */

typedef enum { STAYS, LOOPS_TO_ENTRY, RETURNS, CALLS_AT_TAIL } transfer_effect;

transfer_effect effect_of(const module_code *code, const code_range *function,
                          const code_transfer *transfer);
/* Adds the regions for a function's entry and all its exits, or none and returns false. */
bool choose_regions(module_code *code, code_range *function);

/* ---- trampolines.c ---- */

/* Returns the bytes of a patch_plan. */
wispi_array write_plan(module_code *code);

#endif
