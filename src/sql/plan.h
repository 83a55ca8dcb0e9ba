/* Which of a query's constraints will a search of one table use? */
#ifndef SQL_PLAN_H
#define SQL_PLAN_H

#include "sql/database.h"

/* A column has an equality, or at most two bounds. */
enum { MAX_TESTS = MAX_TABLE_COLUMNS + 2 };

/* In the order of an index: equalities, and then the bounds of one column. */
typedef struct search_plan {
    size_t count;
    struct planned_test {
        int column;
        unsigned char relation; /* One of SQLITE_INDEX_CONSTRAINT_*. */
    } tests[MAX_TESTS];
} search_plan;

/* Answers xBestIndex. SQLite still checks each row, so a search may give too many. */
int plan_search(const sql_table *table, sqlite3_index_info *info);
/* From the idxStr that plan_search left. */
search_plan read_plan(const char *text);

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
