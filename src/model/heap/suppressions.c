#include "model/heap/suppressions.h"

#include "base/memory.h"
#include "format/settings.h"
#include "query/stacks.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { LARGEST_FILE = 1 << 20, LONGEST_QUOTE = 80 };

static wispi_string after(wispi_string text, size_t count)
{
    return wispi_string_of(text.bytes + count, text.size - count);
}

/* Without blanks, no-break spaces or a byte order mark at either end. */
static wispi_string trimmed(wispi_string text)
{
    static const char *const blanks[] = {" ", "\t", "\xc2\xa0", "\xef\xbb\xbf"};
    for (size_t before = SIZE_MAX; text.size < before;) {
        before = text.size;
        for (size_t i = 0; i < WISPI_COUNT(blanks); i++) {
            size_t size = strlen(blanks[i]);
            if (text.size >= size && !memcmp(text.bytes, blanks[i], size))
                text = after(text, size);
            if (text.size >= size && !memcmp(text.bytes + text.size - size, blanks[i], size))
                text.size -= size;
        }
    }
    return text;
}

static bool take_prefix(wispi_string *line)
{
    const char *colon = memchr(line->bytes, ':', line->size);
    size_t size = colon ? (size_t)(colon - line->bytes) : 0;
    if (!wispi_is_among(trimmed(wispi_string_of(line->bytes, size)), "leak"))
        return false;
    *line = trimmed(after(*line, size + 1));
    return true;
}

static bool add_pattern(suppressions *list, wispi_string pattern)
{
    if (!pattern.size)
        return false;
    bool at_start = pattern.bytes[0] == '^', at_end = pattern.bytes[pattern.size - 1] == '$';
    char *whole =
        format_text("%s%.*s%s", at_start ? "" : "*", (int)pattern.size - at_start - at_end,
                    pattern.bytes + at_start, at_end ? "" : "*");
    wispi_intern(&list->patterns, wispi_c_string(whole));
    free(whole);
    return true;
}

bool add_suppression(suppressions *list, wispi_string pattern)
{
    pattern = trimmed(pattern);
    if (!wispi_matches(wispi_c_string("leak::*"), pattern, true)) /* That is a C++ scope. */
        take_prefix(&pattern);
    return add_pattern(list, pattern);
}

static void read_line(suppressions *list, wispi_string line, const char *path, size_t number,
                      work_status *status)
{
    for (size_t i = 0; i < line.size; i++)
        if (line.bytes[i] == '#' && (!i || line.bytes[i - 1] == ' ' || line.bytes[i - 1] == '\t'))
            line.size = i;
    wispi_string pattern = line = trimmed(line);
    if (line.size && !(take_prefix(&pattern) && add_pattern(list, pattern)))
        set_error(status,
                  "%s:%zu: '%.*s' is no suppression; write leak:PATTERN, as for LeakSanitizer",
                  path, number, (int)WISPI_MIN(line.size, LONGEST_QUOTE), line.bytes);
}

void read_suppressions(suppressions *list, const char *path, work_status *status)
{
    FILE *file = fopen(path, "rb");
    char *bytes = allocate(LARGEST_FILE + 2, 1);
    size_t size = file ? fread(bytes, 1, LARGEST_FILE + 1, file) : 0, number = 0;
    if (!file || ferror(file))
        set_error(status, "cannot read %s: %s", path, strerror(errno));
    else if (size > LARGEST_FILE)
        set_error(status, "%s: it is larger than the limit of 1 MiB for suppressions", path);
    else if (strlen(bytes) < size)
        set_error(status, "%s: it is UTF-16 or not text; save it as UTF-8", path);
    if (file)
        fclose(file);
    for (const char *at = bytes; *at && !should_stop(status);) {
        wispi_string line = wispi_string_of(at, strcspn(at, "\r\n"));
        read_line(list, trimmed(line), path, ++number, status);
        at += line.size;
        at += at[0] == '\r' && at[1] == '\n' ? 2 : at[0] != 0;
    }
    free(bytes);
}

void free_suppressions(suppressions *list)
{
    wispi_strings_free(&list->patterns);
    wispi_array_free(&list->verdicts);
}

static bool matches(const suppressions *list, const wispi_trace *trace, uint32_t string)
{
    for (uint32_t i = 0; string && i < list->patterns.ends.count; i++)
        if (wispi_matches(wispi_string_at(&list->patterns, i), wispi_trace_string(trace, string),
                          false))
            return true;
    return false;
}

static bool matches_site(const suppressions *list, const wispi_trace *trace, uint32_t number)
{
    const wispi_site_info *site = wispi_site_at(trace, number);
    return matches(list, trace, site->name) || matches(list, trace, site->file) ||
           (site->flags & WISPI_SITE_IN_STACK && matches(list, trace, site->category));
}

static bool matches_place(suppressions *list, const wispi_trace *trace, uint32_t number)
{
    unsigned char *verdict = item_at(&list->verdicts, 1, number);
    if (!*verdict) {
        const wispi_place *place = wispi_place_at(trace, number);
        bool found = matches(list, trace, wispi_site_at(trace, place->module)->file);
        for (uint32_t i = 0; !found && i < place->frame_count; i++)
            found = matches_site(list, trace, frame_at(trace, place, i));
        *verdict = found ? 2 : 1;
    }
    return *verdict == 2;
}

bool is_suppressed(suppressions *list, const wispi_trace *trace, uint32_t stack, uint32_t pool_site)
{
    if (!list->patterns.ends.count)
        return false;
    for (; stack; stack = wispi_stack_at(trace, stack)->parent)
        if (matches_place(list, trace, wispi_stack_at(trace, stack)->place))
            return true;
    /* Or else a pattern such as "alloc" would match every block of the pool "malloc". */
    return !(wispi_site_at(trace, pool_site)->flags & WISPI_SITE_PROBE) &&
           matches_site(list, trace, pool_site);
}
