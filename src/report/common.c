#include "report/common.h"

#include "base/memory.h"
#include "base/terminal.h"
#include "base/units.h"
#include "format/settings.h"
#include "load/gaps.h"
#include "load/open.h"
#include "report/heap.h"
#include "report/samples.h"

cell string_cell(const wispi_trace *trace, uint32_t string)
{
    return string ? TEXT_CELL(wispi_trace_string(trace, string)) : NO_CELL;
}

cell line_cell(const wispi_site_info *site)
{
    return site->line ? VALUE_CELL(wispi_uint(site->line)) : NO_CELL;
}

void add_place(wispi_builder *out, const wispi_trace *trace, const wispi_site_info *site)
{
    wispi_string file = wispi_file_name(wispi_trace_string(trace, site->file));
    wispi_add_bytes(out, file.bytes, file.size);
    if (site->line)
        add_formatted(out, ":%u", site->line);
}

void add_frame_and_place(wispi_builder *out, const wispi_trace *trace, uint32_t frame)
{
    const wispi_site_info *site = wispi_site_at(trace, frame);
    wispi_string name = wispi_trace_string(trace, frame ? site->name : 0);
    wispi_add_bytes(out, name.bytes, name.size);
    if (site->file) {
        wispi_add(out, " at ");
        add_place(out, trace, site);
    }
}

cell frame_name_cell(const wispi_trace *trace, uint32_t frame)
{
    return string_cell(trace, frame ? wispi_site_at(trace, frame)->name : 0);
}

column program_column(const wispi_trace *trace)
{
    return (column){"program", has_several_programs(trace) ? "Program" : NULL, true, 0};
}

const wispi_fact *counted_event(const wispi_trace *trace)
{
    return trace->tasks.count ? find_fact(trace, WISPI_EVENT_FACT) : NULL;
}

void retitle_for_samples(column *times, bool is_count, bool has_samples)
{
    times[0] = (column){"count", has_samples ? "Samples(self)" : NULL, false, 3};
    times[1] = (column){is_count ? "total_events" : "total_ns", "Total", false, 0};
    times[2] = (column){is_count ? "self_events" : "self_ns", "Self", false, 0};
}

void mark_self_if_bound(output *out, const wispi_trace *trace, column *columns, size_t count)
{
    static const char *const titles[][2] = {{"Self", "Self at most"},
                                            {"Self%", "At most%"},
                                            {"Self(all)", "Self(all) at most"},
                                            {"Self/call", "At most/call"}};
    if (!trace->removed_probes.count)
        return;
    put_fact(out, "self_is_upper_bound", NULL, FLAG_CELL(true));
    for (column *each = columns; each < columns + count; each++)
        for (size_t i = 0; each->title && i < WISPI_COUNT(titles); i++)
            if (!strcmp(each->title, titles[i][0]))
                each->title = titles[i][1];
}

cell length_cell(const wispi_trace *trace)
{
    return has_timeline(trace) ? DURATION_CELL(trace->end) : NO_CELL;
}

void hide_core_columns(column *first)
{
    memset(first, 0, (CORE_COLUMN_COUNT - 1) * sizeof *first);
}

void fill_core_cells(cell *cells, uint64_t awake, off_core_time off, bool is_on_threads)
{
    uint64_t preempted = WISPI_MIN(off.preempted, awake);
    uint64_t blocked = WISPI_MIN(off.blocked, awake - preempted);
    cells[3] = DURATION_CELL(preempted);
    cells[4] = DURATION_CELL(blocked);
    cells[5] = DURATION_CELL(awake - preempted - blocked);
    cells[0] = is_on_threads ? cells[5] : NO_CELL;
    cells[1] = preempted ? cells[3] : NO_CELL;
    cells[2] = blocked ? cells[4] : NO_CELL;
}

cell mean_cell(uint64_t ns, uint64_t count)
{
    return count ? DURATION_CELL((ns + count / 2) / count) : NO_CELL;
}

cell share_cell(uint64_t part, uint64_t whole)
{
    return SHARE_CELL((double)part / (double)WISPI_MAX(whole, 1));
}

void add_indent(wispi_builder *out, size_t depth)
{
    enum { FEWEST_LEVELS = 8, MAX_LEVELS = 32, OTHER_WIDTH = 64 };
    size_t deepest = FEWEST_LEVELS;
    if (depth > FEWEST_LEVELS) {
        size_t width = WISPI_MAX(terminal_width(), OTHER_WIDTH + 2 * FEWEST_LEVELS);
        deepest = WISPI_MIN((width - OTHER_WIDTH) / 2, MAX_LEVELS);
    }
    add_formatted(out, "%*s", 2 * (int)WISPI_MIN(depth, deepest), "");
    if (depth > deepest)
        add_formatted(out, "[%zu] ", depth);
}

void put_rows_left_out(output *out, size_t count, const char *way_to_all)
{
    char bytes[128];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    add_count(&text, count);
    add_formatted(&text, " more %s left out; %s shows all.", count == 1 ? "row is" : "rows are",
                  way_to_all);
    if (count)
        put_sentence(out, false, wispi_built(&text));
}

void put_naming_advice(output *out, wispi_string function)
{
    if (wispi_matches(wispi_c_string("*+0x*"), function, false))
        put_sentence(out, false,
                     wispi_c_string("MODULE+0x... is stripped code. For names, install its debug "
                                    "symbols, or build it with -g and do not strip it."));
}

const char *why_no_spans(const trace_filter *filter)
{
    EACH (const char *, pattern, filter->names)
        if (strchr(*pattern, ','))
            return "No span matches the filters. For several names, repeat --name.";
    if (is_filtering(filter))
        return "No span matches the filters.";
    if (has_samples(filter->trace))
        return "The trace has samples and no spans; `wisp report` and `wisp tree` show those.";
    if (has_heap_probe(filter->trace))
        return "The trace has a heap and no spans; `wisp heap` shows that.";
    return "The trace has no spans; `wisp record --calls` makes one of each call.";
}

void put_no_spans(output *out, const trace_filter *filter)
{
    put_sentence(out, false, wispi_c_string(why_no_spans(filter)));
}

void list_details(const wispi_trace *trace, wispi_bytes details, uint32_t kind, wispi_array *pairs)
{
    wispi_detail detail;
    pairs->count = 0;
    while (wispi_take_detail(&details, &detail))
        if (detail.kind == kind)
            *WISPI_PUSH(named_value, *pairs) = (named_value){wispi_trace_string(trace, detail.key),
                                                             wispi_take_value(&detail.values)};
}

void put_losses(output *out, const wispi_trace *trace)
{
    wispi_losses losses = wispi_count_losses(trace);
    char bytes[256];
    wispi_builder sentence = wispi_build(bytes, sizeof bytes);
    put_fact(out, "lost", NULL, COUNT_CELL(losses.events));
    put_fact(out, "damaged", NULL, FLAG_CELL(losses.damage));
    if (losses.events) {
        wispi_add(&sentence, losses.damage ? "Lost: at least " : "Lost: ");
        add_count(&sentence, losses.events);
        if (losses.damage)
            wispi_add(&sentence, " events, in a damaged file.");
        else if (losses.by_design)
            wispi_add(&sentence, " events, which this ring or snapshot no longer holds.");
        else if (losses.events == lost_by_sampler(trace))
            wispi_add(
                &sentence,
                " events, all of them the sampler's, which fell behind. A lower --rate helps.");
        else if (file_of(trace->sources.items)->imported_size)
            wispi_add(&sentence, " events, before this file was written.");
        else
            wispi_add(&sentence, " events, for want of room under the size limit, on disk, in a "
                                 "buffer or on the stack.");
    } else if (losses.damage) {
        wispi_add(&sentence, "Lost: an unknown number of events, in a damaged file.");
    }
    if (sentence.size)
        put_sentence(out, true, wispi_built(&sentence));
}
