#include "export/export.h"

#include "base/memory.h"
#include "base/message.h"
#include "base/system.h"
#include "base/units.h"
#include "cli/subject.h"
#include "export/gzip.h"
#include "files/whole_file.h"
#include "format/settings.h"
#include "load/open.h"
#include "load/shrinking.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TO, OUTPUT, MAX_EVENTS, PROFILE };

enum {
    IS_BINARY = 1,
    FILLS_FOLDER = 2,
    MAY_BE_GZIPPED = 4, /* By a name that ends in .gz. */
    TAKES_MAX_EVENTS = 8,
    TAKES_PROFILE = 16, /* And --within. */
    HAS_NO_MARK = 32,   /* Nothing in it shows that Wisp wrote it. */
    TAKES_TOTALS = 64   /* It needs no timeline, nor does one that takes --profile. */
};

typedef struct exporter {
    const char *name;
    void (*write)(const export_request *request);
    unsigned flags;
    /* Patterns for the names that choose it. The first, less its star, ends a default name. */
    const char *files[4];
} exporter;

/* The first whose pattern matches is taken. */
/* clang-format off */
static const exporter exporters[] = {
    {"perfetto", export_perfetto, IS_BINARY, {"*.pftrace", "*.perfetto-trace", "*.perfetto"}},
    {"tracecompass", export_tracecompass, TAKES_MAX_EVENTS, {"*.tracecompass.json"}},
    {"chrome", export_chrome, MAY_BE_GZIPPED | TAKES_MAX_EVENTS, {"*.json", "*.json.gz"}},
    {"ctf", export_ctf, FILLS_FOLDER, {"*.ctf"}},
    {"callgrind", export_callgrind, TAKES_PROFILE, {"*.callgrind", "callgrind.out*"}},
    {"pprof", export_pprof, IS_BINARY | MAY_BE_GZIPPED | TAKES_PROFILE, {"*.pb.gz", "*.pprof"}},
    {"folded", export_folded, TAKES_PROFILE | HAS_NO_MARK, {"*.folded", "*.collapsed"}},
    {"parquet", export_parquet, FILLS_FOLDER | TAKES_TOTALS, {"*.parquet"}},
    {"svg", export_svg, TAKES_PROFILE, {"*.svg"}},
};
/* clang-format on */

static bool is_named(const char *path, const char *pattern)
{
    return wispi_matches(wispi_c_string(pattern), wispi_file_name(wispi_c_string(path)), true);
}

static bool suits(const exporter *format, const char *path)
{
    for (size_t i = 0; i < WISPI_COUNT(format->files) && format->files[i]; i++)
        if (is_named(path, format->files[i]))
            return true;
    return false;
}

/* Such as "a, b or c": the formats that have these flags. */
static const char *list_formats(unsigned flags)
{
    static char bytes[256];
    wispi_builder list = wispi_build(bytes, sizeof bytes);
    size_t left = 0;
    for (size_t i = 0; i < WISPI_COUNT(exporters); i++)
        left += (exporters[i].flags & flags) == flags;
    for (size_t i = 0; i < WISPI_COUNT(exporters); i++)
        if ((exporters[i].flags & flags) == flags) {
            left--;
            add_formatted(&list, "%s%s", !list.size ? "" : left ? ", " : " or ", exporters[i].name);
        }
    return bytes;
}

void refuse_name_of_export(const char *path)
{
    for (size_t i = 0; i < WISPI_COUNT(exporters); i++)
        if (suits(exporters + i, path))
            fail("%s is a name for a %s export; write a .wisp file, and give that to `wisp export`",
                 path, exporters[i].name);
}

static const exporter *choose_exporter(const char *format, const char *path)
{
    char why[320];
    for (size_t i = 0; i < WISPI_COUNT(exporters); i++)
        if (format ? wispi_is_among(wispi_trim(format), exporters[i].name)
                   : path && suits(exporters + i, path))
            return exporters + i;
    if (!format)
        fail("say which format to write, by the name after -o or with --to %s", list_formats(0));
    snprintf(why, sizeof why, "choose %s (a time range ends with --until)", list_formats(0));
    reject_value("to", format, why);
}

static void require(const exporter *chosen, unsigned flag, const char *what)
{
    if (!(chosen->flags & flag))
        fail("%s does not apply to %s, only to %s", what, chosen->name, list_formats(flag));
}

/* Without the slash that a shell puts after a folder. */
static char *trimmed_path(const char *path)
{
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/')
        size--;
    return format_text("%.*s", (int)size, path);
}

static char *default_name(const char *input, const exporter *chosen)
{
    static const char *const endings[] = {"*.wisp", "*.json", "*.json.gz"};
    char *stem = trimmed_path(input);
    size_t size = strlen(stem);
    for (size_t i = 0; i < WISPI_COUNT(endings); i++)
        if (is_named(stem, endings[i]))
            size -= strlen(endings[i] + 1);
    char *name = format_text("%.*s%s", (int)size, stem, chosen->files[0] + 1);
    free(stem);
    return name;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    if (stat(a, &first) || stat(b, &second))
        return false;
    if (first.st_ino)
        return first.st_dev == second.st_dev && first.st_ino == second.st_ino;
    /* Windows gives files no numbers, and ignores case. */
    char *whole_a = whole_path(a), *whole_b = whole_path(b);
    bool same =
        whole_a && whole_b && wispi_matches(wispi_c_string(whole_a), wispi_c_string(whole_b), true);
    free(whole_a);
    free(whole_b);
    return same;
}

static void check_destination(const invocation *call, const exporter *chosen, const char *name)
{
    if (!strcmp(name, "-")) {
        if (chosen->flags & FILLS_FOLDER)
            fail("%s is a folder of files, so it cannot go to stdout", chosen->name);
        if (chosen->flags & IS_BINARY && isatty(STDOUT_FILENO))
            fail("%s is not text; name a file with -o, or use a pipe", chosen->name);
        return;
    }
    if (leads_to_trace(name) && (!is_writing_forced() || is_being_recorded(name)))
        fail("%s is a trace; give the export another name", name);
    EACH (wispi_source, source, call->trace.sources)
        if (is_same_file(name, file_of(source)->path))
            fail("%s is being read; give the export another name with -o", name);
}

static void write_export(invocation *call, const char *format, const char *path,
                         export_request request)
{
    char *name = path ? trimmed_path(path) : NULL;
    const exporter *chosen = choose_exporter(format, name);
    if (request.max_events)
        require(chosen, TAKES_MAX_EVENTS, "--max-events");
    if (request.profile != PROFILE_USUAL)
        require(chosen, TAKES_PROFILE, "--profile");
    if (!(chosen->flags & TAKES_PROFILE))
        refuse_within(call);
    if (request.profile == PROFILE_TIME && call->filter.within.count)
        fail("--within chooses samples and allocations, so it does not apply to --profile time");
    request.is_gzipped = name && is_named(name, "*.gz");
    if (request.is_gzipped)
        require(chosen, MAY_BE_GZIPPED, "a name that ends in .gz");
    if (request.is_gzipped && !can_gzip())
        fail("this wisp was built without zlib, which a .gz file needs");

    open_operands(call);
    if (!(chosen->flags & (TAKES_PROFILE | TAKES_TOTALS)))
        require_timeline(call, chosen->name);
    if (!name)
        name = default_name(call->operand_count ? call->operands[0] : "trace.wisp", chosen);
    check_destination(call, chosen, name);
    request.filter = &call->filter;
    request.path = name;
    request.opening = call->opening;
    whole_file file = {.path = name,
                       .privacy = privacy_of(&call->trace),
                       .needs_stamp = chosen->flags & HAS_NO_MARK};
    request.file = chosen->flags & FILLS_FOLDER ? NULL : whole_file_open(&file);
    chosen->write(&request);
    insist_on_sizes(&call->trace);
    if (request.file)
        whole_file_close(&file);

    warn_of_damage(&call->trace);
    uint64_t lost = wispi_count_losses(&call->trace).events;
    if (lost)
        say("warning: %" PRIu64 " events were lost, and are not in the export", lost);
    if (!path)
        say("wrote %s", name);
    free(name);
}

void export_trace(invocation *call, const char *path)
{
    write_export(call, NULL, path, (export_request){0});
}

static int run(invocation *call)
{
    export_request request = {.max_events = count_option(call, MAX_EVENTS, 2, 0)};
    if (call->values[PROFILE])
        request.profile =
            (profile_kind)(PROFILE_TIME + choice_option(call, PROFILE, profile_names));
    write_export(call, call->values[TO], call->values[OUTPUT], request);
    return 0;
}

const command export_command = {
    .name = "export",
    .operands = "[FILE...]",
    .summary = "Write a trace for another viewer",
    .options =
        {[TO] = {"to", 0, "FORMAT",
                 "perfetto, chrome, tracecompass, ctf, callgrind, pprof, folded, parquet or svg"},
         [OUTPUT] = {"output", 'o', "FILE",
                     "where to write; - is stdout (default: beside the trace)"},
         [MAX_EVENTS] = {"max-events", 0, "N", "write at most N events: the longest spans"},
         [PROFILE] = {"profile", 0, "KIND",
                      "what to add up: time, samples, blocked, wall, heap, leaks or peak"}},
    .reads_trace = true,
    .writes_files = true,
    .run = run,
};
