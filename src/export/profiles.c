#include "export/profiles.h"

#include "base/memory.h"
#include "base/message.h"
#include "base/parallel.h"
#include "base/terminal.h"
#include "base/units.h"
#include "load/open.h"

/* Each worker has paths of its own, and together they must stay well under 128 MiB. */
enum { MAX_WORKERS = 4, MAX_PATHS_EACH = 1 << 16 };

profile profile_to_export(const export_request *request, paths_request paths)
{
    paths.filter = request->filter;
    paths.workers = WISPI_MIN(core_count(), MAX_WORKERS);
    paths.max_scanned = MAX_PATHS_EACH;
    profile built = build_profile(request->profile, &paths);
    if (built.why_empty) {
        warn_of_damage(request->filter->trace);
        fail("the profile is empty. %s", built.why_empty);
    }
    return built;
}

wispi_string program_of(const wispi_trace *trace)
{
    EACH (wispi_process_info, process, trace->processes)
        if (!process->is_tool && process->program)
            return wispi_trace_string(trace, process->program);
    return wispi_c_string("");
}

wispi_string add_escaped(wispi_array *out, wispi_string name, const char *reserved,
                         const char *reserved_first)
{
    size_t before = out->count;
    name = name.size ? name : wispi_c_string("(no name)");
    while (name.size) {
        char bytes[16];
        wispi_builder escape = wispi_build(bytes, sizeof bytes);
        wispi_string piece = name;
        uint32_t character = wispi_take_character(&name);
        bool is_first = out->count == before;
        piece.size -= name.size;
        if (character == WISPI_INVALID_UTF8 || is_control(character))
            add_printable(&escape, piece, SIZE_MAX);
        else if (character == 0xfffe || character == 0xffff) /* XML forbids these. */
            add_formatted(&escape, "\\u%04x", character);
        else if (piece.size == 1 && (strchr(reserved, *piece.bytes) ||
                                     (is_first && strchr(reserved_first, *piece.bytes)) ||
                                     (character == ' ' && (is_first || !name.size))))
            add_formatted(&escape, "\\x%02x", character);
        piece = escape.size ? wispi_built(&escape) : piece;
        append_items(out, 1, piece.bytes, piece.size);
    }
    return wispi_string_of((char *)out->items + before, out->count - before);
}
