#include "sql/tables.h"

#include "base/memory.h"

#include <stdlib.h>

const sql_table *const all_tables[] = {
    &spans_table,    &args_table,     &work_table,   &notes_table,       &marks_table,
    &counters_table, &frames_table,   &flows_table,  &allocations_table, &samples_table,
    &stacks_table,   &switches_table, &threads_table};

void *open_rows(const sql_table *table, const row_request *request)
{
    if (table->needed_kinds &&
        !may_have_events(request->filter->trace, table->needed_kinds, request->until))
        return NULL;
    void *reader = allocate(1, table->reader_size);
    table->open(reader, table, request);
    return reader;
}

void close_rows(const sql_table *table, void *reader)
{
    if (reader && table->close)
        table->close(reader);
    free(reader);
}
