#include "base/units.h"
#include "format/settings.h"

#if HAVE_SQLITE

#include "sql/plan.h"

/* Constraints, plus one. */
typedef struct column_tests {
    int equal, lower, upper;
} column_tests;

/* Returns NULL if a search cannot use it. */
static const char *spell(unsigned char relation)
{
    switch (relation) {
    case SQLITE_INDEX_CONSTRAINT_EQ:
        return "=";
    case SQLITE_INDEX_CONSTRAINT_IS:
        return "IS";
    case SQLITE_INDEX_CONSTRAINT_LT:
        return "<";
    case SQLITE_INDEX_CONSTRAINT_LE:
        return "<=";
    case SQLITE_INDEX_CONSTRAINT_GT:
        return ">";
    case SQLITE_INDEX_CONSTRAINT_GE:
        return ">=";
    default:
        return NULL;
    }
}

static void sort_constraints(sqlite3_index_info *info, column_tests *columns)
{
    for (int i = 0; i < info->nConstraint; i++) {
        const struct sqlite3_index_constraint *given = info->aConstraint + i;
        if (!given->usable || given->iColumn < 0 || !spell(given->op) ||
            sqlite3_stricmp(sqlite3_vtab_collation(info, i), "BINARY"))
            continue;
        column_tests *tests = columns + given->iColumn;
        *(is_equality(given->op)      ? &tests->equal
          : is_upper_bound(given->op) ? &tests->upper
                                      : &tests->lower) = i + 1;
    }
}

/* Guesses the part of the rows that have one value in this column. */
static double share_of_value(const char *name)
{
    if (wispi_matches(wispi_c_string("*thread*"), wispi_c_string(name), false))
        return 0.5;
    if (wispi_is_among(wispi_c_string(name),
                       "id,parent_id,span_id,from_span_id,to_span_id,stack_id,address,number") ||
        wispi_matches(wispi_c_string("*_ns"), wispi_c_string(name), false))
        return 1e-6;
    return 0.2;
}

static double share_of_range(column_tests tests)
{
    if (tests.equal || (!tests.lower && !tests.upper))
        return 1;
    return tests.lower && tests.upper ? 1e-3 : 0.5;
}

static void use_constraint(sqlite3_index_info *info, int number, search_plan *plan)
{
    if (!number)
        return;
    const struct sqlite3_index_constraint *given = info->aConstraint + number - 1;
    plan->tests[plan->count++] = (struct planned_test){given->iColumn, given->op};
    plan->columns |= 1u << given->iColumn;
    info->aConstraintUsage[number - 1].argvIndex = (int)plan->count;
}

static bool is_for_group_by(sqlite3_index_info *info)
{
#if SQLITE_VERSION_NUMBER >= 3038000
    return sqlite3_vtab_distinct(info) == 1;
#else
    return (void)info, false;
#endif
}

/* Takes on a GROUP BY of columns whose values repeat. ORDER BY and DISTINCT are left to SQLite,
 * which does less work for them if there is a LIMIT. */
static column_list plan_grouping(const sql_table *table, sqlite3_index_info *info)
{
    column_list order = {0};
    if (info->nOrderBy > MAX_GROUP_COLUMNS || !is_for_group_by(info))
        return order;
    for (int i = 0; i < info->nOrderBy; i++) {
        int index = info->aOrderBy[i].iColumn;
        if (index < 0 || info->aOrderBy[i].desc || table->columns[index].type == COLUMN_ANY ||
            share_of_value(table->columns[index].key) < 1e-3)
            return (column_list){0};
        order.columns[order.count++] = (unsigned char)index;
    }
    info->orderByConsumed = order.count != 0;
    return order;
}

search_plan plan_search(const sql_table *table, sqlite3_index_info *info)
{
    column_tests columns[MAX_TABLE_COLUMNS] = {{0}}, range = {0};
    search_plan plan = {.columns = (uint32_t)info->colUsed & ((1u << count_columns(table)) - 1),
                        .order = plan_grouping(table, info)};
    double rows = 1e6;
    sort_constraints(info, columns);
    for (size_t i = 0; table->columns[i].key; i++) {
        use_constraint(info, columns[i].equal, &plan);
        rows *= columns[i].equal ? share_of_value(table->columns[i].key) : 1;
        if (share_of_range(columns[i]) < share_of_range(range))
            range = columns[i];
    }
    use_constraint(info, range.lower, &plan);
    use_constraint(info, range.upper, &plan);
    rows = 1 + rows * share_of_range(range);
    info->estimatedRows = (sqlite3_int64)rows;
    info->estimatedCost = 10 + rows;
    return plan;
}

sqlite3_stmt *prepare_search(trace_table *source, const search_plan *plan)
{
    const column *columns = source->table->columns;
    char key_bytes[32 * MAX_TESTS], clause_bytes[32 * (MAX_TESTS + MAX_GROUP_COLUMNS)];
    wispi_builder key = wispi_build(key_bytes, sizeof key_bytes);
    wispi_builder clauses = wispi_build(clause_bytes, sizeof clause_bytes);
    for (size_t i = 0; i < plan->count; i++) {
        const char *name = columns[plan->tests[i].column].key;
        if (!i || plan->tests[i].column != plan->tests[i - 1].column)
            add_formatted(&key, "%s%s", i ? ", " : "", name);
        add_formatted(&clauses, " %s %s %s ?", i ? "AND" : "WHERE", name,
                      spell(plan->tests[i].relation));
    }
    for (size_t i = 0; i < plan->order.count; i++)
        add_formatted(&clauses, "%s %s", i ? "," : " ORDER BY",
                      columns[plan->order.columns[i]].key);
    return search_copy(source, key_bytes, clause_bytes);
}

#endif
