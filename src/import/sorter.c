#include "import/sorter.h"

#include "base/memory.h"

enum {
    DEFAULT_RUN_RECORDS = 1 << 16,
    RUN_ARGS = 8 << 20,
    WRITE_SIZE = 1 << 18,
    READ_SIZE = 1 << 14,
    LONGEST_HEAD = 8 * WISPI_MAX_VARINT
};

typedef struct sort_key {
    int64_t time;
    size_t index;
} sort_key;

typedef struct sorted_run {
    uint64_t offset, end; /* Of the bytes that are not yet in the buffer. */
    wispi_array buffer;
    size_t taken;
    sorted_record head;
} sorted_run;

/* ---- In memory ---- */

static inline bool key_precedes(const sorted_record *records, sort_key a, sort_key b)
{
    return a.time != b.time ? a.time < b.time : records[a.index].order < records[b.index].order;
}

/* Leaves alone what is in order already, as most of a trace is. */
static void merge_keys(const sorted_record *records, sort_key *keys, size_t half, size_t count,
                       sort_key *spare)
{
    size_t first = half, left = 0, right = half;
    while (first && key_precedes(records, keys[half], keys[first - 1]))
        first--;
    memcpy(spare, keys + first, (half - first) * sizeof *keys);
    for (size_t out = first; left < half - first; out++)
        keys[out] = right < count && key_precedes(records, keys[right], spare[left])
                        ? keys[right++]
                        : spare[left++];
}

static void sort_keys(const sorted_record *records, sort_key *keys, size_t count, sort_key *spare)
{
    enum { inserted = 32 };
    for (size_t i = 1; i < count; i++) {
        sort_key key = keys[i];
        size_t at = i;
        for (; at % inserted && key_precedes(records, key, keys[at - 1]); at--)
            keys[at] = keys[at - 1];
        keys[at] = key;
    }
    for (size_t half = inserted; half < count; half *= 2)
        for (size_t at = 0; at + half < count; at += 2 * half)
            if (key_precedes(records, keys[at + half], keys[at + half - 1]))
                merge_keys(records, keys + at, half, WISPI_MIN(2 * half, count - at), spare);
}

static void sort_in_memory(record_sorter *sorter)
{
    const sorted_record *records = sorter->records.items;
    size_t count = sorter->records.count, total = 0;
    wispi_array counts = {0};
    size_t *places = wispi_extend(&counts, sizeof *places, (size_t)sorter->groups + 1);
    wispi_reserve(&sorter->keys, count * sizeof(sort_key));
    wispi_reserve(&sorter->spare_keys, count * sizeof(sort_key));
    sort_key *keys = sorter->keys.items;
    for (size_t i = 0; i < count; i++)
        places[records[i].group] += records[i].kind != 0;
    for (size_t group = 0; group < sorter->groups; group++) {
        total += places[group];
        places[group] = total - places[group];
    }
    for (size_t i = 0; i < count; i++)
        if (records[i].kind)
            keys[places[records[i].group]++] = (sort_key){records[i].time, i};
    for (size_t group = 0, from = 0; group < sorter->groups; from = places[group++])
        sort_keys(records, keys + from, places[group] - from, sorter->spare_keys.items);
    sorter->keys.count = total;
    wispi_array_free(&counts);
}

/* ---- Runs. Each field is written as its difference from the record before. ---- */

static inline unsigned char *put_step(unsigned char *out, uint64_t to, uint64_t from)
{
    uint64_t step = to - from;
    return wispi_put_varint(out, step << 1 ^ (0 - (step >> 63)));
}

static inline uint64_t take_step(wispi_bytes *bytes, uint64_t from)
{
    uint64_t step;
    wispi_take_varint(bytes, &step);
    return from + (step >> 1 ^ (0 - (step & 1)));
}

static void put_record(wispi_array *out, const sorted_record *record, const sorted_record *last)
{
    unsigned char *start = room_in(out, LONGEST_HEAD), *at = start;
    at = put_step(at, record->group, last->group);
    at = put_step(at, (uint64_t)record->time, (uint64_t)last->time);
    at = put_step(at, (uint64_t)record->end, (uint64_t)record->time);
    at = put_step(at, record->order, last->order);
    at = put_step(at, record->extra, last->extra);
    at = put_step(at, record->site, 0);
    at = put_step(at, (uint64_t)record->args_size << 8 | record->kind, 0);
    out->count += (size_t)(at - start);
}

static void spill(record_sorter *sorter)
{
    static const sorted_record none;
    const sorted_record *last = &none;
    sorted_run *run = WISPI_PUSH(sorted_run, sorter->runs);
    wispi_array out = {0};
    run->offset = sorter->file.size;
    sort_in_memory(sorter);
    EACH (sort_key, key, sorter->keys) {
        const sorted_record *record = WISPI_AT(sorted_record, sorter->records, key->index);
        if (out.count >= WRITE_SIZE) {
            write_scratch(&sorter->file, sorter->file.size, out.items, out.count);
            out.count = 0;
        }
        put_record(&out, record, last);
        append_bytes(&out, bytes_in(&sorter->args, record->args, record->args_size));
        last = record;
    }
    write_scratch(&sorter->file, sorter->file.size, out.items, out.count);
    run->end = sorter->file.size;
    sorter->spilled += sorter->records.count;
    sorter->records.count = sorter->args.count = 0;
    wispi_array_free(&out);
}

/* Afterwards the buffer has that many bytes left, or all that the run has. A failed read
 * empties the run. */
static inline void refill(record_sorter *sorter, sorted_run *run, size_t wanted)
{
    size_t left = run->buffer.count - run->taken;
    if (left >= wanted || run->offset == run->end)
        return;
    size_t more = (size_t)WISPI_MIN(run->end - run->offset, (uint64_t)(wanted + READ_SIZE - left));
    wispi_reserve(&run->buffer, left + more);
    memmove(run->buffer.items, (char *)run->buffer.items + run->taken, left);
    if (!read_scratch(&sorter->file, run->offset, (char *)run->buffer.items + left, more)) {
        wispi_array_free(&run->buffer);
        *run = (sorted_run){0};
        return;
    }
    run->offset += more;
    run->buffer.count = left + more;
    run->taken = 0;
}

static bool advance(record_sorter *sorter, sorted_run *run)
{
    sorted_record *head = &run->head;
    refill(sorter, run, LONGEST_HEAD);
    if (run->taken == run->buffer.count)
        return false;
    wispi_bytes bytes = bytes_in(&run->buffer, run->taken, run->buffer.count - run->taken);
    head->group = (uint32_t)take_step(&bytes, head->group);
    head->time = (int64_t)take_step(&bytes, (uint64_t)head->time);
    head->end = (int64_t)take_step(&bytes, (uint64_t)head->time);
    head->order = take_step(&bytes, head->order);
    head->extra = take_step(&bytes, head->extra);
    head->site = (uint32_t)take_step(&bytes, 0);
    uint64_t size_and_kind = take_step(&bytes, 0);
    head->kind = size_and_kind & 0xff;
    head->args_size = size_and_kind >> 8 & 0xffffff;
    run->taken = run->buffer.count - size_of_bytes(bytes);
    return true;
}

static inline bool run_precedes(const sorted_run *first, const sorted_run *second)
{
    const sorted_record *a = &first->head, *b = &second->head;
    if (a->group != b->group)
        return a->group < b->group;
    return a->time != b->time ? a->time < b->time : a->order < b->order;
}

static inline void sift_down(sorted_run *heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && run_precedes(heap + child + 1, heap + child);
        if (!run_precedes(heap + child, heap + at))
            break;
        sorted_run parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

static void merge_runs(record_sorter *sorter, record_taker *take, void *context)
{
    sorted_run *heap = sorter->runs.items;
    size_t count = 0;
    EACH (sorted_run, run, sorter->runs)
        if (advance(sorter, run))
            heap[count++] = *run;
    for (size_t at = count / 2; at--;)
        sift_down(heap, count, at);
    while (count) {
        refill(sorter, heap, heap->head.args_size);
        if (sorter->file.is_broken)
            break;
        take(context, &heap->head, bytes_in(&heap->buffer, heap->taken, heap->head.args_size));
        heap->taken += heap->head.args_size;
        if (!advance(sorter, heap)) {
            wispi_array_free(&heap->buffer);
            *heap = heap[--count];
        }
        sift_down(heap, count, 0);
    }
    while (count)
        wispi_array_free(&heap[--count].buffer);
}

/* ---- The interface ---- */

uint64_t keep_place(record_sorter *sorter)
{
    /* Runs grow with their number, so that merging them needs no more memory than making one. */
    size_t most = (sorter->run_records ? sorter->run_records : DEFAULT_RUN_RECORDS) +
                  (sorter->run_records ? sorter->runs.count : sorter->runs.count * 512);
    wispi_array *records = &sorter->records;
    if (records->count >= most || sorter->args.count >= RUN_ARGS)
        spill(sorter);
    if ((records->count + 1) * sizeof(sorted_record) > records->capacity)
        wispi_reserve(records, (records->count + 1) * sizeof(sorted_record));
    *WISPI_AT(sorted_record, *records, records->count) = (sorted_record){0};
    return sorter->spilled + records->count++;
}

void fill_place(record_sorter *sorter, uint64_t place, const sorted_record *record,
                wispi_bytes args)
{
    if (place < sorter->spilled || sorter->args.count >= RUN_ARGS)
        place = keep_place(sorter);
    sorted_record *kept = WISPI_AT(sorted_record, sorter->records, place - sorter->spilled);
    *kept = *record;
    kept->args = (uint32_t)sorter->args.count;
    kept->args_size = size_of_bytes(args) & 0xffffff;
    append_bytes(&sorter->args, args);
    sorter->groups = WISPI_MAX(sorter->groups, record->group + 1);
}

void drain_sorter(record_sorter *sorter, record_taker *take, void *context)
{
    if (sorter->runs.count) {
        spill(sorter);
        merge_runs(sorter, take, context);
    } else {
        sort_in_memory(sorter);
        EACH (sort_key, key, sorter->keys) {
            const sorted_record *record = WISPI_AT(sorted_record, sorter->records, key->index);
            take(context, record, bytes_in(&sorter->args, record->args, record->args_size));
        }
    }
    free_sorter(sorter);
}

void free_sorter(record_sorter *sorter)
{
    wispi_array_free(&sorter->records);
    wispi_array_free(&sorter->args);
    wispi_array_free(&sorter->keys);
    wispi_array_free(&sorter->spare_keys);
    wispi_array_free(&sorter->runs);
    close_scratch(&sorter->file);
}
