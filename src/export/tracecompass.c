/* Chrome JSON for Trace Compass. It cuts a counter's values to integers and adds them up, for each
 * thread apart. So it gets the changes, from one row in each process, in a unit that is small
 * enough. */
#include "base/memory.h"
#include "export/json_file.h"
#include "model/heap/heap_sizes.h"
#include "query/cursor.h"

#include <math.h>

static const struct {
    const char *key;
    double factor;
} units[] = {{"value", 1}, {"thousandths", 1e3}, {"millionths", 1e6}, {"billionths", 1e9}};

/* A unit is fine enough once the largest value has seven digits in it. */
#define ENOUGH_UNITS 1e6
/* The difference of any two such values is exact in a double. */
#define LARGEST_VALUE 0x1p52

typedef struct series {
    size_t exact_unit; /* The first in which every value is whole, or else the last. */
    double largest;
    int64_t total;
} series;

typedef struct compass {
    const trace_filter *filter;
    wispi_chrome chrome;
    bool is_surveyed;
    wispi_strings names;
    wispi_map numbers; /* By process and name, plus one. */
    wispi_array series;
    wispi_map homes; /* By process: the track whose lane has its counters, plus one. */
    char scratch[WISPI_MAX_RENDERED];
} compass;

static uint32_t process_of(const compass *out, const wispi_event *event)
{
    return wispi_track_at(out->filter->trace, event->track)->process;
}

static wispi_string name_of(compass *out, const wispi_event *event)
{
    wispi_builder scratch = wispi_build(out->scratch, sizeof out->scratch);
    return counter_name(out->filter->trace, event, &scratch);
}

static series *series_of(compass *out, const wispi_event *event)
{
    uint32_t name = wispi_intern(&out->names, name_of(out, event));
    uint32_t *number = wispi_map_at(&out->numbers, wispi_key(process_of(out, event), name));
    *number = *number ? *number : (uint32_t)out->numbers.count;
    return item_at(&out->series, sizeof(series), *number - 1);
}

static bool is_whole(double value)
{
    return fabs(value - round(value)) <= fabs(value) * 1e-12;
}

static bool survey_counter(void *context, const wispi_event *event)
{
    if (event->kind != WISPI_COUNTER || !wispi_is_finite(counter_value(event)))
        return true;
    series *counter = series_of(context, event);
    double value = fabs(wispi_to_double(counter_value(event)));
    counter->largest = fmax(counter->largest, value);
    while (counter->exact_unit + 1 < WISPI_COUNT(units) &&
           !is_whole(value * units[counter->exact_unit].factor))
        counter->exact_unit++;
    return true;
}

static void write_change(compass *out, const wispi_event *event)
{
    if (event->kind == WISPI_COUNTER && !out->is_surveyed) {
        out->is_surveyed = true;
        visit_in_order(out->filter, NULL, survey_counter, out);
    }
    series *counter = series_of(out, event);
    size_t unit = 0;
    while (unit < counter->exact_unit && counter->largest * units[unit].factor < ENOUGH_UNITS)
        unit++;
    double scaled = wispi_to_double(counter_value(event)) * units[unit].factor;
    int64_t value = llround(fmax(fmin(scaled, LARGEST_VALUE), -LARGEST_VALUE));

    uint32_t *home = wispi_map_at(&out->homes, process_of(out, event));
    *home = *home ? *home : event->track + 1;
    wispi_event change = {.track = *home - 1, .lane = WISPI_COUNTER_LANE, .time = event->time};
    wispi_chrome_counter(&out->chrome, &change, name_of(out, event),
                         event->kind == HEAP_SIZE ? "bytes" : units[unit].key,
                         wispi_int(value - counter->total));
    counter->total = value;
}

static void write_event(void *context, const wispi_event *event, const wispi_tip *tips,
                        size_t count)
{
    compass *out = context;
    if (event->kind != WISPI_COUNTER && event->kind != HEAP_SIZE)
        wispi_chrome_event(&out->chrome, event, tips, count);
    else if (wispi_is_finite(counter_value(event)))
        write_change(out, event);
}

void export_tracecompass(const export_request *request)
{
    compass out = {.filter = request->filter};
    write_json_file(request, &out.chrome, true, write_event, &out);
    wispi_strings_free(&out.names);
    wispi_map_free(&out.numbers);
    wispi_array_free(&out.series);
    wispi_map_free(&out.homes);
}
