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

static void put_paths(void *file, const call_tree *tree)
{
    wispi_array line = {0}, starts = {0}; /* By depth: where a name goes in the line. */
    for (size_t number = 1; number < tree->paths.count && !ferror(file); number++) {
        const call_path *path = path_at(tree, number);
        size_t start = line.count = *(size_t *)item_at(&starts, sizeof(size_t), path->depth);
        add_escaped(&line, wispi_string_at(&tree->names, path->name), ";", "#");
        join_last_number((char *)line.items + start, line.count - start);
        if (path->times.self) {
            fwrite(line.items, 1, line.count, file);
            fprintf(file, " %" PRIu64 "\n", path->times.self);
        }
        *WISPI_PUSH(char, line) = ';';
        *(size_t *)item_at(&starts, sizeof(size_t), path->depth + 1) = line.count;
    }
    wispi_array_free(&line);
    wispi_array_free(&starts);
}

void export_folded(const export_request *request)
{
    profile built = profile_to_export(
        request, (paths_request){.take_piece = put_paths, .context = request->file});
    put_paths(request->file, &built.tree);
    free_profile(&built);
}
