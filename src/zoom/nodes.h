/* A row is a tree of nodes. Each has a block of items in the index's file: all of them, or what a
 * grid of its level keeps. For more, one goes to its children, or to the trace's chunks. */
#ifndef ZOOM_NODES_H
#define ZOOM_NODES_H

#include "zoom/zoom.h"

#include <pthread.h>

enum { BLOCK_CELLS = 256, BLOCK_ITEMS = 2048, MAX_CHILDREN = 4 };

typedef struct zoom_node {
    uint64_t row; /* A key. */
    wispi_range range;
    int64_t last_start;
    uint64_t count; /* Of all the items under it. */
    uint64_t offset;
    uint32_t size, checksum;
    uint32_t first_child, end_child; /* Earlier nodes, or chunks. */
    uint16_t depths;
    uint8_t level;
    uint8_t has_chunks, is_root, is_settled, padding[2];
} zoom_node;

enum { OWNER_BITS = 28 };

static inline uint64_t row_key(row_kind kind, uint32_t owner, uint32_t detail)
{
    return wispi_key((uint32_t)kind << OWNER_BITS | (owner & ((1u << OWNER_BITS) - 1)), detail);
}

static inline row_kind kind_of_row(uint64_t key)
{
    return (row_kind)(key >> (32 + OWNER_BITS));
}

static inline uint32_t owner_of_row(uint64_t key)
{
    return (uint32_t)(key >> 32) & ((1u << OWNER_BITS) - 1);
}

static inline zoom_node *node_at(const zoom_index *index, size_t number)
{
    return WISPI_AT(zoom_node, index->nodes, number);
}

/* ---- settled.c ---- */

typedef struct settled_thread {
    size_t chunks;    /* How many, from its first. */
    wispi_array open; /* span_fragment: the spans that those leave open. */
} settled_thread;

/* The nodes of a live trace's chunks that can no longer change. Openings share its file, to which
 * blocks are only added. Only the one that is being indexed uses the rest. */
typedef struct settled_index {
    int handle;
    uint32_t users, seen;
    uint64_t size;
    wispi_array threads;      /* settled_thread, by track */
    wispi_array leaves;       /* zoom_node. Their chunks count from their thread's first. */
    wispi_array parents;      /* zoom_node */
    wispi_map parent_numbers; /* By their children, plus one. */
} settled_index;

/* Takes over that of the earlier opening if its numbers and times still hold, or begins anew.
 * Returns NULL, with errno set, if there is no file for it. */
settled_index *share_settled(const wispi_trace *trace, const zoom_index *earlier);
void release_settled(settled_index *settled);
/* Keeps the index's nodes, which are settled leaves, and adds those that were kept before. */
void merge_settled_leaves(zoom_index *index);

/* ---- index_file.c ---- */

/* An index that is being built, by several threads. */
typedef struct zoom_writer {
    zoom_index *index;
    zoom_progress *progress;
    size_t workers;
    pthread_mutex_t lock;
    int error;
    bool is_settling;
} zoom_writer;

void write_block(zoom_writer *writer, zoom_node *node, const item_set *set);
void add_leaf(zoom_writer *writer, zoom_node node, const item_set *set);
/* Adds its items. False if it is damaged. */
bool read_block(const zoom_index *index, const zoom_node *node, item_set *set);

/* Items of any rows, in any order, on their way to leaves. One for each thread. */
typedef struct item_bags {
    zoom_writer *writer;
    wispi_array bags;
    wispi_map numbers; /* By row, plus one. */
    size_t held;
} item_bags;

/* Add one item to the result before the next call. */
item_set *row_buffer_for(item_bags *bags, uint64_t row);
/* Leaves them empty, with no memory. */
void flush_bags(item_bags *bags);

/* ---- threads.c ---- */

/* What else the threads hold. */
enum { SAW_FLOWS = 1, SAW_BLOCKS = 2 };

uint32_t index_threads(zoom_writer *writer, wispi_trace *trace);
/* What a grid of that level keeps of the spans that begin and end in a leaf's chunks. */
void read_chunks_of(const wispi_trace *trace, const zoom_node *leaf, unsigned level, item_set *set);

/* ---- others.c ---- */

void row_buffer_span(item_bags *bags, const wispi_event *end);
/* Takes any event but a begin or an end. Returns SAW_FLOWS, SAW_BLOCKS or zero. */
uint32_t row_buffer_point(item_bags *bags, const wispi_event *event);
/* Fibers, async spans, spans with their own times, and what the kernel observed. */
uint32_t index_timed(zoom_writer *writer);
void index_heaps(zoom_writer *writer, wispi_trace *trace);
void index_arrows(zoom_writer *writer);

/* ---- tree.c ---- */

/* Adds the nodes above the leaves. */
void build_trees(zoom_writer *writer);

#endif
