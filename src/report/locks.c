#include "report/locks.h"

#include "base/memory.h"
#include "base/units.h"
#include "load/open.h"
#include "model/sched/lock_waits.h"
#include "reader/index/render.h"
#include "report/common.h"

#include <inttypes.h>

enum { FIRST_FEW = 10 };

static const column columns[] = {
    {"kind", "Kind", true, 0},
    {"name", "Lock", true, 0},
    {.key = "address"},
    {.key = "pid"},
    {"waits", "Waits", false, 2},
    {"total_ns", "Total", false, 0},
    {"max_ns", "Max", false, 4},
    {NULL, "Mostly waited for in", true, 0},
    {.key = "function"},
    {.key = "file"},
    {.key = "line"},
    {NULL, "Held or woken in", true, 1},
    {"waker_thread", "By", true, 3},
    {.key = "waker_tid"},
    {.key = "waker_function"},
    {.key = "waker_file"},
    {.key = "waker_line"},
    {.key = "max_end_ns"},
    {.key = "max_thread_id"},
};

static void put_lock(output *out, const wispi_trace *trace, const contended_lock *lock)
{
    const wispi_track_info *waker = lock->waker ? wispi_track_at(trace, lock->waker - 1) : NULL;
    char address_bytes[24], waiter_bytes[WISPI_MAX_RENDERED], waker_bytes[WISPI_MAX_RENDERED];
    wispi_builder address = wispi_build(address_bytes, sizeof address_bytes);
    wispi_builder waited_in = wispi_build(waiter_bytes, sizeof waiter_bytes);
    wispi_builder woken_in = wispi_build(waker_bytes, sizeof waker_bytes);
    add_formatted(&address, "0x%" PRIx64, lock->id.key);
    add_frame_and_place(&waited_in, trace, lock->frame);
    add_frame_and_place(&woken_in, trace, lock->waker_frame);
    cell known = lock->id.key ? TEXT_CELL(wispi_built(&address)) : NO_CELL;
    put_row(out,
            (cell[]){string_cell(trace, lock->id.kind),
                     lock->symbol ? string_cell(trace, lock->symbol) : known, known,
                     VALUE_CELL(wispi_uint(wispi_process_at(trace, lock->id.process)->pid)),
                     COUNT_CELL(lock->waits), DURATION_CELL(lock->total), DURATION_CELL(lock->max),
                     TEXT_CELL(wispi_built(&waited_in)), FRAME_CELLS(trace, lock->frame),
                     TEXT_CELL(wispi_built(&woken_in)), string_cell(trace, waker ? waker->name : 0),
                     waker && waker->tid ? VALUE_CELL(wispi_uint(waker->tid)) : NO_CELL,
                     FRAME_CELLS(trace, lock->waker_frame), TIME_CELL(lock->max_end),
                     COUNT_CELL(lock->max_track + 1)});
}

static void put_locks(output *out, const wispi_trace *trace, const wispi_array *locks, size_t top,
                      const char *way_to_all)
{
    size_t shown = top ? WISPI_MIN(top, locks->count) : locks->count;
    begin_table(out, "locks", columns, WISPI_COUNT(columns));
    for (size_t i = 0; i < shown; i++)
        put_lock(out, trace, WISPI_AT(contended_lock, *locks, i));
    end_table(out);
    put_rows_left_out(out, locks->count - shown, way_to_all);
}

static void put_waiters(output *out, const wispi_trace *trace, const wispi_array *locks, size_t top)
{
    static const column waiter_columns[] = {{.key = "lock"},     THREAD_COLUMNS(NULL),
                                            {.key = "total_ns"}, {.key = "function"},
                                            {.key = "file"},     {.key = "line"}};
    begin_table(out, "waiters", waiter_columns, WISPI_COUNT(waiter_columns));
    for (size_t i = 0; i < locks->count && (!top || i < top); i++) {
        EACH (lock_waiter, waiter, WISPI_AT(contended_lock, *locks, i)->waiters) {
            const wispi_track_info *track = wispi_track_at(trace, waiter->track);
            put_row(out, (cell[]){COUNT_CELL(i), THREAD_CELLS(trace, track),
                                  DURATION_CELL(waiter->total), FRAME_CELLS(trace, waiter->frame)});
        }
    }
    end_table(out);
}

void put_worst_locks(output *out, const trace_filter *filter)
{
    if (out->format == AS_CSV || !has_lock_waits(filter->trace))
        return;
    wispi_array locks = find_contended_locks(filter);
    put_locks(out, filter->trace, &locks, out->format == AS_TEXT ? FIRST_FEW : 0, "--locks");
    free_locks(&locks);
}

static const char *why_no_locks(const trace_filter *filter)
{
    if (has_lock_waits(filter->trace) && is_filtering(filter))
        return "No wait for a lock matches the filters.";
    return find_fact(filter->trace, WISPI_THREAD_TIMES_FACT)
               ? "No thread waited for a lock."
               : "The trace has no waits for locks; `wisp record --locks` records them.";
}

void report_locks(output *out, const trace_filter *filter, size_t top)
{
    wispi_array locks = find_contended_locks(filter);
    warn_of_damage(filter->trace);
    put_losses(out, filter->trace);
    put_locks(out, filter->trace, &locks, top, "--top 0");
    if (out->format == AS_JSON)
        put_waiters(out, filter->trace, &locks, top);
    if (!locks.count)
        put_sentence(out, false, wispi_c_string(why_no_locks(filter)));
    free_locks(&locks);
}
