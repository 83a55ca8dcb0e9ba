/* Moves the instruction at each entry and exit to a trampoline that also calls a probe. */
#include "base/memory.h"
#include "capture/patching/available.h"

#if CAN_PATCH

#include "capture/patching/arm64/arm64.h"

enum { ADDRESS_PAGE = 4096, PUSHED = 16 };
#define BRANCH_ALWAYS 0x14000000u

static void add_region(module_code *code, const code_range *function, uint32_t at)
{
    *WISPI_PUSH(code_region, code->regions) =
        (code_region){at, at + WORD_SIZE, .function = (uint32_t)(function - range_at(code, 0))};
}

bool choose_arm64_regions(module_code *code, code_range *function)
{
    if (!function->is_silent && code->marks[function->entry] & CANNOT_MOVE)
        return false;
    if (!function->is_silent)
        add_region(code, function, function->entry);
    EACH_PART(part, code, function)
    {
        EACH_TRANSFER(each, part)
        if ((function->is_silent || each->at != function->entry) &&
            effect_of(code, function, each) != STAYS)
            add_region(code, function, each->at);
    }
    return true;
}

static void put(plan_writer *self, uint32_t word)
{
    append_items(&self->code, 1, &word, sizeof word);
}

static uint32_t jump(int64_t from, int64_t to)
{
    return BRANCH_ALWAYS | ((uint32_t)((to - from) / WORD_SIZE) & 0x3ffffff);
}

/* The target is counted from a page boundary, as the plan's own places are. */
static void put_page_address(plan_writer *self, uint32_t reg, int64_t target)
{
    uint32_t pages = (uint32_t)((target >> 12) - (int64_t)(self->code.count >> 12));
    put(self, 0x90000000 | (pages & 3) << 29 | (pages & 0x1ffffc) << 3 | reg);
}

static void put_low_address(plan_writer *self, uint32_t reg, int64_t target)
{
    put(self, 0x91000000 | (uint32_t)(target & (ADDRESS_PAGE - 1)) << 10 | reg << 5 | reg);
}

static void put_jump_to_module(plan_writer *self, uint32_t target)
{
    note_fixup(self);
    put(self, jump((int64_t)self->code.count, (int32_t)target));
}

/* The instruction before its probe may sign the return address. */
static void put_resumption(plan_writer *self, const code_range *function, uint32_t target)
{
    if (target != function->entry)
        put(self, word_at(self->module->bytes + target));
    note_resumption(self, function);
    put(self, jump((int64_t)self->code.count, 0));
}

/* `function` is NULL for an exit. */
static void put_probe(plan_writer *self, uint32_t origin, int routine, const code_range *function)
{
    int64_t entry = place_of_routine(routine);
    note_origin(self, origin, 0, false);
    put(self, 0xa9bf7be0); /* stp x0, x30, [sp, #-16]! */
    note_origin(self, origin, PUSHED, false);
    if (function) {
        put_page_address(self, 0, place_of_probe(function->number - 1));
        put_low_address(self, 0, place_of_probe(function->number - 1));
    }
    put_page_address(self, 30, entry);
    put(self,
        0xf94003de | (uint32_t)(entry & (ADDRESS_PAGE - 1)) / 8 << 10); /* ldr x30, [x30, #] */
    put(self, 0xd63f03c0);                                              /* blr x30 */
    put(self, 0xa8c17be0);                                              /* ldp x0, x30, [sp], #16 */
    note_origin(self, origin, 0, false);
}

static void put_copy(plan_writer *self, uint32_t word, uint32_t at)
{
    int64_t here = (int64_t)(self->module->base % ADDRESS_PAGE) + at;
    if (!takes_address(word)) {
        put(self, word);
        return;
    }
    int64_t target = here + distance_to_address(word) * (word >> 31 ? ADDRESS_PAGE : 1);
    note_fixup(self);
    put_page_address(self, word & 31, target);
    if (!(word >> 31))
        put_low_address(self, word & 31, target);
}

static void put_transfer(plan_writer *self, const code_range *function,
                         const code_transfer *transfer, uint32_t word)
{
    transfer_effect effect = effect_of(self->module, function, transfer);
    const code_range *callee = callee_of(self->module, function, transfer);
    if (callee)
        put_probe(self, transfer->at, TAIL_CALL_ROUTINE, callee);
    else if (effect == RETURNS ||
             (effect == CALLS_AT_TAIL && !goes_to_silent(self->module, transfer)))
        put_probe(self, transfer->at, effect == RETURNS ? RETURN_ROUTINE : EXIT_ROUTINE, NULL);
    if (transfer->kind > BRANCH)
        put(self, word);
    else if (callee || effect == LOOPS_TO_ENTRY)
        put_resumption(self, callee ? callee : function, transfer->target);
    else
        put_jump_to_module(self, transfer->target);
}

/* If the function has just signed its return address, that is undone until its rest runs. */
static void put_detour(plan_writer *self, const code_range *function)
{
    enum { SIGNING_TO_CHECKING = 0x80 };
    uint32_t first = word_at(self->module->bytes + function->start);
    bool has_signed = function->entry != function->start && (first & ~0x40u) == 0xd503233f;
    note_origin(self, function->entry, 0, false);
    if (has_signed)
        put(self, first + SIGNING_TO_CHECKING);
    put_page_address(self, 17, place_of_next_detour(self));
    put_low_address(self, 17, place_of_next_detour(self));
    put(self, 0xf9400230); /* ldr x16, [x17] */
    put(self, 0xd61f0200); /* br x16 */
    add_detour(self, function);
    if (has_signed)
        put(self, first);
}

void put_arm64_region(plan_writer *self, const code_region *region)
{
    code_range *function = range_at(self->module, region->function);
    uint32_t at = region->start, word = word_at(self->module->bytes + at);
    uint32_t patch = jump(at, (int64_t)self->code.count);
    const code_transfer *transfer = transfer_at(self->module, at);
    memcpy(add_patch(self, at, ARM64_JUMP_SIZE, WORD_SIZE, PLAIN_PATCH)->jump, &patch,
           sizeof patch);
    if (at == function->entry && function->detour)
        put_detour(self, function);
    if (at == function->entry && !function->is_silent && !function->is_bare) {
        put_probe(self, at, ENTRY_ROUTINE, function);
        function->resume = (uint32_t)self->code.count;
    }
    note_origin(self, at, 0, false);
    if (!transfer)
        put_copy(self, word, at);
    else if (transfer->kind == BRANCH) /* If it is taken, it skips the jump back. */
        put(self, (word & ~((tests_bit(word) ? 0x3fffu : 0x7ffffu) << 5)) | 2 << 5);
    if (!transfer || transfer->kind == BRANCH) {
        note_origin(self, WISPI_MIN(region->end, range_around(self->module, at)->end - 1), 0,
                    false);
        put_jump_to_module(self, region->end);
        note_origin(self, at, 0, false);
    }
    if (transfer)
        put_transfer(self, function, transfer, word);
}

#endif
