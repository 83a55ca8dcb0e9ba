/* Blocks of items, to the index's file and back. */
#include "base/memory.h"
#include "os/os.h"
#include "zoom/nodes.h"

enum { MAX_HELD_ITEMS = 1 << 19 };

static int file_of_node(const zoom_index *index, const zoom_node *node)
{
    return node->is_settled ? index->settled->handle : index->handle;
}

void write_block(zoom_writer *writer, zoom_node *node, const item_set *set)
{
    wispi_array bytes = {0};
    encode_items(set, &bytes);
    node->size = (uint32_t)bytes.count;
    node->checksum = wispi_checksum(bytes.items, bytes.count);
    pthread_mutex_lock(&writer->lock);
    uint64_t *size = node->is_settled ? &writer->index->settled->size : &writer->index->size;
    node->offset = *size;
    *size += bytes.count;
    pthread_mutex_unlock(&writer->lock);
    int error =
        wispi_os_write(file_of_node(writer->index, node), node->offset, bytes.items, bytes.count);
    if (error)
        WISPI_STORE(&writer->error, error);
    wispi_array_free(&bytes);
}

void add_leaf(zoom_writer *writer, zoom_node node, const item_set *set)
{
    node.is_settled = writer->is_settling;
    write_block(writer, &node, set);
    pthread_mutex_lock(&writer->lock);
    *WISPI_PUSH(zoom_node, writer->index->nodes) = node;
    pthread_mutex_unlock(&writer->lock);
}

static bool fits_trace(const wispi_trace *trace, row_kind kind, const zoom_item *item)
{
    return item->site < trace->sites.ends.count &&
           (kind != ROW_SAMPLES || item->value <= trace->stacks.count) &&
           (kind != ROW_CORE || item->value < trace->tracks.count);
}

bool read_block(const zoom_index *index, const zoom_node *node, item_set *set)
{
    wispi_array bytes = {0};
    size_t first = set->items.count;
    wispi_reserve(&bytes, node->size);
    const unsigned char *at = bytes.items;
    bool is_sound = wispi_os_read(file_of_node(index, node), node->offset, bytes.items,
                                  node->size) == node->size &&
                    wispi_checksum(at, node->size) == node->checksum &&
                    decode_items((wispi_bytes){at, at + node->size}, set);
    for (size_t i = first; is_sound && i < set->items.count; i++)
        is_sound =
            fits_trace(index->trace, kind_of_row(node->row), WISPI_AT(zoom_item, set->items, i));
    wispi_array_free(&bytes);
    return is_sound;
}

typedef struct item_row_buffer {
    uint64_t row;
    item_set set;
} item_row_buffer;

static void flush_row_buffer(item_bags *bags, item_row_buffer *row_buffer)
{
    zoom_node node = {.row = row_buffer->row,
                      .range = {WISPI_END_OF_TIME, 0},
                      .count = row_buffer->set.items.count};
    EACH (zoom_item, item, row_buffer->set.items) {
        node.range.from = WISPI_MIN(node.range.from, item->start);
        node.range.to = WISPI_MAX(node.range.to, item->end);
        node.last_start = WISPI_MAX(node.last_start, item->start);
        node.depths = (uint16_t)WISPI_MAX(node.depths, item->depth + 1);
    }
    if (node.count)
        add_leaf(bags->writer, node, &row_buffer->set);
    bags->held -= (size_t)node.count;
    empty_items(&row_buffer->set);
}

item_set *row_buffer_for(item_bags *bags, uint64_t row)
{
    if (bags->held >= MAX_HELD_ITEMS)
        flush_bags(bags);
    uint32_t *number = wispi_map_at(&bags->numbers, row);
    if (!*number) {
        WISPI_PUSH(item_row_buffer, bags->bags)->row = row;
        *number = (uint32_t)bags->bags.count;
    }
    item_row_buffer *row_buffer = WISPI_AT(item_row_buffer, bags->bags, *number - 1);
    if (row_buffer->set.items.count == BLOCK_ITEMS)
        flush_row_buffer(bags, row_buffer);
    bags->held++;
    return &row_buffer->set;
}

void flush_bags(item_bags *bags)
{
    EACH (item_row_buffer, row_buffer, bags->bags) {
        flush_row_buffer(bags, row_buffer);
        free_items(&row_buffer->set);
    }
    wispi_array_free(&bags->bags);
    wispi_map_free(&bags->numbers);
}
