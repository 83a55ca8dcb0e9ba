#include "base/units.h"
#include "format/settings.h"

#if HAVE_SQLITE

#include "sql/plan.h"

/* Constraints, plus one. */
typedef struct column_tests {
    int equal, lower, upper;
} column_tests;

/* NULL if a search cannot use it. */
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

/* A guess at the part of the rows that have one value in this column. */
static double share_of_value(const char *column)
{
    if (wispi_matches(wispi_c_string("*thread*"), wispi_c_string(column), false))
        return 0.5;
    if (wispi_is_among(wispi_c_string(column),
                       "id,parent_id,span_id,from_span_id,to_span_id,stack_id,address,number") ||
        wispi_matches(wispi_c_string("*_ns"), wispi_c_string(column), false))
        return 1e-6;
    return 0.2;
}

static double share_of_range(column_tests tests)
{
    if (tests.equal || (!tests.lower && !tests.upper))
        return 1;
    return tests.lower && tests.upper ? 1e-3 : 0.5;
}

/* The plan's text has two letters for each test: its column and its relation. */
static void use_constraint(sqlite3_index_info *info, int number, wispi_builder *text)
{
    if (!number)
        return;
    const struct sqlite3_index_constraint *given = info->aConstraint + number - 1;
    add_formatted(text, "%c%c", 'a' + given->iColumn, ' ' + given->op);
    info->aConstraintUsage[number - 1].argvIndex = (int)text->size / 2;
}

int plan_search(const sql_table *table, sqlite3_index_info *info)
{
    column_tests columns[MAX_TABLE_COLUMNS] = {{0}}, range = {0};
    char bytes[2 * MAX_TESTS + 1];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    double rows = 1e6;
    sort_constraints(info, columns);
    for (size_t i = 0; table->columns[i].name; i++) {
        use_constraint(info, columns[i].equal, &text);
        rows *= columns[i].equal ? share_of_value(table->columns[i].name) : 1;
        if (share_of_range(columns[i]) < share_of_range(range))
            range = columns[i];
    }
    use_constraint(info, range.lower, &text);
    use_constraint(info, range.upper, &text);
    rows = 1 + rows * share_of_range(range);
    info->estimatedRows = (sqlite3_int64)rows;
    info->estimatedCost = 10 + rows;
    info->idxStr = sqlite3_mprintf("%s", bytes);
    info->needToFreeIdxStr = true;
    return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

search_plan read_plan(const char *text)
{
    search_plan plan = {0};
    for (; *text; text += 2)
        plan.tests[plan.count++] =
            (struct planned_test){text[0] - 'a', (unsigned char)(text[1] - ' ')};
    return plan;
}

sqlite3_stmt *prepare_search(trace_table *source, const search_plan *plan)
{
    char key_bytes[32 * MAX_TESTS], condition_bytes[32 * MAX_TESTS];
    wispi_builder key = wispi_build(key_bytes, sizeof key_bytes);
    wispi_builder condition = wispi_build(condition_bytes, sizeof condition_bytes);
    for (size_t i = 0; i < plan->count; i++) {
        const char *column = source->table->columns[plan->tests[i].column].name;
        if (!i || plan->tests[i].column != plan->tests[i - 1].column)
            add_formatted(&key, "%s%s", i ? ", " : "", column);
        add_formatted(&condition, "%s%s %s ?", i ? " AND " : "", column,
                      spell(plan->tests[i].relation));
    }
    return search_copy(source, key_bytes, condition_bytes);
}

#endif
