#include "capture/patterns.h"

#include "base/memory.h"
#include "base/names.h"
#include "format/settings.h"

/* The commas in a C++ function's parameters separate nothing. */
static size_t item_size(const char *list)
{
    size_t size = 0;
    for (int depth = 0; list[size] && (list[size] != ',' || depth > 0); size++) {
        if (!strncmp(list + size, "operator", 8))
            size += 7 + strspn(list + size + 8, "<>-=");
        else
            depth += (strchr("(<[", list[size]) != NULL) - (strchr(")>]", list[size]) != NULL);
    }
    return size;
}

static bool take_prefix(wispi_string *text, const char *prefix)
{
    size_t size = strlen(prefix);
    if (text->size < size || strncmp(text->bytes, prefix, size) != 0 || text->bytes[size] == ':')
        return false;
    *text = wispi_string_of(text->bytes + size, text->size - size);
    return true;
}

const char *add_patterns(wispi_array *patterns, const char *list, bool skips)
{
    size_t before = patterns->count;
    while (*(list += strspn(list, ", \t\r\n"))) {
        size_t size = item_size(list);
        call_pattern pattern = {.whole = wispi_string_of(list, size), .skips = skips};
        while (strchr(" \t\r\n", list[pattern.whole.size - 1]))
            pattern.whole.size--;
        pattern.text = pattern.whole;
        pattern.on_file = take_prefix(&pattern.text, "file:");
        pattern.on_library = !pattern.on_file && take_prefix(&pattern.text, "lib:");
        pattern.on_name = !pattern.on_file && !pattern.on_library;
        if (pattern.on_name && (memchr(list, '.', size) || memchr(list, '/', size)))
            pattern.on_file = pattern.on_library = true;
        if (!pattern.text.size)
            return "a pattern must follow file: or lib:";
        pattern.text = copy_string(pattern.text);
        *WISPI_PUSH(call_pattern, *patterns) = pattern;
        list += size;
    }
    return patterns->count == before ? "name a function, file:PATTERN or lib:PATTERN" : NULL;
}

void free_patterns(wispi_array *patterns)
{
    EACH (call_pattern, pattern, *patterns)
        free_string(pattern->text);
    wispi_array_free(patterns);
}

/* The pattern may be any run of the path's parts, so a folder stands for all that is in it. */
static bool matches_path(wispi_string pattern, const char *path)
{
    if (pattern.size > 2 && !strncmp(pattern.bytes, "./", 2))
        pattern = wispi_string_of(pattern.bytes + 2, pattern.size - 2);
    pattern.size -= pattern.size > 1 && pattern.bytes[pattern.size - 1] == '/';
    for (const char *start = path; *start; start++)
        for (const char *end = start + 1; (start == path || start[-1] == '/') && end[-1]; end++)
            if ((!*end || *end == '/') &&
                wispi_matches(pattern, wispi_string_of(start, (size_t)(end - start)), false))
                return true;
    return false;
}

/* libz.so.1 is also libz.so, libz and z. */
static bool matches_library(wispi_string pattern, const char *path)
{
    wispi_string name = wispi_file_name(wispi_c_string(path));
    if (memchr(pattern.bytes, '/', pattern.size))
        return matches_path(pattern, path);
    for (size_t start = 0; start <= (strncmp(name.bytes, "lib", 3) ? 0 : 3); start += 3)
        for (size_t end = start; end <= name.size; end++)
            if ((end == name.size || name.bytes[end] == '.') &&
                wispi_matches(pattern, wispi_string_of(name.bytes + start, end - start), false))
                return true;
    return false;
}

bool is_wanted(wispi_array *patterns, const char *name, const char *file, const char *library)
{
    bool has_only = false, is_chosen = false, is_skipped = false;
    EACH (call_pattern, pattern, *patterns) {
        bool matches =
            (pattern->on_name && name && is_called(wispi_c_string(name), pattern->text.bytes)) ||
            (pattern->on_file && file && matches_path(pattern->text, file)) ||
            (pattern->on_library && matches_library(pattern->text, library));
        pattern->was_matched = pattern->was_matched || matches;
        has_only = has_only || !pattern->skips;
        if (matches)
            *(pattern->skips ? &is_skipped : &is_chosen) = true;
    }
    return !is_skipped && (is_chosen || !has_only);
}
