/* Writes the tables of `wisp sql` as DIR/TABLE/host=HOST/TRACE.parquet. Each trace is read alone,
 * so that its ids do not depend on the others, and its files take the place of any that it had. */
#include "base/memory.h"
#include "base/message.h"
#include "base/system.h"
#include "export/export.h"
#include "export/parquet/writer.h"
#include "files/whole_file.h"
#include "format/settings.h"
#include "load/open.h"
#include "load/shrinking.h"
#include "reader/events/flows.h"
#include "reader/index/render.h"
#include "sql/tables.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum { ID_SIZE = 17 };

typedef struct fleet_export {
    const export_request *request;
    char (*ids)[ID_SIZE]; /* By file. */
    void *flows;          /* Of all files together, if there are several and they have any. */

    /* Of the file that is being written. */
    size_t file;
    const trace_filter *filter;
    uint64_t zero; /* The time of day at its time 0. */
} fleet_export;

/* A recording keeps its id when it is packed. An import has none, so it goes by what it holds. */
static void make_id(const wispi_source *source, char id[ID_SIZE])
{
    static unsigned char block[1 << 16];
    uint64_t hash = source->header.id + source->header.taken_ns * !source->is_live;
    for (size_t at = 0, size;
         !source->header.id && (size = source->read(source->context, at, block, sizeof block));
         at += size)
        hash = ((hash ^ hash >> 29) +
                wispi_key(wispi_checksum(block, size / 2), wispi_checksum(block, size))) *
               UINT64_C(0x9e3779b97f4a7c15);
    snprintf(id, ID_SIZE, "%016" PRIx64, hash);
}

static uint64_t time_of_day_at_zero(const wispi_source *source)
{
    uint64_t wall_ns = source->header.wall_ns;
    return wall_ns ? wall_ns - (uint64_t)wispi_time_of_ns(source, wispi_start_ns(source)) : 0;
}

static void need_folder(const char *path)
{
    if (!make_folder(path) && errno != EEXIST)
        fail("cannot make the folder %s: %s", path, strerror(errno));
}

/* Hive's way with a partition's value, which DuckDB and Spark both undo. */
static char *make_place(const fleet_export *fleet, const char *table)
{
    const wispi_file_header *header =
        &WISPI_AT(wispi_source, fleet->filter->trace->sources, 0)->header;
    char host[3 * sizeof header->host + 1] = "unknown", *at = host;
    for (size_t i = 0; i < sizeof header->host && header->host[i]; i++) {
        unsigned char byte = (unsigned char)header->host[i];
        at += snprintf(at, 4, isalnum(byte) || byte > 0x7f || strchr("-_.", byte) ? "%c" : "%%%02X",
                       byte);
    }
    char *of_table = format_text("%s/%s", fleet->request->path, table);
    char *of_host = format_text("%s/host=%s", of_table, host);
    char *path = format_text("%s/%s.parquet", of_host, fleet->ids[fleet->file]);
    need_folder(fleet->request->path);
    need_folder(of_table);
    need_folder(of_host);
    free(of_table);
    free(of_host);
    return path;
}

static parquet_writer *open_table(const fleet_export *fleet, const char *table, whole_file *file)
{
    *file =
        (whole_file){.path = make_place(fleet, table), .privacy = privacy_of(fleet->filter->trace)};
    return open_parquet(whole_file_open(file));
}

/* The last column of every table is the trace's id. */
static void end_row(const fleet_export *fleet, parquet_writer *writer)
{
    put_known(writer, writer->columns + writer->column_count - 1, 0,
              wispi_string_of(fleet->ids[fleet->file], ID_SIZE - 1));
    end_parquet_row(writer);
}

static void close_table(const fleet_export *fleet, parquet_writer *writer, whole_file *file)
{
    close_parquet(writer);
    insist_on_sizes(fleet->filter->trace);
    whole_file_close(file);
    free((char *)file->path);
}

static void put_text(parquet_writer *writer, parquet_column *into, wispi_string text)
{
    put_bits(into, number_in_dictionary(writer, into, text));
}

/* A column that may hold any value is a number, but for an argument's. */
static WISPI_NOINLINE void put_any(parquet_writer *writer, parquet_column *into, const cell *given)
{
    char bytes[64];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    wispi_value value = given->type == CELL_VALUE ? given->value : sql_value(given);
    if (into->kind == OF_REALS && wispi_is_number(value)) {
        put_bits(into, wispi_float(wispi_to_double(value)).as.bits);
    } else if (into->kind == OF_TEXTS && wispi_is_number(value)) {
        wispi_render_value(&text, value);
        put_text(writer, into, wispi_built(&text));
    } else if (into->kind == OF_TEXTS && wispi_is_text(value)) {
        put_text(writer, into, wispi_string_of(value.as.text, value.size));
    } else {
        put_null(into);
    }
}

static inline void put_cell(const fleet_export *fleet, parquet_writer *writer, parquet_column *into,
                            const cell *given)
{
    if (given->type == CELL_EMPTY) {
        put_null(into);
    } else if (into->kind <= OF_FEW_INTEGERS) {
        uint64_t number = given->type == CELL_VALUE ? given->value.as.bits : given->number;
        if (into->kind == OF_WIDE_INTEGERS)
            put_bits(into, number + (given->type == CELL_TIME ? fleet->zero : 0));
        else
            put_known(writer, into, number, wispi_string_of((char *)&number, sizeof number));
    } else if (into->kind == OF_TEXTS && given->type == CELL_TEXT &&
               is_in_trace(fleet->filter->trace, given->text.bytes)) {
        put_known(writer, into, (uintptr_t)given->text.bytes, given->text);
    } else {
        put_any(writer, into, given);
    }
}

static parquet_kind kind_of_column(const sql_table *table, const column *each)
{
    if (each->type != COLUMN_INTEGER)
        return each->type == COLUMN_TEXT || table == &args_table ? OF_TEXTS : OF_REALS;
    return wispi_is_among(wispi_c_string(each->key),
                          "depth,thread_id,is_wait,line,core,from_thread_id,to_thread_id")
               ? OF_FEW_INTEGERS
               : OF_WIDE_INTEGERS;
}

static void write_table(fleet_export *fleet, const sql_table *table)
{
    size_t count = count_columns(table), more = table == &args_table || table == &flows_table;
    bool is_shared = table == &flows_table && fleet->flows;
    cell row[MAX_TABLE_COLUMNS] = {{0}};
    whole_file file;
    parquet_writer *writer = open_table(fleet, table->name, &file);
    for (size_t i = 0; i < count; i++)
        add_parquet_column(writer, table->columns[i].key,
                           kind_of_column(table, table->columns + i));
    if (more)
        add_parquet_column(writer, table == &args_table ? "number" : "from_trace",
                           table == &args_table ? OF_REALS : OF_TEXTS);
    add_parquet_column(writer, "trace", OF_TEXTS);
    void *reader =
        is_shared
            ? fleet->flows
            : open_rows(table, &(row_request){fleet->filter, (1u << count) - 1, INT64_MAX, false});
    if (is_shared)
        choose_flows_into(reader, fleet->file);
    while (reader && table->next(reader, row)) {
        if (more)
            row[count] =
                table == &args_table
                    ? row[count - 1]
                    : WORDS_CELL(fleet->ids[is_shared ? file_of_last_flow(reader) : fleet->file]);
        for (size_t i = 0; i < count + more; i++)
            put_cell(fleet, writer, writer->columns + i, row + i);
        end_row(fleet, writer);
    }
    close_rows(table, is_shared ? NULL : reader);
    close_table(fleet, writer, &file);
}

static void put_pair(const fleet_export *fleet, parquet_writer *writer, wispi_string key,
                     wispi_string value)
{
    put_text(writer, writer->columns, key);
    put_text(writer, writer->columns + 1, value);
    end_row(fleet, writer);
}

/* What tells one trace from another. Processes that say the same thing give one row. */
static void write_info(const fleet_export *fleet)
{
    const wispi_trace *trace = fleet->filter->trace;
    char lost[24];
    wispi_map seen = {0};
    whole_file file;
    parquet_writer *writer = open_table(fleet, "info", &file);
    add_parquet_column(writer, "key", OF_TEXTS);
    add_parquet_column(writer, "value", OF_TEXTS);
    add_parquet_column(writer, "trace", OF_TEXTS);
    snprintf(lost, sizeof lost, "%" PRIu64, wispi_count_losses(trace).events);
    put_pair(fleet, writer, wispi_c_string("file"),
             wispi_c_string(file_of(trace->sources.items)->path));
    put_pair(fleet, writer, wispi_c_string("lost events"), wispi_c_string(lost));
    EACH (wispi_fact, fact, trace->facts)
        if (!(*wispi_map_at(&seen, wispi_key(fact->key, fact->text)))++)
            put_pair(fleet, writer, wispi_trace_string(trace, fact->key),
                     wispi_trace_string(trace, fact->text));
    wispi_map_free(&seen);
    close_table(fleet, writer, &file);
}

static void write_trace(fleet_export *fleet, const trace_filter *filter)
{
    fleet->filter = filter;
    if (!fleet->flows)
        fleet->zero = time_of_day_at_zero(filter->trace->sources.items);
    for (size_t i = 0; i < TABLE_COUNT; i++)
        write_table(fleet, all_tables[i]);
    write_info(fleet);
}

/* Files with arrows between them keep the clock that was fitted to those. */
static void write_one_of_several(fleet_export *fleet, const wispi_source *source)
{
    trace_filter filter = copy_filter(fleet->request->filter);
    work_status status = {.is_quiet = true};
    wispi_trace alone;
    release_filter(&filter);
    open_trace(&alone, &file_of(source)->path, 1, fleet->request->opening, &status);
    fail_on_error(&status);
    if (fleet->flows) {
        WISPI_AT(wispi_source, alone.sources, 0)->zero_ns = source->zero_ns;
        WISPI_AT(wispi_source, alone.sources, 0)->drift = source->drift;
        wispi_time_trace(&alone);
    }
    apply_filter(&filter, &alone);
    write_trace(fleet, &filter);
    if (wispi_count_losses(&alone).damage)
        warn_of_damage(&alone);
    release_filter(&filter);
    close_trace(&alone);
}

void export_parquet(const export_request *request)
{
    const wispi_trace *trace = request->filter->trace;
    const wispi_source *sources = trace->sources.items;
    size_t count = trace->sources.count;
    fleet_export fleet = {
        .request = request, .ids = allocate(count, ID_SIZE), .zero = time_of_day_at_zero(sources)};
    for (size_t i = 0; i < count; i++)
        make_id(sources + i, fleet.ids[i]);
    if (count > 1 && wispi_has_flows(trace))
        fleet.flows =
            open_rows(&flows_table, &(row_request){request->filter, UINT32_MAX, INT64_MAX, true});
    if (count == 1)
        write_trace(&fleet, request->filter);
    for (; count > 1 && fleet.file < count; fleet.file++)
        write_one_of_several(&fleet, sources + fleet.file);
    close_rows(&flows_table, fleet.flows);
    free(fleet.ids);
}
