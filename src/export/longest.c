#include "export/longest.h"

#include "base/memory.h"
#include "base/message.h"
#include "base/units.h"
#include "model/heap/heap_sizes.h"

/* Durations within one part in 2^12 count as equal. */
enum { PRECISION = 12 };

#define NO_SPAN UINT64_MAX

typedef struct open_frame {
    uint64_t index, number;
} open_frame;

static size_t bucket_of(int64_t duration)
{
    uint64_t ns = (uint64_t)WISPI_MAX(duration, 0);
    size_t shift = 0;
    while (ns >> shift >> (PRECISION + 1))
        shift++;
    return (shift << PRECISION) + (size_t)(ns >> shift);
}

static bool begins(const wispi_event *event)
{
    return event->kind == WISPI_BEGIN || event->kind == WISPI_FRAME_BEGIN;
}

static bool ends(const wispi_event *event)
{
    return event->kind == WISPI_END || event->kind == WISPI_FRAME_END;
}

static bool is_point(const wispi_event *event)
{
    return event->kind == WISPI_MARK || event->kind == WISPI_NOTE || event->kind == HEAP_SIZE ||
           (event->kind == WISPI_COUNTER && wispi_is_finite(counter_value(event)));
}

static uint64_t number_frame(event_budget *budget, const wispi_event *event)
{
    uint64_t key = wispi_key(wispi_track_at(budget->trace, event->track)->process,
                             wispi_site_at(budget->trace, event->site)->name);
    uint32_t *place = wispi_map_at(&budget->open_frames, key);
    wispi_bytes values = event->values;
    uint64_t index = wispi_take_integer(&values);
    if (!*place) {
        WISPI_PUSH(open_frame, budget->frames)->number = NO_SPAN;
        *place = (uint32_t)budget->frames.count;
    }
    open_frame *frame = WISPI_AT(open_frame, budget->frames, *place - 1);
    if (begins(event))
        *frame = (open_frame){index, budget->next_span++};
    uint64_t number = frame->index == index ? frame->number : NO_SPAN;
    if (ends(event) && number != NO_SPAN)
        frame->number = NO_SPAN;
    return number;
}

/* Spans and frames are numbered as they begin. A frame's end may have no begin. */
static uint64_t number_span(event_budget *budget, const wispi_event *event)
{
    if (event->kind == WISPI_FRAME_BEGIN || event->kind == WISPI_FRAME_END)
        return number_frame(budget, event);
    if (event->kind == WISPI_BEGIN)
        event->span->tag = budget->next_span++;
    return event->span->tag;
}

/* A span is as long as it is shown. */
static int64_t duration_of(const event_budget *budget, const wispi_event *end)
{
    return end->kind == WISPI_END ? end->time - WISPI_MAX(end->span->start, budget->from)
                                  : end->duration;
}

void rewind_budget(event_budget *budget)
{
    budget->next_span = budget->point_credit = budget->frames.count = 0;
    wispi_map_free(&budget->open_frames);
}

void count_event(event_budget *budget, const wispi_event *event)
{
    uint32_t kind = event->kind;
    budget->points += is_point(event);
    budget->arrow_heads += wispi_is_flow(kind) && kind != WISPI_WRITE && kind != WISPI_SEND;
    if (!begins(event) && !ends(event))
        return;
    uint64_t number = number_span(budget, event);
    budget->spans += begins(event) || number == NO_SPAN;
    if (ends(event) && number != NO_SPAN)
        ++*(uint64_t *)item_at(&budget->durations, sizeof(uint64_t),
                               bucket_of(duration_of(budget, event)));
}

/* A parent ends after its children and is no shorter, so it is never dropped before them. */
static void find_threshold(event_budget *budget, uint64_t room)
{
    const uint64_t *counts = budget->durations.items;
    for (size_t bucket = budget->durations.count; bucket-- && !budget->to_skip;) {
        uint64_t taken = WISPI_MIN(counts[bucket], room - budget->kept_spans);
        budget->kept_spans += taken;
        budget->to_skip = counts[bucket] - taken;
        budget->min_bucket = bucket;
    }
}

/* Spans and arrows are two events each. When room is short, points are sure of a quarter of it and
 * arrows of an eighth. */
void share_budget(event_budget *budget, uint64_t max_events)
{
    uint64_t span_events = 2 * budget->spans;
    budget->is_exceeded = span_events + budget->points > max_events;
    budget->kept_spans = budget->is_exceeded ? 0 : budget->spans;
    budget->kept_points = budget->points;
    if (budget->is_exceeded) {
        uint64_t room = max_events - WISPI_MIN(2 * budget->arrow_heads, max_events / 8);
        uint64_t spare = room - WISPI_MIN(span_events, room);
        budget->kept_points = WISPI_MIN(budget->points, WISPI_MAX(max_events / 4, spare));
        find_threshold(budget, (room - budget->kept_points) / 2);
    }
    budget->max_arrows = (max_events - 2 * budget->kept_spans - budget->kept_points) / 2;
}

void choose_event(event_budget *budget, const wispi_event *event)
{
    uint64_t number = begins(event) || ends(event) ? number_span(budget, event) : NO_SPAN;
    if (!ends(event) || number == NO_SPAN)
        return;
    int64_t duration = duration_of(budget, event);
    size_t bucket = bucket_of(duration);
    if (bucket < budget->min_bucket || (bucket == budget->min_bucket && budget->to_skip)) {
        budget->to_skip -= bucket == budget->min_bucket;
        budget->longest_dropped = WISPI_MAX(budget->longest_dropped, duration);
    } else {
        *(unsigned char *)item_at(&budget->kept, 1, (size_t)(number / 8)) |=
            (unsigned char)(1u << number % 8);
    }
}

static bool keeps_span(const event_budget *budget, uint64_t number)
{
    return number / 8 < budget->kept.count &&
           *WISPI_AT(unsigned char, budget->kept, number / 8) >> number % 8 & 1;
}

bool keeps_event(event_budget *budget, const wispi_event *event)
{
    if (begins(event) || ends(event))
        return keeps_span(budget, number_span(budget, event));
    if (!is_point(event)) /* An arrow needs the span around its tip. */
        return !event->span || keeps_span(budget, event->span->tag);
    budget->point_credit += budget->kept_points;
    if (budget->point_credit < budget->points)
        return false;
    budget->point_credit -= budget->points;
    return true;
}

static void add_dropped(wispi_builder *text, uint64_t kept, uint64_t all, const char *what)
{
    wispi_add(text, text->size ? "; " : "");
    add_count(text, all - kept);
    wispi_add(text, " of ");
    add_count(text, all);
    wispi_add(text, what);
}

void tell_of_dropped(const event_budget *budget, uint64_t arrows)
{
    char bytes[512];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    if (budget->kept_spans < budget->spans) {
        add_dropped(&text, budget->kept_spans, budget->spans, " spans, of up to ");
        add_duration(&text, (uint64_t)budget->longest_dropped);
        wispi_add(&text, budget->arrow_heads ? ", with their arrows" : "");
    }
    if (budget->kept_points < budget->points)
        add_dropped(&text, budget->kept_points, budget->points, " marks, notes and counter values");
    if (arrows)
        add_dropped(&text, budget->max_arrows, budget->max_arrows + arrows,
                    " arrows between the spans that were kept");
    if (text.size)
        say("--max-events left out %s", bytes);
}

void free_budget(event_budget *budget)
{
    wispi_array_free(&budget->durations);
    wispi_array_free(&budget->kept);
    wispi_array_free(&budget->frames);
    wispi_map_free(&budget->open_frames);
}
