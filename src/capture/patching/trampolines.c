/* Writes the code that regions move to, with its calls of the probes, and the jumps to it. */
#include "base/memory.h"
#include "capture/patching/available.h"

#if CAN_PATCH

#include "capture/patching/module_code.h"

enum {
    NEAR_JUMP = 0xe9,
    SHORT_JUMP = 0xeb,
    SHORT_BRANCH = 0x70,
    NEAR_BRANCH = 0x80,
    ESCAPE = 0x0f
};

typedef struct resume_link {
    uint32_t at;
    const code_range *function;
} resume_link;

typedef struct plan_writer {
    module_code *module;
    wispi_array functions, patches, fixups, code, links;
} plan_writer;

#define PUT(writer, bytes) append_items(&(writer)->code, 1, bytes, sizeof(bytes) - 1)

static void set_distance(void *field, int64_t target, size_t next)
{
    int32_t distance = (int32_t)(target - (int64_t)next);
    memcpy(field, &distance, sizeof distance);
}

/* It must end its instruction. */
static void put_distance(plan_writer *self, int64_t target)
{
    void *field = wispi_extend(&self->code, 1, sizeof(int32_t));
    set_distance(field, target, self->code.count);
}

static void put_distance_to_module(plan_writer *self, uint32_t target)
{
    *WISPI_PUSH(uint32_t, self->fixups) = (uint32_t)self->code.count;
    put_distance(self, target);
}

static void put_jump_to_module(plan_writer *self, uint32_t target)
{
    *WISPI_PUSH(uint8_t, self->code) = NEAR_JUMP;
    put_distance_to_module(self, target);
}

static void put_resumption(plan_writer *self, const code_range *function)
{
    *WISPI_PUSH(uint8_t, self->code) = NEAR_JUMP;
    *WISPI_PUSH(resume_link, self->links) = (resume_link){(uint32_t)self->code.count, function};
    put_distance(self, 0);
}

static void put_routine_call(plan_writer *self, int routine)
{
    PUT(self, "\xff\x15"); /* call *routine(%rip) */
    put_distance(self, place_of_routine(routine));
    PUT(self, "\x5f"); /* pop %rdi */
}

static void put_probe(plan_writer *self, int routine, const code_range *function)
{
    PUT(self, "\x57\x48\x8d\x3d"); /* push %rdi; lea probe(%rip), %rdi */
    put_distance(self, place_of_probe(function->number - 1));
    put_routine_call(self, routine);
}

/* An indirect jump may stay in its function after all, where the flags and the red zone are live.
 */
static void put_exit(plan_writer *self, bool is_unsure)
{
    if (is_unsure) /* lea -128(%rsp), %rsp; pushf; push %rdi; lea 144(%rsp), %rdi */
        PUT(self, "\x48\x8d\x64\x24\x80\x9c\x57\x48\x8d\xbc\x24\x90\0\0\0");
    else /* push %rdi; lea 8(%rsp), %rdi */
        PUT(self, "\x57\x48\x8d\x7c\x24\x08");
    put_routine_call(self, EXIT_ROUTINE);
    if (is_unsure) /* popf; lea 128(%rsp), %rsp */
        PUT(self, "\x9d\x48\x8d\xa4\x24\x80\0\0\0");
}

static void put_copy(plan_writer *self, const ZydisDecodedInstruction *found, uint32_t at)
{
    size_t start = self->code.count, field = start + found->raw.disp.offset;
    append_items(&self->code, 1, self->module->bytes + at, found->length);
    if (!is_rip_relative(found))
        return;
    set_distance(WISPI_AT(uint8_t, self->code, field), at + found->raw.disp.value, start);
    *WISPI_PUSH(uint32_t, self->fixups) = (uint32_t)field;
}

/* A patched function that is called at a tail goes inside its caller, and its exit ends both. */
static void put_effect(plan_writer *self, const code_range *function, const code_transfer *transfer)
{
    transfer_effect effect = effect_of(self->module, function, transfer);
    const code_range *callee =
        effect == CALLS_AT_TAIL ? range_around(self->module, transfer->target) : NULL;
    if (effect == RETURNS) {
        PUT(self, "\xff\x25"); /* jmp *routine(%rip) */
        put_distance(self, place_of_routine(RETURN_ROUTINE));
    } else if (effect == LOOPS_TO_ENTRY) {
        put_resumption(self, function);
    } else if (callee && callee->number && callee->start == transfer->target) {
        put_probe(self, TAIL_CALL_ROUTINE, callee);
        put_resumption(self, callee);
    } else {
        if (effect == CALLS_AT_TAIL)
            put_exit(self, false);
        put_jump_to_module(self, transfer->target);
    }
}

static void put_instruction(plan_writer *self, const code_range *function,
                            const ZydisDecodedInstruction *found, uint32_t at)
{
    bool may_transfer = found->raw.imm[0].is_relative || self->module->marks[at] & ENDS_FLOW;
    const code_transfer *transfer = may_transfer ? transfer_at(self->module, at) : NULL;
    uint8_t condition = found->opcode & 15;
    if (!transfer || transfer->kind >= TABLE_JUMP) {
        if (transfer && effect_of(self->module, function, transfer) == CALLS_AT_TAIL)
            put_exit(self, true);
        put_copy(self, found, at);
    } else if (transfer->kind != BRANCH) {
        put_effect(self, function, transfer);
    } else if (effect_of(self->module, function, transfer) == STAYS) {
        append_items(&self->code, 1, (uint8_t[]){ESCAPE, NEAR_BRANCH | condition}, 2);
        put_distance_to_module(self, transfer->target);
    } else {
        append_items(&self->code, 1, (uint8_t[]){SHORT_BRANCH | (condition ^ 1), 0}, 2);
        size_t after = self->code.count;
        put_effect(self, function, transfer);
        *WISPI_AT(uint8_t, self->code, after - 1) = (uint8_t)(self->code.count - after);
    }
}

static void add_patch(plan_writer *self, uint32_t at, uint8_t size, size_t target, bool is_lasting)
{
    planned_patch *patch = WISPI_PUSH(planned_patch, self->patches);
    *patch = (planned_patch){
        at, size, is_lasting, {size == NEAR_JUMP_SIZE ? NEAR_JUMP : SHORT_JUMP}, {0}};
    set_distance(patch->jump + 1, (int64_t)target, at + size);
    memcpy(patch->original, self->module->bytes + at, size);
}

static void put_region(plan_writer *self, const code_region *region)
{
    const module_code *module = self->module;
    code_range *function = range_at(module, region->lender ? region->lender - 1 : region->function);
    uint32_t at = region->start;
    bool goes_on = true;
    if (region->hole)
        add_patch(self, at, SHORT_JUMP_SIZE, region->hole, false);
    add_patch(self, region->hole ? region->hole : at, NEAR_JUMP_SIZE, self->code.count,
              region->hole || region->lender);
    if (at == function->entry) {
        put_probe(self, ENTRY_ROUTINE, function);
        function->resume = (uint32_t)self->code.count;
    }
    for (ZydisDecodedInstruction found;
         goes_on && at < region->end && decode_at(module, at, region->end, &found);
         at += found.length) {
        put_instruction(self, function, &found, at);
        goes_on = !(module->marks[at] & ENDS_FLOW);
        if (at + found.length < region->end && module->marks[at + found.length] & IS_PADDING)
            goes_on = false;
    }
    if (goes_on)
        put_jump_to_module(self, at);
}

static void take_part(wispi_array *whole, wispi_array *part, size_t item_size)
{
    append_items(whole, 1, part->items, part->count * item_size);
    wispi_array_free(part);
}

wispi_array write_plan(module_code *code)
{
    plan_writer self = {.module = code};
    wispi_array bytes = {0};
    EACH (const code_region, region, code->regions) {
        const code_range *range = range_at(code, region->function);
        planned_function *function = item_at(&self.functions, sizeof *function, range->number - 1);
        if (!function->patch_count)
            *function = (planned_function){range->start, (uint32_t)self.patches.count, 0};
        put_region(&self, region);
        function->patch_count = (uint32_t)self.patches.count - function->first_patch;
    }
    EACH (const resume_link, link, self.links)
        set_distance(WISPI_AT(uint8_t, self.code, link->at), link->function->resume,
                     link->at + sizeof(int32_t));
    patch_plan header = {code->base,
                         (uint32_t)self.functions.count,
                         (uint32_t)self.patches.count,
                         (uint32_t)self.fixups.count,
                         (uint32_t)self.code.count,
                         .low = UINT32_MAX};
    EACH (const planned_patch, patch, self.patches) {
        header.low = WISPI_MIN(header.low, patch->at);
        header.high = WISPI_MAX(header.high, patch->at + patch->size);
    }
    append_items(&bytes, 1, &header, sizeof header);
    take_part(&bytes, &self.functions, sizeof(planned_function));
    take_part(&bytes, &self.patches, sizeof(planned_patch));
    take_part(&bytes, &self.fixups, sizeof(uint32_t));
    take_part(&bytes, &self.code, 1);
    wispi_array_free(&self.links);
    return bytes;
}

#endif
