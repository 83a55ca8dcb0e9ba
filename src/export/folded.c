/* Folded stacks: a line for each path, such as "main;parse 1200", with its self amount. */
#include "base/memory.h"
#include "export/profiles.h"

#include <inttypes.h>

/* After a name such as "frame 12", the amount would read as the second of a comparison's two. */
static void join_last_number(char *name, size_t size)
{
    size_t at = size;
    while (at && strchr("0123456789.", name[at - 1]))
        at--;
    if (at && at < size && name[at - 1] == ' ')
        name[at - 1] = '_';
}

void export_folded(const export_request *request)
{
    profile built = profile_to_export(request, (paths_request){0});
    const call_tree *tree = &built.tree;
    wispi_array line = {0}, starts = {0}; /* By depth: where a name goes in the line. */
    for (size_t number = 1; number < tree->paths.count && !ferror(request->file); number++) {
        const call_path *path = path_at(tree, number);
        size_t start = line.count = *(size_t *)item_at(&starts, sizeof(size_t), path->depth);
        add_escaped(&line, wispi_string_at(&tree->names, path->name), ";", "#");
        join_last_number((char *)line.items + start, line.count - start);
        if (path->times.self) {
            fwrite(line.items, 1, line.count, request->file);
            fprintf(request->file, " %" PRIu64 "\n", path->times.self);
        }
        *WISPI_PUSH(char, line) = ';';
        *(size_t *)item_at(&starts, sizeof(size_t), path->depth + 1) = line.count;
    }
    wispi_array_free(&line);
    wispi_array_free(&starts);
    free_profile(&built);
}
