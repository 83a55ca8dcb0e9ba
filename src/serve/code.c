/* A sample's stack, and the lines of a source file. */
#include "base/memory.h"
#include "query/stacks.h"
#include "report/common.h"
#include "report/source.h"
#include "serve/api.h"

enum { MAX_LINES = 2000 };

void answer_stack(api_call *call)
{
    static const column columns[] = {
        {.key = "name"}, {.key = "module"}, {.key = "file"}, {.key = "line"}};
    const wispi_trace *trace = call->trace;
    wispi_array frames = {0};
    list_frames(trace, (uint32_t)number_parameter(call, "stack", trace->stacks.count), &frames);
    begin_table(call->out, "frames", columns, WISPI_COUNT(columns));
    EACH (uint32_t, frame, frames) {
        const wispi_site_info *site = wispi_site_at(trace, *frame);
        put_row(call->out,
                (cell[]){string_cell(trace, site->name), string_cell(trace, site->category),
                         string_cell(trace, site->file), line_cell(site)});
    }
    end_table(call->out);
    wispi_array_free(&frames);
}

static bool is_source_of_a_site(const wispi_trace *trace, uint32_t path)
{
    for (uint32_t i = 0; path && i < trace->sites.ends.count; i++)
        if (wispi_site_at(trace, i)->file == path && wispi_site_at(trace, i)->line)
            return true;
    return false;
}

void answer_source(api_call *call)
{
    static const column columns[] = {{.key = "line"}, {.key = "text"}};
    const char *name = text_parameter(call, "file");
    uint64_t first = number_parameter(call, "first", UINT32_MAX);
    uint64_t last = number_parameter(call, "last", first + MAX_LINES);
    uint32_t path = wispi_find_string(&call->trace->strings, wispi_c_string(name));
    source_file file;
    if (!is_source_of_a_site(call->trace, path))
        set_error(call->status, "the trace names no such source file");
    if (should_stop(call->status))
        return;
    const char *why =
        read_allowed_source(&file, call->trace, path, &call->settings->source_folders);
    put_fact(call->out, "line_count", NULL, COUNT_CELL(file.lines.count));
    put_fact(call->out, "is_newer", NULL, FLAG_CELL(is_newer_than_trace(&file, call->trace)));
    begin_table(call->out, "lines", columns, WISPI_COUNT(columns));
    for (uint64_t line = WISPI_MAX(first, 1); line <= last && line <= file.lines.count; line++)
        put_row(call->out, (cell[]){COUNT_CELL(line),
                                    TEXT_CELL(*WISPI_AT(wispi_string, file.lines, line - 1))});
    end_table(call->out);
    free_source(&file);
    if (why)
        set_error(call->status,
                  "%s is not shown: %s; `wisp view --source-dir DIR` allows another folder", name,
                  why);
}
