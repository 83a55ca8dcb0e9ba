/* Lets a live trace's next opening index only what is new. */
#include "base/memory.h"
#include "base/system.h"
#include "query/shards.h"
#include "zoom/nodes.h"

#include <stdlib.h>

/* Functions get their names last, so the numbers of those may move. Items never hold them. */
static bool is_same_site(const wispi_site_info *old, const wispi_site_info *new)
{
    return old->flags == new->flags && old->line == new->line && old->address == new->address &&
           (old->flags & WISPI_SITE_FUNCTION || old->name == new->name);
}

static bool keeps_names(const wispi_trace *old, const wispi_trace *new)
{
    if (old->sites.ends.count > new->sites.ends.count || old->places.count > new->places.count ||
        old->stacks.count > new->stacks.count)
        return false;
    for (uint32_t i = 0; i < old->sites.ends.count; i++)
        if (!is_same_site(wispi_site_at(old, i), wispi_site_at(new, i)))
            return false;
    for (uint32_t i = 0; i < old->places.count; i++)
        if (WISPI_AT(wispi_place, old->places, i)->address !=
            WISPI_AT(wispi_place, new->places, i)->address)
            return false;
    return !old->stacks.count ||
           !memcmp(old->stacks.items, new->stacks.items, old->stacks.count * sizeof(wispi_stack));
}

static bool keeps_chunks(const wispi_trace *old, const wispi_trace *new, uint32_t track,
                         size_t count)
{
    const wispi_track_info *was = wispi_track_at(old, track);
    const wispi_track_info *is = track < new->tracks.count ? wispi_track_at(new, track) : NULL;
    if (!is || is->process != was->process || is->chunk_count <= count)
        return false;
    for (size_t i = 0; i <= count; i++) {
        const wispi_chunk *a = wispi_chunk_at(old, was->first_chunk + i),
                          *b = wispi_chunk_at(new, is->first_chunk + i);
        if (a->stream != b->stream || a->sequence != b->sequence || a->time != b->time)
            return false;
    }
    return true;
}

static bool still_holds(const zoom_index *earlier, const wispi_trace *trace)
{
    const wispi_array *threads = &earlier->settled->threads;
    for (uint32_t track = 0; track < threads->count; track++) {
        size_t count = WISPI_AT(settled_thread, *threads, track)->chunks;
        if (count && !keeps_chunks(earlier->trace, trace, track, count))
            return false;
    }
    return keeps_names(earlier->trace, trace);
}

settled_index *share_settled(const wispi_trace *trace, const zoom_index *earlier)
{
    if (earlier && earlier->settled && still_holds(earlier, trace)) {
        WISPI_ADD(&earlier->settled->users, 1u);
        return earlier->settled;
    }
    int handle = create_nameless_file();
    settled_index *fresh = handle < 0 ? NULL : allocate(1, sizeof *fresh);
    if (fresh)
        *fresh = (settled_index){.handle = handle, .users = 1};
    return fresh;
}

void release_settled(settled_index *settled)
{
    if (!settled || WISPI_ADD(&settled->users, UINT32_MAX))
        return;
    close_handle(settled->handle);
    EACH (settled_thread, thread, settled->threads)
        free_pieces(&thread->open);
    wispi_array_free(&settled->threads);
    wispi_array_free(&settled->leaves);
    wispi_array_free(&settled->parents);
    wispi_map_free(&settled->parent_numbers);
    free(settled);
}

static zoom_node moved(const wispi_trace *trace, zoom_node leaf, uint32_t sign)
{
    uint32_t step =
        leaf.has_chunks ? (uint32_t)wispi_track_at(trace, owner_of_row(leaf.row))->first_chunk : 0;
    leaf.first_child += sign * step;
    leaf.end_child += sign * step;
    return leaf;
}

void merge_settled_leaves(zoom_index *index)
{
    EACH (zoom_node, leaf, index->nodes)
        *WISPI_PUSH(zoom_node, index->settled->leaves) = moved(index->trace, *leaf, UINT32_MAX);
    index->nodes.count = 0;
    EACH (zoom_node, leaf, index->settled->leaves)
        *WISPI_PUSH(zoom_node, index->nodes) = moved(index->trace, *leaf, 1);
}
