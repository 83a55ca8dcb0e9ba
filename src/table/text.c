/* Tables for people, fitted to the terminal. */
#include "base/system.h"
#include "base/terminal.h"
#include "base/units.h"
#include "table/formats.h"

enum {
    ROWS_MEASURED =
        2000, /* Later rows keep these rows' widths, so a table of any length streams. */
    GAP = 2,
    NARROWEST_TEXT = 8,
    WIDEST_PADDING = 72,
    FACT_TITLE = 12
};

void add_readable(wispi_builder *out, cell value)
{
    if (value.type == CELL_COUNT)
        add_count(out, value.number);
    else if (value.type == CELL_DURATION)
        add_duration(out, value.number);
    else if (value.type == CELL_TIME)
        add_time(out, value.number);
    else if (value.type == CELL_BYTES && value.number < 1000)
        add_formatted(out, "%u B", (unsigned)value.number);
    else if (value.type == CELL_BYTES)
        add_amount(out, (double)value.number, wispi_c_string("bytes"));
    else if (value.type == CELL_SHARE)
        add_formatted(out, "%.1f%%", 100 * value.share);
    else if (value.type == CELL_CHANGE)
        add_formatted(out, value.share != 0 ? "%+.1f%%" : "%.0f%%", 100 * value.share);
    else
        add_exact(out, value);
}

static size_t width_of(wispi_string text)
{
    char nowhere[8];
    wispi_builder discarded = wispi_build(nowhere, sizeof nowhere);
    return add_printable(&discarded, text, SIZE_MAX);
}

static void print_line(wispi_string text)
{
    char bytes[MAX_SHOWN];
    wispi_builder line = wispi_build(bytes, sizeof bytes);
    add_printable(&line, text, SIZE_MAX);
    puts(bytes);
}

static void start_block(output *out, bool is_table)
{
    if (out->items++ && (is_table || out->needs_gap))
        putchar('\n');
    out->needs_gap = is_table;
}

void text_fact(output *out, const char *title, cell value)
{
    char bytes[MAX_CELL_TEXT];
    wispi_builder line = wispi_build(bytes, sizeof bytes);
    add_formatted(&line, "%-*s", FACT_TITLE, title);
    add_readable(&line, value);
    text_sentence(out, wispi_built(&line));
}

void text_sentence(output *out, wispi_string sentence)
{
    start_block(out, false);
    print_line(sentence);
}

static size_t total_width(const output *out, size_t widest_text)
{
    size_t total = 0;
    for (size_t i = 0; i < out->column_count; i++)
        if (out->widths[i])
            total += (total ? GAP : 0) +
                     (holds_text(out, i) ? WISPI_MIN(out->widths[i], widest_text) : out->widths[i]);
    return total;
}

static bool drop_a_column(output *out)
{
    size_t chosen = 0, most = 0;
    for (size_t i = 0; i < out->column_count; i++) {
        if (out->widths[i] && out->columns[i].expendable > most) {
            most = out->columns[i].expendable;
            chosen = i;
        }
    }
    if (most)
        out->widths[chosen] = 0;
    return most;
}

static void fit_widths(output *out)
{
    size_t room = terminal_width(), widest = room == SIZE_MAX ? WIDEST_PADDING : room;
    while (total_width(out, out->readable_text) > room && drop_a_column(out))
        continue;
    while (widest > NARROWEST_TEXT && total_width(out, widest) > room)
        widest--;
    for (size_t i = 0; i < out->column_count; i++)
        if (holds_text(out, i))
            out->widths[i] = WISPI_MIN(out->widths[i], widest);
    out->room = room;
}

static void print_row(const output *out, const wispi_string *texts)
{
    char bytes[MAX_SHOWN];
    size_t used = 0, owed = 0, last = out->column_count - 1;
    while (last && !out->widths[last])
        last--;
    for (size_t i = 0; i <= last; i++) {
        wispi_builder shown = wispi_build(bytes, sizeof bytes);
        size_t width = out->widths[i], most = SIZE_MAX;
        if (!width)
            continue;
        if (out->room != SIZE_MAX && holds_text(out, i))
            most = i == last && out->room > used + width ? out->room - used : width;
        size_t taken = add_printable(&shown, texts[i], most),
               padding = width - WISPI_MIN(taken, width);
        owed += holds_text(out, i) ? 0 : padding;
        for (; shown.size && owed; owed--)
            putchar_unlocked(' ');
        fputs(bytes, stdout);
        owed += GAP + (holds_text(out, i) ? padding : 0);
        used += taken + padding + GAP;
    }
    putchar('\n');
}

static void held_row(const output *out, size_t row, wispi_string *texts)
{
    const size_t *ends = out->held.items;
    for (size_t i = 0, at = row * out->column_count; i < out->column_count; i++, at++) {
        size_t start = at ? ends[at - 1] : 0;
        texts[i] = wispi_string_of((const char *)out->held_text.items + start, ends[at] - start);
    }
}

static void print_heading(output *out, bool is_whole)
{
    wispi_string texts[MAX_COLUMNS] = {0};
    memset(out->widths, 0, sizeof out->widths);
    for (size_t row = 0; row < out->held.count / out->column_count; row++) {
        held_row(out, row, texts);
        for (size_t i = 0; i < out->column_count; i++) {
            size_t width = width_of(texts[i]);
            out->widths[i] = WISPI_MAX(out->widths[i], width);
        }
    }
    for (size_t i = 0; i < out->column_count; i++) {
        const column *heading = out->columns + i;
        texts[i] = wispi_c_string(heading->title ? heading->title : "");
        if (heading->title && (out->widths[i] || !is_whole || out->has_users_columns))
            out->widths[i] = WISPI_MAX(out->widths[i] + (is_whole ? 0 : 3), width_of(texts[i]));
    }
    fit_widths(out);
    start_block(out, true);
    print_row(out, texts);
    out->has_widths = true;
}

static void print_held(output *out, bool is_whole)
{
    wispi_string texts[MAX_COLUMNS] = {0};
    if (!out->has_widths && out->held.count)
        print_heading(out, is_whole);
    for (size_t row = 0; row < out->held.count / out->column_count; row++) {
        held_row(out, row, texts);
        print_row(out, texts);
    }
    out->held.count = out->held_text.count = 0;
}

static bool holds_names(const output *out, size_t index)
{
    const char *title = out->has_users_columns ? NULL : out->columns[index].title;
    return title &&
           (!strcmp(title, "Name") || !strcmp(title, "Function") || !strcmp(title, "Called by"));
}

void text_row(output *out, const cell *cells)
{
    for (size_t i = 0; i < out->column_count; i++) {
        char bytes[MAX_CELL_TEXT];
        wispi_builder text = wispi_build(bytes, sizeof bytes);
        if (cells[i].type == CELL_TEXT && holds_names(out, i))
            add_short_name(&text, cells[i].text);
        else if (out->columns[i].title)
            add_readable(&text, cells[i]);
        memcpy(wispi_extend(&out->held_text, 1, text.size), bytes, text.size);
        *WISPI_PUSH(size_t, out->held) = out->held_text.count;
    }
    if (out->has_widths || out->rows >= ROWS_MEASURED)
        print_held(out, false);
}

void text_flush(output *out)
{
    print_held(out, false);
}

void text_end_table(output *out)
{
    print_held(out, true);
    abandon_table(out);
}
