/* A command's answer: facts and tables, written to stdout as text, JSON, CSV or Markdown as they
 * come. */
#ifndef TABLE_TABLE_H
#define TABLE_TABLE_H

#include "format/codec.h"
#include "util/containers.h"

typedef enum { AS_TEXT, AS_JSON, AS_CSV, AS_MARKDOWN } output_format;

typedef struct named_value {
    wispi_string name;
    wispi_value value;
} named_value;

typedef enum {
    CELL_EMPTY,
    CELL_TEXT,
    CELL_VALUE,
    CELL_COUNT,
    CELL_DURATION,
    CELL_TIME,
    CELL_BYTES,
    CELL_SHARE,
    CELL_CHANGE,
    CELL_FLAG,
    CELL_PAIRS,
    CELL_LIST /* Only in JSON. */
} cell_type;

typedef struct cell {
    cell_type type;
    union {
        wispi_string text;
        wispi_value value;
        uint64_t number;
        double share;
        struct {
            const named_value *items;
            size_t count;
        } pairs;
        struct {
            const wispi_value *items;
            size_t count;
        } list;
    };
} cell;

#define NO_CELL ((cell){.type = CELL_EMPTY})
#define TEXT_CELL(string) ((cell){.type = CELL_TEXT, .text = (string)})
#define WORDS_CELL(c_string) TEXT_CELL(wispi_c_string(c_string))
#define VALUE_CELL(given) ((cell){.type = CELL_VALUE, .value = (given)})
#define COUNT_CELL(count) ((cell){.type = CELL_COUNT, .number = (count)})
#define DURATION_CELL(ns) ((cell){.type = CELL_DURATION, .number = (uint64_t)(ns)})
#define TIME_CELL(ns) ((cell){.type = CELL_TIME, .number = (uint64_t)(ns)})
#define BYTES_CELL(bytes) ((cell){.type = CELL_BYTES, .number = (bytes)})
#define SHARE_CELL(part) ((cell){.type = CELL_SHARE, .share = (part)})
#define CHANGE_CELL(part) ((cell){.type = CELL_CHANGE, .share = (part)})
#define FLAG_CELL(on) ((cell){.type = CELL_FLAG, .number = (on)})
#define PAIRS_CELL(array) ((cell){.type = CELL_PAIRS, .pairs = {(array).items, (array).count}})
#define LIST_CELL(array) ((cell){.type = CELL_LIST, .list = {(array).items, (array).count}})

/* What a column holds. A report, which tells only text from the rest, may write true or false. */
typedef enum {
    COLUMN_ANY = false,
    COLUMN_TEXT = true, /* It is set to the left, and may be shortened. */
    COLUMN_INTEGER
} column_type;

/* In text, a column is left out if it is empty, and a narrow terminal first shortens those that
 * hold names and then drops others, the most expendable first. */
typedef struct column {
    const char *key;   /* For JSON, CSV and SQL. NULL leaves it out of them. */
    const char *title; /* For text and Markdown. NULL leaves it out. */
    column_type type;
    unsigned char expendable;
} column;

enum { MAX_COLUMNS = 100 };

typedef struct output {
    output_format format;
    const char *csv_table; /* CSV holds one table: the one with this key. */
    wispi_array *memory;   /* If set, JSON goes here, until it has passed any limit. */
    size_t memory_limit;
    wispi_strings *warnings; /* If set, they go here and not to stderr. */
    size_t items;            /* Facts and tables so far. */
    bool needs_gap;
    bool has_users_columns; /* Their keys may be any text, and empty ones are shown too. */

    const column *columns;
    size_t column_count, rows;
    bool skipping;
    size_t readable_text;        /* Columns are dropped to keep text this wide. */
    wispi_array held, held_text; /* Rows of text that wait for the widths. */
    size_t widths[MAX_COLUMNS], room;
    bool has_widths;
} output;

/* A fact with a key goes to JSON, and one with a title to text. */
void put_fact(output *out, const char *key, const char *title, cell value);
/* A sentence for the reader of text. JSON and CSV get it on stderr, if it is a warning. */
void put_sentence(output *out, bool is_warning, wispi_string sentence);
/* In text, a blank line comes before the next fact or sentence. */
void end_paragraph(output *out);

void begin_table(output *out, const char *key, const column *columns, size_t count);
/* For a table whose text is indented or is source, and so needs more room than a name. */
void favour_text(output *out);
void put_row(output *out, const cell *cells);
/* Shows the rows so far. In text, the first rows settle the widths. */
void flush_table(output *out);
void end_table(output *out);
/* Drops the rows that are held back and leaves the table unfinished, as after an error. */
void abandon_table(output *out);

/* For JSON of any other shape: writes the pattern, with a " for each ' and the next cell for each
 * ?. */
void fill_json(const output *out, const char *pattern, const cell *cells);

/* Adds a function's name, less what is in its brackets if it is too long to read. */
void add_short_name(wispi_builder *out, wispi_string name);

/* Fails if stdout could not be written. */
void end_output(output *out);

#endif
