/* Finds which ranges make up each function, reads its jump tables, and decides whether all the
 * ways into it and out of it are known. */
#include "base/memory.h"
#include "capture/patching/available.h"

#if CAN_PATCH

#include "capture/patching/module_code.h"
#include "symbols/cfi.h"

static uint32_t index_of(const module_code *code, const code_range *range)
{
    return (uint32_t)(range - range_at(code, 0));
}

static code_range *first_of_group(const module_code *code, code_range *range)
{
    while (range->group != index_of(code, range))
        range = range_at(code, range->group = range_at(code, range->group)->group);
    return range;
}

static void join(const module_code *code, code_range *one, code_range *other)
{
    one = first_of_group(code, one);
    other = first_of_group(code, other);
    one->group = other->group = WISPI_MIN(one->group, other->group);
}

static bool is_known_function(const module_code *code, const code_range *range)
{
    return code->marks[range->start] & (IS_CALLED | HAS_NAME);
}

static bool is_in_stubs(const module_code *code, uint32_t at)
{
    EACH (const code_section, section, code->sections)
        if (at >= section->start && at < section->end)
            return section->is_stubs;
    return false;
}

static bool leaves_range(const code_range *range, const code_transfer *transfer)
{
    return transfer->kind <= BRANCH &&
           (transfer->target < range->start || transfer->target >= range->end);
}

static void count_sources(const module_code *code, const code_range *from)
{
    uint32_t number = index_of(code, from) + 1;
    EACH_TRANSFER(each, from)
    {
        code_range *to = leaves_range(from, each) ? range_around(code, each->target) : NULL;
        if (to && to->start == each->target)
            to->source = !to->source || to->source == number ? number : WISPI_NONE;
    }
}

/* Without a symbol, the cold part of a function with no frame looks like one that is called at a
 * tail. Where a probe could harm a part, it is taken for one. */
static bool is_tail_call(const module_code *code, const code_range *from,
                         const code_transfer *transfer, const code_range *to)
{
    if (transfer->target != to->start || !transfer->is_frameless || !to->starts_frameless ||
        code->marks[to->start] & IS_COLD)
        return false;
    return is_known_function(code, to) || to->source == WISPI_NONE ||
           (transfer->kind == JUMP && !from->uses_red_zone);
}

static void follow_jumps(const module_code *code, code_range *from)
{
    EACH_TRANSFER(each, from)
    {
        if (each->kind == RETURN && !each->is_frameless)
            from->fault = HAS_ODD_FRAME;
        if (!leaves_range(from, each))
            continue;
        code_range *to = range_around(code, each->target);
        /* Clang aims a branch that cannot be taken at the function's end. */
        if (each->target == from->end && !each->is_frameless && (!to || to->starts_frameless))
            continue;
        if (to && !is_tail_call(code, from, each, to)) {
            to->is_part |= each->target == to->start;
            join(code, from, to);
        } else if (!to && !each->is_frameless &&
                   (each->kind == JUMP || !is_in_stubs(code, each->target))) {
            from->fault = HAS_UNKNOWN_JUMPS;
        }
    }
}

static void link_groups(const module_code *code)
{
    EACH (code_range, range, code->ranges) {
        range->group = first_of_group(code, range)->group;
        range->next = 0;
    }
    for (uint32_t index = (uint32_t)code->ranges.count; index--;) {
        code_range *range = range_at(code, index), *first = range_at(code, range->group);
        if (first == range)
            continue;
        range->next = first->next;
        first->next = index;
        first->has_indirect_jump |= range->has_indirect_jump;
    }
}

/* A table has 32-bit distances from `origin`. It ends where they leave the code. */
static void read_table(module_code *code, code_range *user, uint64_t address, uint64_t end,
                       uint64_t origin)
{
    size_t size = 0;
    const unsigned char *entries =
        address ? segment_bytes(code->elf, PT_LOAD, &address, &size) : NULL;
    for (size_t at = 0; entries && at + 4 <= WISPI_MIN(size, end - address); at += 4) {
        int32_t distance;
        memcpy(&distance, entries + at, sizeof distance);
        uint64_t target = origin + (uint64_t)(int64_t)distance - code->base;
        if (target > code->size || (target < code->size && target != user->end &&
                                    !(code->marks[target] & BEGINS_INSTRUCTION)))
            return;
        code_range *to = target == user->end ? NULL : range_around(code, (uint32_t)target);
        if (to && to != user && origin != address) /* A label's table stays in its range. */
            return;
        if (!to || (to != user && target == to->start && is_known_function(code, to)))
            continue;
        code->marks[target] |= IS_REACHED;
        if (target == to->start && to == user && to->starts_frameless)
            to->fault = HAS_UNKNOWN_JUMPS;
        to->is_part |= to != user && target == to->start;
        join(code, user, to);
    }
}

static int by_address(const void *first, const void *second)
{
    return COMPARE(((const data_reference *)first)->address,
                   ((const data_reference *)second)->address);
}

static void read_tables(module_code *code)
{
    sort_items(&code->references, sizeof(data_reference), by_address);
    uint64_t end = UINT64_MAX, last = UINT64_MAX;
    for (size_t i = code->references.count; i--;) {
        const data_reference *table = WISPI_AT(data_reference, code->references, i);
        code_range *user = range_around(code, table->from);
        end = table->address == last ? end : last;
        last = table->address;
        if (!user || !first_of_group(code, user)->has_indirect_jump)
            continue;
        read_table(code, user, table->address, end, table->address);
        /* A computed goto's table may have the distances from any of its labels. */
        for (uint32_t at = user->label; at && at < user->end; at++)
            if (code->marks[at] & IS_LABEL)
                read_table(code, user, table->address, end, code->base + at);
    }
}

/* Padding that anything refers to is code, or data. */
static void revive_padding(module_code *code)
{
    for (uint32_t at = 0; at < code->size; at++)
        if (code->marks[at] & IS_PADDING && code->marks[at] & MAY_BE_ENTERED &&
            code->marks[at] & (BEGINS_INSTRUCTION | IS_LABEL | IS_READ))
            for (; at < code->size && code->marks[at] & IS_PADDING; at++)
                code->marks[at] &= (uint16_t)~IS_PADDING;
}

static bool is_lone_jump(const module_code *code, uint32_t at)
{
    const code_transfer *transfer = transfer_at(code, at);
    return code->marks[at] & ENDS_FLOW && (!transfer || transfer->kind != RETURN);
}

/* Code that nothing leads to is data, or belongs to a jump table that was not found. */
static leaving_reason check_code(const module_code *code, const code_range *range, bool has_tables)
{
    bool is_dead = false;
    for (uint32_t at = range->start; at < range->end; at++) {
        uint16_t marks = code->marks[at];
        if (marks & IS_READ ||
            (marks & (IS_BRANCHED_TO | IS_LABEL) && !(marks & BEGINS_INSTRUCTION)))
            return HAS_DATA;
        if (!(marks & BEGINS_INSTRUCTION) || marks & IS_PADDING)
            continue;
        if (is_dead && !has_tables && marks & IS_LABEL && !(marks & IS_BRANCHED_TO))
            return HAS_DATA;
        if (is_dead && !(marks & MAY_BE_ENTERED) && !is_lone_jump(code, at))
            return has_tables ? HAS_UNKNOWN_JUMPS : HAS_DATA;
        is_dead = marks & ENDS_FLOW;
    }
    return CAN_BE_PROBED;
}

static bool may_be_entry(const module_code *code, const code_range *range)
{
    return range->starts_frameless && !range->is_part && !(code->marks[range->start] & IS_COLD);
}

static void judge_group(const module_code *code, const code_range *first)
{
    leaving_reason fault = CAN_BE_PROBED;
    size_t known = 0, entries = 0;
    EACH_PART(part, code, first)
    known += may_be_entry(code, part) && is_known_function(code, part);
    EACH_PART(part, code, first)
    {
        bool is_known = part->starts_frameless && is_known_function(code, part) &&
                        (!part->is_part || code->marks[part->start] & HAS_NAME);
        part->is_entry = is_known || (!known && may_be_entry(code, part));
        entries += part->is_entry;
        fault = fault ? fault : part->is_entry && part->is_part ? SHARES_CODE : part->fault;
        fault = fault ? fault : check_code(code, part, first->has_indirect_jump);
    }
    EACH_PART(part, code, first)
    {
        bool has_second_entry = part->entry != part->start && code->marks[part->entry] & IS_REACHED;
        part->fault = entries > 1 || has_second_entry          ? SHARES_CODE
                      : fault                                  ? fault
                      : code->marks[part->start] & GIVES_FLAGS ? PASSES_FLAGS
                                                               : CAN_BE_PROBED;
    }
}

void find_functions(module_code *code)
{
    EACH (code_range, range, code->ranges) {
        count_sources(code, range);
        for (uint32_t at = range->end; range->has_indirect_jump && --at > range->start;)
            range->label = code->marks[at] & IS_LABEL ? at : range->label;
    }
    EACH (code_range, range, code->ranges)
        follow_jumps(code, range);
    link_groups(code);
    read_tables(code);
    link_groups(code);
    revive_padding(code);
    EACH (code_range, range, code->ranges)
        if (range->group == index_of(code, range))
            judge_group(code, range);
}

transfer_effect effect_of(const module_code *code, const code_range *function,
                          const code_transfer *transfer)
{
    uint32_t target = transfer->target;
    if (function->is_bare)
        return STAYS;
    if (transfer->kind == RETURN)
        return RETURNS;
    if (transfer->kind > BRANCH)
        return transfer->kind == INDIRECT_JUMP && transfer->is_frameless ? CALLS_AT_TAIL : STAYS;
    if (target == function->start || target == function->entry)
        return function->is_silent ? STAYS : LOOPS_TO_ENTRY;
    EACH_PART(part, code, function)
    if (target >= part->start && target < part->end)
        return code->marks[target] & IS_BYPASSED ? RETURNS : STAYS;
    return transfer->is_frameless ? CALLS_AT_TAIL : STAYS;
}

#endif
