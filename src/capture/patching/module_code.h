/* What the planner knows of a module's code. Places are offsets from the start of that code. */
#ifndef PATCHING_MODULE_CODE_H
#define PATCHING_MODULE_CODE_H

#include "capture/patching/allocators.h"
#include "capture/patching/frame_entries.h"
#include "capture/patching/planner.h"
#include "format/patch_plan.h"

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
    IS_CHOSEN = 1 << 13,   /* By the name of a symbol. */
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
    uint32_t entry;        /* Where a probe would go: after any mark for indirect calls. */
    wispi_array transfers; /* A part of the module's. */
    uint32_t group, next;  /* Ranges: one that leads to its group's first, and the next or zero. */
    uint32_t source; /* The range that jumps to its start, plus one, or WISPI_NONE for many. */
    uint32_t label;  /* The first place in it whose address a lea takes, or zero. */
    bool starts_frameless, uses_red_zone, has_indirect_jump, is_part, is_entry;
    leaving_reason fault;

    /* Once it is a patched function's entry. */
    uint32_t number;     /* From 1. */
    uint32_t resume;     /* In the plan: just after its probe. Zero if that is at its first call. */
    bool is_silent;      /* It is not wanted, but its exits end those that jump to it. */
    uint32_t first_call; /* The call that carries its probe, if there is no room before that. */
    const allocator_entry *detour;
    bool is_bare; /* It has a detour and no probes. */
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
    const struct instruction_set *processor;
    Elf *elf;
    bool is_movable; /* It is position-independent. */
    uint64_t base;
    uint32_t size;
    const unsigned char *bytes;
    uint16_t *marks;
    wispi_array frames;     /* frame_entry */
    wispi_array sections;   /* code_section */
    wispi_array ranges;     /* code_range, in order. */
    wispi_array transfers;  /* code_transfer, in order. */
    wispi_array references; /* data_reference */
    wispi_array regions;    /* code_region, by function. */
    wispi_array allocators; /* allocator_entry */
    bool has_allocator;     /* And all of its functions have their detours. */
} module_code;

typedef struct code_section {
    uint32_t start, end;
    bool is_stubs; /* It is a procedure linkage table. */
} code_section;

static inline code_range *range_at(const module_code *code, size_t index)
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

/* What the instructions just before tell of this one. */
typedef struct decoder_state {
    code_range *range; /* NULL between ranges. */
    frame_cursor frame;
    bool is_dead;      /* Control does not fall through to here. */
    bool may_fall_out; /* Not even if the range ends here. */
    bool has_popped;   /* The frame has been taken down, whatever its table says. */
    uint32_t
        flags_from; /* The function that was called or entered, plus one, until flags are set. */
    uint32_t sum_register, sum_at; /* The last add's, as a jump table needs one. */
} decoder_state;

/* Finds the ranges and their transfers, and marks all that code or data refers to. */
void decode_module(module_code *code);
/* These give NULL if there is none. */
code_range *range_around(const module_code *code, uint32_t at);
const code_transfer *transfer_at(const module_code *code, uint32_t at);

static inline void mark(module_code *code, uint64_t at, uint16_t marks)
{
    if (at < code->size)
        code->marks[at] |= marks;
}

void add_transfer(module_code *code, decoder_state *state, uint32_t at, uint64_t target,
                  transfer_kind kind);
/* Notes a call, whose target may be UINT64_MAX. */
void add_call(module_code *code, decoder_state *state, uint64_t target);
void blame(const decoder_state *state, leaving_reason why);
/* Returns true if the instruction is padding, and marks it so. */
bool take_filler(module_code *code, decoder_state *state, uint32_t at, uint32_t size,
                 bool is_filler);
void end_instruction(module_code *code, decoder_state *state, uint32_t at, uint16_t marks);

/* ---- grouping.c ---- */

/* Joins ranges into functions, and gives each entry the reason, if any, to leave it alone. */
void find_functions(module_code *code);

typedef enum { STAYS, LOOPS_TO_ENTRY, RETURNS, CALLS_AT_TAIL } transfer_effect;

transfer_effect effect_of(const module_code *code, const code_range *function,
                          const code_transfer *transfer);

/* ---- plan_writer.c ---- */

typedef struct plan_writer {
    module_code *module;
    wispi_array code; /* Bytes, with the plan's header first. */
    wispi_array functions, patches, fixups, origins, links, detours;
    uint32_t function_count;
} plan_writer;

/* Returns the bytes of a patch_plan. */
wispi_array write_plan(module_code *code);
/* The code that comes next stands for this place. */
void note_origin(plan_writer *self, uint32_t origin, uint16_t pushed, bool is_copy);
/* These two are about the distance that comes next: it leads to the module, or past a probe. */
void note_fixup(plan_writer *self);
void note_resumption(plan_writer *self, const code_range *function);
/* Returns the place of the next detour's probe. */
int64_t place_of_next_detour(const plan_writer *self);
/* The code that comes next is the rest of this function. */
void add_detour(plan_writer *self, const code_range *function);
/* Its jump is yet to be filled in. */
planned_patch *add_patch(plan_writer *self, uint32_t at, uint8_t size, uint32_t span,
                         patch_role role);
/* Does the function at the transfer's target end its caller, with no probe on the way? */
bool goes_to_silent(const module_code *code, const code_transfer *transfer);
/* The patched function that a transfer calls at a tail, and that can go on after its probe. */
const code_range *callee_of(const module_code *code, const code_range *function,
                            const code_transfer *transfer);

/* ---- x86/ and arm64/ ---- */

typedef struct instruction_set {
    frame_base frameless; /* As at a function's entry. */
    uint32_t largest_code;
    void (*decode)(module_code *code, decoder_state *state, uint32_t at, uint32_t end);
    /* The size of the instruction, if any, that must stay first for indirect calls. */
    uint32_t (*landing_size)(const unsigned char *code);
    /* Adds the regions for a function's entry and all its exits, or none and returns false. */
    bool (*choose_regions)(module_code *code, code_range *function);
    void (*put_region)(plan_writer *self, const code_region *region);
} instruction_set;

extern const instruction_set x86_instructions, arm64_instructions;

#endif
