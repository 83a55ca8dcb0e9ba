#include "model/spans/totals.h"

#include "base/memory.h"
#include "query/span_times.h"
#include "reader/index/render.h"

/* Finished spans of one row, which a span of that row may yet turn out to enclose. */
typedef struct covered_time {
    int64_t start;
    uint64_t ns, waited, suspended;
    off_core_time off_core;
} covered_time;

/* Bytes that stand for a row. The texts follow. */
typedef struct row_key {
    uint64_t group, bits;
    uint32_t track, type;
} row_key;

static total_row *row_for_key(totals *sums, row_key key, wispi_value value, wispi_string name)
{
    char bytes[sizeof key + 2 * (size_t)WISPI_MAX_RENDERED];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    key.type = value.type;
    key.bits = value.type < WISPI_TEXT ? value.as.bits : value.size;
    wispi_add_bytes(&text, (const char *)&key, sizeof key);
    if (value.type >= WISPI_TEXT)
        wispi_add_bytes(&text, value.as.text, WISPI_MIN(value.size, WISP_MAX_TEXT));
    wispi_add_bytes(&text, name.bytes, name.size);
    return item_at(&sums->rows, sizeof(total_row), wispi_intern(&sums->keys, wispi_built(&text)));
}

static wispi_value copy_value(wispi_value value)
{
    if (value.type >= WISPI_TEXT)
        value.as.text = copy_string(wispi_string_of(value.as.text, value.size)).bytes;
    return value;
}

static WISPI_NOINLINE total_row *find_row(totals *sums, uint32_t track, const fast_span *span,
                                          wispi_bytes details)
{
    row_key key = {.group = span->group, .track = sums->by == BY_THREAD ? track : 0};
    wispi_value value = {0};
    if (sums->by == BY_ARG && !find_arg(details, sums->arg_key, &value))
        return NULL;
    total_row *row = row_for_key(sums, key, value, (wispi_string){0});
    if (!row->group) {
        row->group = key.group;
        row->track = key.track;
        row->site = span->site;
        row->value = copy_value(value);
    }
    if (sums->by == BY_ARG)
        return row;
    if (sums->track != key.track) {
        EACH (uint32_t, group, sums->touched)
            *WISPI_AT(uint32_t, sums->by_group, *group) = 0;
        sums->touched.count = 0;
        sums->track = key.track;
    }
    *WISPI_PUSH(uint32_t, sums->touched) = (uint32_t)key.group;
    *(uint32_t *)item_at(&sums->by_group, sizeof(uint32_t), key.group) =
        (uint32_t)(row - (total_row *)sums->rows.items) + 1;
    return row;
}

static void add_work(total_row *row, uint32_t unit, double amount)
{
    EACH (work_total, work, row->work) {
        if (work->unit == unit) {
            work->amount += amount;
            return;
        }
    }
    if (row->work.count < WISPI_MAX_DETAILS)
        *WISPI_PUSH(work_total, row->work) = (work_total){unit, amount};
}

/* A span that is partly in the range is taken to have worked evenly. */
static WISPI_NOINLINE void add_span_work(total_row *row, const wispi_event *end, uint64_t inside)
{
    uint64_t whole = (uint64_t)(end->time - end->span->start);
    double share = inside == whole ? 1 : (double)inside / (double)whole;
    wispi_bytes details = end->values;
    wispi_detail detail;
    while (wispi_take_detail(&details, &detail))
        if (detail.kind == WISPI_WORK)
            add_work(row, detail.key, share * wispi_to_double(wispi_take_value(&detail.values)));
}

/* Takes the entries from `since` on, and adds them to `sum`. */
static covered_time take_covered_since(wispi_array *covered, int64_t since, covered_time sum)
{
    for (; covered->count; covered->count--) {
        const covered_time *last = WISPI_AT(covered_time, *covered, covered->count - 1);
        if (last->start < since)
            break;
        sum = (covered_time){last->start, sum.ns + last->ns, sum.waited + last->waited,
                             sum.suspended + last->suspended,
                             off_core_sum(sum.off_core, last->off_core)};
    }
    return sum;
}

/* Fibers and async spans come mixed, so a row has a list for each lane. */
static wispi_array *covered_in(totals *sums, const total_row *row, const wispi_event *end)
{
    uint32_t *lane = wispi_map_at(&sums->lanes, wispi_key(end->track, end->lane));
    *lane = *lane ? *lane : (uint32_t)sums->lanes.count;
    uint32_t *list = wispi_map_at(
        &sums->list_numbers, wispi_key(*lane, (uint32_t)(row - (total_row *)sums->rows.items)));
    *list = *list ? *list : (uint32_t)sums->list_numbers.count;
    return item_at(&sums->covered, sizeof(wispi_array), *list - 1);
}

/* How much of a span the row's total lacks. Siblings are kept as one entry, since whatever
 * encloses one later encloses all, so a list holds no more entries than the stack is deep. */
static WISPI_NOINLINE covered_time newly_covered(wispi_array *covered, const wispi_event *end,
                                                 covered_time own)
{
    covered_time inside = take_covered_since(covered, own.start, (covered_time){0});
    covered_time with_siblings = take_covered_since(covered, end->span[-1].start, own);
    *WISPI_PUSH(covered_time, *covered) = with_siblings;
    own.ns -= inside.ns;
    own.waited -= WISPI_MIN(inside.waited, own.waited);
    own.suspended -= WISPI_MIN(inside.suspended, own.suspended);
    own.off_core = off_core_difference(own.off_core, inside.off_core);
    return own;
}

static inline total_row *row_of(totals *sums, uint32_t track, const fast_span *span,
                                wispi_bytes details)
{
    track = sums->stand_ins ? sums->stand_ins[track] : track;
    bool is_cached =
        span->group < sums->by_group.count && (sums->by != BY_THREAD || sums->track == track);
    uint32_t number = is_cached ? *WISPI_AT(uint32_t, sums->by_group, span->group) : 0;
    return WISPI_LIKELY(number) ? WISPI_AT(total_row, sums->rows, number - 1)
                                : find_row(sums, track, span, details);
}

static inline void add_times(total_row *row, const fast_span *span)
{
    row->self += (uint64_t)span->self;
    row->total += (uint64_t)span->outermost;
    row->self_overhead += (uint64_t)span->self_overhead;
    row->total_overhead += (uint64_t)span->total_overhead;
}

static inline void add_counts(total_row *row, const fast_span *span)
{
    uint64_t ns = (uint64_t)span->duration;
    add_times(row, span);
    row->count++;
    row->sum += ns;
    if (WISPI_UNLIKELY(ns > row->max))
        row->max = ns;
}

static inline void merge_counts(total_row *into, const total_row *from)
{
    into->site = WISPI_MIN(into->site, from->site);
    into->count += from->count;
    into->total += from->total;
    into->sum += from->sum;
    into->self += from->self;
    into->self_overhead += from->self_overhead;
    into->total_overhead += from->total_overhead;
    into->max = WISPI_MAX(into->max, from->max);
}

static inline void count_span(total_row *row, const fast_span *span)
{
    add_counts(row, span);
    if (WISPI_UNLIKELY(span->site < row->site))
        row->site = span->site;
    histogram_add(&row->durations, (uint64_t)span->duration);
}

/* Counts the spans at the start that are all of one site, with the sums in registers. */
static const fast_span *count_run(total_row *row, const fast_span *span, const fast_span *end)
{
    const uint32_t group = span->group, site = span->site;
    total_row part = {.site = site};
    for (; span < end && span->group == group && span->site == site; span++) {
        add_counts(&part, span);
        histogram_add(&row->durations, (uint64_t)span->duration);
    }
    merge_counts(row, &part);
    return span;
}

void totals_add_fast(totals *sums, uint32_t track, const fast_span *spans, size_t count)
{
    const fast_span *span = spans, *end = spans + count;
    if (count)
        span = count_run(row_of(sums, track, span, (wispi_bytes){0}), span, end);
    while (span < end) {
        count_span(row_of(sums, track, span, (wispi_bytes){0}), span);
        /* That made the cache this track's, and nothing moves until the next row is added. */
        const uint32_t *numbers = sums->by_group.items;
        size_t cached = sums->by_group.count;
        total_row *rows = sums->rows.items;
        while (++span < end && span->group < cached && numbers[span->group])
            count_span(rows + numbers[span->group] - 1, span);
    }
}

void totals_add(totals *sums, const trace_filter *filter, const wispi_event *end)
{
    const wispi_span *span = end->span;
    int64_t ns = duration_in(filter->range, end);
    fast_span plain = {(uint32_t)span->tag, end->site, ns, self_time(ns, span->children), 0,
                       span->overhead,      0};
    if (span->flags & WISPI_SPAN_MADE_UP)
        return;
    total_row *row = row_of(sums, end->track, &plain, end->values);
    if (!row)
        return;
    covered_time own = {
        span->start, (uint64_t)ns, (uint64_t)span->waited, (uint64_t)span->suspended, {0}};
    if (sums->switches) {
        const wispi_track_info *track = wispi_track_at(filter->trace, end->track);
        int64_t from = WISPI_MAX(span->start, filter->range.from);
        own.off_core = time_off_core(sums->switches, end->track, (wispi_range){from, from + ns});
        row->is_threadless = row->is_threadless || !(track->is_thread || track->is_fiber);
    }
    if (sums->nests_by_time)
        own = newly_covered(covered_in(sums, row, end), end, own);
    else if (span->marks & SPAN_RECURSIVE)
        own = (covered_time){0};
    plain.outermost = (int64_t)own.ns;
    row->waited += own.waited;
    row->suspended += own.suspended;
    if (plain.outermost)
        row->off_core = off_core_sum(row->off_core, own.off_core);
    plain.total_overhead = WISPI_MIN(span->overhead + span->overhead_below, plain.outermost);
    plain.duration += span->earlier;
    if (span->flags & WISPI_SPAN_CARRIED)
        add_times(row, &plain);
    else
        count_span(row, &plain);
    row->is_async = row->is_async || wispi_is_async_track(filter->trace, end->track);
    row->open += (span->flags & (WISPI_SPAN_OPEN | WISPI_SPAN_CUT)) != 0;
    if (end->values.at != end->values.end)
        add_span_work(row, end, (uint64_t)ns);
}

static void merge_row(total_row *into, total_row *from)
{
    merge_counts(into, from);
    into->open += from->open;
    into->is_async = into->is_async || from->is_async;
    into->is_threadless = into->is_threadless || from->is_threadless;
    into->off_core = off_core_sum(into->off_core, from->off_core);
    into->waited += from->waited;
    into->suspended += from->suspended;
    histogram_merge(&into->durations, &from->durations);
    EACH (work_total, work, from->work)
        add_work(into, work->unit, work->amount);
}

void totals_gather(totals *into, totals *from, const scan_worker *worker)
{
    EACH (total_row, part, from->rows) {
        wispi_string name = group_name(worker, part->group);
        row_key key = {.group = into->by == BY_SITE ? part->group : 0, .track = part->track};
        total_row *row = row_for_key(into, key, part->value, name);
        if (!row->name.bytes) {
            row->site = part->site;
            row->track = part->track;
            row->name = copy_string(name);
            row->value = copy_value(part->value);
        }
        merge_row(row, part);
    }
    totals_free(from);
}

void totals_free(totals *sums)
{
    EACH (total_row, row, sums->rows) {
        histogram_free(&row->durations);
        wispi_array_free(&row->work);
        free_string(row->name);
        if (row->value.type >= WISPI_TEXT)
            free_string(wispi_string_of(row->value.as.text, 0));
    }
    EACH (wispi_array, list, sums->covered)
        wispi_array_free(list);
    wispi_array_free(&sums->covered);
    wispi_map_free(&sums->lanes);
    wispi_map_free(&sums->list_numbers);
    wispi_array_free(&sums->rows);
    wispi_array_free(&sums->by_group);
    wispi_array_free(&sums->touched);
    wispi_strings_free(&sums->keys);
}

uint64_t percentile(const total_row *row, unsigned percent)
{
    uint64_t rank = (row->count * percent + 99) / 100;
    if (rank == row->count)
        return row->max;
    uint64_t near = histogram_at_rank(&row->durations, rank);
    return WISPI_MIN(near, row->max);
}

typedef struct span_sums {
    const trace_filter *filter;
    totals sums;
} span_sums;

static void visit_span(void *state, const wispi_event *end)
{
    span_sums *part = state;
    totals_add(&part->sums, part->filter, end);
}

static void visit_fast(void *state, uint32_t track, const fast_span *spans, size_t count)
{
    totals_add_fast(&((span_sums *)state)->sums, track, spans, count);
}

static void gather(void *result, void *state, const scan_worker *worker)
{
    totals_gather(&((span_sums *)result)->sums, &((span_sums *)state)->sums, worker);
}

totals add_up_spans(const trace_filter *filter, size_t workers, grouping by)
{
    bool has_tests = filter->tests.count;
    span_sums whole = {filter, {.by = by, .nests_by_time = has_tests}};
    scan(&(scan_plan){.filter = filter,
                      .workers = workers,
                      .ignores = IGNORES_ARGS | IGNORES_WORK,
                      .by_site = by == BY_SITE,
                      .whole_threads = has_tests,
                      .state_size = sizeof whole,
                      .span = visit_span,
                      .fast_spans = visit_fast,
                      .gather = gather},
         &whole);
    return whole.sums;
}
