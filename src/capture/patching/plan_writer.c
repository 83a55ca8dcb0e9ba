/* Puts a plan together, from the trampolines and patches of each region. */
#include "base/memory.h"
#include "capture/patching/available.h"

#if CAN_PATCH

#include "capture/patching/module_code.h"

typedef struct resume_link {
    uint32_t at;
    const code_range *function;
} resume_link;

void note_origin(plan_writer *self, uint32_t origin, uint16_t pushed, bool is_copy)
{
    planned_origin next = {(uint32_t)self->code.count, origin, pushed, is_copy};
    planned_origin *last = self->origins.count
                               ? WISPI_AT(planned_origin, self->origins, self->origins.count - 1)
                               : NULL;
    if (last && last->at == next.at)
        *last = next;
    else if (!last || !last->is_copy || !is_copy || origin - last->origin != next.at - last->at)
        *WISPI_PUSH(planned_origin, self->origins) = next;
}

void note_fixup(plan_writer *self)
{
    *WISPI_PUSH(uint32_t, self->fixups) = (uint32_t)self->code.count;
}

void note_resumption(plan_writer *self, const code_range *function)
{
    *WISPI_PUSH(resume_link, self->links) = (resume_link){(uint32_t)self->code.count, function};
}

int64_t place_of_next_detour(const plan_writer *self)
{
    return place_of_probe(self->function_count + (uint32_t)self->detours.count);
}

static uint32_t offset_within(const module_code *code, uint64_t address)
{
    return address < code->base ? 0 : (uint32_t)WISPI_MIN(address - code->base, code->size);
}

void add_detour(plan_writer *self, const code_range *function)
{
    const allocator_entry *entry = function->detour;
    planned_detour *detour = WISPI_PUSH(planned_detour, self->detours);
    detour->function = function->number - 1;
    detour->rest = (uint32_t)self->code.count;
    detour->calm = offset_within(self->module, entry->calm);
    detour->own_end = offset_within(self->module, entry->own_end);
    detour->own_start = WISPI_MIN(offset_within(self->module, entry->own_start), detour->own_end);
    detour->shape = entry->shape;
}

planned_patch *add_patch(plan_writer *self, uint32_t at, uint8_t size, uint32_t span,
                         patch_role role)
{
    planned_patch *patch = WISPI_PUSH(planned_patch, self->patches);
    *patch = (planned_patch){at, size & 15u, role & 15u, (uint8_t)span, {0}, {0}};
    memcpy(patch->original, self->module->bytes + at, size);
    return patch;
}

bool goes_to_silent(const module_code *code, const code_transfer *transfer)
{
    const code_range *callee =
        transfer->kind <= BRANCH ? range_around(code, transfer->target) : NULL;
    return callee && callee->number && callee->is_silent && callee->start == transfer->target;
}

const code_range *callee_of(const module_code *code, const code_range *function,
                            const code_transfer *transfer)
{
    const code_range *callee =
        transfer->kind <= BRANCH && effect_of(code, function, transfer) == CALLS_AT_TAIL
            ? range_around(code, transfer->target)
            : NULL;
    return callee && callee->number && !callee->is_silent && !callee->first_call &&
                   !callee->detour && callee->start == transfer->target
               ? callee
               : NULL;
}

static void take_part(wispi_array *whole, wispi_array *part, size_t item_size)
{
    append_items(whole, 1, part->items, part->count * item_size);
    wispi_array_free(part);
}

static void put_regions(plan_writer *self)
{
    EACH (const code_region, region, self->module->regions) {
        const code_range *range = range_at(self->module, region->function);
        planned_function *function = item_at(&self->functions, sizeof *function, range->number - 1);
        if (!function->patch_count)
            *function = (planned_function){range->start,
                                           range->end - range->start,
                                           (uint32_t)self->patches.count,
                                           0,
                                           range->detour != NULL,
                                           !range->first_call                  ? 0
                                           : range->first_call == range->entry ? 8
                                                                               : 16};
        self->module->processor->put_region(self, region);
        function->patch_count = (self->patches.count - function->first_patch) & 0x7fffff;
    }
}

wispi_array write_plan(module_code *code)
{
    plan_writer self = {.module = code};
    patch_plan header = {code->base, .low = UINT32_MAX,
                         .is_arm64 = code->processor == &arm64_instructions,
                         .has_allocator = code->has_allocator};
    EACH (const code_range, range, code->ranges)
        self.function_count = WISPI_MAX(self.function_count, range->number);
    append_items(&self.code, 1, &header, sizeof header);
    put_regions(&self);
    EACH (const resume_link, link, self.links)
        add_to_distance(&header, WISPI_AT(uint8_t, self.code, link->at), link->function->resume);
    EACH (const planned_patch, patch, self.patches) {
        header.low = WISPI_MIN(header.low, patch->at);
        header.high = WISPI_MAX(header.high, patch->at + patch->size);
    }
    append_items(&self.code, 1, "\0\0\0", -self.code.count % sizeof(uint32_t));
    header.code_end = (uint32_t)self.code.count;
    header.function_count = (uint32_t)self.functions.count;
    header.patch_count = (uint32_t)self.patches.count;
    header.fixup_count = (uint32_t)self.fixups.count;
    header.origin_count = (uint32_t)self.origins.count;
    header.detour_count = (uint32_t)self.detours.count;
    memcpy(self.code.items, &header, sizeof header);
    take_part(&self.code, &self.functions, sizeof(planned_function));
    take_part(&self.code, &self.patches, sizeof(planned_patch));
    take_part(&self.code, &self.fixups, sizeof(uint32_t));
    take_part(&self.code, &self.origins, sizeof(planned_origin));
    take_part(&self.code, &self.detours, sizeof(planned_detour));
    wispi_array_free(&self.links);
    return self.code;
}

#endif
