/* Finds room for a jump at each entry and exit. A jump covers whole instructions, and nothing may
 * lead into the midst of those. */
#include "base/memory.h"
#include "capture/patching/available.h"

#if CAN_PATCH && HAVE_ZYDIS

#include "capture/patching/x86/x86.h"
#include "format/layout.h"

enum { SHORT_REACH = 128, MAX_BYPASSES = 64 };

static bool crosses_page(const module_code *code, uint32_t at, uint32_t size)
{
    return (code->base + at) % WISPI_PAGE + size > WISPI_PAGE;
}

static uint32_t instruction_after(const module_code *code, const code_range *part, uint32_t at)
{
    while (++at < part->end && !(code->marks[at] & BEGINS_INSTRUCTION))
        continue;
    return at;
}

static uint32_t instruction_before(const module_code *code, uint32_t at)
{
    while (!(code->marks[--at] & BEGINS_INSTRUCTION))
        continue;
    return at;
}

static bool is_fallen_into(const module_code *code, const code_range *part, uint32_t at)
{
    return at > part->start &&
           !(code->marks[instruction_before(code, at)] & (ENDS_FLOW | IS_PADDING));
}

/* May this instruction share a region with the one before? */
static bool may_follow(const module_code *code, const code_range *part, uint32_t at)
{
    uint16_t marks = code->marks[at];
    return at < part->end && is_fallen_into(code, part, at) &&
           !((marks | code->marks[instruction_before(code, at)]) & CANNOT_MOVE) &&
           !(marks & (marks & IS_BYPASSED ? IS_REACHED : MAY_BE_ENTERED));
}

static bool is_free_padding(const module_code *code, uint32_t at)
{
    return at < code->size && (code->marks[at] & (IS_PADDING | IS_TAKEN)) == IS_PADDING;
}

static void set_taken(module_code *code, uint32_t at, uint32_t end, bool is_taken)
{
    for (; at < end; at++)
        code->marks[at] = (uint16_t)((code->marks[at] & ~IS_TAKEN) | (is_taken ? IS_TAKEN : 0));
}

static code_region *last_region(const module_code *code)
{
    return WISPI_AT(code_region, code->regions, code->regions.count - 1);
}

/* A region that meets the one before becomes part of it. */
static void add_region(module_code *code, const code_range *part, code_region region)
{
    while (region.end - region.start < NEAR_JUMP_SIZE && is_free_padding(code, region.end))
        region.end++;
    while ((region.end - region.start < NEAR_JUMP_SIZE ||
            crosses_page(code, region.start, NEAR_JUMP_SIZE)) &&
           may_follow(code, part, region.start)) {
        region.start = instruction_before(code, region.start);
        if (code->marks[region.start] & IS_TAKEN) {
            region.start = last_region(code)->start;
            code->regions.count--;
        }
    }
    while (region.end - region.start < NEAR_JUMP_SIZE) {
        if (is_free_padding(code, region.end))
            region.end++;
        else if (region.end < part->end && !(code->marks[region.end] & IS_PADDING) &&
                 may_follow(code, part, region.end))
            region.end = instruction_after(code, part, region.end);
        else
            break;
    }
    set_taken(code, region.start, region.end, true);
    *WISPI_PUSH(code_region, code->regions) = region;
}

/* The start of padding is of use to the exit before it, so a hole goes at its end. */
static uint32_t find_hole(const module_code *code, uint32_t from)
{
    uint32_t last = WISPI_MIN(from + SHORT_REACH - 1 + NEAR_JUMP_SIZE, code->size), run = 0;
    for (uint32_t at = from - WISPI_MIN(from, SHORT_REACH); at < last; at++) {
        run = is_free_padding(code, at) ? run + 1 : 0;
        if (run >= NEAR_JUMP_SIZE && (at + 1 == last || !is_free_padding(code, at + 1)) &&
            !crosses_page(code, at + 1 - NEAR_JUMP_SIZE, NEAR_JUMP_SIZE))
            return at + 1 - NEAR_JUMP_SIZE;
    }
    return 0;
}

/* Moves ten bytes, of which the jump to them needs only five. */
static uint32_t make_hole_in(module_code *code, const code_range *part, uint32_t from,
                             code_region model)
{
    uint32_t start = WISPI_MAX(from - WISPI_MIN(from, SHORT_REACH + NEAR_JUMP_SIZE), part->start);
    for (; start + NEAR_JUMP_SIZE < from + SHORT_REACH && start < part->end; start++) {
        const uint16_t unfit = IS_TAKEN | IS_PADDING | CANNOT_MOVE | IS_BYPASSED;
        if ((code->marks[start] & (BEGINS_INSTRUCTION | unfit)) != BEGINS_INSTRUCTION)
            continue;
        uint32_t end = instruction_after(code, part, start);
        while (end - start < 2 * NEAR_JUMP_SIZE && may_follow(code, part, end) &&
               !(code->marks[end] & unfit))
            end = instruction_after(code, part, end);
        if (end - start < 2 * NEAR_JUMP_SIZE || crosses_page(code, start, 2 * NEAR_JUMP_SIZE))
            continue;
        set_taken(code, start, end, true);
        *WISPI_PUSH(code_region, code->regions) =
            (code_region){start, end, 0, model.function, model.lender};
        return start + NEAR_JUMP_SIZE;
    }
    return 0;
}

/* A neighbour can lend the bytes once its own regions are chosen. */
static uint32_t make_hole(module_code *code, uint32_t from, uint32_t function)
{
    const code_range *own = range_around(code, from - SHORT_JUMP_SIZE), *first = own;
    const code_range *all = code->ranges.items;
    uint32_t hole =
        make_hole_in(code, own, from, (code_region){.function = function, .lender = function + 1});
    while (first > all && first[-1].end + SHORT_REACH > from)
        first--;
    for (; !hole && first < all + code->ranges.count && first->start < from + SHORT_REACH; first++)
        if (first->number)
            hole = make_hole_in(
                code, first, from,
                (code_region){.function = function, .lender = (uint32_t)(first - all) + 1});
    return hole;
}

static bool cover(module_code *code, const code_range *function, const code_range *part,
                  uint32_t at)
{
    if (!(code->marks[at] & (IS_TAKEN | CANNOT_MOVE)))
        add_region(code, part,
                   (code_region){at, instruction_after(code, part, at),
                                 .function = (uint32_t)(function - range_at(code, 0))});
    return code->marks[at] & IS_TAKEN;
}

bool covers_bypassed_ret(const module_code *code, const code_region *region)
{
    for (uint32_t at = region->start; at < WISPI_MIN(region->end, region->start + NEAR_JUMP_SIZE);
         at++)
        if (code->marks[at] & IS_BYPASSED)
            return true;
    return false;
}

/* Patches that cover a ret are written last, in no order, so none may depend on another. */
static bool has_safe_order(const module_code *code, const code_region *region)
{
    for (uint32_t at = region->start; covers_bypassed_ret(code, region) && at < region->end; at++) {
        const code_transfer *transfer = transfer_at(code, at);
        if (transfer && transfer->kind <= BRANCH && transfer->target < code->size &&
            code->marks[transfer->target] & IS_BYPASSED &&
            (code->base + transfer->target) / WISPI_PAGE !=
                (code->base + region->start) / WISPI_PAGE)
            return false;
    }
    return true;
}

/* A function may push one register and then call, or call at once. That call can lead to its probe,
 * if nothing else leads to the call. Returns its place, or zero. */
static uint32_t find_first_call(const module_code *code, const code_range *function)
{
    enum { PUSH_REGISTER = 0x50 };
    uint32_t at = function->entry + ((code->bytes[function->entry] & ~7) == PUSH_REGISTER);
    if (at + NEAR_JUMP_SIZE > function->end || code->bytes[at] != X86_CALL ||
        (at != function->start && code->marks[at] & MAY_BE_ENTERED) ||
        crosses_page(code, at, NEAR_JUMP_SIZE))
        return 0;
    EACH_PART(part, code, function)
    {
        EACH_TRANSFER(each, part)
        if (effect_of(code, function, each) == LOOPS_TO_ENTRY)
            return 0;
    }
    return at;
}

/* Returns WISPI_NONE, or the place that has no room. */
static uint32_t try_regions(module_code *code, code_range *function)
{
    size_t first = code->regions.count;
    function->first_call =
        function->is_silent || function->detour ? 0 : find_first_call(code, function);
    if (function->first_call)
        *WISPI_PUSH(code_region, code->regions) =
            (code_region){function->first_call, function->first_call + NEAR_JUMP_SIZE,
                          .function = (uint32_t)(function - range_at(code, 0))};
    EACH_PART(part, code, function)
    {
        if (part == function && !function->is_silent && !function->first_call &&
            !cover(code, function, part, function->entry))
            return function->entry;
        EACH_TRANSFER(each, part)
        {
            bool is_dead =
                code->marks[each->at] & IS_BYPASSED && !is_fallen_into(code, part, each->at);
            if (!is_dead && effect_of(code, function, each) != STAYS &&
                !cover(code, function, part, each->at))
                return each->at;
        }
    }
    for (size_t i = first, end = code->regions.count; i < end; i++) {
        code_region region = *WISPI_AT(code_region, code->regions, i);
        uint32_t from = region.start + SHORT_JUMP_SIZE;
        if (region.end - region.start > UINT8_MAX || !has_safe_order(code, &region))
            return region.start;
        if (region.end - region.start >= NEAR_JUMP_SIZE &&
            !crosses_page(code, region.start, NEAR_JUMP_SIZE))
            continue;
        if (crosses_page(code, region.start, SHORT_JUMP_SIZE))
            return region.start;
        uint32_t hole = region.end < from ? 0 : find_hole(code, from);
        hole = hole || region.end < from ? hole : make_hole(code, from, region.function);
        if (!hole)
            return region.start;
        set_taken(code, hole, hole + NEAR_JUMP_SIZE, true);
        WISPI_AT(code_region, code->regions, i)->hole = hole;
    }
    return WISPI_NONE;
}

static void take_back_regions(module_code *code, size_t first)
{
    for (; code->regions.count > first; code->regions.count--) {
        const code_region *region = last_region(code);
        set_taken(code, region->start, region->end, false);
        set_taken(code, region->hole, region->hole ? region->hole + NEAR_JUMP_SIZE : 0, false);
    }
}

/* A call can move if it is the last to, and keeps its return address. */
static bool choose_bare_region(module_code *code, code_range *function)
{
    size_t first = code->regions.count;
    uint32_t at = function->entry;
    while (at < function->entry + NEAR_JUMP_SIZE && at < function->end &&
           code->bytes[at] != X86_CALL)
        at = instruction_after(code, function, at);
    bool moves_call = at < WISPI_MIN(function->entry + NEAR_JUMP_SIZE, function->end) &&
                      !crosses_page(code, function->entry, NEAR_JUMP_SIZE);
    if (moves_call)
        code->marks[at] &= (uint16_t)~CANNOT_MOVE;
    bool has_room = try_regions(code, function) == WISPI_NONE;
    if (moves_call)
        code->marks[at] |= CANNOT_MOVE;
    if (!has_room)
        take_back_regions(code, first);
    return has_room;
}

/* A ret that is jumped to has only its own byte. Those jumps can be patched in its place. */
bool choose_x86_regions(module_code *code, code_range *function)
{
    size_t first = code->regions.count;
    if (function->is_bare)
        return choose_bare_region(code, function);
    for (int attempt = 0; attempt < MAX_BYPASSES; attempt++) {
        uint32_t at = try_regions(code, function);
        if (at == WISPI_NONE)
            return true;
        take_back_regions(code, first);
        if (code->bytes[at] != X86_RET || at == function->entry ||
            code->marks[at] & (IS_BYPASSED | IS_REACHED))
            break;
        code->marks[at] |= IS_BYPASSED;
    }
    return false;
}

#endif
