#include "model/heap/block_table.h"

#include "base/memory.h"
#include "base/message.h"
#include "base/system.h"

#include <stdlib.h>

enum { FIRST_BITS = 12 };

void open_block_table(block_table *table)
{
    *table = (block_table){.slots = allocate(1 << FIRST_BITS, sizeof(block_slot)),
                           .mask = (1 << FIRST_BITS) - 1,
                           .shift = 32 - FIRST_BITS};
    table->seed = (uint64_t)(uintptr_t)table->slots * UINT64_C(0xd6e8feb86659fd93) | 1;
}

void close_block_table(block_table *table)
{
    free(table->slots);
    wispi_array_free(&table->records);
}

static void grow(block_table *table)
{
    block_slot *old = table->slots;
    size_t old_size = table->mask + 1;
    if (table->shift == 1)
        fail("too many blocks are live at once: the limit is 1,600 million");
    table->slots = allocate(2 * old_size, sizeof *old);
    favour_huge_pages(table->slots, 2 * old_size * sizeof *old);
    table->mask = 2 * old_size - 1;
    table->shift--;
    for (size_t i = 0; i < old_size; i++) {
        if (!old[i].record)
            continue;
        block_slot *slot = first_slot(table, old[i].hash);
        while (slot->record)
            slot = next_slot(table, slot);
        *slot = old[i];
    }
    free(old);
}

void insert_block(block_table *table, block_slot *slot, uint32_t hash, live_block block)
{
    wispi_array *records = &table->records;
    if (table->spare) {
        *slot = (block_slot){hash, table->spare};
        table->spare = (uint32_t)block_in(table, slot)->address;
    } else {
        *slot = (block_slot){hash, (uint32_t)++records->count};
        if (records->count * sizeof block > records->capacity) {
            wispi_reserve(records, records->count * sizeof block);
            favour_huge_pages(records->items, records->capacity);
        }
    }
    *block_in(table, slot) = block;
    if (++table->count > table->mask / 4 * 3)
        grow(table);
}

/* Slots that were pushed past the gap move back into it. */
void remove_block(block_table *table, block_slot *slot)
{
    *block_in(table, slot) = (live_block){.address = table->spare, .origin = WISPI_NONE};
    table->spare = slot->record;
    table->count--;
    for (block_slot *at = next_slot(table, slot); at->record; at = next_slot(table, at)) {
        if (((size_t)(at - first_slot(table, at->hash)) & table->mask) >=
            ((size_t)(at - slot) & table->mask)) {
            *slot = *at;
            slot = at;
        }
    }
    slot->record = 0;
}
