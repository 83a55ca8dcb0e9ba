/* Chooses what a search of one table takes on: constraints, columns and grouping. */
#ifndef SQL_PLAN_H
#define SQL_PLAN_H

#include "sql/database.h"
#include "sql/grouper.h"

/* A column has an equality, or at most two bounds. */
enum { MAX_TESTS = MAX_TABLE_COLUMNS + 2 };

typedef struct search_plan {
    uint32_t columns;  /* A bit for each one that is used. */
    column_list order; /* The rows must come in the order of these. */
    /* The tests are in the order of an index: equalities, and then the bounds of one column. */
    size_t count;
    struct planned_test {
        int column;
        unsigned char relation; /* One of SQLITE_INDEX_CONSTRAINT_*. */
    } tests[MAX_TESTS];
} search_plan;

/* Answers xBestIndex, except for idxNum and idxStr. SQLite still checks each row, so a search may
 * give too many. */
search_plan plan_search(const sql_table *table, sqlite3_index_info *info);

/* Searches the table's copy. Returns NULL on an error. */
sqlite3_stmt *prepare_search(trace_table *source, const search_plan *plan);

static inline bool is_equality(unsigned char relation)
{
    return relation == SQLITE_INDEX_CONSTRAINT_EQ || relation == SQLITE_INDEX_CONSTRAINT_IS;
}

static inline bool is_upper_bound(unsigned char relation)
{
    return relation == SQLITE_INDEX_CONSTRAINT_LT || relation == SQLITE_INDEX_CONSTRAINT_LE;
}

#endif
