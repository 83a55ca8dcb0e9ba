#include "base/message.h"
#include "table/formats.h"

#include <errno.h>
#include <stdio.h>

enum { READABLE_NAME = 24, READABLE_LINE = 48 };

void add_exact(wispi_builder *out, cell value)
{
    switch (value.type) {
    case CELL_EMPTY:
        break;
    case CELL_TEXT:
        wispi_add_bytes(out, value.text.bytes, value.text.size);
        break;
    case CELL_VALUE:
        wispi_render_value(out, value.value);
        break;
    case CELL_SHARE:
    case CELL_CHANGE:
        wispi_render_value(out, wispi_float(value.share));
        break;
    case CELL_FLAG:
        wispi_add(out, value.number ? "true" : "false");
        break;
    case CELL_PAIRS:
        for (size_t i = 0; i < value.pairs.count; i++) {
            wispi_add(out, i ? ", " : "");
            wispi_add_bytes(out, value.pairs.items[i].name.bytes, value.pairs.items[i].name.size);
            wispi_add(out, "=");
            wispi_render_value(out, value.pairs.items[i].value);
        }
        break;
    default:
        wispi_add_number(out, value.number);
    }
    if (out->overflowed)
        wispi_mark_cut(out);
}

void put_fact(output *out, const char *key, const char *title, cell value)
{
    if (out->format == AS_JSON && key) {
        json_key(out, key);
        json_cell(out, value);
    } else if (out->format == AS_TEXT && title && value.type != CELL_EMPTY) {
        text_fact(out, title, value);
    }
}

void put_sentence(output *out, bool is_warning, wispi_string sentence)
{
    if (out->format == AS_TEXT)
        text_sentence(out, sentence);
    else if (out->format == AS_MARKDOWN)
        markdown_sentence(out, sentence);
    else if (is_warning && out->warnings)
        wispi_intern(out->warnings, sentence);
    else if (is_warning)
        say("warning: %.*s", (int)sentence.size, sentence.bytes);
}

void end_paragraph(output *out)
{
    if (out->format == AS_TEXT)
        out->needs_gap = true;
}

void begin_table(output *out, const char *key, const column *columns, size_t count)
{
    out->columns = columns;
    out->column_count = count;
    out->rows = 0;
    out->readable_text = READABLE_NAME;
    out->skipping = out->format == AS_CSV && strcmp(key, out->csv_table) != 0;
    if (out->format == AS_JSON) {
        json_key(out, key);
        json_mark(out, "[");
    } else if (out->format == AS_CSV && !out->skipping) {
        csv_row(out, NULL);
    }
}

void favour_text(output *out)
{
    out->readable_text = READABLE_LINE;
}

void put_row(output *out, const cell *cells)
{
    if (out->format == AS_TEXT)
        text_row(out, cells);
    else if (out->format == AS_JSON)
        json_row(out, cells);
    else if (out->format == AS_MARKDOWN)
        markdown_row(out, cells);
    else if (!out->skipping)
        csv_row(out, cells);
    out->rows++;
}

static void flush_output(void)
{
    if (fflush(stdout) || ferror(stdout))
        fail("cannot write the output: %s", strerror(errno));
}

void flush_table(output *out)
{
    if (out->format == AS_TEXT)
        text_flush(out);
    flush_output();
}

void end_table(output *out)
{
    if (out->format == AS_TEXT)
        text_end_table(out);
    else if (out->format == AS_JSON)
        json_mark(out, out->rows ? "\n  ]" : "]");
}

void abandon_table(output *out)
{
    out->has_widths = false;
    wispi_array_free(&out->held);
    wispi_array_free(&out->held_text);
}

void end_output(output *out)
{
    if (out->format == AS_JSON)
        json_mark(out, "\n}\n");
    if (!out->memory)
        flush_output();
}
