/* Feeds JSON to yajl, and says what is wrong with it. */
#include "base/memory.h"
#include "import/fields.h"
#include "import/input.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

enum { FIRST_BLOCK = 1 << 12, DEFAULT_BLOCK = 1 << 16, LONGEST_TOKEN = 64 << 20 };

typedef struct json_text {
    input_file input;
    wispi_array block;
    uint64_t offset; /* Of the block. */
    int last_byte;   /* Before the block, white space aside. */
} json_text;

static int last_solid_byte(const json_text *text, size_t before)
{
    const unsigned char *bytes = text->block.items;
    while (before && isspace(bytes[before - 1]))
        before--;
    return before ? bytes[before - 1] : text->last_byte;
}

static bool read_block(json_text *text, size_t size)
{
    enum { slack = 8 }; /* yajl looks just past a string that ends in half a surrogate pair. */
    text->last_byte = last_solid_byte(text, text->block.count);
    text->offset += text->block.count;
    wispi_reserve(&text->block, size + slack);
    text->block.count = read_input(&text->input, text->block.items, size);
    memset((char *)text->block.items + text->block.count, 0, slack);
    return text->block.count > 0;
}

static bool opens_json(int byte)
{
    return byte == '[' || byte == '{';
}

/* Finds where the JSON begins in the first block. False if it does not. */
static bool find_start(const json_text *text, size_t *start)
{
    const unsigned char *bytes = text->block.items;
    *start = memcmp(bytes, "\xef\xbb\xbf", 3) ? 0 : 3;
    while (isspace(bytes[*start]))
        ++*start;
    return opens_json(bytes[*start]);
}

#if HAVE_YAJL

static yajl_handle new_parser(json_reader *reader, const char *opening)
{
    yajl_handle parser = checked_memory(yajl_alloc(&field_callbacks, NULL, reader));
    yajl_config(parser, yajl_dont_validate_strings, 1); /* What shows text copes with any bytes. */
    reader->is_muted = true;
    yajl_parse(parser, (const unsigned char *)opening, strlen(opening));
    reader->is_muted = false;
    return parser;
}

static const char *once_inflated(const json_text *text)
{
    return text->input.packing ? " of the inflated text" : "";
}

/* Sets the error, and returns false. */
static bool refuse(const json_text *text, const json_reader *reader, yajl_handle parser, size_t at)
{
    const import_request *request = text->input.request;
    uint64_t offset = text->offset + at;
    if (reader->depth > DEEPEST_JSON)
        return set_error(request->status,
                         "%s: the JSON is nested more than %d deep at byte %" PRIu64 "%s",
                         request->path, DEEPEST_JSON, offset, once_inflated(text));
    char *cause = checked_memory(yajl_get_error(parser, false, NULL, 0));
    set_error(request->status, "%s: broken JSON at byte %" PRIu64 "%s: %.*s", request->path, offset,
              once_inflated(text), (int)strcspn(cause, "\n"), cause);
    yajl_free_error(parser, (unsigned char *)cause);
    return false;
}

static bool must_be_read(const json_reader *reader)
{
    return reader->is_trace || !reader->import->request->may_be_other;
}

/* False if it stopped early. yajl allows no comma before a bracket, so after the last event's a
 * new parser takes over, which has just opened the list. */
static bool parse_block(const json_text *text, json_reader *reader, yajl_handle *parser, size_t at)
{
    const unsigned char *bytes = text->block.items;
    while (yajl_parse(*parser, bytes + at, text->block.count - at) != yajl_status_ok) {
        size_t from = at;
        at += yajl_get_bytes_consumed(*parser);
        at -= at > from;
        if (reader->import->has_unsorted_edges || !must_be_read(reader))
            return false;
        if (reader->depth + 1 != reader->event_depth || bytes[at] != ']' ||
            last_solid_byte(text, at) != ',')
            return refuse(text, reader, *parser, at);
        yajl_free(*parser);
        *parser = new_parser(reader, reader->is_array ? "[" : "{\"\":[");
    }
    return true;
}

/* yajl scans an unfinished token anew with each block, so blocks grow with the token. */
static bool parse_all(json_text *text, json_reader *reader, size_t start)
{
    yajl_handle parser = new_parser(reader, "");
    size_t token_size = 0;
    bool is_whole;
    while ((is_whole = parse_block(text, reader, &parser, start))) {
        token_size = reader->has_token ? 0 : token_size + text->block.count;
        reader->has_token = false;
        start = 0;
        if (token_size >= LONGEST_TOKEN && must_be_read(reader))
            set_error(text->input.request->status,
                      "%s: the value near byte %" PRIu64 "%s is longer than the limit of 64 MiB",
                      text->input.request->path, text->offset + text->block.count - token_size,
                      once_inflated(text));
        if (token_size >= LONGEST_TOKEN ||
            !read_block(text, WISPI_MAX(token_size, (size_t)DEFAULT_BLOCK)))
            break;
    }
    yajl_free(parser);
    return is_whole;
}

static bool read_events(importer *import, json_text *text, size_t start)
{
    json_reader *reader = allocate(1, sizeof *reader);
    reader->import = import;
    reader->key = wispi_build(reader->key_bytes, sizeof reader->key_bytes);
    bool is_whole = parse_all(text, reader, start), is_trace = reader->is_trace;
    bool is_empty = reader->is_array && !import->skipped[SKIPPED_NO_EVENT];
    if (is_whole && must_be_read(reader)) {
        if (text->input.fault)
            check_unpacking(&text->input);
        if (!is_trace && !is_empty)
            set_error(import->request->status,
                      "%s: this JSON is not a trace: it has no \"traceEvents\", and is no list of "
                      "events with a \"ph\"%s",
                      import->request->path, reader->is_complete ? "" : "; it is also cut short");
        is_trace = true;
        /* A list needs no last bracket. */
        if (!reader->is_complete && (!reader->is_array || reader->in_event))
            import->cut_at = text->offset;
    }
    free(reader);
    return is_trace;
}

#else

static bool read_events(importer *import, json_text *text, size_t start)
{
    (void)text, (void)start;
    if (!import->request->may_be_other)
        set_error(import->request->status,
                  "%s: this wisp was built without yajl, so it cannot read JSON",
                  import->request->path);
    return false;
}

#endif

bool read_json(importer *import)
{
    json_text text = {0};
    size_t start = 0;
    open_input(&text.input, import->request);
    bool is_trace = read_block(&text, FIRST_BLOCK) && find_start(&text, &start) &&
                    read_events(import, &text, start);
    if (!is_trace && text.input.fault && !import->request->may_be_other)
        check_unpacking(&text.input);
    close_input(&text.input);
    wispi_array_free(&text.block);
    return is_trace;
}
