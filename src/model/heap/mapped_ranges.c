/* A treap, whose nodes are numbered from 1. */
#include "model/heap/mapped_ranges.h"

typedef struct range_node {
    mapped_range range;
    uint32_t below, above;
} range_node;

static range_node *node_at(const mapped_ranges *self, uint32_t number)
{
    return WISPI_AT(range_node, self->nodes, number - 1);
}

/* It differs between runs, so that no file can make the tree a list. */
static uint64_t priority_of(const mapped_ranges *self, uint32_t number)
{
    uint64_t mixed = (number + (uint64_t)(uintptr_t)self) * UINT64_C(0x9e3779b97f4a7c15);
    return (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
}

void add_mapped_range(mapped_ranges *self, uint32_t *root, mapped_range range)
{
    uint32_t number = self->spare;
    if (number) {
        self->spare = node_at(self, number)->below;
    } else {
        (void)WISPI_PUSH(range_node, self->nodes);
        number = (uint32_t)self->nodes.count;
    }
    while (*root && priority_of(self, *root) > priority_of(self, number)) {
        range_node *node = node_at(self, *root);
        root = range.start < node->range.start ? &node->below : &node->above;
    }
    uint32_t *below = &node_at(self, number)->below, *above = &node_at(self, number)->above;
    for (uint32_t rest = *root; rest;) {
        range_node *node = node_at(self, rest);
        if (node->range.start < range.start) {
            *below = rest;
            rest = *(below = &node->above);
        } else {
            *above = rest;
            rest = *(above = &node->below);
        }
    }
    *below = *above = 0;
    node_at(self, number)->range = range;
    *root = number;
}

bool take_mapped_range(mapped_ranges *self, uint32_t *root, uint64_t start, uint64_t end,
                       mapped_range *taken)
{
    range_node *node;
    for (; *root; root = end <= node->range.start ? &node->below : &node->above) {
        node = node_at(self, *root);
        if (start < node->range.end && node->range.start < end)
            break;
    }
    if (!*root)
        return false;
    node = node_at(self, *root);
    uint32_t below = node->below, above = node->above;
    *taken = node->range;
    node->below = self->spare;
    self->spare = *root;
    while (below && above) {
        if (priority_of(self, below) > priority_of(self, above)) {
            *root = below;
            below = *(root = &node_at(self, below)->above);
        } else {
            *root = above;
            above = *(root = &node_at(self, above)->below);
        }
    }
    *root = below ? below : above;
    return true;
}
