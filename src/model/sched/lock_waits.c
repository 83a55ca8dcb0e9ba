#include "model/sched/lock_waits.h"

#include "base/memory.h"
#include "format/settings.h"
#include "query/cursor.h"
#include "query/span_names.h"
#include "query/stacks.h"

typedef struct last_wake {
    int64_t time;
    uint32_t track, stack;
    bool has_woken;
    /* Of a lock that excludes: its waiters, and the time that they have lost to its holder. */
    uint32_t waiters;
    int64_t counted_until;
    uint64_t lost;
} last_wake;

/* A wait's time is a vote for where it was, for where it was woken, and for who did so there.
 * It also adds to its waiter's. */
typedef enum { WAITED_IN, WOKEN_IN, WOKEN_BY, WAITER } request;

typedef struct candidate {
    uint32_t lock, request, frame, track;
} candidate;

typedef struct lock_survey {
    const trace_filter *filter;
    wispi_strings lock_ids, wake_ids, candidates; /* Each numbers the items of one array. */
    wispi_array locks, wakes, votes;              /* contended_lock, last_wake, uint64_t */
    wispi_array own_frames;                       /* uint32_t, by stack. */
} lock_survey;

#define BYTES_OF(object) wispi_string_of((const char *)&(object), sizeof(object))

static bool is_lock_wait(const wispi_trace *trace, uint32_t site)
{
    const uint32_t both = WISPI_SITE_PROBE | WISPI_SITE_WAIT;
    return (wispi_site_at(trace, site)->flags & both) == both &&
           is_in_category(trace, site, "lock") && !has_site_name(trace, site, "thread start");
}

bool has_lock_waits(const wispi_trace *trace)
{
    for (uint32_t site = 0; site < trace->sites.ends.count; site++)
        if (is_lock_wait(trace, site))
            return true;
    return false;
}

uint64_t lock_address(const wispi_trace *trace, uint32_t site, uint64_t key)
{
    return has_site_name(trace, site, "barrier") ? key & ((UINT64_C(1) << WISPI_ROUND_SHIFT) - 1)
                                                 : key;
}

static lock_id take_id(const wispi_trace *trace, const wispi_event *event, wispi_bytes *values)
{
    return (lock_id){wispi_take_integer(values), wispi_track_at(trace, event->track)->process,
                     wispi_site_at(trace, event->site)->name};
}

static uint32_t own_frame_of(lock_survey *survey, uint32_t stack)
{
    uint32_t *frame = item_at(&survey->own_frames, sizeof *frame, stack);
    return *frame = *frame ? *frame : own_frame(survey->filter->trace, stack);
}

static last_wake *last_wake_of(lock_survey *survey, lock_id id)
{
    return item_at(&survey->wakes, sizeof(last_wake),
                   wispi_intern(&survey->wake_ids, BYTES_OF(id)));
}

static bool excludes(const wispi_trace *trace, lock_id id)
{
    return wispi_is_among(wispi_trace_string(trace, id.kind),
                          "mutex,rwlock,spin lock,omp critical,omp lock");
}

static void count_waiters(const lock_survey *survey, last_wake *wake, int64_t time, int step)
{
    wake->lost +=
        wake->waiters * (uint64_t)wispi_within(survey->filter->range, wake->counted_until, time);
    wake->counted_until = time;
    wake->waiters += step < 0 && !wake->waiters ? 0 : (uint32_t)step;
}

static void vote(lock_survey *survey, candidate choice, uint32_t stack, uint64_t ns)
{
    choice.frame = own_frame_of(survey, stack);
    *(uint64_t *)item_at(&survey->votes, sizeof ns,
                         wispi_intern(&survey->candidates, BYTES_OF(choice))) +=
        ns + (choice.request != WAITER);
}

static void blame(lock_survey *survey, lock_id id, const last_wake *wake, uint64_t ns)
{
    uint32_t number = wispi_intern(&survey->lock_ids, BYTES_OF(id));
    vote(survey, (candidate){number, WOKEN_IN, 0, 0}, wake->stack, ns);
    vote(survey, (candidate){number, WOKEN_BY, 0, wake->track + 1}, wake->stack, ns);
}

/* A wait may last through several holders, and each is to blame for its own part.
 *
 * The place that took a lock may be in the C++ library. The stack of the unlock then tells more. */
static void note_wake(lock_survey *survey, const wispi_event *event)
{
    const wispi_trace *trace = survey->filter->trace;
    wispi_bytes values = event->values;
    lock_id id = take_id(trace, event, &values);
    last_wake *wake = last_wake_of(survey, id);
    uint32_t stack = wispi_take_stack(trace, id.process, &values);
    uint32_t taker = wispi_take_stack(trace, id.process, &values);
    bool knows_taker = taker && !is_runtime_frame(trace, own_frame_of(survey, taker));
    count_waiters(survey, wake, event->time, 0);
    wake->time = event->time;
    wake->track = event->track;
    wake->stack = knows_taker ? taker : stack;
    wake->has_woken = true;
    if (wake->waiters)
        blame(survey, id, wake, wake->lost);
    wake->lost = 0;
}

static const last_wake *wake_of(const lock_survey *survey, lock_id id, const wispi_event *end)
{
    uint32_t number = wispi_find_string(&survey->wake_ids, BYTES_OF(id));
    if (number == WISPI_NONE)
        return NULL;
    const last_wake *wake = WISPI_AT(last_wake, survey->wakes, number);
    bool takes_any = wispi_site_at(survey->filter->trace, end->site)->flags & WISPI_SITE_ANY_WAKE;
    return wake->has_woken && (takes_any || wake->time >= end->span->start) ? wake : NULL;
}

static uint32_t symbol_of(const wispi_trace *trace, uint32_t stack)
{
    const wispi_place *place =
        stack ? wispi_place_at(trace, wispi_stack_at(trace, stack)->place) : NULL;
    return place && place->is_named ? wispi_site_at(trace, frame_at(trace, place, 0))->name : 0;
}

static void add_wait(lock_survey *survey, const wispi_event *end)
{
    const wispi_trace *trace = survey->filter->trace;
    uint64_t ns = (uint64_t)wispi_within(survey->filter->range, end->span->start, end->time);
    wispi_bytes values = wispi_begin_values(end->values);
    lock_id id = take_id(trace, end, &values);
    const last_wake *wake = wake_of(survey, id, end);
    id.key = lock_address(trace, end->site, id.key);
    uint32_t number = wispi_intern(&survey->lock_ids, BYTES_OF(id));
    uint32_t stack = wispi_take_stack(trace, id.process, &values);
    contended_lock *lock = item_at(&survey->locks, sizeof *lock, number);
    lock->id = id;
    lock->excludes = excludes(trace, id);
    if (!lock->symbol)
        lock->symbol = symbol_of(trace, wispi_take_stack(trace, id.process, &values));
    lock->waits += !(end->span->flags & WISPI_SPAN_CARRIED);
    lock->total += ns;
    if (ns + (uint64_t)end->span->earlier >= lock->max) {
        lock->max = ns + (uint64_t)end->span->earlier;
        lock->max_end = WISPI_MIN(end->time, survey->filter->range.to);
        lock->max_track = end->track;
    }
    vote(survey, (candidate){number, WAITED_IN, 0, 0}, stack, ns);
    vote(survey, (candidate){number, WAITER, 0, end->track}, stack, ns);
    if (wake && !lock->excludes)
        blame(survey, id, wake, ns);
}

static void follow_waiter(lock_survey *survey, const wispi_event *event)
{
    bool begins = event->kind == WISPI_BEGIN;
    wispi_bytes values = begins ? event->values : wispi_begin_values(event->values);
    lock_id id = take_id(survey->filter->trace, event, &values);
    if (!excludes(survey->filter->trace, id))
        return;
    last_wake *wake = last_wake_of(survey, id);
    count_waiters(survey, wake, event->time, begins ? 1 : -1);
    wake->lost = wake->waiters ? wake->lost : 0;
}

static bool visit(void *context, const wispi_event *event, const filter_result *seen)
{
    lock_survey *survey = context;
    const wispi_trace *trace = survey->filter->trace;
    if (event->kind == WISPI_WAKE && wispi_site_at(trace, event->site)->flags & WISPI_SITE_PROBE)
        note_wake(survey, event);
    if ((event->kind != WISPI_BEGIN && event->kind != WISPI_END) || !seen->shown ||
        !is_lock_wait(trace, event->site))
        return true;
    follow_waiter(survey, event);
    if (event->kind == WISPI_END)
        add_wait(survey, event);
    return true;
}

static candidate candidate_at(const lock_survey *survey, uint32_t number)
{
    candidate choice;
    memcpy(&choice, wispi_string_at(&survey->candidates, number).bytes, sizeof choice);
    return choice;
}

static void count_votes(lock_survey *survey, request asked)
{
    wispi_array leads = {0};
    for (uint32_t i = 0; i < survey->votes.count; i++) {
        candidate choice = candidate_at(survey, i);
        contended_lock *lock = WISPI_AT(contended_lock, survey->locks, choice.lock);
        uint64_t votes = *WISPI_AT(uint64_t, survey->votes, i);
        uint64_t *lead = item_at(&leads, sizeof *lead, choice.lock);
        if (choice.request != asked || votes <= *lead ||
            (asked == WOKEN_BY && choice.frame != lock->waker_frame))
            continue;
        *lead = votes;
        *(asked == WAITED_IN ? &lock->frame : &lock->waker_frame) = choice.frame;
        lock->waker = choice.track;
    }
    wispi_array_free(&leads);
}

static int longest_first(const void *first, const void *second)
{
    const lock_waiter *a = first, *b = second;
    return a->total != b->total
               ? COMPARE(b->total, a->total)
               : COMPARE(wispi_key(a->track, a->frame), wispi_key(b->track, b->frame));
}

static void list_waiters(lock_survey *survey)
{
    for (uint32_t i = 0; i < survey->votes.count; i++) {
        candidate choice = candidate_at(survey, i);
        if (choice.request == WAITER)
            *WISPI_PUSH(lock_waiter,
                        WISPI_AT(contended_lock, survey->locks, choice.lock)->waiters) =
                (lock_waiter){choice.track, choice.frame, *WISPI_AT(uint64_t, survey->votes, i)};
    }
    EACH (contended_lock, lock, survey->locks)
        sort_items(&lock->waiters, sizeof(lock_waiter), longest_first);
}

static int worst_first(const void *first, const void *second)
{
    const contended_lock *a = first, *b = second;
    int order = COMPARE(b->excludes, a->excludes);
    order = order ? order : COMPARE(b->total, a->total);
    order =
        order ? order
              : COMPARE(wispi_key(a->id.process, a->id.kind), wispi_key(b->id.process, b->id.kind));
    return order ? order : COMPARE(a->id.key, b->id.key);
}

wispi_array find_contended_locks(const trace_filter *filter)
{
    lock_survey survey = {.filter = filter};
    visit_everything(filter, "Reading locks", visit, &survey);
    if (survey.lock_ids.ends.count)
        item_at(&survey.locks, sizeof(contended_lock), survey.lock_ids.ends.count - 1);
    for (request asked = WAITED_IN; asked < WAITER; asked++)
        count_votes(&survey, asked);
    list_waiters(&survey);
    sort_items(&survey.locks, sizeof(contended_lock), worst_first);
    wispi_strings_free(&survey.lock_ids);
    wispi_strings_free(&survey.wake_ids);
    wispi_strings_free(&survey.candidates);
    wispi_array_free(&survey.wakes);
    wispi_array_free(&survey.votes);
    wispi_array_free(&survey.own_frames);
    return survey.locks;
}

void free_locks(wispi_array *locks)
{
    EACH (contended_lock, lock, *locks)
        wispi_array_free(&lock->waiters);
    wispi_array_free(locks);
}
