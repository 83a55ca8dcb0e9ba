/* Puts a table's rows in the order of a few columns, for GROUP BY. Equal rows keep their order.
 *
 * SQLite would sort every row by comparisons. Here a row goes straight to its group, and only the
 * groups are sorted. Memory is bounded: what does not fit goes to a temporary file. */
#ifndef SQL_GROUPER_H
#define SQL_GROUPER_H

#include "base/status.h"
#include "sql/tables.h"

enum { MAX_GROUP_COLUMNS = 4 };

typedef struct column_list {
    size_t count;
    unsigned char columns[MAX_TABLE_COLUMNS];
} column_list;

typedef struct row_grouper row_grouper;

/* Keeps the columns in `key`, and those that have a bit in `used`. */
row_grouper *open_grouper(const wispi_trace *trace, const column_list *key, uint32_t used,
                          work_status *status);
/* Rowids must rise. Returns false on an error. */
bool add_to_group(row_grouper *grouper, uint64_t rowid, const cell *row);
/* Gives the next row once all have been added, into the same `row` each time. Returns false at the
 * end, or on an error. */
bool next_grouped_row(row_grouper *grouper, uint64_t *rowid, cell *row);
void close_grouper(row_grouper *grouper);

#endif
