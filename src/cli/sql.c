#include "sql/sql.h"

#include "base/memory.h"
#include "base/message.h"
#include "base/system.h"
#include "cli/command.h"
#include "format/settings.h"
#include "load/open.h"
#include "report/common.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { QUERY_FILE, TABLES };
enum { LARGEST_QUERY = 1 << 20 };

static char *read_query(const char *path)
{
    bool is_stdin = !strcmp(path, "-");
    const char *name = is_stdin ? "stdin" : path;
    FILE *file = is_stdin ? stdin : fopen(path, "rb");
    char *bytes = allocate(LARGEST_QUERY + 2, 1);
    size_t size = file ? fread(bytes, 1, LARGEST_QUERY + 1, file) : 0;
    if (!file || ferror(file))
        fail("cannot read %s: %s", name, strerror(errno));
    if (!is_stdin)
        fclose(file);
    if (size > LARGEST_QUERY)
        fail("%s: it is larger than the limit of 1 MiB for SQL", name);
    if (strlen(bytes) < size)
        fail("%s: it is UTF-16 or not text; save it as UTF-8", name);
    /* So that a line break inside a string or a column's name is the same however it was saved. */
    char *to = bytes;
    for (const char *from = bytes + (strncmp(bytes, "\xef\xbb\xbf", 3) ? 0 : 3); *from; from++)
        if (from[0] != '\r' || from[1] != '\n')
            *to++ = (char)(*from == '\r' ? '\n' : *from);
    *to = '\0';
    return bytes;
}

/* No statement is a single word with a dot in it. */
static bool is_path(const char *operand)
{
    return kind_at(operand) != KIND_MISSING ||
           (strchr(operand, '.') && !strpbrk(operand, " \t\n("));
}

/* Takes it off the operands if it is there. Empty if there is none. */
static char *take_query(invocation *call)
{
    const char *first = call->operand_count ? call->operands[0] : NULL;
    if (call->values[QUERY_FILE])
        return read_query(call->values[QUERY_FILE]);
    if (first && wispi_matches(wispi_c_string("*.sql"), wispi_c_string(first), true) &&
        is_path(first))
        fail("%s: to run a file of SQL, name it with --file", first);
    if (!first || is_path(first)) {
        if (first && call->operand_count > 1 && !is_path(call->operands[call->operand_count - 1]))
            fail("the query comes before the files: wisp sql 'QUERY' FILE...");
        return isatty(STDIN_FILENO) ? allocate(1, 1) : read_query("-");
    }
    call->operands++;
    call->operand_count--;
    return strcmp(first, "-") != 0 ? copy_text(first) : read_query(first);
}

static int run(invocation *call)
{
    char *query = call->values[TABLES] ? allocate(1, 1) : take_query(call);
    if (!query[strspn(query, " \t\n")]) {
        list_sql_tables(&call->out);
    } else {
        open_operands(call);
        run_statements(&call->out, &call->filter, query, 0, &call->status);
        fail_on_error(&call->status);
        warn_of_damage(&call->trace);
        put_losses(&call->out, &call->trace);
    }
    free(query);
    return 0;
}

const command sql_command = {
    .name = "sql",
    .operands = "[QUERY] [FILE...]",
    .summary = "Ask anything in SQL",
    .options = {[QUERY_FILE] = {"file", 'f', "FILE",
                                "read the statements from this file; - is stdin"},
                [TABLES] = {"tables", 0, NULL, "list the tables and their columns"}},
    .reads_trace = true,
    .prints_table = true,
    .run = run,
};
