/* The index's file: a header, the blocks, and then the nodes. It is as untrusted as a trace. */
#include "base/memory.h"
#include "base/parallel.h"
#include "base/status.h"
#include "base/system.h"
#include "files/destination.h"
#include "load/open.h"
#include "zoom/nodes.h"

#include <errno.h>
#include <stdlib.h>

/* Raise this whenever the layout or the meaning of anything in the file changes. */
enum { INDEX_VERSION = 4, MAX_LEVELS = 61 };

typedef struct index_header {
    char magic[8];
    uint64_t fingerprint;
    uint64_t nodes_at, node_count;
    uint32_t nodes_checksum, padding;
} index_header;

static uint64_t stirred(uint64_t hash, uint64_t word)
{
    return ((hash << 29 | hash >> 35) ^ word) * UINT64_C(0x9e3779b97f4a7c15);
}

/* Items hold the numbers of sites, tracks and chunks, and times. */
static uint64_t fingerprint_of(const wispi_trace *trace)
{
    uint64_t hash = stirred(INDEX_VERSION, wispi_checksum(WISP_VERSION, sizeof WISP_VERSION));
    const size_t counts[] = {trace->sites.ends.count, trace->strings.ends.count,
                             trace->tracks.count, trace->stacks.count};
    hash = stirred(stirred(hash, (uint64_t)trace->end), wispi_checksum(counts, sizeof counts));
    EACH (wispi_source, source, trace->sources)
        hash = stirred(stirred(stirred(hash, source->header.id), source->size),
                       changed_at(file_of(source)->handle));
    EACH (wispi_chunk, chunk, trace->chunks)
        hash = stirred(stirred(hash, (uint64_t)chunk->time), wispi_key(chunk->size, chunk->events));
    return hash;
}

static zoom_row row_of(const zoom_node *root, size_t number)
{
    return (zoom_row){.kind = kind_of_row(root->row),
                      .owner = owner_of_row(root->row),
                      .detail = (uint32_t)root->row,
                      .depths = root->depths,
                      .count = root->count,
                      .range = root->range,
                      .root = (uint32_t)number};
}

static bool is_sound_row(const wispi_trace *trace, zoom_row row)
{
    if (row.kind <= ROW_LOST)
        return row.owner < trace->tracks.count;
    if (row.kind == ROW_CORE)
        return row.owner < trace->sources.count;
    return row.kind < ROW_KIND_COUNT && row.owner < trace->processes.count &&
           row.detail < trace->strings.ends.count;
}

/* Each node is some child once at most, so a search cannot take long. */
static bool are_sound_nodes(const zoom_index *index)
{
    size_t next_child = 0;
    for (size_t i = 0; i < index->nodes.count; i++) {
        const zoom_node *node = node_at(index, i);
        zoom_row row = row_of(node, i);
        if (!is_sound_row(index->trace, row) || node->is_settled || node->level > MAX_LEVELS ||
            node->depths > DEEPEST_SHOWN || node->first_child > node->end_child ||
            node->size > index->size || node->range.from < 0 || node->range.to > WISPI_END_OF_TIME)
            return false;
        if (node->has_chunks) {
            const wispi_track_info *track =
                row.kind == ROW_SPANS ? wispi_track_at(index->trace, row.owner) : NULL;
            if (!track || node->first_child < track->first_chunk ||
                node->end_child > track->first_chunk + track->chunk_count)
                return false;
        } else if (node->end_child) {
            if (node->first_child < next_child || node->end_child > i)
                return false;
            for (next_child = node->first_child; next_child < node->end_child; next_child++)
                if (node_at(index, next_child)->row != node->row)
                    return false;
        }
    }
    return true;
}

static bool read_cache(zoom_index *index, const char *path)
{
    index_header header;
    index->handle = kind_at(path) == KIND_FILE ? open_to_read(path) : -1;
    if (index->handle < 0 || kind_of(index->handle, &index->size) != KIND_FILE ||
        read_at(index->handle, 0, &header, sizeof header) != sizeof header ||
        memcmp(header.magic, WISPI_INDEX_MAGIC, sizeof header.magic) != 0 ||
        header.fingerprint != fingerprint_of(index->trace) || header.nodes_at > index->size ||
        header.node_count != (index->size - header.nodes_at) / sizeof(zoom_node))
        return false;
    size_t size = (size_t)header.node_count * sizeof(zoom_node);
    void *nodes = wispi_extend(&index->nodes, sizeof(zoom_node), (size_t)header.node_count);
    return wispi_os_read(index->handle, header.nodes_at, nodes, size) == size &&
           wispi_checksum(nodes, size) == header.nodes_checksum && are_sound_nodes(index);
}

static int build(zoom_index *index, const zoom_request *request)
{
    zoom_writer writer = {.index = index,
                          .progress = request->progress,
                          .workers = request->workers ? request->workers : core_count(),
                          .lock = PTHREAD_MUTEX_INITIALIZER};
    index_header header = {.fingerprint = fingerprint_of(index->trace)};
    memcpy(header.magic, WISPI_INDEX_MAGIC, sizeof header.magic);
    index->size = sizeof header;
    index->nodes.count = 0;
    WISPI_STORE(&request->progress->done, 0);
    WISPI_STORE(&request->progress->total, index->trace->chunks.count * 9 / 8 + 1);
    uint32_t seen = index_threads(&writer, request->trace) | index_timed(&writer);
    if (seen & SAW_BLOCKS)
        index_heaps(&writer, request->trace);
    if (seen & SAW_FLOWS)
        index_arrows(&writer);
    build_trees(&writer);

    size_t size = index->nodes.count * sizeof(zoom_node);
    header.nodes_at = index->size;
    header.node_count = index->nodes.count;
    header.nodes_checksum = wispi_checksum(index->nodes.items, size);
    index->size += size;
    /* An index of what a failed read left out must never be taken for whole. */
    int error = should_current_stop() ? ECANCELED : writer.error;
    error =
        error ? error : wispi_os_write(index->handle, header.nodes_at, index->nodes.items, size);
    return error ? error : wispi_os_write(index->handle, 0, &header, sizeof header);
}

static bool may_replace(const char *path)
{
    wispi_found found = found_at(path);
    return found == WISPI_FOUND_NOTHING || found == WISPI_FOUND_INDEX ||
           (is_writing_forced() && found != WISPI_FOUND_SPECIAL);
}

/* Its magic comes first and the rest of its header last, so an index that was interrupted is known
 * for ours, but not taken for whole. Another viewer that has the old one open keeps it. */
static bool build_cache(zoom_index *index, const zoom_request *request)
{
    wispi_privacy privacy = privacy_of(index->trace);
    if (!may_replace(request->cache))
        return false;
    wispi_add_privacy_at(&privacy, request->cache);
    wispi_os_remove(request->cache);
    if (wispi_create_private(request->cache, &privacy, &index->handle)) {
        index->handle = -1;
        return false;
    }
    if (!wispi_os_write(index->handle, 0, WISPI_INDEX_MAGIC, sizeof WISPI_INDEX_MAGIC) &&
        !build(index, request))
        return true;
    if (wispi_os_is_at(index->handle, request->cache))
        wispi_os_remove(request->cache);
    return false;
}

static void close_file(zoom_index *index)
{
    if (index->handle >= 0)
        close_handle(index->handle);
    index->handle = -1;
}

static int by_key(const void *first, const void *second)
{
    const zoom_row *a = first, *b = second;
    return COMPARE(row_key(a->kind, a->owner, a->detail), row_key(b->kind, b->owner, b->detail));
}

int open_zoom(zoom_index *index, const zoom_request *request)
{
    *index = (zoom_index){.trace = request->trace, .handle = -1};
    if (request->may_grow && !(index->settled = share_settled(request->trace, request->earlier)))
        return errno;
    index->was_cached = request->cache && !request->rebuilds && read_cache(index, request->cache);
    if (!index->was_cached)
        close_file(index);
    if (!index->was_cached && (!request->cache || !build_cache(index, request))) {
        close_file(index);
        index->handle = create_nameless_file();
        int error = index->handle < 0 ? errno : build(index, request);
        if (error)
            return error;
    }
    for (size_t i = 0; i < index->nodes.count; i++)
        if (node_at(index, i)->is_root)
            *WISPI_PUSH(zoom_row, index->rows) = row_of(node_at(index, i), i);
    sort_items(&index->rows, sizeof(zoom_row), by_key);
    return 0;
}

const zoom_row *find_row(const zoom_index *index, row_kind kind, uint32_t owner, uint32_t detail)
{
    zoom_row wanted = {.kind = kind, .owner = owner, .detail = detail};
    return index->rows.count
               ? bsearch(&wanted, index->rows.items, index->rows.count, sizeof wanted, by_key)
               : NULL;
}

void close_zoom(zoom_index *index)
{
    close_file(index);
    release_settled(index->settled);
    wispi_array_free(&index->nodes);
    wispi_array_free(&index->rows);
}
