#include "report/annotate.h"

#include "base/memory.h"
#include "base/units.h"
#include "format/settings.h"
#include "load/open.h"
#include "model/spans/totals.h"
#include "query/stacks.h"
#include "reader/index/render.h"
#include "report/common.h"
#include "report/samples.h"
#include "report/source.h"

#include <stdlib.h>

enum { TAB_STOP = 4 };

typedef struct annotation {
    const total_row *row;
    const wispi_site_info *site;
    uint64_t file_self;
} annotation;

static int by_file_then_line(const void *first, const void *second)
{
    const annotation *a = first, *b = second;
    int order = COMPARE(b->file_self, a->file_self);
    order = order ? order
                  : COMPARE(wispi_key(a->site->file, a->site->line),
                            wispi_key(b->site->file, b->site->line));
    order = order ? order : COMPARE(b->row->total, a->row->total);
    return order ? order : COMPARE(a->site, b->site);
}

/* The pattern may leave out any leading folders. */
static bool is_chosen(wispi_string path, const char *pattern)
{
    for (size_t at = 0; pattern && at < path.size; at++)
        if ((!at || path.bytes[at - 1] == '/' || path.bytes[at - 1] == '\\') &&
            wispi_matches(wispi_c_string(pattern), wispi_string_of(path.bytes + at, path.size - at),
                          false))
            return true;
    return !pattern;
}

static wispi_array list_annotations(const annotate_request *request, const totals *sums)
{
    const wispi_trace *trace = request->filter->trace;
    uint64_t *file_selves = allocate(trace->strings.ends.count, sizeof *file_selves);
    wispi_array annotations = {0};
    EACH (total_row, row, sums->rows) {
        const wispi_site_info *site = wispi_site_at(trace, row->site);
        file_selves[site->file] += row->self;
        /* Every stack begins in start-up code, whose source is seldom at hand. */
        if (request->samples && !row->self && (!site->file || is_runtime_frame(trace, row->site)))
            continue;
        if (is_chosen(wispi_trace_string(trace, site->file), request->pattern))
            *WISPI_PUSH(annotation, annotations) = (annotation){row, site, 0};
    }
    EACH (annotation, one, annotations)
        one->file_self = file_selves[one->site->file];
    sort_items(&annotations, sizeof(annotation), by_file_then_line);
    free(file_selves);
    return annotations;
}

enum { TIMES_COLUMN = 2, MEAN_COLUMN = 5 };
static const column line_columns[] = {
    {"file", NULL, false, 0},       {"name", NULL, false, 0},
    [TIMES_COLUMN] = TIMES_COLUMNS, [MEAN_COLUMN] = {"mean_ns", "Total/call", false, 1},
    {"line", "Line", false, 0},     {"text", NULL, false, 0},
    {NULL, "Source", true, 0},
};

/* One file, as it is being shown. */
typedef struct layout {
    output *out;
    cell path;
    source_file source;
    uint64_t next_line;
    bool is_count;
} layout;

static void add_with_tabs_expanded(wispi_builder *out, wispi_string text)
{
    for (size_t at = 0; at < text.size && !out->overflowed; at++) {
        if (text.bytes[at] == '\t')
            add_formatted(out, "%*s", (int)(TAB_STOP - out->size % TAB_STOP), "");
        else
            wispi_add_bytes(out, text.bytes + at, 1);
    }
}

/* `row` is NULL for a line of context. Where the line alone would not say whose times these are,
 * the name is shown too. */
static void put_line(layout *page, uint64_t line, const total_row *row, bool shares_line)
{
    bool has_text = line && line <= page->source.lines.count;
    cell text =
        has_text ? TEXT_CELL(*WISPI_AT(wispi_string, page->source.lines, line - 1)) : NO_CELL;
    char bytes[2 * WISPI_MAX_RENDERED];
    wispi_builder shown = wispi_build(bytes, sizeof bytes);
    if (row && (shares_line || !has_text)) {
        wispi_add(&shown, "[");
        wispi_add_bytes(&shown, row->name.bytes, row->name.size);
        wispi_add(&shown, has_text && line >= page->next_line ? "] " : "]");
    }
    if (has_text && line >= page->next_line)
        add_with_tabs_expanded(&shown, text.text);
    if (page->out->format == AS_TEXT && page->out->rows && has_text && line > page->next_line)
        put_row(page->out, (cell[WISPI_COUNT(line_columns)]){[WISPI_COUNT(line_columns) - 1] =
                                                                 WORDS_CELL(WISPI_ELLIPSIS)});
    put_row(page->out, (cell[]){page->path, row ? TEXT_CELL(row->name) : NO_CELL,
                                row ? COUNT_CELL(row->count) : NO_CELL,
                                row ? time_or_count(row->total, page->is_count) : NO_CELL,
                                row ? time_or_count(row->self, page->is_count) : NO_CELL,
                                row ? mean_cell(row->sum, row->count) : NO_CELL,
                                line ? VALUE_CELL(wispi_uint(line)) : NO_CELL, text,
                                TEXT_CELL(wispi_built(&shown))});
    page->next_line = line + 1;
}

/* Those lines from `first` to before `end` that exist and have not been shown. */
static void put_context(layout *page, uint64_t first, uint64_t end)
{
    for (uint64_t line = WISPI_MAX(first, page->next_line);
         line < end && line <= page->source.lines.count; line++)
        put_line(page, line, NULL, false);
}

/* Reads the file, and says what it is and what is wrong with it. */
static void open_file(layout *page, const annotate_request *request, const annotation *first)
{
    const wispi_trace *trace = request->filter->trace;
    wispi_string path = first->site->file ? page->path.text : wispi_c_string("Source unknown");
    const char *why = first->site->file ? read_source(&page->source, trace, first->site->file,
                                                      request->source_dir)
                                        : NULL;
    char bytes[2 * WISPI_MAX_RENDERED];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    wispi_add_bytes(&text, path.bytes, path.size);
    wispi_add(&text, ": ");
    add_duration(&text, first->file_self);
    wispi_add(&text, " of self time");
    put_sentence(page->out, false, wispi_built(&text));

    text = wispi_build(bytes, sizeof bytes);
    wispi_add_bytes(&text, path.bytes, path.size);
    if (why)
        add_formatted(&text, " is not shown: %s. If it has moved, give --source-dir DIR.", why);
    else if (is_newer_than_trace(&page->source, trace))
        wispi_add(&text, " is newer than the trace, so its lines may have moved.");
    else
        return;
    put_sentence(page->out, true, wispi_built(&text));
}

static void put_file(output *out, const annotate_request *request, const column *columns,
                     const annotation *first, const annotation *end)
{
    layout page = {.out = out,
                   .path = string_cell(request->filter->trace, first->site->file),
                   .next_line = 1,
                   .is_count = request->samples && counted_event(request->filter->trace)};
    if (request->reads_sources)
        open_file(&page, request, first);
    if (out->format == AS_TEXT) /* Only text has a table for each file. */
        begin_table(out, "lines", columns, WISPI_COUNT(line_columns));
    favour_text(out);
    for (const annotation *one = first; one < end; one++) {
        uint64_t line = one->site->line, next = one + 1 < end ? one[1].site->line : UINT64_MAX;
        put_context(&page, line - WISPI_MIN(line, request->context), line);
        put_line(&page, line, one->row, line == next || line < page.next_line);
        put_context(&page, line + 1, WISPI_MIN(line + 1 + request->context, next));
    }
    if (out->format == AS_TEXT)
        end_table(out);
    free_source(&page.source);
}

void annotate_sources(output *out, const annotate_request *request)
{
    totals sums = request->samples ? add_up_frames(request->filter, request->samples, BY_SITE)
                                   : add_up_spans(request->filter, request->workers, BY_SITE);
    column columns[WISPI_COUNT(line_columns)];
    wispi_array annotations = list_annotations(request, &sums);
    const annotation *all = annotations.items;
    warn_of_damage(request->filter->trace);
    put_losses(out, request->filter->trace);
    memcpy(columns, line_columns, sizeof columns);
    if (request->samples) {
        retitle_for_samples(columns + TIMES_COLUMN, counted_event(request->filter->trace),
                            request->samples->count);
        columns[MEAN_COLUMN] = (column){0};
        put_sampling(out, request->filter, request->samples);
    }
    begin_table(out, "lines", columns, WISPI_COUNT(columns));
    for (size_t first = 0, end = 1; end <= annotations.count; end++) {
        if (end == annotations.count || all[end].site->file != all[first].site->file) {
            put_file(out, request, columns, all + first, all + end);
            first = end;
        }
    }
    end_table(out);
    if (!sums.rows.count)
        (request->samples ? put_no_samples : put_no_spans)(out, request->filter);
    else if (!annotations.count)
        put_sentence(out, false, wispi_c_string("No file matches --source."));
    wispi_array_free(&annotations);
    totals_free(&sums);
}
