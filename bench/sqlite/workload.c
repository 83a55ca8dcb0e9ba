/* workload ROWS: fills, indexes, queries and changes an SQLite database in memory, and prints the
 * results. It does the same on every run. Built with the amalgamation by the tests and benchmarks.
 */
#include <stdio.h>
#include <stdlib.h>

/* From sqlite3.h, which is there only once its package is installed. */
typedef struct sqlite3 sqlite3;
int sqlite3_open(const char *path, sqlite3 **database);
int sqlite3_exec(sqlite3 *database, const char *sql, int (*row)(void *, int, char **, char **),
                 void *context, char **error);
int sqlite3_close(sqlite3 *database);

static const char script[] =
    "CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT, city TEXT);"
    "CREATE TABLE sale(id INTEGER PRIMARY KEY, customer REFERENCES customer, cents, note TEXT);"
    "CREATE TABLE audit(sale, old, new);"
    "CREATE TRIGGER changed AFTER UPDATE ON sale BEGIN"
    "  INSERT INTO audit VALUES(old.id, old.cents, new.cents); END;"
    "BEGIN;"
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %ld)"
    "  INSERT INTO sale SELECT i, i * 7919 %% 500 + 1, i * 104729 %% 100000,"
    "    json_object('code', hex(i * 31), 'size', i %% 7) FROM n;"
    "INSERT INTO customer SELECT DISTINCT customer, 'name ' || customer, char(65 + customer %% 20)"
    "  FROM sale;"
    "COMMIT;"
    "CREATE INDEX by_customer ON sale(customer, cents);"
    "SELECT city, count(*), sum(cents), round(avg(cents), 2) FROM sale"
    "  JOIN customer ON customer.id = sale.customer GROUP BY city ORDER BY 3 DESC;"
    "SELECT note ->> 'size', max(note ->> 'code') FROM sale WHERE note LIKE '%%33%%' GROUP BY 1;"
    "SELECT id, rank() OVER (PARTITION BY customer ORDER BY cents) FROM sale"
    "  ORDER BY 2 DESC, 1 LIMIT 5;"
    "UPDATE sale SET cents = cents * 2 WHERE customer %% 3 = 0;"
    "DELETE FROM sale WHERE cents < (SELECT avg(old) FROM audit);"
    "ANALYZE;"
    "SELECT count(*), total(cents), (SELECT count(*) FROM audit) FROM sale;"
    "PRAGMA integrity_check;";

static int print_row(void *context, int count, char **values, char **names)
{
    (void)context, (void)names;
    for (int i = 0; i < count; i++)
        printf("%s%c", values[i] ? values[i] : "", i + 1 < count ? '|' : '\n');
    return 0;
}

int main(int count, char **arguments)
{
    char sql[sizeof script + 32], *error = NULL;
    sqlite3 *database;
    if (count != 2 || sqlite3_open(":memory:", &database))
        return 2;
    snprintf(sql, sizeof sql, script, strtol(arguments[1], NULL, 10));
    if (sqlite3_exec(database, sql, print_row, NULL, &error))
        fprintf(stderr, "%s\n", error);
    return sqlite3_close(database) || error;
}
