/* What the tool adds to a trace: names chunks of process 0, which is no traced process. */
#ifndef WRITER_METADATA_H
#define WRITER_METADATA_H

#include "reader/index/trace.h"
#include "recorder/storage/recording.h"

typedef struct metadata_writer {
    wispi_recording *recording; /* Or else: */
    void (*put)(void *context, wispi_chunk_header *chunk);
    void *context;
    wispi_sync_point pair; /* Any that belongs to that file. */

    wispi_array chunk; /* Bytes. */
    uint64_t sequence;
    int error; /* Of the first write that failed. */
} metadata_writer;

/* Two threads may use these six at once. */
void store_name(metadata_writer *writer, uint32_t kind, uint32_t site, const wispi_value *values,
                uint32_t count);
/* Returns the writer's error. */
int flush_names(metadata_writer *writer);
/* A ring never overwrites names, and must keep room for the functions' names at the end. */
bool has_room_for_stacks(const metadata_writer *writer);
void store_fact(metadata_writer *writer, const char *key, const char *text);
/* Says that something ran without being recorded. `why` follows "it". */
void store_escape(metadata_writer *writer, wispi_string program, const char *why);
void store_result(metadata_writer *writer, uint64_t pid, uint32_t status, int signal);

/* Stores the names of these functions: sites, as name_functions gives them. It also stores the
 * places that were named with them. */
void store_symbols(metadata_writer *writer, const wispi_trace *trace, const wispi_array *sites);

#endif
