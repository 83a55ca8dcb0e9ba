/* Callgrind's call graph, for KCachegrind and callgrind_annotate. Readers take a function's total
 * from the calls to it. So one made-up function calls the outermost ones, and a call to a function
 * that is already on the stack costs nothing. */
#include "base/memory.h"
#include "export/profiles.h"
#include "load/facts.h"

#include <inttypes.h>
#include <stdlib.h>

#define TOP_NAME "(all)"

typedef struct function {
    uint32_t name;         /* Among the tree's. */
    uint32_t file, module; /* Strings. */
    uint32_t line;         /* The first that is known. */
    uint64_t covered_end;  /* Paths before this one, counted through all pieces, lie under it. */
} function;

/* The calls from one line to one function, or with a callee of zero the line's own cost. */
typedef struct cost {
    uint32_t function, line, callee;
    uint64_t calls, amount;
} cost;

typedef struct graph {
    const wispi_trace *trace;
    const profile *built; /* NULL until the last piece. Only spans come in several. */
    uint64_t total, paths_before;
    FILE *file;
    wispi_array functions; /* The first is the made-up one. */
    wispi_array costs;
    wispi_strings function_keys, cost_keys;
    wispi_map said_modules, said_files, said_names;
    wispi_array text;
} graph;

static function *function_at(graph *all, uint32_t number)
{
    return item_at(&all->functions, sizeof(function), number);
}

static uint32_t number_of(wispi_strings *keys, uint32_t a, uint32_t b, uint32_t c)
{
    const uint32_t key[] = {a, b, c};
    return wispi_intern(keys, wispi_string_of((const char *)key, sizeof key));
}

/* Spans of one name are one function, as in a report. Frames differ by file and module too. */
static uint32_t function_of(graph *all, const call_path *path)
{
    const wispi_site_info *site = wispi_site_at(all->trace, path->site);
    bool is_frame = site->flags & WISPI_SITE_IN_STACK;
    uint32_t module = site->module ? wispi_site_at(all->trace, site->module)->file : 0;
    function found = {path->name, site->file, is_frame ? site->category : module, site->line, 0};
    uint32_t number = 1 + number_of(&all->function_keys, found.name, is_frame ? found.file : 0,
                                    is_frame ? found.module : 0);
    bool is_new = number >= all->functions.count;
    function *known = function_at(all, number);
    if (is_new)
        *known = found;
    if (site->file == known->file && site->line && site->line < known->line)
        known->line = site->line;
    return number;
}

static uint32_t line_of(graph *all, const call_path *path, uint32_t number)
{
    const wispi_site_info *site = wispi_site_at(all->trace, path->site);
    const function *known = function_at(all, number);
    return site->file == known->file ? site->line : known->line;
}

static void add_cost(graph *all, cost more)
{
    cost *sum = item_at(&all->costs, sizeof *sum,
                        number_of(&all->cost_keys, more.function, more.line, more.callee));
    more.calls += sum->calls;
    more.amount += sum->amount;
    *sum = more;
}

static void add_paths(void *context, const call_tree *tree)
{
    graph *all = context;
    uint32_t *functions = allocate(tree->paths.count, sizeof *functions);
    uint64_t *calls = allocate(tree->paths.count, sizeof *calls);
    /* Stacks tell of no calls, so the samples or blocks that pass through one stand for them. */
    for (size_t number = tree->paths.count; --number;) {
        calls[number] += path_at(tree, number)->times.count;
        if (all->built && all->built->kind != PROFILE_TIME)
            calls[path_at(tree, number)->parent] += calls[number];
    }
    for (uint32_t number = 1; number < tree->paths.count; number++) {
        const call_path *path = path_at(tree, number);
        uint32_t caller = functions[path->parent];
        uint32_t own = functions[number] = function_of(all, path);
        bool is_outermost = all->paths_before + number >= function_at(all, own)->covered_end;
        if (is_outermost)
            function_at(all, own)->covered_end = all->paths_before + path->end;
        add_cost(all, (cost){own, line_of(all, path, own), 0, 0, path->times.self});
        add_cost(all, (cost){caller, line_of(all, path_at(tree, path->parent), caller), own,
                             calls[number], is_outermost ? path->times.total : 0});
    }
    all->total += path_at(tree, 0)->times.total;
    all->paths_before += tree->paths.count;
    free(functions);
    free(calls);
}

static int by_place(const void *first, const void *second)
{
    const cost *a = first, *b = second;
    int order = COMPARE(a->function, b->function);
    order = order ? order : COMPARE(a->line, b->line);
    return order ? order : COMPARE(a->callee, b->callee);
}

static void put_text(graph *all, wispi_string text)
{
    bool is_like_alias =
        text.size > 1 && text.bytes[0] == '(' && text.bytes[1] >= '0' && text.bytes[1] <= '9';
    all->text.count = 0;
    text = add_escaped(&all->text, text, "", is_like_alias ? "(" : "");
    fwrite(text.bytes, 1, text.size, all->file);
}

/* A text is given once, and after that its number stands for it. */
static void put_alias(graph *all, const char *key, wispi_map *said, uint32_t id, wispi_string text)
{
    uint32_t *alias = wispi_map_at(said, id);
    bool is_new = !*alias;
    *alias = is_new ? (uint32_t)said->count : *alias;
    fprintf(all->file, "%s=(%" PRIu32 ")%s", key, *alias, is_new ? " " : "");
    if (is_new)
        put_text(all, text);
    fputc('\n', all->file);
}

static void put_path_alias(graph *all, const char *key, wispi_map *said, uint32_t string)
{
    put_alias(all, key, said, string,
              string ? wispi_trace_string(all->trace, string) : wispi_c_string("???"));
}

/* With a caller, it is the target of a call. */
static void put_function(graph *all, uint32_t number, const function *caller)
{
    const function *named = function_at(all, number);
    if (!caller || caller->module != named->module)
        put_path_alias(all, caller ? "cob" : "ob", &all->said_modules, named->module);
    if (!caller || caller->file != named->file)
        put_path_alias(all, caller ? "cfi" : "fl", &all->said_files, named->file);
    put_alias(all, caller ? "cfn" : "fn", &all->said_names, number,
              number ? wispi_string_at(&all->built->tree.names, named->name)
                     : wispi_c_string(TOP_NAME));
}

static void put_header(graph *all)
{
    wispi_string own = copy_string(sampled_unit(all->trace));
    bool is_word =
        own.size &&
        own.size ==
            strspn(own.bytes, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    const char *event = is_of_heap(all->built->kind) ? "bytes"
                        : all->built->is_count       ? (is_word ? own.bytes : "events")
                                                     : "ns";
    fputs("# callgrind format\nversion: 1\ncreator: wisp\n", all->file);
    if (program_of(all->trace).size) {
        fputs("cmd: ", all->file);
        put_text(all, program_of(all->trace));
        fputc('\n', all->file);
    }
    fprintf(all->file, "positions: line\nevent: %s : %s (%s)\nevents: %s\nsummary: %" PRIu64 "\n",
            event, all->built->title, event, event, all->total);
    free_string(own);
}

void export_callgrind(const export_request *request)
{
    graph all = {.trace = request->filter->trace, .file = request->file};
    profile built = profile_to_export(
        request, (paths_request){.by_line = true, .take_piece = add_paths, .context = &all});
    uint32_t current = WISPI_NONE;
    all.built = &built;
    add_paths(&all, &built.tree);
    sort_items(&all.costs, sizeof(cost), by_place);
    put_header(&all);
    EACH (cost, line, all.costs) {
        if (line->function != current) {
            fputc('\n', all.file);
            put_function(&all, current = line->function, NULL);
        }
        if (line->callee) {
            /* After "calls=0", callgrind_annotate would take the cost for the caller's own. */
            put_function(&all, line->callee, function_at(&all, current));
            fprintf(all.file, "calls=%" PRIu64 " %" PRIu32 "\n", WISPI_MAX(line->calls, 1),
                    function_at(&all, line->callee)->line);
        }
        fprintf(all.file, "%" PRIu32 " %" PRIu64 "\n", line->line, line->amount);
    }
    fprintf(all.file, "\ntotals: %" PRIu64 "\n", all.total);

    wispi_array_free(&all.functions);
    wispi_array_free(&all.costs);
    wispi_array_free(&all.text);
    wispi_strings_free(&all.function_keys);
    wispi_strings_free(&all.cost_keys);
    wispi_map_free(&all.said_modules);
    wispi_map_free(&all.said_files);
    wispi_map_free(&all.said_names);
    free_profile(&built);
}
