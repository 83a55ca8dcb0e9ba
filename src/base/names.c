#include "base/names.h"

#include "format/settings.h"

#include <ctype.h>

enum { NEAR_NAMES = 3, LONGEST_COMPARED = 64, LONGEST_QUOTED = 100 };

/* Without its last pair of these brackets, and all that follows them. */
static wispi_string before_brackets(wispi_string name, char open, char close)
{
    size_t depth = 0;
    for (size_t at = name.size; at-- > 1;) {
        depth += name.bytes[at] == close;
        if (name.bytes[at] == open && depth && !--depth)
            return wispi_string_of(name.bytes, at);
    }
    return name;
}

static wispi_string without_signature(wispi_string name)
{
    name = before_brackets(name, '(', ')');
    return name.size && name.bytes[name.size - 1] == '>' ? before_brackets(name, '<', '>') : name;
}

/* After a scope, or after the type that a template returns. */
static bool begins_name(wispi_string name, size_t at, bool has_signature)
{
    return !at || (at > 1 && !memcmp(name.bytes + at - 2, "::", 2)) ||
           (has_signature && name.bytes[at - 1] == ' ');
}

bool is_called(wispi_string name, const char *pattern)
{
    const size_t ends[] = {without_signature(name).size, before_brackets(name, '(', ')').size,
                           name.size};
    for (size_t at = 0; at <= ends[0]; at++) {
        if (!begins_name(name, at, ends[0] < name.size))
            continue;
        for (size_t i = 0; i < WISPI_COUNT(ends); i++)
            if (wispi_matches(wispi_c_string(pattern),
                              wispi_string_of(name.bytes + at, ends[i] - at), false))
                return true;
    }
    return false;
}

/* The fewest edits that make `wanted` a part of the name, whatever the case. */
static size_t edits_to_find(wispi_string wanted, wispi_string name)
{
    size_t edits[LONGEST_COMPARED + 1], size = WISPI_MIN(wanted.size, LONGEST_COMPARED),
                                        fewest = size;
    for (size_t i = 0; i <= size; i++)
        edits[i] = i;
    for (size_t at = 0; at < name.size; at++) {
        size_t diagonal = 0;
        for (size_t i = 1; i <= size; i++) {
            size_t replaced = diagonal + (tolower((unsigned char)wanted.bytes[i - 1]) !=
                                          tolower((unsigned char)name.bytes[at]));
            diagonal = edits[i];
            edits[i] = WISPI_MIN(replaced, WISPI_MIN(edits[i], edits[i - 1]) + 1);
        }
        fewest = WISPI_MIN(fewest, edits[size]);
    }
    return fewest;
}

void add_near_names(wispi_builder *out, const wispi_strings *names, const char *wanted)
{
    wispi_array nearest = {0};
    for (uint32_t number = 0; number < names->ends.count; number++) {
        wispi_string name = wispi_string_at(names, number);
        wispi_heap_push(&nearest, edits_to_find(wispi_c_string(wanted), name), name.size, number);
    }
    for (size_t i = 0; i < NEAR_NAMES && nearest.count; i++) {
        wispi_string name = wispi_string_at(names, (uint32_t)wispi_heap_pop(&nearest).item);
        wispi_add(out, i ? ", '" : "'");
        wispi_add_bytes(out, name.bytes, WISPI_MIN(name.size, LONGEST_QUOTED));
        if (name.size > LONGEST_QUOTED)
            wispi_mark_cut(out);
        wispi_add(out, "'");
    }
    wispi_array_free(&nearest);
}
