/* Lays a comparison out. */
#include "base/memory.h"
#include "base/message.h"
#include "base/units.h"
#include "report/common.h"
#include "report/diff/diff.h"

#include <math.h>

/* A narrow terminal drops a figure's old and new amounts before its change. */
#define SIDES(key, unit, title, amounts, change)                                                   \
    {"old_" key unit, "Old " title, false, amounts},                                               \
        {"new_" key unit, "New " title, false, amounts},                                           \
    {                                                                                              \
        key "_change", "\xc2\xb1" title, false, change                                             \
    }

enum { FIRST_DETAIL = 4 }; /* Markdown leaves out the columns that are this expendable. */

static const column time_columns[] = {{"name", "Name", true, 0},
                                      {"status", "Status", true, 0},
                                      SIDES("total", "_ns", "total", 0, 0),
                                      SIDES("count", "", "count", 3, 0),
                                      SIDES("self", "_ns", "self", 4, 1),
                                      SIDES("p50", "_ns", "p50", 5, 1),
                                      SIDES("p99", "_ns", "p99", 6, 2)};
static const column count_columns[] = {{"name", "Name", true, 0},
                                       {"status", "Status", true, 0},
                                       SIDES("total", "_events", "total", 0, 0),
                                       {0},
                                       {0},
                                       {0},
                                       SIDES("self", "_events", "self", 1, 0)};
static const column heap_columns[] = {{"name", "Function", true, 0},
                                      {"status", "Status", true, 0},
                                      SIDES("allocations", "", "allocations", 1, 0),
                                      SIDES("bytes", "", "bytes", 2, 0)};

static cell amount_cell(const run_diff *both, diff_measure measure, double amount)
{
    uint64_t whole = (uint64_t)WISPI_MIN(amount + 0.5, 0x1p63);
    if (measure == MEASURE_COUNT || measure == MEASURE_ALLOCATIONS)
        return COUNT_CELL(whole);
    return measure == MEASURE_BYTES ? BYTES_CELL(whole) : time_or_count(whole, both->is_count);
}

static cell change_cell(double before, double after)
{
    return before > 0 ? CHANGE_CELL((after - before) / before) : NO_CELL;
}

static void fill_measure(const run_diff *both, cell *cells, const diff_row *row,
                         diff_measure measure)
{
    for (diff_side side = OLD_SIDE; side < SIDE_COUNT; side++)
        cells[side] = amount_cell(both, measure, mean_on(row, side, measure));
    cells[2] = change_cell(mean_on(row, OLD_SIDE, measure), mean_on(row, NEW_SIDE, measure));
}

static void fill_percentile(cell *cells, const diff_row *row, unsigned percent)
{
    for (diff_side side = OLD_SIDE; side < SIDE_COUNT; side++)
        if (row->sides[side].calls.count)
            cells[side] = DURATION_CELL(percentile(&row->sides[side].calls, percent));
    if (cells[OLD_SIDE].type && cells[NEW_SIDE].type)
        cells[2] = change_cell((double)cells[OLD_SIDE].number, (double)cells[NEW_SIDE].number);
}

static cell status_cell(const diff_row *row)
{
    if (!row->sides[OLD_SIDE].is_present || !row->sides[NEW_SIDE].is_present)
        return WORDS_CELL(row->sides[NEW_SIDE].is_present ? "new" : "gone");
    if (row->has_failed)
        return WORDS_CELL("failed");
    return row->is_noisy ? WORDS_CELL("noisy") : NO_CELL;
}

typedef struct ranked_change {
    const diff_row *row;
    wispi_string name;
    double change;
} ranked_change;

static int by_change(const void *first, const void *second)
{
    const ranked_change *a = first, *b = second;
    int order = COMPARE(b->row->has_failed, a->row->has_failed);
    order = order ? order : COMPARE(b->change, a->change);
    return order ? order : compare_strings(a->name, b->name);
}

static wispi_array rank_changes(const diff_table *table, diff_measure measure)
{
    wispi_array ranked = {0};
    for (uint32_t i = 0; i < table->rows.count; i++) {
        const diff_row *row = diff_row_at(table, i);
        *WISPI_PUSH(ranked_change, ranked) = (ranked_change){
            row, wispi_string_at(&table->names, i),
            fabs(mean_on(row, NEW_SIDE, measure) - mean_on(row, OLD_SIDE, measure))};
    }
    sort_items(&ranked, sizeof(ranked_change), by_change);
    return ranked;
}

static void put_change(output *out, const run_diff *both, const ranked_change *entry, bool is_heap)
{
    cell cells[WISPI_COUNT(time_columns)] = {TEXT_CELL(entry->name), status_cell(entry->row)};
    fill_measure(both, cells + 2, entry->row, is_heap ? MEASURE_ALLOCATIONS : MEASURE_TOTAL);
    fill_measure(both, cells + 5, entry->row, is_heap ? MEASURE_BYTES : MEASURE_COUNT);
    fill_measure(both, cells + 8, entry->row, MEASURE_SELF);
    fill_percentile(cells + 11, entry->row, 50);
    fill_percentile(cells + 14, entry->row, 99);
    put_row(out, cells);
}

static void put_changes(output *out, const run_diff *both, const diff_table *table)
{
    bool is_heap = table == &both->heap;
    size_t count = is_heap          ? WISPI_COUNT(heap_columns)
                   : both->is_count ? WISPI_COUNT(count_columns)
                                    : WISPI_COUNT(time_columns);
    column columns[WISPI_COUNT(time_columns)];
    /* By total, samples would begin with _start and every other frame above the one that changed.
     */
    diff_measure time = both->subject == COMPARE_SAMPLES ? MEASURE_SELF : MEASURE_TOTAL;
    wispi_array ranked = rank_changes(table, is_heap ? MEASURE_BYTES : time);
    memcpy(columns,
           is_heap          ? heap_columns
           : both->is_count ? count_columns
                            : time_columns,
           count * sizeof *columns);
    for (size_t i = 0; i < count && out->format == AS_MARKDOWN; i++)
        if (columns[i].expendable >= FIRST_DETAIL)
            columns[i].title = NULL;
    if (both->top)
        ranked.count = WISPI_MIN(ranked.count, both->top);
    begin_table(out, is_heap ? "allocations" : "spans", columns, count);
    EACH (ranked_change, entry, ranked)
        put_change(out, both, entry, is_heap);
    end_table(out);
    put_rows_left_out(out, table->rows.count - ranked.count, "--top 0");
    wispi_array_free(&ranked);
}

static void put_regressions(output *out, const run_diff *both)
{
    static const column columns[] = {{"name", "Failed", true, 0},    {"measure", "By", true, 0},
                                     {"old", "Old", false, 0},       {"new", "New", false, 0},
                                     {"change", "Change", false, 0}, {"noise", "Noise", false, 0}};
    static const char *const measures[MEASURES] = {"count",         "total",       "self",
                                                   "typical total", "allocations", "bytes"};
    begin_table(out, "regressions", columns, WISPI_COUNT(columns));
    EACH (regression, found, both->regressions) {
        wispi_string name = wispi_string_at(&found->table->names, found->row);
        put_row(out,
                (cell[]){TEXT_CELL(name), WORDS_CELL(measures[found->measure]),
                         amount_cell(both, found->measure, found->before),
                         amount_cell(both, found->measure, found->after),
                         change_cell(found->before, found->after),
                         found->before > 0 ? SHARE_CELL(found->noise / found->before) : NO_CELL});
        if (out->skipping)
            say("failed: %.*s: %s went from %.0f to %.0f", (int)name.size, name.bytes,
                measures[found->measure], found->before, found->after);
    }
    end_table(out);
}

static void put_verdict(output *out, const run_diff *both)
{
    size_t failures = both->regressions.count;
    char bytes[256];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    if (failures)
        add_formatted(&text, "The gate failed: %zu figure%s", failures, failures == 1 ? "" : "s");
    else
        wispi_add(&text, "The gate passed: nothing");
    add_formatted(&text, " grew by more than both %g%% and the noise.", 100 * both->threshold);
    put_fact(out, "passed", NULL, FLAG_CELL(!failures));
    put_sentence(out, false, wispi_built(&text));
    put_regressions(out, both);
    if (both->gates & GATE_TIME && !both->timed_rows)
        put_sentence(out, true, wispi_c_string("No name was large enough for the gate on time."));
    else if (both->gates & GATE_TIME &&
             both->runs[OLD_SIDE].count + both->runs[NEW_SIDE].count == 2)
        put_sentence(out, false,
                     wispi_c_string("One run a side cannot show how runs vary; five are better."));
}

static void put_runs(output *out, const run_diff *both)
{
    const diff_runs *before = both->runs + OLD_SIDE, *after = both->runs + NEW_SIDE;
    bool is_damaged = before->is_damaged || after->is_damaged;
    char bytes[256];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    put_fact(out, "old_runs", NULL, COUNT_CELL(before->count));
    put_fact(out, "new_runs", NULL, COUNT_CELL(after->count));
    put_fact(out, "compared", NULL,
             WORDS_CELL(both->subject == COMPARE_SAMPLES ? "samples" : "spans"));
    put_fact(out, "lost", NULL, COUNT_CELL(before->lost + after->lost));
    put_fact(out, "damaged", NULL, FLAG_CELL(is_damaged));
    if (before->lost || after->lost || is_damaged) {
        wispi_add(&text, is_damaged ? "Lost, in damaged files: at least " : "Lost: ");
        add_count(&text, before->lost);
        wispi_add(&text, " old and ");
        add_count(&text, after->lost);
        wispi_add(&text, " new events, so the comparison is unsure.");
        put_sentence(out, true, wispi_built(&text));
    }
    text = wispi_build(bytes, sizeof bytes);
    add_formatted(&text, "The program was killed or failed in %zu old and %zu new runs.",
                  before->failed, after->failed);
    if (before->failed || after->failed)
        put_sentence(out, true, wispi_built(&text));
    text = wispi_build(bytes, sizeof bytes);
    add_formatted(&text, "Amounts are the means of %zu old and %zu new runs.", before->count,
                  after->count);
    if (before->count + after->count > 2)
        put_sentence(out, false, wispi_built(&text));
    bool has_unit = both->unit && *both->unit;
    text = wispi_build(bytes, sizeof bytes);
    add_formatted(&text, "Functions are compared by their %s.",
                  has_unit ? both->unit : "CPU samples");
    if (has_unit)
        put_fact(out, "event", NULL, WORDS_CELL(both->unit));
    if (both->subject == COMPARE_SAMPLES)
        put_sentence(out, false, wispi_built(&text));
}

void show_diff(output *out, const run_diff *both)
{
    bool is_verdict_first = out->format == AS_MARKDOWN;
    put_runs(out, both);
    if (both->gates && is_verdict_first)
        put_verdict(out, both);
    put_changes(out, both, &both->times);
    if (compares_heaps(both))
        put_changes(out, both, &both->heap);
    else if (both->runs[OLD_SIDE].with_heap || both->runs[NEW_SIDE].with_heap)
        put_sentence(out, false,
                     wispi_c_string("Allocations are left out, since not every run has a heap."));
    else if (!both->times.rows.count)
        put_sentence(
            out, false,
            wispi_c_string("No span was found to compare; `wisp report` shows what each run has."));
    if (both->gates && !is_verdict_first)
        put_verdict(out, both);
}
