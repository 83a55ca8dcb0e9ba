/* The blocks that are live, by heap and address. */
#ifndef HEAP_BLOCK_TABLE_H
#define HEAP_BLOCK_TABLE_H

#include "util/containers.h"

typedef struct live_block {
    uint64_t address;
    int64_t born;
    uint32_t low_size; /* Its origin has the upper half. */
    uint32_t origin;   /* WISPI_NONE in a spare record, whose address is the next spare one. */
} live_block;

/* A slot holds the hash, so that growing and removing never touch the records. */
typedef struct block_slot {
    uint32_t hash;
    uint32_t record; /* Plus one, or zero in an empty slot. */
} block_slot;

typedef struct block_table {
    block_slot *slots;
    size_t count, mask;
    unsigned shift;
    uint64_t seed;       /* Differs between runs, so that no file can be made to collide. */
    wispi_array records; /* live_block */
    uint32_t spare;      /* A record plus one. */
} block_table;

void open_block_table(block_table *table);
void close_block_table(block_table *table);

/* Takes the empty slot at which a search ended. Other slots and records may move. */
void insert_block(block_table *table, block_slot *slot, uint32_t hash, live_block block);
void remove_block(block_table *table, block_slot *slot);

static inline uint32_t hash_block(const block_table *table, uint32_t heap, uint64_t address)
{
    uint64_t mixed = (address + heap * table->seed) * table->seed;
    return (uint32_t)((mixed ^ mixed >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

/* A search goes from here to the first empty slot. */
static inline block_slot *first_slot(const block_table *table, uint32_t hash)
{
    return table->slots + (hash >> table->shift);
}

static inline block_slot *next_slot(const block_table *table, const block_slot *slot)
{
    return table->slots + ((size_t)(slot + 1 - table->slots) & table->mask);
}

static inline live_block *block_in(const block_table *table, const block_slot *slot)
{
    return WISPI_AT(live_block, table->records, slot->record - 1);
}

#endif
