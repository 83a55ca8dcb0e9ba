/* Rows gather in groups until memory is full. The groups are then sorted and written out as a run,
 * and at the end the runs are merged. Keys and rows are encoded as a trace's values are. */
#include "sql/grouper.h"

#include "base/memory.h"
#include "sql/runs.h"

#include <stdlib.h>

enum {
    MAX_HELD = 4 << 20,
    GROUP_COST = 160, /* The bytes that a group takes besides its key and rows. */
    RECENT_BITS = 8
};

typedef struct group {
    wispi_array rows; /* Bytes. Each row is the step from the last rowid, and then its values. */
    uint64_t last_rowid;
} group;

/* Finds a group by the addresses of its texts, which spares encoding and hashing them. */
typedef struct recent_key {
    wispi_value values[MAX_GROUP_COLUMNS];
    uint32_t group; /* Plus one. */
} recent_key;

struct row_grouper {
    const wispi_trace *trace;
    column_list key, others;

    wispi_strings keys;
    wispi_array groups; /* group, as the keys are numbered. */
    wispi_array scratch;
    size_t held;
    recent_key recent[1 << RECENT_BITS];

    sorted_runs runs;
    bool is_merging;
    wispi_bytes rest; /* Of the current group's rows. */
    uint64_t rowid;
};

static wispi_bytes bytes_of(wispi_string text)
{
    return (wispi_bytes){(const unsigned char *)text.bytes,
                         (const unsigned char *)text.bytes + text.size};
}

/* Orders as SQLite does: NULL, then numbers, then texts by their bytes. */
static int compare_values(wispi_value a, wispi_value b)
{
    if (wispi_is_number(a) && wispi_is_number(b))
        return compare_numbers(a, b);
    if (a.type != WISPI_TEXT || b.type != WISPI_TEXT)
        return COMPARE(a.type, b.type);
    return compare_strings(wispi_string_of(a.as.text, a.size), wispi_string_of(b.as.text, b.size));
}

static int compare_keys(wispi_bytes a, wispi_bytes b)
{
    int order = 0;
    while (!order && a.at != a.end)
        order = compare_values(wispi_take_value(&a), wispi_take_value(&b));
    return order;
}

row_grouper *open_grouper(const wispi_trace *trace, const column_list *key, uint32_t used,
                          work_status *status)
{
    row_grouper *grouper = allocate(1, sizeof *grouper);
    grouper->trace = trace;
    grouper->key = *key;
    grouper->runs = (sorted_runs){.compare = compare_keys, .status = status};
    for (size_t i = 0; i < key->count; i++)
        used &= ~(1u << key->columns[i]);
    for (unsigned i = 0; i < MAX_TABLE_COLUMNS; i++)
        if (used >> i & 1)
            grouper->others.columns[grouper->others.count++] = (unsigned char)i;
    return grouper;
}

/* ---- Gathering ---- */

static inline unsigned char *make_room(wispi_array *bytes, size_t size)
{
    if (WISPI_UNLIKELY(bytes->count + size > bytes->capacity))
        wispi_reserve(bytes, bytes->count + size);
    return WISPI_AT(unsigned char, *bytes, bytes->count);
}

static inline void append_value(wispi_array *bytes, wispi_value value)
{
    uint32_t text_limit = UINT32_MAX;
    unsigned char *start = make_room(bytes, WISPI_VALUE_HEAD + (size_t)value.size);
    bytes->count += (size_t)(wispi_put_value(start, &value, &text_limit) - start);
}

/* Returns the group's number plus one, and adds the group if it is new. */
static uint32_t look_up_group(row_grouper *grouper, const cell *row)
{
    wispi_array *key = &grouper->scratch;
    key->count = 0;
    for (size_t i = 0; i < grouper->key.count; i++)
        append_value(key, sql_value(row + grouper->key.columns[i]));
    uint32_t number = wispi_intern(&grouper->keys, wispi_string_of(key->items, key->count));
    if (number == grouper->groups.count) {
        WISPI_PUSH(group, grouper->groups);
        grouper->held += GROUP_COST + key->count;
    }
    return number + 1;
}

static group *find_group(row_grouper *grouper, const cell *row)
{
    wispi_value values[MAX_GROUP_COLUMNS];
    size_t count = grouper->key.count;
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++) {
        values[i] = sql_value(row + grouper->key.columns[i]);
        hash = (hash + values[i].as.bits) * UINT64_C(0x9e3779b97f4a7c15);
    }
    recent_key *recent = grouper->recent + (hash >> (64 - RECENT_BITS));
    uint32_t number = recent->group;
    for (size_t i = 0; i < count; i++)
        if (values[i].as.bits != recent->values[i].as.bits ||
            values[i].type != recent->values[i].type || values[i].size != recent->values[i].size)
            number = 0;
    if (WISPI_UNLIKELY(!number)) {
        recent->group = number = look_up_group(grouper, row);
        for (size_t i = 0; i < count; i++) {
            recent->values[i] = values[i];
            if (values[i].type == WISPI_TEXT && !is_in_trace(grouper->trace, values[i].as.text))
                recent->group = 0;
        }
    }
    return WISPI_AT(group, grouper->groups, number - 1);
}

static int by_key(const void *first, const void *second)
{
    return compare_keys(((const run_entry *)first)->key, ((const run_entry *)second)->key);
}

static void drop_groups(row_grouper *grouper)
{
    EACH (group, one, grouper->groups)
        wispi_array_free(&one->rows);
    wispi_array_free(&grouper->groups);
    wispi_strings_free(&grouper->keys);
    memset(grouper->recent, 0, sizeof grouper->recent);
    grouper->held = 0;
}

static bool end_run(row_grouper *grouper)
{
    wispi_array entries = {0};
    for (uint32_t i = 0; i < grouper->groups.count; i++) {
        const wispi_array *rows = &WISPI_AT(group, grouper->groups, i)->rows;
        *WISPI_PUSH(run_entry, entries) =
            (run_entry){bytes_of(wispi_string_at(&grouper->keys, i)),
                        bytes_of(wispi_string_of(rows->items, rows->count))};
    }
    sort_items(&entries, sizeof(run_entry), by_key);
    bool is_added = add_sorted_run(&grouper->runs, entries.items, entries.count);
    wispi_array_free(&entries);
    drop_groups(grouper);
    return is_added;
}

bool add_to_group(row_grouper *grouper, uint64_t rowid, const cell *row)
{
    group *own = find_group(grouper, row);
    size_t before = own->rows.count;
    unsigned char *start = make_room(&own->rows, WISPI_MAX_VARINT);
    own->rows.count += (size_t)(wispi_put_varint(start, rowid - own->last_rowid) - start);
    own->last_rowid = rowid;
    for (size_t i = 0; i < grouper->others.count; i++)
        append_value(&own->rows, sql_value(row + grouper->others.columns[i]));
    grouper->held += own->rows.count - before;
    return grouper->held < MAX_HELD || end_run(grouper);
}

/* ---- Reading back ---- */

/* Points a key's text at the trace's own copy if there is one, since SQLite need not copy that. */
static cell key_cell(const wispi_trace *trace, wispi_value value)
{
    uint32_t string =
        value.type == WISPI_TEXT
            ? wispi_find_string(&trace->strings, wispi_string_of(value.as.text, value.size))
            : WISPI_NONE;
    return string == WISPI_NONE ? VALUE_CELL(value) : TEXT_CELL(wispi_trace_string(trace, string));
}

static bool next_group(row_grouper *grouper, cell *row)
{
    run_entry entry;
    if (!grouper->is_merging && !end_run(grouper))
        return false;
    grouper->is_merging = true;
    if (!next_merged_entry(&grouper->runs, &entry))
        return false;
    for (size_t i = 0; i < grouper->key.count; i++)
        row[grouper->key.columns[i]] = key_cell(grouper->trace, wispi_take_value(&entry.key));
    grouper->rest = entry.data;
    grouper->rowid = 0;
    return true;
}

bool next_grouped_row(row_grouper *grouper, uint64_t *rowid, cell *row)
{
    uint64_t step;
    if (WISPI_UNLIKELY(grouper->rest.at == grouper->rest.end) && !next_group(grouper, row))
        return false;
    wispi_take_varint(&grouper->rest, &step);
    *rowid = grouper->rowid += step;
    for (size_t i = 0; i < grouper->others.count; i++) {
        cell *next = row + grouper->others.columns[i];
        next->type = CELL_VALUE;
        next->value = wispi_take_value(&grouper->rest);
    }
    return true;
}

void close_grouper(row_grouper *grouper)
{
    if (!grouper)
        return;
    drop_groups(grouper);
    wispi_array_free(&grouper->scratch);
    free_sorted_runs(&grouper->runs);
    free(grouper);
}
