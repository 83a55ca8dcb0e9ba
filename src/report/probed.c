#include "report/probed.h"

#include "base/units.h"
#include "model/heap/block_sites.h"
#include "model/profile/stack_tally.h"
#include "model/sched/lock_waits.h"
#include "query/schedule.h"
#include "query/span_names.h"
#include "query/stacks.h"
#include "report/common.h"

#include <inttypes.h>
#include <stdio.h>

static probed_event of_switch(const wispi_event *event)
{
    static const char *const reasons[] = {
        [WISPI_BLOCKED] = "blocked", [WISPI_PREEMPTED] = "preempted", [WISPI_TASK_ENDED] = "ended"};
    core_switch change = read_switch(event);
    bool has_reason = event->kind == WISPI_OFF_CORE && change.why < WISPI_COUNT(reasons);
    return (probed_event){.name = wispi_c_string("core"),
                          .core = VALUE_CELL(wispi_uint(change.core)),
                          .why = has_reason ? reasons[change.why] : NULL};
}

static probed_event of_sample(const wispi_trace *trace, uint32_t stack)
{
    if (!stack)
        return (probed_event){.name = wispi_c_string(NO_STACK_NAME)};
    uint32_t innermost =
        frame_at(trace, wispi_place_at(trace, wispi_stack_at(trace, stack)->place), 0);
    return (probed_event){.name = wispi_trace_string(trace, wispi_site_at(trace, innermost)->name),
                          .frame = own_frame(trace, stack)};
}

static probed_event of_address(const wispi_trace *trace, uint32_t site, uint64_t address)
{
    probed_event found = {.name = wispi_trace_string(trace, wispi_site_at(trace, site)->name)};
    snprintf(found.address, sizeof found.address, "0x%" PRIx64, address);
    return found;
}

static probed_event of_block(const wispi_trace *trace, const wispi_event *event)
{
    const wispi_block *block = &event->block;
    probed_event found = of_address(trace, event->site, block->address);
    uint64_t stack = wispi_key(wispi_track_at(trace, event->track)->process, block->stack_id);
    found.size = block->has_size ? COUNT_CELL(block->size) : NO_CELL;
    if (event->kind == WISPI_ALLOC) {
        found.why = block->has_size ? NULL : "realloc failed";
        found.frame = allocating_frame(trace, wispi_map_get(&trace->stack_numbers, stack), NULL);
    }
    return found;
}

/* Its values are a key and a stack. */
static probed_event of_lock(const wispi_trace *trace, const wispi_event *event)
{
    wispi_bytes values = event->values;
    probed_event found = of_address(trace, event->site,
                                    lock_address(trace, event->site, wispi_take_integer(&values)));
    found.frame = own_frame(
        trace, wispi_take_stack(trace, wispi_track_at(trace, event->track)->process, &values));
    return found;
}

probed_event read_probed(const wispi_trace *trace, const wispi_event *event)
{
    uint32_t flags = wispi_site_at(trace, event->site)->flags;
    bool is_wait = event->kind == WISPI_BEGIN && flags & WISPI_SITE_WAIT &&
                   event->values.at != event->values.end;
    bool is_lock = flags & WISPI_SITE_PROBE && is_in_category(trace, event->site, "lock");
    if (wispi_is_switch(event->kind))
        return of_switch(event);
    if (event->kind == WISPI_SAMPLE)
        return of_sample(trace, event->stack);
    if (wispi_is_pooled(event->kind))
        return of_block(trace, event);
    if (is_lock && (is_wait || event->kind == WISPI_WAKE))
        return of_lock(trace, event);
    return (probed_event){0};
}

void add_probed(wispi_builder *out, const wispi_trace *trace, const probed_event *event)
{
    wispi_string function = wispi_trace_string(trace, wispi_site_at(trace, event->frame)->name);
    if (*event->address || !event->frame || !wispi_same(function, event->name)) {
        wispi_add_bytes(out, event->name.bytes, event->name.size);
        if (*event->address)
            add_formatted(out, " %s", event->address);
        if (event->core.type != CELL_EMPTY)
            add_formatted(out, " %" PRIu64, event->core.value.as.bits);
        if (event->size.type != CELL_EMPTY) {
            wispi_add(out, ", ");
            add_count(out, event->size.number);
            wispi_add(out, event->size.number == 1 ? " byte" : " bytes");
        }
        if (event->why)
            add_formatted(out, " (%s)", event->why);
        wispi_add(out, event->frame ? ", from " : "");
    }
    add_frame_and_place(out, trace, event->frame);
}
