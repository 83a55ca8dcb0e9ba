/* The kernel's events are in chunks of their own, so this table reads no thread's events. */
#include "query/thread_states.h"
#include "reader/events/kernel.h"
#include "sql/tables.h"

typedef struct switch_reader {
    wispi_kernel_reader kernel;
    wispi_range range;
} switch_reader;

static void open_switches(void *state, const sql_table *table, const row_request *request)
{
    switch_reader *reader = state;
    (void)table;
    reader->range = request->filter->range;
    wispi_kernel_reader_begin(&reader->kernel, request->filter->trace);
}

static void close_switches(void *state)
{
    wispi_kernel_reader_free(&((switch_reader *)state)->kernel);
}

static bool next_switch(void *state, cell *row)
{
    static const char *const names[] = {[THREAD_RUNNING] = "running",
                                        [THREAD_PREEMPTED] = "preempted",
                                        [THREAD_BLOCKED] = "blocked",
                                        [THREAD_ENDED] = "ended"};
    switch_reader *reader = state;
    wispi_event event;
    do {
        if (!wispi_kernel_reader_next(&reader->kernel, reader->range.to, &event))
            return false;
    } while (!wispi_is_switch(event.kind) || event.time < reader->range.from);
    core_switch change = read_switch(&event);
    FILL_ROW(row, TIME_CELL(event.time), TRACK_CELLS(reader->kernel.trace, event.track),
             NUMBER_CELL(change.core), WORDS_CELL(names[change.state]));
    return true;
}

const sql_table switches_table = {.name = "switches",
                                  .meaning = "a thread taking or leaving a core",
                                  .columns = {INTEGER_COLUMN("time_ns"), TRACK_COLUMNS,
                                              INTEGER_COLUMN("core"), TEXT_COLUMN("state")},
                                  .rising = "time_ns",
                                  .reader_size = sizeof(switch_reader),
                                  .open = open_switches,
                                  .next = next_switch,
                                  .close = close_switches};
