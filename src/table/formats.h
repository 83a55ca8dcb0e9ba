/* What table.c asks of each format. */
#ifndef TABLE_FORMATS_H
#define TABLE_FORMATS_H

#include "reader/index/render.h"
#include "table/table.h"

enum {
    MAX_CELL_TEXT = 2 * WISPI_MAX_RENDERED,
    MAX_SHOWN = 4 * MAX_CELL_TEXT /* With its control characters escaped. */
};

static inline bool holds_text(const output *out, size_t index)
{
    return out->columns[index].type == COLUMN_TEXT;
}

/* Adds a cell as a program reads it: exact, and with no unit. */
void add_exact(wispi_builder *out, cell value);
/* Adds a cell as a person reads it. */
void add_readable(wispi_builder *out, cell value);

void json_key(output *out, const char *key);
void json_mark(const output *out, const char *mark);
void json_cell(const output *out, cell value);
void json_row(output *out, const cell *cells);

/* Writes the header if `cells` is NULL. */
void csv_row(const output *out, const cell *cells);

void text_fact(output *out, const char *title, cell value);
void text_sentence(output *out, wispi_string sentence);
void text_row(output *out, const cell *cells);
void text_flush(output *out);
void text_end_table(output *out);

void markdown_sentence(output *out, wispi_string sentence);
void markdown_row(output *out, const cell *cells);

#endif
