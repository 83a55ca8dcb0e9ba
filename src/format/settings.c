#include "format/settings.h"

WISPI_PRIVATE int wispi_lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

WISPI_PRIVATE wispi_string wispi_trim_string(wispi_string text)
{
    static const char blanks[] = " \t\r\n\"'";
    for (; text.size && strchr(blanks, text.bytes[0]); text.size--)
        text.bytes++;
    while (text.size && strchr(blanks, text.bytes[text.size - 1]))
        text.size--;
    return text;
}

WISPI_INTERNAL wispi_string wispi_trim(const char *text)
{
    return wispi_trim_string(wispi_c_string(text));
}

WISPI_INTERNAL bool wispi_matches(wispi_string pattern, wispi_string text, bool any_case)
{
    size_t p = 0, t = 0, after_star = 0, resume = 0;
    while (t < text.size) {
        if (p < pattern.size && pattern.bytes[p] == '*') {
            after_star = ++p;
            resume = t;
        } else if (p < pattern.size &&
                   (any_case ? wispi_lower(pattern.bytes[p]) == wispi_lower(text.bytes[t])
                             : pattern.bytes[p] == text.bytes[t])) {
            p++;
            t++;
        } else if (after_star) {
            p = after_star;
            t = ++resume;
        } else {
            return false;
        }
    }
    while (p < pattern.size && pattern.bytes[p] == '*')
        p++;
    return p == pattern.size;
}

WISPI_INTERNAL bool wispi_is_among(wispi_string word, const char *list)
{
    for (;;) {
        size_t size = strcspn(list, ",");
        if (wispi_matches(wispi_string_of(list, size), word, true))
            return true;
        if (!list[size])
            return false;
        list += size + 1;
    }
}

WISPI_INTERNAL bool wispi_chooses(const char *list, wispi_string category)
{
    bool chosen = true, first = true;
    if (!category.size)
        category = wispi_c_string("default");
    while (*list) {
        size_t size = strcspn(list, ",; \t");
        wispi_string item;
        bool minus;
        item = wispi_trim_string(wispi_string_of(list, size));
        list += size + (list[size] != 0);
        if (!item.size)
            continue;
        minus = item.bytes[0] == '-' || item.bytes[0] == '!';
        if (minus || item.bytes[0] == '+')
            item = wispi_string_of(item.bytes + 1, item.size - 1);
        if (first)
            chosen = minus;
        first = false;
        if (wispi_matches(item, category, true))
            chosen = !minus;
    }
    return chosen;
}

WISPI_INTERNAL const char *wispi_parse_quantity(const char *text, const wispi_unit *units,
                                                const char *unit_advice, uint64_t *amount)
{
    wispi_string rest = wispi_trim(text);
    uint64_t whole = 0, fraction = 0, scale = 1, digits = 0;
    bool after_point = false;
    for (; rest.size; rest.bytes++, rest.size--) {
        uint64_t digit = (uint64_t)(rest.bytes[0] - '0');
        if (rest.bytes[0] == ',')
            return "a comma is ambiguous: write 1500 or 1.5";
        if (rest.bytes[0] == '.' && !after_point) {
            after_point = true;
            continue;
        }
        if (digit > 9)
            break;
        digits++;
        if (!after_point) {
            if (whole > INT64_MAX / 100)
                return "it is too large";
            whole = whole * 10 + digit;
        } else if (scale < 1000000000) {
            fraction = fraction * 10 + digit;
            scale *= 10;
        }
    }
    if (!digits)
        return "it does not begin with a number of zero or more";
    if (rest.size > 1 && wispi_lower(rest.bytes[0]) == 'e' && strchr("+-0123456789", rest.bytes[1]))
        return "write it without an exponent";
    for (rest = wispi_trim_string(rest); units->spellings; units++) {
        if (!wispi_is_among(rest, units->spellings))
            continue;
        if (whole >= INT64_MAX / 2 / units->factor)
            return "it is too large";
        *amount = whole * units->factor + units->factor / scale * fraction +
                  units->factor % scale * fraction / scale;
        return NULL;
    }
    return unit_advice;
}

WISPI_INTERNAL const char *wispi_parse_size(const char *text, uint64_t *bytes)
{
    static const wispi_unit units[] = {{",b,byte,bytes", 1},
                                       {"k,kb,ki,kib", UINT64_C(1) << 10},
                                       {"m,mb,mi,mib", UINT64_C(1) << 20},
                                       {"g,gb,gi,gib", UINT64_C(1) << 30},
                                       {"t,tb,ti,tib", UINT64_C(1) << 40},
                                       {NULL, 0}};
    return wispi_parse_quantity(text, units, "its unit is not B, K, M, G or T", bytes);
}

WISPI_INTERNAL const char *wispi_parse_limit(const char *text, uint64_t *bytes)
{
    uint64_t size = 0;
    const char *why = wispi_parse_size(text, &size);
    if (!why && size && size < WISPI_MIN_LIMIT)
        return "it is less than 64K; is its unit missing?";
    *bytes = size;
    return why;
}

WISPI_INTERNAL const char *wispi_parse_ring(const char *text, uint64_t *bytes)
{
    const char *why = wispi_parse_limit(text, bytes);
    if (why || *bytes <= WISPI_MAX_RING)
        return why;
    *bytes = 0;
    return "a ring can be 64G at most";
}

WISPI_INTERNAL const char *wispi_parse_switch(const char *text, bool *on)
{
    wispi_string word = wispi_trim(text);
    *on = wispi_is_among(word, "1,y,yes,on,true");
    return *on || wispi_is_among(word, ",0,n,no,off,false") ? NULL : "it is neither yes nor no";
}
