/* What the parts of the trace server share. Times are nanoseconds from the start of the trace. */
#ifndef TSP_TSP_H
#define TSP_TSP_H

/* Only Linux tells here whose a connection is. */
#if HAVE_CIVETWEB && HAVE_YAJL && defined(__linux__)
#define CAN_SERVE_TSP 1
#endif

#include "base/memory.h"
#include "serve/hits.h"

#ifdef CAN_SERVE_TSP

#include "serve/http.h"

#include <regex.h>
#include <yajl/yajl_tree.h>

enum { UUID_SIZE = 37, MAX_TIMES = MAX_CELLS / 2 };

typedef enum {
    FLAME_CHART,
    THREAD_STATES,
    COUNTERS,
    HISTOGRAM,
    STATISTICS,
    EVENTS,
    OUTPUT_COUNT
} output_kind;

/* A line of a chart. Its id is its place in its tree. */
typedef struct tree_entry {
    int64_t parent;
    wispi_string label;
    const zoom_row *row; /* NULL for a heading. */
    uint32_t depth;
} tree_entry;

/* One or more files, opened as one trace. It never changes. */
typedef struct experiment {
    char uuid[UUID_SIZE], *name;
    wispi_array traces; /* known_trace */
    view_session session;
    wispi_array trees[COUNTERS + 1]; /* tree_entry */
    uint32_t *track_entries;         /* By track: its heading in the flame chart, or zero. */
    size_t users;
} experiment;

typedef struct tsp_call {
    api_call *api;
    const wispi_array *folders;
    const char *id; /* The first in the path. */
    experiment *opened;
    output_kind output;
    yajl_val parameters;
    int code; /* Of the answer, if there is an error. */
} tsp_call;

#define PUT_JSON(call, pattern, ...) fill_json((call)->api->out, pattern, (cell[]){__VA_ARGS__})
#define INTEGER_CELL(number) VALUE_CELL(wispi_int(number))

static inline void put_json(const tsp_call *call, const char *pattern)
{
    fill_json(call->api->out, pattern, NULL);
}

/* Comes before each item of a list or an object. */
static inline void put_comma(const tsp_call *call)
{
    const wispi_array *json = call->api->out->memory;
    char last = *WISPI_AT(char, *json, json->count - 1);
    put_json(call, last == '[' || last == '{' ? "" : ",");
}

/* ---- requests.c. What is missing or wrong sets the error. ---- */

/* Returns NULL if the object lacks the key, or is none. */
yajl_val member_of(yajl_val object, const char *key);
int64_t integer_in(const tsp_call *call, yajl_val value, const char *name);
/* The array's items, if it is one. */
size_t count_items(yajl_val array);

typedef struct requested_times {
    wispi_range given, range; /* The second lies within the times that a trace can have. */
    size_t count;
    unsigned level;
} requested_times;

requested_times times_of(const tsp_call *call);
/* Returns the entry with the id that the value is, or NULL. */
const tree_entry *entry_with(const tsp_call *call, yajl_val id);
int64_t id_of_entry(const tsp_call *call, const tree_entry *entry);

/* ---- peer.c ---- */

/* Is the socket at the other end of this loopback connection still open, and the same user's? */
bool is_own_user(int own_port, int client_port);

/* ---- experiments.c ---- */

/* NULL if there is none. Give it back. */
experiment *use_experiment(const char *uuid);
void give_back_experiment(experiment *opened);
/* Opens the call's experiment anew, with a new index. */
void mend_experiment(tsp_call *call);

/* ---- trees.c ---- */

void list_entries(experiment *opened);
void free_entries(experiment *opened);

/* ---- items.c ---- */

/* The result may point into `scratch`. */
wispi_string name_of_item(const wispi_trace *trace, const zoom_row *row, const item_set *set,
                          const zoom_item *item, wispi_builder *scratch);
/* Fills an array of named_value with a span's arguments and work. */
void list_contents(const wispi_trace *trace, const item_set *set, const zoom_item *item,
                   wispi_array *pairs);
/* Takes the part of Java's syntax that POSIX shares, and \d. Free it unless there is an error. */
bool compile_pattern(const tsp_call *call, regex_t *pattern, yajl_val text);
bool has_match(const regex_t *pattern, wispi_string text);

/* ---- event_order.c ---- */

/* One of the events that the table lists and the histogram counts. */
typedef struct listed_event {
    const zoom_row *row;
    zoom_item item;
    uint32_t leaf, place;
} listed_event;

static inline bool is_listed(const zoom_row *row)
{
    return row->kind <= ROW_SAMPLES || row->kind == ROW_FRAMES || row->kind == ROW_COUNTER;
}

uint64_t count_events(const zoom_index *index);
/* Returns an array of zoom_leaf. */
wispi_array list_event_leaves(const zoom_index *index);
int in_event_order(const void *first, const void *second);

/* The events that begin in some range, in order. Zero it. */
typedef struct event_window {
    uint64_t before;    /* How many begin earlier. */
    wispi_array events; /* listed_event */
    item_set texts;
} event_window;

void read_window(api_call *api, const wispi_array *leaves, wispi_range starts,
                 event_window *window);
/* Returns a range in which all of those events begin, and few others. */
wispi_range starts_of_events(const wispi_array *leaves, uint64_t first, uint64_t count);
void free_window(event_window *window);

/* ---- The routes ---- */

typedef void tsp_answer(tsp_call *call);

tsp_answer list_traces, post_trace, get_trace, delete_trace, list_experiments, post_experiment,
    get_experiment, delete_experiment;
/* These give only the model. */
tsp_answer answer_tree, answer_styles, answer_states, answer_tooltip, answer_arrows,
    answer_categories, answer_annotations, answer_series, answer_statistics, answer_columns,
    answer_lines;

#endif
#endif
