/* Shortens a long name of C++ or Rust for text, by leaving out what is in its brackets. */
#include "table/table.h"

enum { LONGEST_NAME = 100 };

/* Returns how many bytes the symbol of an operator takes here, as in operator<< or ->. */
static size_t operator_at(wispi_string name, size_t at)
{
    static const char word[] = "operator";
    size_t size = 0;
    if (name.bytes[at] == '-' && at + 1 < name.size && name.bytes[at + 1] == '>')
        return 2;
    if (at >= strlen(word) && !memcmp(name.bytes + at - strlen(word), word, strlen(word)))
        while (at + size < name.size && name.bytes[at + size] &&
               strchr("<>=()", name.bytes[at + size]) && size < 2)
            size++;
    return size;
}

/* Keeps that many levels of angle brackets, and of round ones. Returns false if they do not pair.
 */
static bool add_to_depth(wispi_builder *out, wispi_string name, size_t angles, size_t rounds)
{
    size_t angle_depth = 0, round_depth = 0;
    for (size_t at = 0; at < name.size;) {
        size_t size = operator_at(name, at);
        int next = size ? 0 : name.bytes[at];
        if ((next == '>' && !angle_depth--) || (next == ')' && !round_depth--))
            return false;
        bool is_shown = angle_depth <= angles && round_depth <= rounds;
        angle_depth += next == '<';
        round_depth += next == '(';
        size += !size;
        if (is_shown)
            wispi_add_bytes(out, name.bytes + at, size);
        at += size;
        if (is_shown && (angle_depth > angles || round_depth > rounds) && at < name.size &&
            name.bytes[at] != ')')
            wispi_add(out, WISPI_ELLIPSIS);
    }
    return !angle_depth && !round_depth;
}

static bool has_scope(wispi_string name)
{
    for (size_t at = 1; at < name.size; at++)
        if (name.bytes[at] == ':' && name.bytes[at - 1] == ':')
            return true;
    return false;
}

void add_short_name(wispi_builder *out, wispi_string name)
{
    static const size_t depths[][2] = {{1, SIZE_MAX}, {0, SIZE_MAX}, {0, 0}};
    size_t before = out->size;
    for (size_t i = 0; i < WISPI_COUNT(depths) && name.size > LONGEST_NAME && has_scope(name);
         i++) {
        bool is_paired = add_to_depth(out, name, depths[i][0], depths[i][1]);
        if (is_paired && (out->size - before <= LONGEST_NAME || i + 1 == WISPI_COUNT(depths)))
            return;
        out->bytes[out->size = before] = 0;
        out->overflowed = false;
    }
    wispi_add_bytes(out, name.bytes, name.size);
}
