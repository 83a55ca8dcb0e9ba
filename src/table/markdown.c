/* Tables for a pull request, in GitHub's Markdown. */
#include "base/terminal.h"
#include "table/formats.h"

static wispi_string printable(wispi_string text, char bytes[MAX_SHOWN])
{
    wispi_builder shown = wispi_build(bytes, MAX_SHOWN);
    add_printable(&shown, text, SIZE_MAX);
    return wispi_built(&shown);
}

/* For the tool's own words. Escapes do not stop a mention or a bare link. */
static void put_prose(wispi_string text)
{
    char bytes[MAX_SHOWN];
    text = printable(text, bytes);
    for (size_t i = 0; i < text.size; i++) {
        if (strchr("\\`*_[]<>|~&$#", text.bytes[i]))
            putchar('\\');
        putchar(text.bytes[i]);
    }
}

static void put_fence(size_t size)
{
    while (size--)
        putchar('`');
}

/* In a code span, nothing is HTML, a link, a mention or an emoji. */
static void put_code(wispi_string text)
{
    size_t fence = 1, run = 0;
    char bytes[MAX_SHOWN];
    text = printable(text, bytes);
    for (size_t i = 0; i < text.size; i++) {
        run = text.bytes[i] == '`' ? run + 1 : 0;
        fence = WISPI_MAX(fence, run + 1);
    }
    const char *padding = fence > 1 || text.bytes[0] == ' ' ? " " : "";
    put_fence(fence);
    fputs(padding, stdout);
    for (size_t i = 0; i < text.size; i++) {
        /* Readers disagree on whether a pipe after two backslashes ends the cell. */
        if (text.bytes[i] == '\\' && text.bytes[i + 1] == '|')
            fputs("\\x5c", stdout);
        else if (text.bytes[i] == '|')
            fputs("\\|", stdout);
        else
            putchar(text.bytes[i]);
    }
    fputs(padding, stdout);
    put_fence(fence);
}

void markdown_sentence(output *out, wispi_string sentence)
{
    if (out->items++)
        putchar('\n');
    put_prose(sentence);
    putchar('\n');
}

static void put_heading(output *out)
{
    if (out->items++)
        putchar('\n');
    for (size_t i = 0; i < out->column_count; i++)
        if (out->columns[i].title)
            printf("| %s ", out->columns[i].title);
    puts("|");
    for (size_t i = 0; i < out->column_count; i++)
        if (out->columns[i].title)
            fputs(holds_text(out, i) ? "|---" : "|--:", stdout);
    puts("|");
}

void markdown_row(output *out, const cell *cells)
{
    if (!out->rows)
        put_heading(out);
    for (size_t i = 0; i < out->column_count; i++) {
        char bytes[MAX_CELL_TEXT];
        wispi_builder text = wispi_build(bytes, sizeof bytes);
        if (!out->columns[i].title)
            continue;
        add_readable(&text, cells[i]);
        fputs("| ", stdout);
        if (holds_text(out, i) && text.size)
            put_code(wispi_built(&text));
        else
            put_prose(wispi_built(&text));
        putchar(' ');
    }
    puts("|");
}
