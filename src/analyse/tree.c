#include "analyse/tree.h"

#include "analyse/bottom_up.h"
#include "analyse/samples.h"
#include "decode/render.h"
#include "trace/open.h"

enum {
    THREAD_COLUMN_COUNT = 3,
    SHARE_COLUMN = THREAD_COLUMN_COUNT,
    TIMES_COLUMN = 6,
    MEAN_COLUMN = 9,
    MAX_COLUMN,
    OVERHEAD_COLUMN = 12,
    CATEGORY_COLUMN
};
static const column tree_columns[] = {
    THREAD_COLUMNS("Tid"),
    [SHARE_COLUMN] = {NULL, "Total%", false, 0},
    {"depth", NULL, false, 0},
    {"name", NULL, false, 0},
    [TIMES_COLUMN] = TIMES_COLUMNS,
    [MEAN_COLUMN] = {"mean_ns", "Total/call", false, 2},
    {"max_ns", NULL, false, 0},
    {NULL, "Name", true, 0},
    [OVERHEAD_COLUMN] = {"overhead_ns", NULL, false, 0},
    {"category", NULL, false, 0},
    {"file", NULL, false, 0},
    {"line", NULL, false, 0},
};

typedef struct layout {
    output *out;
    const tree_request *request;
    const call_tree *tree;
} layout;

static void put_path(void *context, const call_path *path)
{
    const layout *page = context;
    const wispi_trace *trace = page->request->paths.filter->trace;
    const wispi_site_info *site = wispi_site_at(trace, path->site);
    const wispi_track_info *track = wispi_track_at(trace, path->track);
    wispi_string name = wispi_string_at(&page->tree->names, path->name);
    uint64_t ranked = page->request->bottom_up ? path->times.self : path->times.total;
    char bytes[2 * WISPI_MAX_RENDERED];
    wispi_builder indented = wispi_build(bytes, sizeof bytes);
    add_indent(&indented, path->depth);
    wispi_add_bytes(&indented, name.bytes, name.size);
    put_row(page->out, (cell[]){THREAD_CELLS(trace, track),
                                share_cell(ranked, path_at(page->tree, 0)->times.total),
                                COUNT_CELL(path->depth), TEXT_CELL(name), TIMES_CELLS(path->times),
                                mean_cell(ranked, path->times.count), DURATION_CELL(path->max),
                                TEXT_CELL(wispi_built(&indented)), DURATION_CELL(path->overhead),
                                string_cell(trace, site->category), string_cell(trace, site->file),
                                line_cell(site)});
}

static void put_top_down(layout *page, pruning *cuts)
{
    for (uint32_t number = 1; number < page->tree->paths.count;) {
        const call_path *path = path_at(page->tree, number);
        bool is_kept = keeps_row(cuts, path->times.total, path->depth);
        if (is_kept)
            put_path(page, path);
        number = is_kept ? number + 1 : path->end;
    }
}

void show_tree(output *out, const tree_request *request)
{
    const trace_filter *filter = request->paths.filter;
    const stack_tally *samples = request->paths.stacks;
    call_tree tree = build_call_tree(&request->paths);
    layout page = {out, request, &tree};
    pruning cuts = {.limits = request->limits, .whole = path_at(&tree, 0)->times.total};
    column columns[WISPI_COUNT(tree_columns)];
    memcpy(columns, tree_columns, sizeof columns);
    if (!request->paths.by_thread)
        memset(columns, 0, THREAD_COLUMN_COUNT * sizeof *columns);
    if (request->bottom_up) {
        columns[SHARE_COLUMN].title = "Self%";
        columns[MEAN_COLUMN] = (column){"mean_self_ns", "Self/call", false, 2};
        columns[OVERHEAD_COLUMN].key = NULL;
    }
    if (samples) {
        retitle_for_samples(columns + TIMES_COLUMN);
        columns[MEAN_COLUMN] = columns[MAX_COLUMN] = columns[OVERHEAD_COLUMN] = (column){0};
        columns[CATEGORY_COLUMN].key = "module";
    }

    warn_of_damage(filter->trace);
    put_losses(out, filter->trace);
    if (samples)
        put_sampling(out, filter->trace, samples);
    put_fact(out, "total_ns", NULL, DURATION_CELL(cuts.whole));
    begin_table(out, "tree", columns, WISPI_COUNT(columns));
    favour_text(out);
    if (request->bottom_up)
        visit_bottom_up(&tree, filter->trace, &cuts, put_path, &page);
    else
        put_top_down(&page, &cuts);
    end_table(out);
    if (request->bottom_up && out->rows)
        put_sentence(
            out, false,
            wispi_c_string(
                samples ? "Under a name are its callers, with its time by way of each."
                        : "Under a name are its callers, with its calls and time by way of each."));
    put_cuts(out, &cuts);
    if (tree.paths.count == 1 && request->paths.root)
        put_sentence(
            out, false,
            wispi_c_string(samples ? "No function matches --root." : "No span matches --root."));
    else if (tree.paths.count == 1 && samples)
        put_no_samples(out, filter);
    else if (tree.paths.count == 1)
        put_no_spans(out, filter);
    free_call_tree(&tree);
}
