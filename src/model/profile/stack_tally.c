#include "model/profile/stack_tally.h"

#include "base/memory.h"
#include "model/profile/cyclic_calls.h"
#include "query/cursor.h"
#include "query/stacks.h"

#include <stdlib.h>

void add_to_tally(stack_tally *tally, weighted_stack more)
{
    uint32_t *number = wispi_map_at(&tally->numbers, wispi_key(more.track, more.stack));
    if (!*number) {
        *WISPI_PUSH(weighted_stack, tally->stacks) =
            (weighted_stack){.stack = more.stack, .track = more.track};
        *number = (uint32_t)tally->stacks.count;
    }
    weighted_stack *entry = WISPI_AT(weighted_stack, tally->stacks, *number - 1);
    entry->count += more.count;
    entry->amount += more.amount;
    entry->max = WISPI_MAX(entry->max, more.max);
    tally->count += more.count;
    tally->amount += more.amount;
}

void tally_stacks(stack_tally *tally, weighted_stack entry)
{
    *WISPI_PUSH(weighted_stack, tally->stacks) = entry;
    tally->count += entry.count;
    tally->amount += entry.amount;
}

void free_stack_tally(stack_tally *tally)
{
    wispi_array_free(&tally->stacks);
    wispi_map_free(&tally->numbers);
}

typedef struct frame_adder {
    const wispi_trace *trace;
    totals sums;
    uint32_t *groups;    /* By frame: the first frame that was seen of its function. */
    wispi_map functions; /* By name and module: the same. */
    wispi_map numbers;   /* By track and group: a row plus one. */
} frame_adder;

static uint32_t group_of(frame_adder *adder, uint32_t frame)
{
    if (adder->sums.by == BY_SITE || !frame)
        return frame;
    if (!adder->groups[frame]) {
        const wispi_site_info *site = wispi_site_at(adder->trace, frame);
        uint32_t *first =
            wispi_map_at(&adder->functions,
                         wispi_key(adder->sums.by == BY_MODULE ? 0 : site->name, site->category));
        adder->groups[frame] = *first = *first ? *first : frame;
    }
    return adder->groups[frame];
}

static total_row *row_of(frame_adder *adder, uint32_t frame, const weighted_stack *entry)
{
    const wispi_site_info *site = wispi_site_at(adder->trace, frame);
    uint32_t track = adder->sums.by == BY_THREAD ? entry->track : 0;
    uint32_t *number = wispi_map_at(&adder->numbers, wispi_key(track, group_of(adder, frame)));
    if (!*number) {
        wispi_string module = wispi_trace_string(adder->trace, site->category);
        wispi_string name = !entry->stack ? wispi_c_string(NO_STACK_NAME)
                            : adder->sums.by != BY_MODULE
                                ? wispi_trace_string(adder->trace, site->name)
                            : module.size ? module
                                          : wispi_c_string("(unknown)");
        *WISPI_PUSH(total_row, adder->sums.rows) =
            (total_row){.site = frame, .track = track, .name = copy_string(name)};
        *number = (uint32_t)adder->sums.rows.count;
    }
    total_row *row = WISPI_AT(total_row, adder->sums.rows, *number - 1);
    row->site = WISPI_MIN(row->site, frame); /* Whatever the order of the stacks. */
    return row;
}

/* A row's group is the last stack that it was given, so that recursion counts once. */
static void add_frame(total_row *row, const weighted_stack *entry, uint64_t serial, bool is_inmost)
{
    row->count += is_inmost ? entry->count : 0;
    row->self += is_inmost ? entry->amount : 0;
    row->total += row->group != serial ? entry->amount : 0;
    row->max = WISPI_MAX(row->max, entry->max);
    row->group = serial;
}

totals add_up_frames(const trace_filter *filter, const stack_tally *tally, grouping by)
{
    frame_adder adder = {.trace = filter->trace,
                         .sums.by = by,
                         .groups = allocate(filter->trace->sites.ends.count, sizeof(uint32_t))};
    wispi_array frames = {0};
    uint64_t serial = 0;
    EACH (weighted_stack, entry, tally->stacks) {
        bool is_inmost = true;
        serial++;
        if (!entry->stack && accepts_every_frame(filter))
            add_frame(row_of(&adder, 0, entry), entry, serial, true);
        list_frames(filter->trace, entry->stack, &frames);
        EACH (uint32_t, frame, frames) {
            if (!accepts_frame(filter, *frame))
                continue;
            add_frame(row_of(&adder, *frame, entry), entry, serial, is_inmost);
            is_inmost = false;
        }
    }
    wispi_array calls = by == BY_MODULE ? (wispi_array){0} : list_cyclic_calls(filter);
    EACH (cyclic_call, call, calls)
        row_of(&adder, call->caller, &(weighted_stack){.stack = WISPI_NONE, .track = call->track})
            ->total += call->amount;
    wispi_array_free(&calls);
    wispi_array_free(&frames);
    wispi_map_free(&adder.functions);
    wispi_map_free(&adder.numbers);
    free(adder.groups);
    return adder.sums;
}

static bool note_span(void *is_found, const wispi_event *event)
{
    return !(*(bool *)is_found = event->kind == WISPI_BEGIN);
}

static bool has_surrounding_span(const trace_filter *filter)
{
    trace_filter spans = filter_of_enclosing(filter);
    bool is_found = false;
    visit_for_times(&spans, NULL, note_span, &is_found);
    release_filter(&spans);
    return is_found;
}

const char *option_without_subject(const trace_filter *filter)
{
    const wispi_trace *trace = filter->trace;
    bool has_track = !filter->threads.count, has_frame = accepts_every_frame(filter);
    EACH (wispi_track_info, track, trace->tracks)
        has_track |= !track->hidden;
    for (uint32_t site = 1; site < trace->sites.ends.count && !has_frame; site++)
        has_frame = accepts_frame(filter, site);
    if (!has_track)
        return "--thread matches no thread";
    if (filter->range.from > trace->end)
        return "--from is later than the end of the trace";
    if (!has_frame)
        return filter->names.count ? "--name matches no function that allocates"
                                   : "--category matches no module that allocates";
    if ((filter->within.count || filter->tests.count) && !has_surrounding_span(filter))
        return filter->within.count ? "--within matches no span" : "--arg matches no span";
    return NULL;
}
