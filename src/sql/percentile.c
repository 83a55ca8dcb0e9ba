/* percentile(x, percent) and median(x), which most builds of SQLite lack. They go by nearest rank,
 * as `wisp report` does. */
#include "base/memory.h"

#if HAVE_SQLITE

#include "sql/database.h"

#include <math.h>

typedef struct gathered {
    wispi_array numbers; /* double */
    double percent;
} gathered;

static void gather_number(sqlite3_context *context, int count, sqlite3_value **values)
{
    gathered *all = sqlite3_aggregate_context(context, sizeof *all);
    int type = sqlite3_value_numeric_type(values[0]);
    double percent = count == 1 ? 50 : sqlite3_value_double(values[1]);
    if (!all) {
        sqlite3_result_error_nomem(context);
    } else if (!(percent >= 0 && percent <= 100)) {
        sqlite3_result_error(context, "percentile() takes a percentage from 0 to 100", -1);
    } else if (type == SQLITE_INTEGER || type == SQLITE_FLOAT) {
        *WISPI_PUSH(double, all->numbers) = sqlite3_value_double(values[0]);
        all->percent = percent;
    } else if (type != SQLITE_NULL) {
        sqlite3_result_error(context, "percentile() and median() take numbers", -1);
    }
}

static int by_size(const void *first, const void *second)
{
    return COMPARE(*(const double *)first, *(const double *)second);
}

static void give_percentile(sqlite3_context *context)
{
    gathered *all = sqlite3_aggregate_context(context, 0);
    if (!all || !all->numbers.count)
        return;
    sort_items(&all->numbers, sizeof(double), by_size);
    size_t rank = (size_t)ceil((double)all->numbers.count * all->percent / 100);
    double number = *WISPI_AT(double, all->numbers, rank ? rank - 1 : 0);
    if (number == floor(number) && fabs(number) < 0x1p53)
        sqlite3_result_int64(context, (sqlite3_int64)number);
    else
        sqlite3_result_double(context, number);
    wispi_array_free(&all->numbers);
}

int offer_percentiles(sqlite3 *database)
{
    int status = SQLITE_OK;
    for (int count = 1; count <= 2 && status == SQLITE_OK; count++)
        status = sqlite3_create_function(database, count == 1 ? "median" : "percentile", count,
                                         SQLITE_UTF8, NULL, NULL, gather_number, give_percentile);
    return status;
}

#endif
