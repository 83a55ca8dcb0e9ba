#include "export/export.h"

#include "base/memory.h"
#include "base/message.h"
#include "base/whole_file.h"
#include "cli/subject.h"
#include "format/settings.h"
#include "trace/open.h"

#include <inttypes.h>
#include <stdlib.h>

enum { TO, OUTPUT };

typedef struct exporter {
    const char *name, *extension;
    void (*write)(const export_request *request);
} exporter;

static const exporter exporters[] = {{"chrome", ".json", export_chrome}};

static bool ends_with(const char *path, const char *extension)
{
    size_t size = strlen(path), tail = strlen(extension);
    return size >= tail && wispi_is_among(wispi_c_string(path + size - tail), extension);
}

static const exporter *choose_exporter(const char *format, const char *path)
{
    for (size_t i = 0; i < WISPI_COUNT(exporters); i++)
        if (format ? wispi_is_among(wispi_trim(format), exporters[i].name)
                   : path && ends_with(path, exporters[i].extension))
            return exporters + i;
    if (format)
        reject_value("to", format, "choose chrome (a time range ends with --until)");
    fail("say which format to write: --to chrome");
}

void export_trace(invocation *call, const char *format, const char *path)
{
    const exporter *chosen = choose_exporter(format, path);
    refuse_within(call);
    open_operands(call);
    const char *input = file_of(call->trace.sources.items)->path;
    int stem = (int)strlen(input) - (ends_with(input, ".wisp") ? 5 : 0);
    char *name =
        path ? format_text("%s", path) : format_text("%.*s%s", stem, input, chosen->extension);
    if (content_at(name) == HOLDS_TRACE)
        fail("%s is a trace; give the export another name", name);

    FILE *file = whole_file_open(name);
    chosen->write(&(export_request){.filter = &call->filter, .file = file});
    whole_file_close(file, name);
    warn_of_damage(&call->trace);
    uint64_t lost = wispi_count_losses(&call->trace).events;
    if (lost)
        say("warning: %" PRIu64 " events were lost, and are not in the export", lost);
    if (!path)
        say("wrote %s", name);
    free(name);
}

static int run(invocation *call)
{
    export_trace(call, call->values[TO], call->values[OUTPUT]);
    return 0;
}

const command export_command = {
    .name = "export",
    .operands = "[FILE...]",
    .summary = "Write a trace for another viewer",
    .options = {[TO] = {"to", 0, "FORMAT", "chrome: JSON for Perfetto and Trace Compass"},
                [OUTPUT] = {"output", 'o', "FILE",
                            "where to write; - is stdout (default: beside the trace)"}},
    .reads_trace = true,
    .run = run,
};
