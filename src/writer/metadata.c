#include "writer/metadata.h"

#include "base/memory.h"
#include "recorder/storage/ring.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

enum { FULL_CHUNK = 128 * 1024, TEXT_LIMIT = 3 * WISP_MAX_TEXT };

static pthread_mutex_t writing = PTHREAD_MUTEX_INITIALIZER;

static void flush(metadata_writer *writer)
{
    wispi_chunk_header *header = writer->chunk.items;
    uint64_t offset;
    if (!writer->chunk.count)
        return;
    *header = (wispi_chunk_header){.magic = WISPI_CHUNK_MAGIC,
                                   .kind = WISPI_CHUNK_NAMES,
                                   .sequence = writer->sequence,
                                   .start = writer->recording ? wispi_read_pair(writer->recording)
                                                              : writer->pair,
                                   .cursor = writer->chunk.count};
    header->check = wispi_chunk_check(header);
    wispi_seal(header, header + 1);
    if (writer->put)
        writer->put(writer->context, header);
    int error = writer->put ? 0
                            : wispi_file_append(&writer->recording->file, header,
                                                (uint32_t)writer->chunk.count,
                                                WISPI_CHUNK_ALIGNMENT, &offset);
    writer->sequence += !error;
    writer->error = writer->error ? writer->error : error;
    wispi_array_free(&writer->chunk);
    writer->chunk = (wispi_array){0};
}

/* A ring keeps its size, so this takes the place of old events. */
static void add_to_ring(metadata_writer *writer, uint32_t kind, uint32_t site,
                        const wispi_value *values, uint32_t count)
{
    wispi_recording *recording = writer->recording;
    if (!recording->owner) {
        wispi_sweep_ring(recording);
        recording->owner = wispi_add_owner(recording, 0);
    }
    if (!writer->error && !wispi_write_name(recording, kind, site, values, count))
        writer->error = EFBIG;
}

static void add(metadata_writer *writer, uint32_t kind, uint32_t site, const wispi_value *values,
                uint32_t count)
{
    wispi_array *chunk = &writer->chunk;
    if (writer->recording && wispi_is_ring(writer->recording)) {
        add_to_ring(writer, kind, site, values, count);
        return;
    }
    if (chunk->count > FULL_CHUNK)
        flush(writer);
    chunk->count = WISPI_MAX(chunk->count, sizeof(wispi_chunk_header));
    wispi_reserve(chunk, chunk->count + wispi_event_bound(values, count, TEXT_LIMIT));
    chunk->count += wispi_encode((unsigned char *)chunk->items + chunk->count, kind, 0, site,
                                 values, count, TEXT_LIMIT);
}

void store_name(metadata_writer *writer, uint32_t kind, uint32_t site, const wispi_value *values,
                uint32_t count)
{
    pthread_mutex_lock(&writing);
    add(writer, kind, site, values, count);
    pthread_mutex_unlock(&writing);
}

int flush_names(metadata_writer *writer)
{
    pthread_mutex_lock(&writing);
    flush(writer);
    int error = writer->error;
    pthread_mutex_unlock(&writing);
    return error;
}

bool has_room_for_stacks(const metadata_writer *writer)
{
    const wispi_recording *recording = writer->recording;
    return !wispi_is_ring(recording) || recording->names_sequence <= recording->segment_count / 4;
}

void store_fact(metadata_writer *writer, const char *key, const char *text)
{
    const uint32_t site = INT32_MAX; /* Beyond any that the sampler gives out. */
    wispi_value of_site[] = {wispi_uint(WISPI_SITE_PROBE), wispi_uint(0),
                             wispi_text(key, strlen(key))};
    wispi_value label[] = {wispi_text(NULL, 0), wispi_text(text, strlen(text))};
    store_name(writer, WISPI_SITE, site, of_site, WISPI_COUNT(of_site));
    store_name(writer, WISPI_INFO, site, label, WISPI_COUNT(label));
    flush_names(writer);
}

void store_escape(metadata_writer *writer, wispi_string program, const char *why)
{
    char *key = format_text(WISPI_ESCAPE_FACT "%.*s", (int)program.size, program.bytes);
    wispi_note_gap(writer->recording->page, WISPI_GAP_ESCAPED);
    store_fact(writer, key, why);
    free(key);
}

void store_result(metadata_writer *writer, uint64_t pid, uint32_t status, int signal)
{
    wispi_sync_point now = wispi_read_pair(writer->recording);
    wispi_value values[] = {wispi_uint(now.tick), wispi_uint(now.ns), wispi_uint(pid),
                            wispi_int(status), wispi_int(signal)};
    store_name(writer, WISPI_RESULT, 0, values, WISPI_COUNT(values));
    flush_names(writer);
}

static wispi_value text_of(const wispi_trace *trace, uint32_t string)
{
    wispi_string text = wispi_trace_string(trace, string);
    return wispi_text(text.bytes, text.size);
}

/* Gives the site's id in the file, and stores it first if it has none. */
static uint32_t store_site(metadata_writer *writer, const wispi_trace *trace, wispi_map *ids,
                           uint32_t number)
{
    uint32_t *id = wispi_map_at(ids, number);
    if (!*id) {
        const wispi_site_info *site = wispi_site_at(trace, number);
        wispi_value values[] = {wispi_uint(site->flags), wispi_uint(site->line),
                                text_of(trace, site->name), text_of(trace, site->file),
                                text_of(trace, site->category)};
        add(writer, WISPI_SITE, *id = (uint32_t)ids->count, values, WISPI_COUNT(values));
    }
    return *id;
}

static void store_place(metadata_writer *writer, const wispi_trace *trace, wispi_map *ids,
                        const wispi_place *place)
{
    const uint32_t *frames = WISPI_AT(uint32_t, trace->frames, place->first_frame);
    wispi_value values[1 + WISPI_MAX_INLINED] = {wispi_uint(place->address)};
    uint32_t module = store_site(writer, trace, ids, place->module);
    for (uint32_t i = 0; i < place->frame_count; i++)
        values[1 + i] = wispi_uint(store_site(writer, trace, ids, frames[i]));
    add(writer, WISPI_PLACE, module, values, 1 + place->frame_count);
}

void store_symbols(metadata_writer *writer, const wispi_trace *trace, const wispi_array *sites)
{
    wispi_map ids = {0};
    EACH (uint32_t, number, *sites) {
        const wispi_site_info *site = wispi_site_at(trace, *number);
        wispi_value values[] = {wispi_uint(site->address), wispi_uint(site->line),
                                text_of(trace, site->name), text_of(trace, site->file)};
        add(writer, WISPI_SYMBOL, store_site(writer, trace, &ids, site->module), values,
            WISPI_COUNT(values));
    }
    EACH (wispi_place, place, trace->places)
        if (place->is_unstored)
            store_place(writer, trace, &ids, place);
    flush(writer);
    wispi_map_free(&ids);
}
