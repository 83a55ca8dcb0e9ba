/* A map that may outgrow memory is a B+ tree, since a hash table would scatter its keys over all
 * pages. Programs mostly use ids and addresses in some order, and those share a page here. */
#include "util/paged.h"

enum { NODE_KEYS = 42 }; /* That makes 512 bytes. */

/* In an inner node, a value is a child, and its key is the least that may be in that child. */
typedef struct node {
    uint32_t count, is_inner;
    uint64_t keys[NODE_KEYS];
    uint32_t values[NODE_KEYS];
} node;

/* Nodes are numbered from 1. */
static inline const node *node_at(const wispi_paged *nodes, uint32_t number)
{
    return WISPI_GET(node, *nodes, number - 1);
}

static inline node *edit_node(wispi_paged *nodes, uint32_t number)
{
    return WISPI_EDIT(node, *nodes, number - 1);
}

static uint32_t add_node(wispi_paged *nodes, bool is_inner)
{
    WISPI_APPEND(node, *nodes)->is_inner = is_inner;
    return (uint32_t)nodes->count;
}

/* Asks for all of a node's cache lines at once, so that a search waits for memory only once. */
static inline const node *fetch_node(const wispi_paged *nodes, uint32_t number)
{
    const node *found = node_at(nodes, number);
    for (size_t at = 0; at < sizeof *found; at += 64)
        __builtin_prefetch((const char *)found + at);
    return found;
}

/* Counts the keys that are no greater than this one. */
static inline uint32_t keys_up_to(const node *in, uint64_t key)
{
    uint32_t low = 0, left = in->count;
    if (!left || in->keys[left - 1] <= key)
        return left;
    for (; left > 1; left -= left / 2)
        low += in->keys[low + left / 2] <= key ? left / 2 : 0;
    return low + (in->keys[low] <= key);
}

static void insert(node *into, uint32_t at, uint64_t key, uint32_t value)
{
    size_t after = into->count++ - at;
    memmove(into->keys + at + 1, into->keys + at, after * sizeof *into->keys);
    memmove(into->values + at + 1, into->values + at, after * sizeof *into->values);
    into->keys[at] = key;
    into->values[at] = value;
}

/* Splits a full child on the way to a key. Rising keys leave it nearly full. */
static void split_child(wispi_paged *nodes, uint32_t parent, uint32_t at, uint64_t key)
{
    uint32_t child = node_at(nodes, parent)->values[at];
    uint32_t sibling = add_node(nodes, node_at(nodes, child)->is_inner);
    node *low = edit_node(nodes, child), *high = edit_node(nodes, sibling);
    high->count = key > low->keys[NODE_KEYS - 1] ? NODE_KEYS / 8 : NODE_KEYS / 2;
    low->count -= high->count;
    memcpy(high->keys, low->keys + low->count, high->count * sizeof *high->keys);
    memcpy(high->values, low->values + low->count, high->count * sizeof *high->values);
    insert(edit_node(nodes, parent), at + 1, high->keys[0], sibling);
}

uint32_t *wispi_paged_map_at(wispi_paged *nodes, uint32_t *root, uint64_t key)
{
    if (!*root)
        *root = add_node(nodes, false);
    if (node_at(nodes, *root)->count == NODE_KEYS) {
        uint32_t above = add_node(nodes, true);
        insert(edit_node(nodes, above), 0, 0, *root);
        *root = above;
    }
    uint32_t number = *root;
    const node *here = node_at(nodes, number);
    while (here->is_inner) {
        uint32_t at = keys_up_to(here, key) - 1, child = here->values[at];
        if (fetch_node(nodes, child)->count == NODE_KEYS)
            split_child(nodes, number, at, key);
        else
            number = child;
        here = node_at(nodes, number);
    }
    uint32_t at = keys_up_to(here, key);
    node *leaf = edit_node(nodes, number);
    if (!at || leaf->keys[at - 1] != key)
        insert(leaf, at++, key, 0);
    return leaf->values + at - 1;
}
