/* Sorts any number of records by group, time and order. What does not fit in memory goes to a
 * temporary file, as sorted runs that are merged at the end. All zeros is an empty sorter. */
#ifndef IMPORT_SORTER_H
#define IMPORT_SORTER_H

#include "import/bytes.h"
#include "import/scratch.h"

typedef struct sorted_record {
    int64_t time, end;
    uint64_t order; /* The place of its event in the file. */
    uint64_t extra; /* By kind. */
    uint32_t group, site;
    uint32_t args; /* Where the holder of the record keeps them. */
    uint32_t args_size : 24;
    uint32_t kind : 8; /* Zero is a place that is not filled. */
} sorted_record;

typedef struct record_sorter {
    size_t run_records;  /* Zero is the usual number. */
    wispi_array records; /* sorted_record */
    wispi_array args;
    wispi_array keys, spare_keys;
    uint32_t groups;
    uint64_t spilled; /* The places before those in memory. */
    scratch_file file;
    wispi_array runs;
} record_sorter;

/* `args` lasts for the call. */
typedef void record_taker(void *context, const sorted_record *record, wispi_bytes args);

/* Input that is in order stays so if a record that is not yet complete keeps its place. */
uint64_t keep_place(record_sorter *sorter);
void fill_place(record_sorter *sorter, uint64_t place, const sorted_record *record,
                wispi_bytes args);

static inline void add_record(record_sorter *sorter, const sorted_record *record, wispi_bytes args)
{
    fill_place(sorter, keep_place(sorter), record, args);
}

/* Gives every record in order, and frees the sorter. */
void drain_sorter(record_sorter *sorter, record_taker *take, void *context);
void free_sorter(record_sorter *sorter);

#endif
