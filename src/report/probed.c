#include "report/probed.h"

#include "base/units.h"
#include "model/heap/block_sites.h"
#include "model/profile/stack_tally.h"
#include "model/sched/lock_waits.h"
#include "query/schedule.h"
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

/* Its values are an address, perhaps a size, and a stack. */
static probed_event of_addressed(const wispi_trace *trace, const wispi_event *event)
{
    probed_event found = {.name =
                              wispi_trace_string(trace, wispi_site_at(trace, event->site)->name)};
    wispi_bytes values = event->values;
    uint64_t address = wispi_take_integer(&values);
    if (!wispi_is_pooled(event->kind))
        address = lock_address(trace, event->site, address);
    snprintf(found.address, sizeof found.address, "0x%" PRIx64, address);
    if (event->kind == WISPI_ALLOC) {
        wispi_bytes rest = values;
        if (wispi_is_number(wispi_take_value(&rest)))
            found.size = COUNT_CELL(wispi_take_integer(&values));
        else
            found.why = "realloc failed";
    } else if (event->kind == WISPI_FREE) {
        uint64_t size = wispi_take_integer(&values);
        found.size = size ? COUNT_CELL(size) : NO_CELL;
    }
    uint32_t stack = wispi_take_stack(trace, wispi_track_at(trace, event->track)->process, &values);
    found.frame =
        event->kind == WISPI_ALLOC ? allocating_frame(trace, stack, NULL) : own_frame(trace, stack);
    return found;
}

probed_event read_probed(const wispi_trace *trace, const wispi_event *event)
{
    uint32_t flags = wispi_site_at(trace, event->site)->flags;
    bool is_wait = event->kind == WISPI_BEGIN && flags & WISPI_SITE_WAIT &&
                   event->values.at != event->values.end;
    if (wispi_is_switch(event->kind))
        return of_switch(event);
    if (event->kind == WISPI_SAMPLE)
        return of_sample(trace, event->stack);
    if (wispi_is_pooled(event->kind) ||
        (flags & WISPI_SITE_PROBE && (is_wait || event->kind == WISPI_WAKE)))
        return of_addressed(trace, event);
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
