/* Which single spans took longest? */
#include "report/slowest.h"

#include "base/memory.h"
#include "load/open.h"
#include "query/span_times.h"
#include "reader/index/render.h"
#include "report/common.h"
#include "report/report.h"

static void offer(slowest *kept, slow_span candidate)
{
    const wispi_ranked *least = wispi_heap_top(&kept->heap);
    uint64_t rank = (uint64_t)candidate.duration, tie = ~(uint64_t)candidate.span.start;
    size_t place = kept->spans.count;
    if (place == kept->wanted) {
        if (rank < least->rank || (rank == least->rank && tie <= least->tie))
            return;
        place = (size_t)wispi_heap_pop(&kept->heap).item;
    }
    slow_span *entry = item_at(&kept->spans, sizeof *entry, place);
    free_string(entry->details);
    *entry = candidate;
    entry->details = copy_string(candidate.details);
    wispi_heap_push(&kept->heap, rank, tie, place);
}

void offer_span(slowest *kept, const wispi_event *end)
{
    if (end->span->flags & (WISPI_SPAN_CARRIED | WISPI_SPAN_MADE_UP))
        return;
    offer(kept,
          (slow_span){*end->span,
                      wispi_within(kept->range, end->span->start, end->time) + end->span->earlier,
                      end->track,
                      {(const char *)end->values.at, (size_t)(end->values.end - end->values.at)}});
}

static void visit_span(void *state, const wispi_event *end)
{
    offer_span(state, end);
}

void free_slowest(slowest *kept)
{
    EACH (slow_span, entry, kept->spans)
        free_string(entry->details);
    wispi_array_free(&kept->spans);
    wispi_array_free(&kept->heap);
}

static void gather(void *result, void *state, const scan_worker *worker)
{
    slowest *part = state;
    (void)worker;
    EACH (slow_span, entry, part->spans)
        offer(result, *entry);
    free_slowest(part);
}

static int longest_first(const void *first, const void *second)
{
    const slow_span *a = first, *b = second;
    int order = COMPARE(b->duration, a->duration);
    order = order ? order : COMPARE(a->span.start, b->span.start);
    return order ? order
                 : COMPARE(wispi_key(a->track, a->span.level), wispi_key(b->track, b->span.level));
}

void rank_slowest(slowest *kept, size_t count)
{
    sort_items(&kept->spans, sizeof(slow_span), longest_first);
    while (kept->spans.count > count)
        free_string(WISPI_AT(slow_span, kept->spans, --kept->spans.count)->details);
}

enum { CORE_COLUMN = 3 };
static const column span_columns[] = {
    {"name", "Name", true, 0},       {"duration_ns", "Duration", false, 0},
    {"self_ns", "Self", false, 2},   [CORE_COLUMN] = CORE_COLUMNS,
    {"start_ns", "Start", false, 0}, THREAD_COLUMNS(NULL),
    {"args", "Arguments", true, 1},  {"work", "Work", true, 3},
    {"remark", "Remark", true, 0},   {"file", NULL, false, 0},
    {"line", NULL, false, 0},
};

static void put_span(output *out, const wispi_trace *trace, const slow_span *entry,
                     off_core_time off_core)
{
    const unsigned char *at = (const unsigned char *)entry->details.bytes;
    wispi_bytes details = {at, at + entry->details.size};
    const wispi_site_info *site = wispi_site_at(trace, entry->span.site);
    const wispi_track_info *track = wispi_track_at(trace, entry->track);
    const char *remark = wispi_span_remark(entry->span.flags);
    char bytes[WISPI_MAX_RENDERED];
    wispi_builder scratch = wispi_build(bytes, sizeof bytes);
    wispi_array args = {0}, work = {0};
    list_details(trace, details, WISPI_ARG, &args);
    list_details(trace, details, WISPI_WORK, &work);
    cell cells[] = {
        TEXT_CELL(wispi_label(trace, entry->span.site, wispi_begin_values(details), &scratch)),
        DURATION_CELL(entry->duration),
        DURATION_CELL(self_time(entry->duration - entry->span.earlier, entry->span.children)),
        [CORE_COLUMN + CORE_COLUMN_COUNT] = TIME_CELL(entry->span.start),
        THREAD_CELLS(trace, track),
        PAIRS_CELL(args),
        PAIRS_CELL(work),
        *remark ? WORDS_CELL(remark) : NO_CELL,
        string_cell(trace, site->file),
        line_cell(site)};
    fill_core_cells(cells + CORE_COLUMN,
                    (uint64_t)WISPI_MAX(entry->duration - entry->span.suspended, 0), off_core,
                    track->is_thread || track->is_fiber);
    put_row(out, cells);
    wispi_array_free(&args);
    wispi_array_free(&work);
}

void put_slowest(output *out, const wispi_trace *trace, const slowest *kept)
{
    schedule switches = build_schedule(trace);
    column columns[WISPI_COUNT(span_columns)];
    memcpy(columns, span_columns, sizeof columns);
    if (!has_switches(&switches))
        memset(columns + CORE_COLUMN, 0, CORE_COLUMN_COUNT * sizeof *columns);
    mark_self_if_bound(out, trace, columns, WISPI_COUNT(columns));
    begin_table(out, "slowest", columns, WISPI_COUNT(columns));
    EACH (slow_span, entry, kept->spans) {
        int64_t from = WISPI_MAX(entry->span.start, kept->range.from) - entry->span.earlier;
        put_span(
            out, trace, entry,
            time_off_core(&switches, entry->track, (wispi_range){from, from + entry->duration}));
    }
    end_table(out);
    free_schedule(&switches);
}

void report_slowest(output *out, const trace_filter *filter, size_t workers, size_t count)
{
    slowest kept = {.range = filter->range, .wanted = count};
    scan(&(scan_plan){.filter = filter,
                      .workers = workers,
                      .by_site = true, /* No need to render each span's text. */
                      .state_size = sizeof kept,
                      .span = visit_span,
                      .gather = gather},
         &kept);
    rank_slowest(&kept, count);
    warn_of_damage(filter->trace);
    put_losses(out, filter->trace);
    put_slowest(out, filter->trace, &kept);
    if (!kept.spans.count)
        put_no_spans(out, filter);
    free_slowest(&kept);
}
