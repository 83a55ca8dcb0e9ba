#include "sql/tables.h"

typedef struct thread_reader {
    const wispi_trace *trace;
    size_t next;
} thread_reader;

static void open_threads(void *state, const sql_table *table, const row_request *request)
{
    (void)table;
    ((thread_reader *)state)->trace = request->filter->trace;
}

static bool next_thread(void *state, cell *row)
{
    thread_reader *reader = state;
    const wispi_trace *trace = reader->trace;
    while (reader->next < trace->tracks.count && wispi_track_at(trace, reader->next)->hidden)
        reader->next++;
    if (reader->next == trace->tracks.count)
        return false;
    const wispi_track_info *track = wispi_track_at(trace, reader->next++);
    const wispi_process_info *process = wispi_process_at(trace, track->process);
    const char *kind = track->is_thread ? "thread" : track->is_fiber ? "fiber" : "track";
    FILL_ROW(row, NUMBER_CELL(reader->next), trace_string_cell(trace, track->name),
             WORDS_CELL(kind), known_cell(track->tid), known_cell(process->pid),
             trace_string_cell(trace, process->program));
    return true;
}

const sql_table threads_table = {.name = "threads",
                                 .meaning = "a thread, a fiber or another track",
                                 .columns = {INTEGER_COLUMN("id"), TEXT_COLUMN("name"),
                                             TEXT_COLUMN("kind"), INTEGER_COLUMN("tid"),
                                             INTEGER_COLUMN("pid"), TEXT_COLUMN("program")},
                                 .reader_size = sizeof(thread_reader),
                                 .open = open_threads,
                                 .next = next_thread};
