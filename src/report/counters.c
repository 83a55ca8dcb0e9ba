#include "report/counters.h"

#include "base/memory.h"
#include "query/filter.h"

#include <math.h>

typedef struct counter_row {
    uint32_t process, name;
    uint64_t count;
    wispi_value min, max, last;
    int64_t last_time;
} counter_row;

static void keep_extreme(wispi_value *kept, wispi_value other, int sign)
{
    if (!isnan(wispi_to_double(other)) &&
        (isnan(wispi_to_double(*kept)) || compare_numbers(other, *kept) * sign > 0))
        *kept = other;
}

static void merge_row(counters *ranges, counter_row from)
{
    uint32_t *number = wispi_map_at(&ranges->numbers, wispi_key(from.process, from.name));
    if (!*number) {
        *WISPI_PUSH(counter_row, ranges->rows) = from;
        *number = (uint32_t)ranges->rows.count;
        return;
    }
    counter_row *row = WISPI_AT(counter_row, ranges->rows, *number - 1);
    row->count += from.count;
    keep_extreme(&row->min, from.min, -1);
    keep_extreme(&row->max, from.max, 1);
    if (from.last_time >= row->last_time) {
        row->last = from.last;
        row->last_time = from.last_time;
    }
}

void counters_add(counters *ranges, const wispi_trace *trace, const wispi_event *sample)
{
    wispi_bytes values = sample->values;
    wispi_value value = wispi_take_value(&values);
    if (wispi_is_number(value))
        merge_row(ranges, (counter_row){wispi_track_at(trace, sample->track)->process,
                                        wispi_site_at(trace, sample->site)->name, 1, value, value,
                                        value, sample->time});
}

static void free_counters(counters *ranges)
{
    wispi_array_free(&ranges->rows);
    wispi_map_free(&ranges->numbers);
}

void counters_gather(counters *into, counters *from)
{
    EACH (counter_row, row, from->rows)
        merge_row(into, *row);
    free_counters(from);
}

static int by_process_and_name(const void *first, const void *second)
{
    const counter_row *a = first, *b = second;
    return COMPARE(wispi_key(a->process, a->name), wispi_key(b->process, b->name));
}

void put_counters(output *out, const wispi_trace *trace, counters *ranges)
{
    sort_items(&ranges->rows, sizeof(counter_row), by_process_and_name);
    const counter_row *rows = ranges->rows.items;
    bool several = ranges->rows.count && rows[0].process != rows[ranges->rows.count - 1].process;
    const column columns[] = {
        {"name", "Counter", true, 0}, {"pid", several ? "Process" : NULL, false, 0},
        {"count", "Count", false, 2}, {"min", "Min", false, 0},
        {"max", "Max", false, 0},     {"last", "Last", false, 1}};
    begin_table(out, "counters", columns, WISPI_COUNT(columns));
    EACH (counter_row, row, ranges->rows)
        put_row(out, (cell[]){TEXT_CELL(wispi_trace_string(trace, row->name)),
                              VALUE_CELL(wispi_uint(wispi_process_at(trace, row->process)->pid)),
                              COUNT_CELL(row->count), VALUE_CELL(row->min), VALUE_CELL(row->max),
                              VALUE_CELL(row->last)});
    end_table(out);
    free_counters(ranges);
}
