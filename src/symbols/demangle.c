#include "symbols/demangle.h"

#include "base/memory.h"
#include "format/settings.h"

#include <stdlib.h>

/* Returns where the last dot is, or zero. */
static size_t last_dot(const char *symbol, size_t size)
{
    while (size && symbol[--size] != '.')
        continue;
    return size;
}

static wispi_string after_dot(const char *symbol, size_t dot, size_t size)
{
    return wispi_string_of(symbol + dot + 1, size - dot - 1);
}

size_t size_without_suffixes(const char *symbol)
{
    static const char numbered[] =
        "isra,constprop,part,cold,lto_priv,localalias,llvm,__uniq,__part,specialized,clone";
    size_t size = *symbol ? 1 + strcspn(symbol + 1, "@") : 0;
    for (size_t dot; (dot = last_dot(symbol, size)); size = dot) {
        wispi_string last = after_dot(symbol, dot, size);
        size_t before = last_dot(symbol, dot);
        bool is_number = last.size && strspn(last.bytes, "0123456789") >= last.size;
        if (is_number && before && wispi_is_among(after_dot(symbol, before, dot), numbered))
            dot = before;
        else if (is_number ? before != 0 : !wispi_is_among(last, "cold,localalias"))
            break; /* A lone number is that of a nested function or a static variable. */
    }
    return size;
}

#if HAVE_LIBDW

#include <libiberty/demangle.h>

char *readable_name(const char *symbol)
{
    char *name = format_text("%.*s", (int)size_without_suffixes(symbol), symbol);
    char *demangled = cplus_demangle(name, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI);
    if (demangled)
        free(name);
    return demangled ? demangled : name;
}

#endif
