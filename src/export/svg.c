/* A flame graph that stands alone. Each box is an <svg> of its own, which clips its label, so the
 * picture fits any width without the script. */
#include "base/memory.h"
#include "base/units.h"
#include "export/profiles.h"

#include <inttypes.h>

extern const unsigned char flame_graph_script[]; /* flame_graph.js */

enum { MAX_BOXES = 10000, MAX_LEVELS = 500, LONGEST_NAME = 300 };
enum { HEAD_HEIGHT = 64, ROW_HEIGHT = 18, FOOT_HEIGHT = 12 };
#define LABELLED_PERCENT 1.5 /* The script has the same. */

static const char style[] =
    "text{font:12px system-ui,sans-serif;fill:#1c1917;white-space:pre}"
    "#heading{font-size:17px;font-weight:600}#status{fill:#57534e}"
    ".box rect{stroke:#fff}.box:hover rect{stroke:#1c1917}.box text{pointer-events:none}"
    ".narrow text,.hidden{display:none}.above{opacity:.55}.found rect{fill:#c4a1ff}"
    ".live .box{cursor:pointer}input{width:100%;box-sizing:border-box}";

typedef struct box {
    uint32_t path, row;
    uint64_t start, amount;
} box;

typedef struct picture {
    const profile *built;
    FILE *file;
    wispi_array text;
} picture;

/* A parent is no smaller than its child and comes before it, so it sorts first. */
static int largest_first(const void *first, const void *second)
{
    const box *a = first, *b = second;
    return a->amount != b->amount ? COMPARE(b->amount, a->amount) : COMPARE(a->path, b->path);
}

static int by_path(const void *first, const void *second)
{
    return COMPARE(((const box *)first)->path, ((const box *)second)->path);
}

/* The largest, depth first, from the one for the whole. Returns how many were left out. */
static size_t choose_boxes(const call_tree *tree, wispi_array *boxes)
{
    uint64_t next[MAX_LEVELS + 2] = {0}; /* By row: where its next box starts. */
    size_t count = 0;
    for (uint32_t number = 0; number < tree->paths.count; number++) {
        const call_path *path = path_at(tree, number);
        uint32_t row = number ? path->depth + 1 : 0;
        if (number && !path->times.total)
            continue;
        count++;
        if (row > MAX_LEVELS)
            continue;
        *WISPI_PUSH(box, *boxes) = (box){number, row, next[row], path->times.total};
        next[row + 1] = next[row];
        next[row] += path->times.total;
    }
    sort_items(boxes, sizeof(box), largest_first);
    boxes->count = WISPI_MIN(boxes->count, MAX_BOXES);
    sort_items(boxes, sizeof(box), by_path);
    return count - boxes->count;
}

static void put_text(picture *page, wispi_string name)
{
    char bytes[LONGEST_NAME];
    wispi_builder cut = wispi_build(bytes, sizeof bytes);
    wispi_add_bytes(&cut, name.bytes, name.size);
    if (cut.overflowed)
        wispi_mark_cut(&cut);
    page->text.count = 0;
    add_escaped(&page->text, wispi_built(&cut), "", "");
    EACH (char, byte, page->text) {
        if (*byte == '<' || *byte == '>' || *byte == '&')
            fputs(*byte == '<' ? "&lt;" : *byte == '>' ? "&gt;" : "&amp;", page->file);
        else
            fputc(*byte, page->file);
    }
}

static void put_count(const picture *page, uint64_t count, const char *one, const char *several)
{
    char bytes[64];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    add_count(&text, count);
    fprintf(page->file, "%s %s", bytes, count == 1 ? one : several);
}

static void put_amount(const picture *page, uint64_t amount)
{
    char bytes[64];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    add_duration(&text, amount);
    if (is_of_heap(page->built->kind))
        put_count(page, amount, "byte", "bytes");
    else if (page->built->is_count)
        put_count(page, amount, "event", "events");
    else
        fputs(bytes, page->file);
}

/* Warm for time and cool for memory. A name has the same colour in every picture. */
static void put_colour(const picture *page, wispi_string name)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < WISPI_MIN(name.size, LONGEST_NAME); i++)
        hash = (hash + (unsigned char)name.bytes[i]) * 2654435761u;
    unsigned strong = 235 + (hash >> 28), middle = 150 + (hash >> 16) % 76;
    unsigned weak = 90 + (hash >> 8) % 50;
    if (is_of_heap(page->built->kind))
        fprintf(page->file, "#%02x%02x%02x", weak + 20, strong - 30, middle + 20);
    else
        fprintf(page->file, "#%02x%02x%02x", strong, middle, weak);
}

static void put_box(picture *page, const box *shown)
{
    const call_tree *tree = &page->built->tree;
    const call_path *path = path_at(tree, shown->path);
    wispi_string name =
        shown->path ? wispi_string_at(&tree->names, path->name) : wispi_c_string("(all)");
    double scale = 100 / (double)WISPI_MAX(total_of(page->built), 1);
    double percent = shown->path ? (double)shown->amount * scale : 100;
    fprintf(page->file,
            "<svg class=\"box%s\" x=\"%.4f%%\" y=\"%" PRIu32 "\" width=\"%.4f%%\" height=\"%d\" "
            "data-start=\"%" PRIu64 "\" data-amount=\"%" PRIu64 "\"><title>",
            percent < LABELLED_PERCENT ? " narrow" : "", (double)shown->start * scale,
            shown->row * ROW_HEIGHT, percent, ROW_HEIGHT, shown->start, shown->amount);
    put_text(page, name);
    fputc('\n', page->file);
    put_amount(page, shown->amount);
    fprintf(page->file, ", %.2f%%; self ", percent);
    put_amount(page, path->times.self);
    if (page->built->kind == PROFILE_TIME && shown->path) {
        fputs("; ", page->file);
        put_count(page, path->times.count, "call", "calls");
    }
    fputs("</title><rect width=\"100%\" height=\"100%\" fill=\"", page->file);
    put_colour(page, name);
    fputs("\"/><text x=\"4\" y=\"13\">", page->file);
    put_text(page, name);
    fputs("</text></svg>\n", page->file);
}

static void put_title(picture *page, wispi_string program)
{
    fputs(page->built->title, page->file);
    if (program.size) {
        fputs(": ", page->file);
        put_text(page, program);
    }
}

static void put_head(picture *page, wispi_string program, uint32_t rows, size_t left_out)
{
    fprintf(page->file,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%" PRIu32 "\">\n"
            "<title>",
            HEAD_HEIGHT + rows * ROW_HEIGHT + FOOT_HEIGHT);
    put_title(page, program);
    fprintf(page->file,
            "</title>\n<style>%s</style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
            "<text id=\"heading\" x=\"1%%\" y=\"28\">",
            style);
    put_title(page, program);
    fputs("</text>\n<text id=\"status\" x=\"1%\" y=\"50\">", page->file);
    put_amount(page, total_of(page->built));
    fputs(" in all.", page->file);
    if (page->built->tree.is_partial) {
        fputs(" Small or deep boxes are left out; their time is in those above them.", page->file);
    } else if (left_out) {
        fputc(' ', page->file);
        put_count(page, left_out, "small or deep box is left out.",
                  "small or deep boxes are left out.");
    }
    fprintf(page->file, "</text>\n<svg x=\"1%%\" y=\"%d\" width=\"98%%\">\n", HEAD_HEIGHT);
}

void export_svg(const export_request *request)
{
    profile built =
        profile_to_export(request, (paths_request){.only_largest = true, .levels = MAX_LEVELS});
    picture page = {.built = &built, .file = request->file};
    wispi_array boxes = {0};
    size_t left_out = choose_boxes(&built.tree, &boxes);
    uint32_t rows = 0;
    EACH (box, shown, boxes)
        rows = WISPI_MAX(rows, shown->row + 1);
    put_head(&page, program_of(request->filter->trace), rows, left_out);
    EACH (box, shown, boxes)
        put_box(&page, shown);
    fprintf(page.file, "</svg>\n<script><![CDATA[\n%s]]></script>\n</svg>\n",
            (const char *)flame_graph_script);
    wispi_array_free(&boxes);
    wispi_array_free(&page.text);
    free_profile(&built);
}
