/* What the stages of a timeline's import share.
 *
 *   json.c    the text, to events; perfetto/ and ninja.c give the same events
 *   events.c  events to records; edges.c makes one of each B and its E, links.c those with ids
 *   sorter.c  the records by thread and time
 *   lanes.c   records to nested begins and ends, which chunks.c writes */
#ifndef IMPORT_IMPORTER_H
#define IMPORT_IMPORTER_H

#include "import/import.h"
#include "import/numbers.h"
#include "import/sorter.h"

#define NEVER_ENDS INT64_MAX

enum { MAX_THREADS = 1 << 18, MAX_SEARCHED = 512 /* As deep as Perfetto's stacks go. */ };

/* Kinds of record, beside the format's kinds of event. For a WISPI_BEGIN, `extra` is the order of
 * its E. For async spans and flows, it is the id, and for a frame its number. */
enum { COMPLETE_SPAN = 64 };

/* A pid or tid: a number, or else a string. */
typedef struct given_id {
    uint64_t number, name;
} given_id;

typedef struct json_event {
    char phase;
    bool has_time, has_duration, has_bad_duration, has_tid, has_id, has_local_id;
    bool binds_around, has_bind_id, flows_in, flows_out;
    uint32_t name, category; /* Strings. */
    uint32_t arg_count;
    exact_time time, duration;
    given_id pid, tid;
    uint64_t id, bind_id;
} json_event;

enum { RECENT_STRING_BITS = 11 };

typedef struct short_string {
    uint64_t first, last;
    uint32_t size, number;
} short_string;

typedef struct imported_site {
    uint32_t name, category, flags;
} imported_site;

typedef struct imported_process {
    given_id pid;
    uint32_t name;
    int64_t order;
} imported_process;

typedef struct imported_thread {
    given_id pid, tid;
    uint32_t process, name;
    int64_t order;
    bool has_order;
    wispi_array open, open_args; /* Its Bs that have had no E. */
    size_t live_args;            /* The bytes of those that are in use. */
    int64_t last_edge;           /* The time of its last B or E. */
    int64_t last_start, last_end;
    bool starts_fall, ends_fall; /* Of its Xs, in the file's order. */
} imported_thread;

typedef struct importer {
    const import_request *request;
    uint64_t skipped[SKIPPED_KINDS];
    uint64_t wall_ns, lost, cut_at; /* Zero unless the file gives them, or is cut. */
    uint64_t order;
    int64_t first_time, last_time;
    bool sorts_edges;        /* Bs and Es are sorted before they are paired. */
    bool has_unsorted_edges; /* They were not, and should have been. */
    wispi_array args;        /* Of the event that is being read: a key's site and a value each. */
    wispi_array joined_args;
    sorted_record header; /* Clang's last. Its kind is set until it ends. */
    wispi_array header_args;
    char id_text[64];
    record_sorter records, edges, links;

    wispi_strings strings;  /* The first is empty. */
    wispi_array sites;      /* imported_site, from 1. */
    wispi_array last_sites; /* uint32_t, by name. */
    wispi_map site_numbers;
    wispi_strings process_ids, thread_ids;
    wispi_array processes, threads;
    uint32_t recent_threads[64];
    short_string recent_strings[1 << RECENT_STRING_BITS];
} importer;

/* ---- The readers. Each is false if the file is no trace, and may stop early once
 * `has_unsorted_edges` is set. ---- */

bool read_json(importer *import);
bool read_perfetto(importer *import);
bool read_ninja_log(importer *import);

/* ---- names.c ---- */

uint32_t import_string(importer *import, wispi_string text);
uint32_t import_site(importer *import, uint32_t name, uint32_t category);
uint32_t import_thread(importer *import, const json_event *event);

static inline const imported_site *imported_site_at(const importer *import, uint32_t site)
{
    return WISPI_AT(const imported_site, import->sites, site - 1);
}

static inline imported_thread *imported_thread_at(const importer *import, size_t thread)
{
    return WISPI_AT(imported_thread, import->threads, thread);
}

/* Can an end with the second site close a span with the first? What it leaves out matches all. */
static inline bool sites_agree(const importer *import, uint32_t begin, uint32_t end)
{
    const imported_site *a = imported_site_at(import, begin), *b = imported_site_at(import, end);
    return (!a->name || !b->name || a->name == b->name) &&
           (!a->category || !b->category || a->category == b->category);
}

/* ---- events.c ---- */

void add_event_arg(importer *import, json_event *event, wispi_string key, wispi_value value);
void import_event(importer *import, const json_event *event);
void finish_events(importer *import);

/* WISPI_NOTHING if there is none. */
wispi_value find_event_arg(const importer *import, wispi_bytes args, const char *key);
void add_with_value(importer *import, const sorted_record *record, wispi_value value);

static inline bool take_event_arg(wispi_bytes *args, uint32_t *site, wispi_value *value)
{
    uint64_t number;
    if (args->at == args->end || !wispi_take_varint(args, &number))
        return false;
    *site = (uint32_t)number;
    *value = wispi_take_value(args);
    return true;
}

/* ---- edges.c ---- */

void add_edge(importer *import, const sorted_record *edge, wispi_bytes args);
/* The spans that have had no E stay open. */
void finish_edges(importer *import);

/* ---- links.c ---- */

/* `record` has the event's time, order, thread and site. */
void add_async(importer *import, const json_event *event, sorted_record record, wispi_bytes args);
void add_flow(importer *import, const json_event *event, sorted_record record);
void add_bound_flows(importer *import, const json_event *event, sorted_record record);
/* A step in a chain of all that have this id. It belongs to the span that is open then. */
void add_chained_flow(importer *import, const json_event *event, uint64_t id, bool is_last);
void finish_links(importer *import);

/* ---- lanes.c ---- */

void write_records(importer *import, scratch_file *out);

#endif
