#include "report/callers.h"

#include "base/memory.h"
#include "base/names.h"
#include "load/open.h"
#include "model/profile/cyclic_calls.h"
#include "report/samples.h"

typedef enum { ITSELF, CALLER, CALLEE } relation;

static const struct {
    const char *table, *word, *phrase;
} relations[] = {[ITSELF] = {"functions", "function", "function"},
                 [CALLER] = {"callers", "caller", "  called by"},
                 [CALLEE] = {"callees", "callee", "  calls"}};

/* A function's calls: all of them, those from one caller, or those that it makes to one callee. */
typedef struct edge {
    relation kind;
    uint32_t site; /* Of `name`. */
    uint32_t function_number, name_number;
    uint32_t function_id, function_module; /* The second is a string. */
    wispi_string function, name;           /* Set at the end, since names move as they grow. */
    bool is_outermost;                     /* It has no caller, and so no name. */
    path_sum sum;
    size_t piece; /* The last that added to the sum. */
    uint64_t function_total;
} edge;

typedef struct call_graph {
    const char *pattern;
    const paths_request *request;
    wispi_map ids;  /* By name and module. */
    call_tree tree; /* The last piece, which has all the names. */
    size_t piece;
    uint64_t total;
    wispi_array matches; /* bool, by name. */
    wispi_array edges;
    wispi_map numbers[WISPI_COUNT(relations)]; /* By the two ids, plus one. */
} call_graph;

/* Only the frames of stacks tell their modules apart, as they do in the report. */
static uint32_t module_of_site(const call_graph *graph, uint32_t site)
{
    return graph->request->stacks ? wispi_site_at(graph->request->filter->trace, site)->category
                                  : 0;
}

static uint32_t id_of_path(call_graph *graph, const call_path *path)
{
    return graph->request->stacks
               ? wispi_map_index(&graph->ids,
                                 wispi_key(path->name, module_of_site(graph, path->site)))
               : path->name;
}

/* Of each path it needs only the name and the site. The second is NULL for no caller. */
static edge *edge_between(call_graph *graph, relation kind, const call_path *from,
                          const call_path *to)
{
    uint32_t id = id_of_path(graph, from);
    uint32_t *number =
        wispi_map_at(graph->numbers + kind, wispi_key(id, to ? id_of_path(graph, to) : WISPI_NONE));
    if (!*number) {
        *WISPI_PUSH(edge, graph->edges) =
            (edge){.kind = kind,
                   .site = to ? to->site : 0,
                   .name_number = to ? to->name : 0,
                   .is_outermost = !to,
                   .function_number = from->name,
                   .function_id = id,
                   .function_module = module_of_site(graph, from->site)};
        *number = (uint32_t)graph->edges.count;
    }
    edge *found = WISPI_AT(edge, graph->edges, *number - 1);
    found->site = WISPI_MIN(found->site, to ? to->site : 0);
    return found;
}

/* Adds a path's calls to the edge between the names of two paths. */
static void add_calls(call_graph *graph, const call_tree *tree, relation kind, uint32_t function,
                      uint32_t other, uint32_t calls)
{
    edge *found =
        edge_between(graph, kind, path_at(tree, function), other ? path_at(tree, other) : NULL);
    if (found->piece != graph->piece)
        found->sum.covered_end = 0;
    found->piece = graph->piece;
    add_to_sum(&found->sum, tree, calls);
}

static bool is_wanted(const call_graph *graph, wispi_string name)
{
    return is_called(name, graph->pattern) ||
           !compare_strings(name, wispi_c_string(graph->pattern));
}

static void add_edges(void *context, const call_tree *tree)
{
    call_graph *graph = context;
    while (graph->matches.count < tree->names.ends.count) {
        wispi_string name = wispi_string_at(&tree->names, (uint32_t)graph->matches.count);
        *WISPI_PUSH(bool, graph->matches) = is_wanted(graph, name);
    }
    for (uint32_t number = 1; number < tree->paths.count; number++) {
        const call_path *path = path_at(tree, number);
        if (*WISPI_AT(bool, graph->matches, path->name)) {
            add_calls(graph, tree, ITSELF, number, number, number);
            add_calls(graph, tree, CALLER, number, path->parent, number);
        }
        if (path->parent && *WISPI_AT(bool, graph->matches, path_at(tree, path->parent)->name))
            add_calls(graph, tree, CALLEE, path->parent, number, number);
    }
    graph->total += path_at(tree, 0)->times.total;
    graph->piece++;
}

static call_path path_of_frame(call_graph *graph, uint32_t frame)
{
    const wispi_trace *trace = graph->request->filter->trace;
    return (call_path){
        .name = wispi_intern(&graph->tree.names,
                             wispi_trace_string(trace, wispi_site_at(trace, frame)->name)),
        .site = frame};
}

static void add_cyclic_calls(call_graph *graph)
{
    const trace_filter *filter = graph->request->filter;
    wispi_array calls = graph->request->stacks ? list_cyclic_calls(filter) : (wispi_array){0};
    EACH (cyclic_call, call, calls) {
        call_path caller = path_of_frame(graph, call->caller),
                  callee = path_of_frame(graph, call->callee);
        bool wants_caller = is_wanted(graph, wispi_string_at(&graph->tree.names, caller.name));
        if (wants_caller)
            edge_between(graph, ITSELF, &caller, &caller)->sum.times.total += call->amount;
        if (!accepts_frame(filter, call->callee))
            continue;
        if (wants_caller)
            edge_between(graph, CALLEE, &caller, &callee)->sum.times.total += call->amount;
        if (is_wanted(graph, wispi_string_at(&graph->tree.names, callee.name))) {
            edge_between(graph, ITSELF, &callee, &callee);
            edge_between(graph, CALLER, &callee, &caller)->sum.times.total += call->amount;
        }
    }
    wispi_array_free(&calls);
}

/* A name with a star of its own, such as f(char*), is taken as it is. */
static void prefer_exact_name(call_graph *graph)
{
    uint32_t exact = may_be_exact(graph->pattern)
                         ? wispi_find_string(&graph->tree.names, wispi_c_string(graph->pattern))
                         : WISPI_NONE;
    size_t kept = 0;
    EACH (edge, one, graph->edges)
        if (exact == WISPI_NONE || one->function_number == exact)
            *WISPI_AT(edge, graph->edges, kept++) = *one;
    graph->edges.count = kept;
}

static int by_function_then_total(const void *first, const void *second)
{
    const edge *a = first, *b = second;
    int order = COMPARE(b->function_total, a->function_total);
    order = order ? order : compare_strings(a->function, b->function);
    order = order ? order : COMPARE(a->function_module, b->function_module);
    order = order ? order : COMPARE(a->kind, b->kind);
    order = order ? order : COMPARE(b->sum.times.total, a->sum.times.total);
    return order ? order : compare_strings(a->name, b->name);
}

static void find_edges(call_graph *graph, paths_request request)
{
    request.take_piece = add_edges;
    request.context = graph;
    request.by_line = request.stacks;
    graph->tree = build_call_tree(&request);
    add_edges(graph, &graph->tree);
    add_cyclic_calls(graph);
    EACH (edge, one, graph->edges) {
        one->function = wispi_string_at(&graph->tree.names, one->function_number);
        one->name = one->is_outermost ? wispi_c_string("(no caller)")
                                      : wispi_string_at(&graph->tree.names, one->name_number);
        uint32_t itself =
            wispi_map_get(graph->numbers + ITSELF, wispi_key(one->function_id, one->function_id));
        one->function_total = WISPI_AT(edge, graph->edges, itself - 1)->sum.times.total;
    }
    prefer_exact_name(graph);
    sort_items(&graph->edges, sizeof(edge), by_function_then_total);
    for (size_t i = 0; i < WISPI_COUNT(relations); i++)
        wispi_map_free(graph->numbers + i);
    wispi_array_free(&graph->matches);
    wispi_map_free(&graph->ids);
}

enum { TIMES_COLUMN = 3 };
static const column edge_columns[] = {
    {"function", NULL, false, 0},
    {"relation", NULL, false, 0},
    {"name", NULL, false, 0},
    [TIMES_COLUMN] = TIMES_COLUMNS,
    {NULL, "Total%", false, 1},
    {NULL, "Relation", true, 0},
    {NULL, "Name", true, 0},
    {"file", NULL, false, 0},
    {"line", NULL, false, 0},
    {"module", "Module", true, 2},
    {"function_module", NULL, false, 0},
};

static void put_edge(output *out, const wispi_trace *trace, const call_graph *graph,
                     const edge *one, bool is_count)
{
    const wispi_site_info *site = wispi_site_at(trace, one->site);
    put_row(out, (cell[]){TEXT_CELL(one->function), WORDS_CELL(relations[one->kind].word),
                          one->is_outermost ? NO_CELL : TEXT_CELL(one->name),
                          COUNT_CELL(one->sum.times.count),
                          time_or_count(one->sum.times.total, is_count),
                          time_or_count(one->sum.times.self, is_count),
                          share_cell(one->sum.times.total, graph->total),
                          WORDS_CELL(relations[one->kind].phrase), TEXT_CELL(one->name),
                          string_cell(trace, site->file), line_cell(site),
                          string_cell(trace, module_of_site(graph, one->site)),
                          string_cell(trace, one->function_module)});
}

/* JSON has a table for each relation. Text and CSV have one for all. */
static void put_edges(output *out, const paths_request *request, const call_graph *graph)
{
    const wispi_trace *trace = request->filter->trace;
    bool is_count = request->stacks && counted_event(trace);
    column columns[WISPI_COUNT(edge_columns)];
    memcpy(columns, edge_columns, sizeof columns);
    if (request->stacks) {
        retitle_for_samples(columns + TIMES_COLUMN, is_count, request->stacks->count);
        put_sampling(out, request->filter, request->stacks);
    } else {
        mark_self_if_bound(out, trace, columns, WISPI_COUNT(columns));
    }
    bool apart = out->format == AS_JSON;
    for (size_t kind = 0; kind < (apart ? WISPI_COUNT(relations) : 1); kind++) {
        begin_table(out, relations[kind].table, columns, WISPI_COUNT(columns));
        EACH (edge, one, graph->edges)
            if (!apart || one->kind == kind)
                put_edge(out, trace, graph, one, is_count);
        end_table(out);
    }
    put_sentence(
        out, false,
        wispi_c_string("Times are those of the function that is called. Recursion counts once."));
}

void show_callers(output *out, const paths_request *request, const char *pattern,
                  work_status *status)
{
    const trace_filter *filter = request->filter;
    call_graph graph = {.pattern = pattern, .request = request};
    find_edges(&graph, *request);
    warn_of_damage(filter->trace);
    if (!graph.edges.count) {
        char bytes[512];
        wispi_builder near = wispi_build(bytes, sizeof bytes);
        add_near_names(&near, &graph.tree.names, pattern);
        bool has_others = !request->stacks && has_samples(filter->trace);
        set_error(status, "no %s %sis called '%s'%s%s%s",
                  request->stacks ? "sampled function" : "function or span",
                  is_filtering(filter) ? "that passes the filters " : "", pattern,
                  near.size ? "; the nearest: " : "", bytes,
                  has_others ? "; --samples looks among the samples"
                  : graph.tree.paths.count > 1 || is_filtering(filter)
                      ? ""
                      : "; `wisp report` says what the trace has");
    } else {
        put_losses(out, filter->trace);
        put_edges(out, request, &graph);
    }
    wispi_array_free(&graph.edges);
    free_call_tree(&graph.tree);
}
