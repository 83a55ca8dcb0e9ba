#include "capture/patching/patterns.h"

#include "base/memory.h"
#include "base/names.h"
#include "capture/patching/positions.h"
#include "format/settings.h"

#include <stdlib.h>

#define BLANKS " \t\r\n"

/* Stands for a star that is no wildcard. */
enum { PLAIN_STAR = 1 };

/* The commas in a C++ function's parameters separate nothing. */
static size_t item_size(const char *list)
{
    size_t size = 0;
    for (int depth = 0; list[size] && (list[size] != ',' || depth > 0); size++) {
        if (!strncmp(list + size, "operator", 8))
            size += 7 + (strncmp(list + size + 8, ",(", 2) ? strspn(list + size + 8, "<>-=") : 1);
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
    while (text->size && strchr(BLANKS, text->bytes[0]))
        *text = wispi_string_of(text->bytes + 1, text->size - 1);
    return true;
}

/* A C++ name or a pattern for one, without the spaces that people vary. In a pattern, the star of
 * `f(char*)` or `operator*()` means itself. */
static char *plain_name(const char *text, bool is_pattern)
{
    char *plain = copy_text(text), *end = plain;
    int depth = 0;
    for (const char *at = text; *at; at++) {
        int last = end > plain ? end[-1] : ',';
        if (*at == ' ' && depth > 0 && (strchr(",(<", last) || strchr(" *&,)>", at[1])))
            continue;
        depth += (strchr("(<", *at) != NULL) - (depth && strchr(")>", *at));
        bool is_operator =
            at - text >= 8 && !strncmp(at - 8, "operator", 8) && (at[1] == '(' || at[1] == '=');
        bool is_plain = !is_pattern || is_operator || (depth && !strchr(",(<:", last));
        *end++ = (char)(*at == '*' && is_plain ? PLAIN_STAR : *at);
    }
    *end = 0;
    return plain;
}

#define SLASHES "/\\"

/* Without empty parts, dots, and the folders that two dots leave. Its slashes lean forward. */
static char *plain_path(const char *path)
{
    char *plain = copy_text(path), *root = plain + (*path == '/'), *end = root;
    for (size_t size; *(path += strspn(path, SLASHES)); path += size) {
        size = strcspn(path, SLASHES);
        if (size == 2 && !strncmp(path, "..", 2)) {
            while (end > root && *--end != '/')
                continue;
        } else if (size > 1 || *path != '.') {
            if (end > root)
                *end++ = '/';
            memcpy(end, path, size);
            end += size;
        }
    }
    *end = 0;
    return plain;
}

const char *add_patterns(wispi_array *patterns, const char *list, pattern_kind kind)
{
    size_t before = patterns->count;
    while (*(list += strspn(list, "," BLANKS))) {
        size_t size = item_size(list);
        call_pattern pattern = {.whole = wispi_string_of(list, size), .kind = kind};
        while (strchr(BLANKS, list[pattern.whole.size - 1]))
            pattern.whole.size--;
        pattern.text = pattern.whole;
        const char *fields = kind == GIVES_ARGUMENTS ? memchr(list, '@', size) : NULL;
        pattern.text.size = fields ? (size_t)(fields - list) : pattern.text.size;
        while (pattern.text.size && strchr(BLANKS, list[pattern.text.size - 1]))
            pattern.text.size--;
        if (!pattern.text.size)
            return "a function's name must come before @";
        pattern.on_file = take_prefix(&pattern.text, "file:");
        pattern.on_library = !pattern.on_file && take_prefix(&pattern.text, "lib:");
        pattern.on_name = !pattern.on_file && !pattern.on_library;
        if (pattern.on_name && strcspn(list, "." SLASHES "@") < size &&
            list[strcspn(list, "." SLASHES "@")] != '@')
            pattern.on_file = pattern.on_library = true;
        if (!pattern.text.size)
            return "a pattern must follow file: or lib:";
        pattern.text = copy_string(pattern.text);
        *WISPI_PUSH(call_pattern, *patterns) = pattern;
        call_pattern *added = WISPI_AT(call_pattern, *patterns, patterns->count - 1);
        const char *why =
            fields ? add_positions(&added->arguments,
                                   wispi_string_of(fields, (size_t)(list + size - fields)))
                   : NULL;
        if (why)
            return why;
        list += size;
    }
    return patterns->count == before ? "name a function, file:PATTERN or lib:PATTERN" : NULL;
}

void free_patterns(wispi_array *patterns)
{
    EACH (call_pattern, pattern, *patterns) {
        free_string(pattern->text);
        wispi_array_free(&pattern->arguments);
    }
    wispi_array_free(patterns);
}

/* The pattern may be any run of the path's parts, so a folder stands for all that is in it. */
static bool matches_path(wispi_string pattern, const char *whole)
{
    char *wanted = plain_path(pattern.bytes), *path = plain_path(whole);
    bool matches = false;
    for (const char *start = path; *start; start++)
        for (const char *end = start + 1; (start == path || start[-1] == '/') && end[-1]; end++)
            if (!matches && (!*end || *end == '/'))
                matches = wispi_matches(wispi_c_string(wanted),
                                        wispi_string_of(start, (size_t)(end - start)), false);
    free(wanted);
    free(path);
    return matches;
}

/* A C function may be written with empty brackets. */
static bool has_wanted_name(wispi_string pattern, const char *name)
{
    char *wanted = plain_name(pattern.bytes, true), *plain = plain_name(name, false);
    size_t size = strlen(wanted);
    if (!strchr(name, '(') && size > 2 && !strcmp(wanted + size - 2, "()"))
        wanted[size - 2] = 0;
    bool matches = is_called(wispi_c_string(plain), wanted);
    free(wanted);
    free(plain);
    return matches;
}

/* libz.so.1 is also libz.so, libz and z. */
static bool matches_library(wispi_string pattern, const char *path)
{
    wispi_string name = wispi_file_name(wispi_c_string(path));
    if (strpbrk(pattern.bytes, SLASHES))
        return matches_path(pattern, path);
    for (size_t start = 0; start <= (strncmp(name.bytes, "lib", 3) ? 0 : 3); start += 3)
        for (size_t end = start; end <= name.size; end++)
            if ((end == name.size || name.bytes[end] == '.') &&
                wispi_matches(pattern, wispi_string_of(name.bytes + start, end - start), false))
                return true;
    return false;
}

bool has_filters(const wispi_array *patterns)
{
    EACH (const call_pattern, pattern, *patterns)
        if (pattern->kind <= SKIPS)
            return true;
    return false;
}

static bool matches_function(call_pattern *pattern, const char *name, const char *file,
                             const char *library)
{
    bool matches = (pattern->on_name && name && has_wanted_name(pattern->text, name)) ||
                   (pattern->on_file && file && matches_path(pattern->text, file)) ||
                   (pattern->on_library && matches_library(pattern->text, library));
    pattern->was_matched = pattern->was_matched || matches;
    return matches;
}

bool is_wanted(wispi_array *patterns, const char *name, const char *file, const char *library)
{
    bool has_only = false, is_chosen = false, is_skipped = false;
    EACH (call_pattern, pattern, *patterns) {
        has_only = has_only || pattern->kind == KEEPS;
        if (pattern->kind != PINS && matches_function(pattern, name, file, library))
            *(pattern->kind == SKIPS ? &is_skipped : &is_chosen) = true;
    }
    return !is_skipped && (is_chosen || !has_only);
}

call_pattern *find_pattern(wispi_array *patterns, pattern_kind kind, const char *name,
                           const char *file, const char *library)
{
    EACH (call_pattern, pattern, *patterns)
        if (pattern->kind == kind && matches_function(pattern, name, file, library))
            return pattern;
    return NULL;
}

bool is_asked_for(wispi_array *patterns, const char *name, const char *library)
{
    EACH (call_pattern, pattern, *patterns)
        if (pattern->kind != SKIPS && pattern->kind != PINS &&
            !strpbrk(pattern->text.bytes, "*?") && matches_function(pattern, name, NULL, library))
            return is_wanted(patterns, name, NULL, library);
    return false;
}
