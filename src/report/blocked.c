#include "report/blocked.h"

#include "base/memory.h"
#include "base/units.h"
#include "load/open.h"
#include "model/sched/wait_ranking.h"
#include "query/stacks.h"
#include "report/common.h"
#include "report/samples.h"

enum { WORST_WAITS = 3, TOTAL_COLUMN = 4 };

static const column wait_columns[] = {{"function", "Function", true, 0},
                                      {"file", NULL, false, 0},
                                      {"line", NULL, false, 0},
                                      {"syscall", "Call", true, 0},
                                      [TOTAL_COLUMN] = {"total_ns", "Blocked", false, 0},
                                      {"threads", "Threads", false, 2},
                                      {"target", "Target", true, 0},
                                      {"callers", "Called by", true, 1},
                                      {"idle", NULL, false, 0}};

static void add_callers(wispi_builder *out, const wispi_trace *trace, const wait_row *row)
{
    wispi_array frames = {0};
    size_t left = 0;
    list_frames(trace, row->stack, &frames);
    EACH (uint32_t, frame, frames) {
        wispi_string name = wispi_trace_string(trace, wispi_site_at(trace, *frame)->name);
        if (left && !is_runtime_frame(trace, *frame) &&
            !wispi_same(name, wispi_c_string("_start"))) {
            wispi_add(out, out->size ? " < " : "");
            wispi_add_bytes(out, name.bytes, name.size);
            if (!--left)
                break;
        } else if (*frame == row->frame) {
            left = CALLERS_OF_WAIT;
        }
    }
    wispi_array_free(&frames);
}

static cell text_or_nothing(wispi_string text)
{
    return text.size ? TEXT_CELL(text) : NO_CELL;
}

static void put_wait(output *out, const wispi_trace *trace, const wait_ranking *all,
                     const wait_row *row)
{
    char caller_bytes[1024], target_bytes[48];
    wispi_builder callers = wispi_build(caller_bytes, sizeof caller_bytes),
                  targets = wispi_build(target_bytes, sizeof target_bytes);
    wispi_string call = wispi_string_at(&all->texts, row->call);
    add_callers(&callers, trace, row);
    add_count(&targets, row->targets);
    wispi_add(&targets, " different ones");
    put_row(out,
            (cell[]){FRAME_CELLS(trace, row->frame),
                     call.size ? TEXT_CELL(call) : WORDS_CELL("(page fault or stop)"),
                     DURATION_CELL(row->ns), COUNT_CELL(row->threads),
                     text_or_nothing(row->targets > 1 ? wispi_built(&targets)
                                                      : wispi_string_at(&all->texts, row->target)),
                     text_or_nothing(wispi_built(&callers)),
                     FLAG_CELL(row->verdict != WAIT_HOLDS_UP)});
}

/* Returns how many rows were left out. */
static size_t put_waits(output *out, const wispi_trace *trace, const wait_ranking *all,
                        bool is_idle, size_t top)
{
    size_t count = 0;
    EACH (wait_row, row, all->rows)
        if ((row->verdict != WAIT_HOLDS_UP) == is_idle && (++count <= top || !top))
            put_wait(out, trace, all, row);
    return top ? count - WISPI_MIN(top, count) : 0;
}

const char *why_no_waits(const trace_filter *filter)
{
    if (!filter->trace->tasks.count)
        return "The trace has no waits; `wisp record --sample` records them.";
    return is_filtering(filter) ? "No wait matches the filters." : "No thread was seen blocked.";
}

void report_blocked(output *out, const trace_filter *filter, size_t top)
{
    const wispi_trace *trace = filter->trace;
    wait_ranking all = rank_waits(filter);
    const wait_row *first = all.rows.count ? all.rows.items : NULL;
    column idle_columns[WISPI_COUNT(wait_columns)];
    memcpy(idle_columns, wait_columns, sizeof idle_columns);
    idle_columns[TOTAL_COLUMN].title = "Idle";
    warn_of_damage(trace);
    put_losses(out, trace);
    put_fact(out, "duration_ns", NULL, DURATION_CELL(trace->end));
    if (first && first->verdict != WAIT_HOLDS_UP)
        put_sentence(out, false,
                     wispi_c_string("No thread seems to have been held up in its work."));
    begin_table(out, "blocked", wait_columns, WISPI_COUNT(wait_columns));
    size_t left_out = put_waits(out, trace, &all, false, top);
    if (out->format == AS_TEXT && first && first[all.rows.count - 1].verdict != WAIT_HOLDS_UP) {
        end_table(out);
        put_sentence(out, false, wispi_c_string("These seem to be waiting for work:"));
        begin_table(out, "blocked", idle_columns, WISPI_COUNT(idle_columns));
    }
    left_out += put_waits(out, trace, &all, true, top);
    end_table(out);
    put_rows_left_out(out, left_out, "--top 0");
    put_sentence(out, false,
                 wispi_c_string(first ? "Times are added over threads. `wisp tree --profile "
                                        "blocked` has the whole stacks."
                                      : why_no_waits(filter)));
    put_refusal(out, trace);
    free_wait_ranking(&all);
}

void put_worst_waits(output *out, const trace_filter *filter, uint64_t sampled_ns)
{
    if (out->format != AS_TEXT)
        return;
    wait_ranking all = rank_waits(filter);
    uint64_t held_ns = 0;
    EACH (wait_row, row, all.rows)
        held_ns += row->verdict == WAIT_HOLDS_UP ? row->ns : 0;
    if (held_ns > sampled_ns / 10 && held_ns > (uint64_t)filter->trace->end / 50) {
        char bytes[160];
        wispi_builder text = wispi_build(bytes, sizeof bytes);
        wispi_add(&text, "Threads were also held up for ");
        add_duration(&text, held_ns);
        wispi_add(&text, ", most of all here. `wisp report --blocked` has every wait.");
        put_sentence(out, false, wispi_built(&text));
        begin_table(out, "blocked", wait_columns, WISPI_COUNT(wait_columns));
        put_waits(out, filter->trace, &all, false, WORST_WAITS);
        end_table(out);
    }
    free_wait_ranking(&all);
}
