/* Cells and sentences that several analyses give alike. */
#ifndef REPORT_COMMON_H
#define REPORT_COMMON_H

#include "load/facts.h"
#include "query/filter.h"
#include "query/schedule.h"
#include "query/track_order.h"
#include "table/table.h"

/* Empty for the empty string. */
cell string_cell(const wispi_trace *trace, uint32_t string);
cell line_cell(const wispi_site_info *site);

/* The file's name without its folder, and the line. */
void add_place(wispi_builder *out, const wispi_trace *trace, const wispi_site_info *site);

/* A frame of zero gives nothing. */
void add_frame_and_place(wispi_builder *out, const wispi_trace *trace, uint32_t frame);
cell frame_name_cell(const wispi_trace *trace, uint32_t frame);
/* Three cells: its function, file and line. */
#define FRAME_CELLS(trace, frame)                                                                  \
    frame_name_cell(trace, frame), string_cell(trace, wispi_site_at(trace, frame)->file),          \
        line_cell(wispi_site_at(trace, frame))

/* Three cells, for THREAD_COLUMNS. */
#define THREAD_COLUMNS(tid_title)                                                                  \
    {"thread", "Thread", true, 0}, {"pid", NULL, false, 0},                                        \
    {                                                                                              \
        "tid", tid_title, false, 6                                                                 \
    }
#define THREAD_CELLS(trace, track)                                                                 \
    TEXT_CELL(wispi_trace_string(trace, (track)->name)),                                           \
        VALUE_CELL(wispi_uint(wispi_process_at(trace, (track)->process)->pid)),                    \
        (track)->tid ? VALUE_CELL(wispi_uint((track)->tid)) : NO_CELL

/* Tells apart the first threads of several processes, which are all "main". */
#define PROGRAM_COLUMN                                                                             \
    {                                                                                              \
        "program", "Program", true, 4                                                              \
    }
#define PROGRAM_CELL(trace, track)                                                                 \
    string_cell(trace, wispi_process_at(trace, (track)->process)->program)

/* The same column, which text has only if there are several. */
column program_column(const wispi_trace *trace);

/* Three cells, with heads that say which calls they cover. */
#define TIMES_COLUMNS                                                                              \
    {"count", "Calls", false, 0}, {"total_ns", "Total(all)", false, 0},                            \
    {                                                                                              \
        "self_ns", "Self(all)", false, 0                                                           \
    }

/* Returns the fact that names the perf event that the samples count, or NULL if they stand for
 * time. */
const wispi_fact *counted_event(const wispi_trace *trace);
/* Makes TIMES_COLUMNS those of samples, whose amounts may be counts. A profile may not tell how
 * many samples it has. */
void retitle_for_samples(column *times, bool is_count, bool has_samples);
/* Where the budget took probes away, a caller's Self includes those calls, and is only a bound.
 * This says so in a fact, and in the titles of the columns that show Self. */
void mark_self_if_bound(output *out, const wispi_trace *trace, column *columns, size_t count);
/* Empty for a profile with no timeline. */
cell length_cell(const wispi_trace *trace);

static inline cell time_or_count(uint64_t amount, bool is_count)
{
    return is_count ? COUNT_CELL(amount) : DURATION_CELL(amount);
}

/* Six cells, which divide time by what its thread did. Without switches, call hide_core_columns. */
#define CORE_COLUMNS                                                                               \
    {NULL, "Running", false, 2}, {NULL, "Preempted", false, 2}, {NULL, "Blocked", false, 2},       \
        {.key = "preempted_ns"}, {.key = "blocked_ns"},                                            \
    {                                                                                              \
        .key = "running_ns"                                                                        \
    }
enum { CORE_COLUMN_COUNT = 6 };
/* Keeps only running_ns. */
void hide_core_columns(column *first);
/* `awake` is the time less that suspended. */
void fill_core_cells(cell *cells, uint64_t awake, off_core_time off, bool is_on_threads);

cell mean_cell(uint64_t ns, uint64_t count);
cell share_cell(uint64_t part, uint64_t whole);

/* Past a depth that would fill the screen, the depth is given as a number. */
void add_indent(wispi_builder *out, size_t depth);

/* Says nothing if the count is zero. */
void put_rows_left_out(output *out, size_t count, const char *way_to_all);

/* If the function has only its module and offset for a name, says how to get its real one. */
void put_naming_advice(output *out, wispi_string function);

/* Says why there are no rows. */
const char *why_no_spans(const trace_filter *filter);
void put_no_spans(output *out, const trace_filter *filter);

/* Fills an array of named_value with a span's arguments or its work. */
void list_details(const wispi_trace *trace, wispi_bytes details, uint32_t kind, wispi_array *pairs);

/* Once the events have been read: "lost" and "damaged", and in text a sentence if any was lost. */
void put_losses(output *out, const wispi_trace *trace);

#endif
