/* Writes the code that regions move to, with its calls of the probes, and the jumps to it. */
#include "base/memory.h"
#include "capture/patching/available.h"

#if CAN_PATCH && HAVE_ZYDIS

#include "capture/patching/x86/x86.h"

enum {
    NEAR_JUMP = 0xe9,
    SHORT_JUMP = 0xeb,
    SHORT_BRANCH = 0x70,
    NEAR_BRANCH = 0x80,
    ESCAPE = 0x0f
};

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
    note_fixup(self);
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
    note_resumption(self, function);
    put_distance(self, 0);
}

/* Where a probe's code stands: for a place in the module, with so much more on the stack. */
typedef struct probe_place {
    plan_writer *writer;
    uint32_t origin;
    uint16_t pushed;
} probe_place;

/* Writes an instruction that moves the stack pointer down by so much. */
#define PUT_MOVE(place, bytes, depth)                                                              \
    (PUT((place)->writer, bytes),                                                                  \
     note_origin((place)->writer, (place)->origin,                                                 \
                 (place)->pushed = (uint16_t)((place)->pushed + (depth)), false))

static void put_routine_call(probe_place *place, int routine)
{
    PUT(place->writer, "\xff\x15"); /* call *routine(%rip) */
    put_distance(place->writer, place_of_routine(routine));
    PUT_MOVE(place, "\x5f", -8); /* pop %rdi */
}

static void put_probe(probe_place place, int routine, const code_range *function)
{
    note_origin(place.writer, place.origin, place.pushed, false);
    PUT_MOVE(&place, "\x57", 8);       /* push %rdi */
    PUT(place.writer, "\x48\x8d\x3d"); /* lea probe(%rip), %rdi */
    put_distance(place.writer, place_of_probe(function->number - 1));
    put_routine_call(&place, routine);
}

static void put_exit(probe_place place)
{
    PUT_MOVE(&place, "\x57", 8);               /* push %rdi */
    PUT(place.writer, "\x48\x8d\x7c\x24\x08"); /* lea 8(%rsp), %rdi */
    put_routine_call(&place, EXIT_ROUTINE);
}

/* An indirect jump may stay in its function after all, where the flags and the red zone are live.
 */
static void put_unsure_exit(probe_place place)
{
    note_origin(place.writer, place.origin, 0, false);
    PUT_MOVE(&place, "\x48\x8d\x64\x24\x80", 128);   /* lea -128(%rsp), %rsp */
    PUT_MOVE(&place, "\x9c", 8);                     /* pushf */
    PUT_MOVE(&place, "\x57", 8);                     /* push %rdi */
    PUT(place.writer, "\x48\x8d\xbc\x24\x90\0\0\0"); /* lea 144(%rsp), %rdi */
    put_routine_call(&place, EXIT_ROUTINE);
    PUT_MOVE(&place, "\x9d", -8);                         /* popf */
    PUT_MOVE(&place, "\x48\x8d\xa4\x24\x80\0\0\0", -128); /* lea 128(%rsp), %rsp */
}

static void put_copy(plan_writer *self, const ZydisDecodedInstruction *found, uint32_t at)
{
    size_t start = self->code.count, field = start + found->raw.disp.offset;
    note_origin(self, at, 0, true);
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
    const code_range *callee = callee_of(self->module, function, transfer);
    probe_place place = {self, transfer->at, 0};
    if (effect == RETURNS) {
        PUT(self, "\xff\x25"); /* jmp *routine(%rip) */
        put_distance(self, place_of_routine(RETURN_ROUTINE));
    } else if (effect == LOOPS_TO_ENTRY) {
        put_resumption(self, function);
    } else if (callee) {
        put_probe(place, TAIL_CALL_ROUTINE, callee);
        put_resumption(self, callee);
    } else {
        if (effect == CALLS_AT_TAIL && !goes_to_silent(self->module, transfer))
            put_exit(place);
        put_jump_to_module(self, transfer->target);
    }
}

static void put_instruction(plan_writer *self, const code_range *function,
                            const ZydisDecodedInstruction *found, uint32_t at)
{
    bool may_transfer = found->raw.imm[0].is_relative || self->module->marks[at] & ENDS_FLOW;
    const code_transfer *transfer = may_transfer ? transfer_at(self->module, at) : NULL;
    uint8_t condition = found->opcode & 15;
    note_origin(self, at, 0, !transfer || transfer->kind != BRANCH);
    if (!transfer || transfer->kind >= (function->is_bare ? RETURN : TABLE_JUMP)) {
        if (transfer && effect_of(self->module, function, transfer) == CALLS_AT_TAIL)
            put_unsure_exit((probe_place){self, at, 0});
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

static void add_jump(plan_writer *self, uint8_t opcode, uint32_t at, size_t target, uint32_t span,
                     patch_role role)
{
    uint8_t size = opcode == SHORT_JUMP ? SHORT_JUMP_SIZE : NEAR_JUMP_SIZE;
    planned_patch *patch = add_patch(self, at, size, span, role);
    patch->jump[0] = opcode;
    set_distance(patch->jump + 1, (int64_t)target, at + size);
}

/* The call stays where it is, and so does its return address. Only its target changes. */
static void put_first_call(plan_writer *self, const code_range *function)
{
    uint32_t at = function->first_call;
    int32_t distance;
    memcpy(&distance, self->module->bytes + at + 1, sizeof distance);
    add_jump(self, X86_CALL, at, self->code.count, NEAR_JUMP_SIZE, PLAIN_PATCH);
    put_probe((probe_place){self, at, sizeof(uint64_t)}, ENTRY_ROUTINE, function);
    put_jump_to_module(self, at + NEAR_JUMP_SIZE + (uint32_t)distance);
}

/* No caller expects r11 to be kept. */
static void put_moved_call(plan_writer *self, uint32_t at)
{
    int32_t distance;
    memcpy(&distance, self->module->bytes + at + 1, sizeof distance);
    note_origin(self, at, 0, false);
    PUT(self, "\x4c\x8d\x1d"); /* lea next(%rip), %r11 */
    put_distance_to_module(self, at + NEAR_JUMP_SIZE);
    PUT_MOVE((&(probe_place){self, at, 0}), "\x41\x53", 8); /* push %r11 */
    put_jump_to_module(self, at + NEAR_JUMP_SIZE + (uint32_t)distance);
}

void put_x86_region(plan_writer *self, const code_region *region)
{
    const module_code *module = self->module;
    code_range *function = range_at(module, region->lender ? region->lender - 1 : region->function);
    uint32_t at = region->start;
    bool goes_on = true;
    if (function->first_call && at == function->first_call) {
        put_first_call(self, function);
        return;
    }
    patch_role role = region->lender                        ? LENDING_PATCH
                      : covers_bypassed_ret(module, region) ? COVERING_PATCH
                                                            : PLAIN_PATCH;
    if (region->hole) {
        add_jump(self, SHORT_JUMP, at, region->hole, region->end - at, role);
        add_jump(self, NEAR_JUMP, region->hole, self->code.count, NEAR_JUMP_SIZE, HOLE_PATCH);
    } else {
        add_jump(self, NEAR_JUMP, at, self->code.count, region->end - at, role);
    }
    if (at == function->entry && function->detour) {
        note_origin(self, at, 0, false);
        PUT(self, "\x4c\x8d\x1d"); /* lea probe(%rip), %r11 */
        put_distance(self, place_of_next_detour(self));
        PUT(self, "\x41\xff\x23"); /* jmp *(%r11) */
        add_detour(self, function);
    }
    if (at == function->entry && !function->is_silent && !function->first_call &&
        !function->is_bare) {
        put_probe((probe_place){self, at, 0}, ENTRY_ROUTINE, function);
        function->resume = (uint32_t)self->code.count;
    }
    for (const ZydisDecodedInstruction *found;
         goes_on && at < region->end && (found = decode_at(module, at, region->end));
         at += found->length) {
        if (module->bytes[at] == X86_CALL) {
            put_moved_call(self, at);
            return;
        }
        put_instruction(self, function, found, at);
        goes_on = !(module->marks[at] & ENDS_FLOW);
        if (at + found->length < region->end && module->marks[at + found->length] & IS_PADDING)
            goes_on = false;
    }
    if (!goes_on)
        return;
    note_origin(self, WISPI_MIN(at, range_around(module, region->start)->end - 1), 0, true);
    put_jump_to_module(self, at);
}

#endif
