#include "report/tree.h"

#include "base/units.h"
#include "load/open.h"
#include "reader/index/render.h"
#include "report/bottom_up.h"
#include "report/samples.h"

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
    bool is_in_bytes, is_count;
} layout;

static cell amount_cell(const layout *page, uint64_t amount)
{
    return page->is_in_bytes ? BYTES_CELL(amount) : time_or_count(amount, page->is_count);
}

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
    put_row(page->out,
            (cell[]){THREAD_CELLS(trace, track),
                     share_cell(ranked, path_at(page->tree, 0)->times.total),
                     COUNT_CELL(path->depth), TEXT_CELL(name), COUNT_CELL(path->times.count),
                     amount_cell(page, path->times.total), amount_cell(page, path->times.self),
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

static void retitle_for_heap(column *times, profile_kind kind)
{
    times[0] = kind == PROFILE_PEAK ? (column){0} : (column){"count", "Blocks(self)", false, 3};
    times[1] = (column){"total_bytes", "Total", false, 0};
    times[2] = (column){"self_bytes", "Self", false, 0};
}

static void put_total(output *out, const profile *shown)
{
    char bytes[96];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    add_formatted(&text, "%s: ", shown->title);
    (is_of_heap(shown->kind) ? add_count : add_duration)(&text, total_of(shown));
    wispi_add(&text, !is_of_heap(shown->kind) ? ", added over threads"
                     : total_of(shown) == 1   ? " byte"
                                              : " bytes");
    put_sentence(out, false, wispi_built(&text));
}

static const char *bottom_up_legend(profile_kind kind)
{
    if (is_of_heap(kind))
        return "Under a name are its callers, with its bytes by way of each.";
    if (kind != PROFILE_TIME)
        return "Under a name are its callers, with its time by way of each.";
    return "Under a name are its callers, with its calls and time by way of each.";
}

/* Top down, paths under a cut-off need not be held, provided that no larger one went with them. */
static profile build_for_rows(const tree_request *request, pruning *cuts)
{
    paths_request paths = request->paths;
    paths.only_largest = !request->bottom_up && (request->limits.percent > 0 || request->limits.ns);
    profile shown = build_profile(request->kind, &paths);
    *cuts = (pruning){.limits = request->limits, .whole = total_of(&shown)};
    if (!shown.tree.is_partial || !keeps_row(cuts, shown.tree.largest_missing, 0))
        return shown;
    free_profile(&shown);
    return build_profile(request->kind, &request->paths);
}

void show_tree(output *out, const tree_request *request)
{
    const trace_filter *filter = request->paths.filter;
    pruning cuts;
    profile shown = build_for_rows(request, &cuts);
    layout page = {out, request, &shown.tree, is_of_heap(shown.kind), shown.is_count};
    column columns[WISPI_COUNT(tree_columns)];
    memcpy(columns, tree_columns, sizeof columns);
    if (!request->paths.by_thread)
        memset(columns, 0, THREAD_COLUMN_COUNT * sizeof *columns);
    if (request->bottom_up) {
        columns[SHARE_COLUMN].title = "Self%";
        columns[MEAN_COLUMN] = (column){"mean_self_ns", "Self/call", false, 2};
        columns[OVERHEAD_COLUMN].key = NULL;
    }
    if (page.is_in_bytes)
        retitle_for_heap(columns + TIMES_COLUMN, shown.kind);
    else if (shown.kind != PROFILE_TIME)
        retitle_for_samples(columns + TIMES_COLUMN, shown.is_count, shown.samples.count);
    if (shown.kind == PROFILE_BLOCKED || shown.kind == PROFILE_WALL) /* A wait comes in pieces. */
        columns[TIMES_COLUMN] = (column){0};
    if (shown.kind != PROFILE_TIME) {
        columns[MEAN_COLUMN] = columns[MAX_COLUMN] = columns[OVERHEAD_COLUMN] = (column){0};
        columns[CATEGORY_COLUMN].key = "module";
    }

    warn_of_damage(filter->trace);
    put_losses(out, filter->trace);
    if (shown.kind == PROFILE_SAMPLES)
        put_sampling(out, filter, &shown.samples);
    else if (shown.kind != PROFILE_TIME && !shown.why_empty)
        put_total(out, &shown);
    if (shown.kind == PROFILE_BLOCKED || shown.kind == PROFILE_WALL)
        put_refusal(out, filter->trace);
    put_fact(out,
             page.is_in_bytes ? "total_bytes"
             : page.is_count  ? "total_events"
                              : "total_ns",
             NULL, amount_cell(&page, cuts.whole));
    if (shown.kind == PROFILE_TIME)
        mark_self_if_bound(out, filter->trace, columns, WISPI_COUNT(columns));
    begin_table(out, "tree", columns, WISPI_COUNT(columns));
    favour_text(out);
    if (request->bottom_up)
        visit_bottom_up(&shown.tree, filter->trace, &cuts, put_path, &page);
    else
        put_top_down(&page, &cuts);
    end_table(out);
    if (request->bottom_up && out->rows)
        put_sentence(out, false, wispi_c_string(bottom_up_legend(shown.kind)));
    put_cuts(out, &cuts);
    if (shown.why_empty)
        put_sentence(out, false, wispi_c_string(shown.why_empty));
    free_profile(&shown);
}
