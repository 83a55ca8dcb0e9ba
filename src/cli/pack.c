#include "base/memory.h"
#include "base/message.h"
#include "base/progress.h"
#include "base/system.h"
#include "base/units.h"
#include "cli/command.h"
#include "files/destination.h"
#include "load/columns.h"
#include "load/naming.h"
#include "load/open.h"
#include "os/os.h"
#include "report/source.h"
#include "writer/snapshot.h"

#include <stdlib.h>

enum { OUTPUT, FROM, UNTIL, SOURCES, SOURCE_DIR, PLAIN, ELF };

static wispi_array gather_sources(const wispi_trace *trace, const wispi_array *folders)
{
    wispi_array sources = {0};
    wispi_map seen = {0};
    size_t bytes = trace->text_bytes, missing = 0;
    for (uint32_t i = 0; i < trace->sites.ends.count; i++) {
        const wispi_site_info *site = wispi_site_at(trace, i);
        if (!site->file || !site->line || (*wispi_map_at(&seen, site->file))++ ||
            wispi_stored_source(trace, site->file))
            continue;
        source_file file;
        const char *why = read_allowed_source(&file, trace, site->file, folders);
        wispi_string path = wispi_trace_string(trace, site->file);
        if (why && !missing++)
            say("warning: %.*s is left out: %s", (int)path.size, path.bytes, why);
        if ((bytes += file.size) > WISPI_MAX_SOURCES)
            fail("the sources are larger than the limit of 256 MiB; choose some with --source-dir");
        if (!why)
            *WISPI_PUSH(source_text, sources) =
                (source_text){site->file, copy_string(wispi_string_of(file.bytes, file.size))};
        free_source(&file);
    }
    if (missing > 1)
        say("warning: so are %zu more source files", missing - 1);
    wispi_map_free(&seen);
    return sources;
}

static char *choose_path(const invocation *call, const char *input)
{
    const char *wanted = call->values[OUTPUT], *dot = strrchr(input, '.');
    int stem = (int)(dot && !strcmp(dot, ".wisp") ? (size_t)(dot - input) : strlen(input));
    char *path = wanted ? copy_text(wanted) : format_text("%.*s.packed.wisp", stem, input);
    int handle = file_of(call->trace.sources.items)->handle;
    refuse_name_of_export(path);
    if (wispi_os_is_at(handle, path) || is_being_recorded(path))
        fail("%s is %s; give the copy another name", path,
             is_being_recorded(path) ? "being recorded to" : "the trace itself");
    char *place = behind_links(path), old[WISPI_MAX_PATH];
    for (uint32_t number = 0; number < WISPI_OLD_NAMES && kind_at(place) == KIND_FILE; number++)
        if (wispi_old_name(place, number, old) && wispi_os_is_at(handle, old))
            fail("%s would take the place of %s; give the copy another name", path, old);
    free(place);
    return path;
}

static void tell_result(const char *path, uint64_t size, size_t sources)
{
    char bytes[128];
    wispi_builder text = wispi_build(bytes, sizeof bytes);
    add_amount(&text, (double)size, wispi_c_string("bytes"));
    if (sources)
        add_formatted(&text, " with %zu source file%s", sources, sources > 1 ? "s" : "");
    say("wrote %s, %s", path, bytes);
}

static int run(invocation *call)
{
    const char *input = call->operand_count ? call->operands[0] : "trace.wisp";
    snapshot_request request = {
        .trace = &call->trace,
        .range = {duration_option(call, FROM),
                  call->values[UNTIL] ? duration_option(call, UNTIL) : WISPI_END_OF_TIME},
        .cuts_chunks = true,
        .compresses = !call->values[PLAIN] && can_compress()};
    wispi_array folders = folder_options(call, SOURCE_DIR);
    if (call->operand_count > 1)
        fail("pack takes one trace; name the copy with -o");
    if (request.range.from > request.range.to)
        fail("--from is later than --until");
    request.range.to = WISPI_MIN(request.range.to, WISPI_END_OF_TIME);
    open_one_file(&call->trace, input, -1, NULL, &call->status);
    fail_on_error(&call->status);
    if (request.range.from > call->trace.end)
        fail("--from is later than the end of the trace");
    char *path = choose_path(call, input);
    wispi_array named = name_functions(&call->trace, call->values[ELF]);
    request.named = &named;
    if (call->values[SOURCES] || folders.count)
        request.sources = gather_sources(&call->trace, &folders);
    if (!call->values[PLAIN] && !request.compresses)
        say("warning: this wisp was built without zstd, so the copy is not compressed");

    progress_begin("Packing", visible_bytes(&call->trace));
    uint64_t size = write_snapshot(&request, path);
    progress_end();
    warn_of_damage(&call->trace);
    if (!call->values[OUTPUT])
        tell_result(path, size, request.sources.count);
    EACH (source_text, source, request.sources)
        free_string(source->bytes);
    wispi_array_free(&request.sources);
    wispi_array_free(&folders);
    wispi_array_free(&named);
    free(path);
    return 0;
}

const command pack_command = {
    .name = "pack",
    .operands = "[FILE]",
    .summary = "Copy a trace, even a live one, to a compressed file to share",
    .options = {[OUTPUT] = {"output", 'o', "FILE", "where to write (default: NAME.packed.wisp)"},
                [FROM] = {"from", 0, "TIME", "leave out events before this time"},
                [UNTIL] = {"until", 0, "TIME", "leave out events after this time"},
                [SOURCES] = {"sources", 0, NULL, "add its source files from under this folder"},
                [SOURCE_DIR] = {"source-dir", 0, "DIR", "add those under DIR instead; may repeat"},
                [PLAIN] = {"plain", 0, NULL, "do not compress"},
                [ELF] = {"elf", 0, "FILE", "a board's program, to name its functions"}},
    .writes_files = true,
    .run = run,
};
