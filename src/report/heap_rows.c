#include "report/heap_rows.h"

#include "base/memory.h"
#include "base/units.h"
#include "model/heap/heap_groups.h"
#include "query/stacks.h"
#include "report/common.h"

enum { MAX_HEADS = 6, SUM_COLUMNS = 19, LONGEST_PLACE = 320 };

static const struct {
    const char *key;
    column heads[MAX_HEADS]; /* Up to the first with neither a key nor a title. */
} tables[] = {
    [HEAP_BY_SITE] = {"sites",
                      {{"function", "Function", true, 0},
                       {NULL, "Where", true, 1},
                       {.key = "file"},
                       {.key = "line"},
                       {.key = "module"}}},
    [HEAP_BY_STACK] = {"stacks",
                       {{"function", "Function", true, 0},
                        {NULL, "Where", true, 1},
                        {.key = "file"},
                        {.key = "line"},
                        {.key = "module"},
                        {.key = "stack"}}},
    [HEAP_BY_THREAD] = {"threads", {THREAD_COLUMNS("Id")}},
    [HEAP_BY_SPAN] = {"spans", {{.key = "span"}, {NULL, "Span", true, 0}}},
    [HEAP_BY_SIZE] = {"sizes", {{"from_bytes", "From", false, 0}, {"to_bytes", "To", false, 0}}},
    [HEAP_BY_POOL] = {"pools", {{"pool", "Pool", true, 0}}},
};

const char *heap_table_key(heap_grouping by)
{
    return tables[by].key;
}

/* Returns how many heads there are. */
static size_t begin_sums(output *out, const heap_request *request, const char *key,
                         const column *heads, column *columns)
{
    bool is_at_end = request->live_at == WISPI_END_OF_TIME;
    const column sums[SUM_COLUMNS] = {{NULL, "Trend", true, 0},
                                      {NULL, "A second", false, 0},
                                      {NULL, "Lost", false, 0},
                                      {"leaked_bytes", is_at_end ? "Leaked" : "Live", false, 0},
                                      {"leaked_blocks", "Blocks", false, 2},
                                      {"peak_bytes", "At peak", false, 0},
                                      {"allocations", "Allocations", false, 0},
                                      {"allocated_bytes", "Bytes", false, 3},
                                      {"short_lived", "Short-lived", false, 4},
                                      {"mean_bytes", "Mean", false, 7},
                                      {"largest_bytes", "Largest", false, 8},
                                      {.key = "runtime_bytes"},
                                      {.key = "suppressed_bytes"},
                                      {.key = "unreachable_bytes"},
                                      {.key = "unreachable_blocks"},
                                      {.key = "indirect_bytes"},
                                      {.key = "held_by"},
                                      {.key = "trend"},
                                      {.key = "bytes_per_second"}};
    size_t count = 0;
    for (; count < MAX_HEADS && (heads[count].key || heads[count].title); count++)
        columns[count] = heads[count];
    memcpy(columns + count, sums, sizeof sums);
    begin_table(out, key, columns, count + SUM_COLUMNS);
    return count;
}

static void put_sums(output *out, const heap_request *request, cell *cells, size_t heads,
                     const heap_row *row)
{
    static const char *const trends[] = {
        [STAYS_LEVEL] = "stays", [MAY_GROW] = "unsure", [GROWS] = "grows"};
    const wispi_trace *trace = request->filter->trace;
    const heap_sums *sums = &row->sums;
    block_amount all = sums->allocated;
    bool is_known = knows_what_is_lost(sums);
    cell trend = row->trend ? WORDS_CELL(trends[row->trend]) : NO_CELL;
    cell rate = row->trend == GROWS ? BYTES_CELL(row->rate) : NO_CELL;
    const cell more[SUM_COLUMNS] = {
        trend,
        rate,
        sums->lost.blocks ? BYTES_CELL(sums->lost.bytes) : NO_CELL,
        BYTES_CELL(sums->leaked.bytes),
        COUNT_CELL(sums->leaked.blocks),
        BYTES_CELL(sums->at_peak),
        COUNT_CELL(all.blocks),
        BYTES_CELL(all.bytes),
        COUNT_CELL(sums->short_lived),
        BYTES_CELL((all.bytes + all.blocks / 2) / WISPI_MAX(all.blocks, 1)),
        BYTES_CELL(sums->largest),
        BYTES_CELL(sums->runtime.bytes),
        BYTES_CELL(sums->suppressed.bytes),
        is_known ? BYTES_CELL(sums->lost.bytes) : NO_CELL,
        is_known ? COUNT_CELL(sums->lost.blocks) : NO_CELL,
        is_known ? BYTES_CELL(sums->indirect_bytes) : NO_CELL,
        row->holder_site ? string_cell(trace, wispi_site_at(trace, row->holder_site)->name)
                         : NO_CELL,
        trend,
        rate};
    memcpy(cells + heads, more, sizeof more);
    put_row(out, cells);
}

static uint32_t module_of(const wispi_site_info *site)
{
    return site->flags & WISPI_SITE_IN_STACK ? site->category : 0;
}

/* Its file and line, or else its module. */
static cell where_cell(const wispi_trace *trace, const wispi_site_info *site, char *bytes)
{
    wispi_builder place = wispi_build(bytes, LONGEST_PLACE);
    add_place(&place, trace, site);
    return site->file ? TEXT_CELL(wispi_built(&place)) : string_cell(trace, module_of(site));
}

static void append(wispi_array *text, wispi_string more)
{
    append_items(text, 1, more.bytes, more.size);
}

/* A frame a line, from the innermost out. */
static cell stack_cell(const wispi_trace *trace, const wispi_array *frames, wispi_array *text)
{
    text->count = 0;
    EACH (uint32_t, frame, *frames) {
        char bytes[LONGEST_PLACE];
        const wispi_site_info *site = wispi_site_at(trace, *frame);
        cell where = where_cell(trace, site, bytes);
        append(text, wispi_c_string(text->count ? "\n" : ""));
        append(text, wispi_trace_string(trace, site->name));
        if (where.type == CELL_TEXT) {
            append(text, wispi_c_string(" at "));
            append(text, where.text);
        }
    }
    return text->count ? TEXT_CELL(wispi_string_of(text->items, text->count)) : NO_CELL;
}

static void put_callers(output *out, const wispi_trace *trace, const wispi_array *frames)
{
    for (size_t i = 1; i < frames->count; i++) {
        const wispi_site_info *site = wispi_site_at(trace, *WISPI_AT(uint32_t, *frames, i));
        wispi_string name = wispi_trace_string(trace, site->name);
        char bytes[1024], place[LONGEST_PLACE];
        wispi_builder indented = wispi_build(bytes, sizeof bytes);
        wispi_add(&indented, "  ");
        wispi_add_bytes(&indented, name.bytes, name.size);
        put_row(out, (cell[MAX_COLUMNS]){TEXT_CELL(wispi_built(&indented)),
                                         where_cell(trace, site, place)});
    }
}

static void put_site(output *out, const heap_request *request, const heap_row *row, size_t heads)
{
    const wispi_trace *trace = request->filter->trace;
    wispi_array frames = {0}, text = {0};
    char place[LONGEST_PLACE];
    list_frames(trace, row->number, &frames);
    bool lists_frames = out->format == AS_TEXT && frames.count;
    const wispi_site_info *site =
        wispi_site_at(trace, lists_frames ? *(uint32_t *)frames.items : row->site);
    cell cells[MAX_COLUMNS] = {TEXT_CELL(wispi_trace_string(trace, site->name)),
                               where_cell(trace, site, place),
                               string_cell(trace, site->file),
                               line_cell(site),
                               string_cell(trace, module_of(site)),
                               lists_frames ? NO_CELL : stack_cell(trace, &frames, &text)};
    char bytes[1024];
    wispi_builder held = wispi_build(bytes, sizeof bytes);
    if (out->format == AS_TEXT && request->order == HEAP_SORT_LEAKED && is_held(row)) {
        wispi_add(&held, "  holds: ");
        wispi_add_bytes(&held, cells[0].text.bytes, cells[0].text.size);
        cells[0] = TEXT_CELL(wispi_built(&held));
    }
    put_sums(out, request, cells, heads, row);
    if (lists_frames)
        put_callers(out, trace, &frames);
    wispi_array_free(&frames);
    wispi_array_free(&text);
}

static void put_group(output *out, const heap_request *request, const heap_row *row,
                      heap_grouping by, size_t heads)
{
    const wispi_trace *trace = request->filter->trace;
    cell cells[MAX_COLUMNS] = {TEXT_CELL(row->name), TEXT_CELL(row->name)};
    if (by == HEAP_BY_THREAD) {
        const cell thread[] = {THREAD_CELLS(trace, wispi_track_at(trace, row->number))};
        memcpy(cells, thread, sizeof thread);
    } else if (by == HEAP_BY_SPAN && !row->number) {
        cells[0] = NO_CELL;
        cells[1] = WORDS_CELL("(no span)");
    } else if (by == HEAP_BY_SIZE) {
        cells[0] = COUNT_CELL(row->number ? (UINT64_C(1) << (row->number - 1)) + 1 : 0);
        cells[1] = COUNT_CELL(row->number < 64 ? UINT64_C(1) << row->number : UINT64_MAX);
    }
    put_sums(out, request, cells, heads, row);
}

/* Keeps the top rows, and returns how many others there were. */
static size_t cut_rows(wispi_array *rows, size_t top)
{
    size_t others = top && top < rows->count ? rows->count - top : 0;
    rows->count -= others;
    return others;
}

static void end_rows(output *out, wispi_array *rows, size_t others)
{
    end_table(out);
    wispi_array_free(rows);
    put_rows_left_out(out, others, "--top 0");
}

void put_heap_rows(output *out, const heap_tallies *found, heap_grouping by)
{
    const heap_request *request = found->request;
    column columns[MAX_COLUMNS];
    wispi_array rows = gather_heap_rows(found, by);
    sort_heap_rows(&rows, request->order);
    size_t others = cut_rows(&rows, request->top);
    size_t heads = begin_sums(out, request, tables[by].key, tables[by].heads, columns);
    EACH (heap_row, row, rows) {
        if (by == HEAP_BY_SITE || by == HEAP_BY_STACK)
            put_site(out, request, row, heads);
        else
            put_group(out, request, row, by, heads);
    }
    bool names_first = rows.count && (by == HEAP_BY_SITE || by == HEAP_BY_STACK);
    wispi_string first = names_first ? WISPI_AT(heap_row, rows, 0)->name : wispi_c_string("");
    end_rows(out, &rows, others);
    put_naming_advice(out, first);
}

void put_heaps(output *out, const heap_tallies *found)
{
    static const column titles[MAX_HEADS] = {{"pool", "Pool", true, 0},
                                             {"program", "Program", true, 0},
                                             {"pid", "Process", false, 1},
                                             {.key = "peak_ns"}};
    const wispi_trace *trace = found->request->filter->trace;
    column columns[MAX_COLUMNS];
    wispi_array rows = {0};
    for (uint32_t i = 0; i < found->heaps.count; i++) {
        const heap_state *state = WISPI_AT(heap_state, found->heaps, i);
        if (state->sums.allocated.blocks)
            *WISPI_PUSH(heap_row, rows) = (heap_row){.sums = state->sums, .number = i, .id = i};
    }
    if (out->format == AS_TEXT && rows.count == 1)
        rows.count = 0;
    sort_heap_rows(&rows, found->request->order);
    size_t others = cut_rows(&rows, found->request->top);
    size_t heads = begin_sums(out, found->request, "heaps", titles, columns);
    EACH (heap_row, row, rows) {
        const block_heap *heap = heap_at(&found->blocks, row->number);
        const wispi_process_info *process = wispi_process_at(trace, heap->process);
        cell cells[MAX_COLUMNS] = {
            TEXT_CELL(wispi_trace_string(trace, heap->pool)), string_cell(trace, process->program),
            VALUE_CELL(wispi_uint(process->pid)),
            TIME_CELL(WISPI_AT(heap_state, found->heaps, row->number)->peak_time)};
        put_sums(out, found->request, cells, heads, row);
    }
    end_rows(out, &rows, others);
}
