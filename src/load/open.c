#include "load/open.h"

#include "base/folder.h"
#include "base/memory.h"
#include "base/message.h"
#include "base/progress.h"
#include "base/stage.h"
#include "base/status.h"
#include "base/system.h"
#include "base/units.h"
#include "format/settings.h"
#include "import/import.h"
#include "load/clocks/fitting.h"
#include "load/columns.h"
#include "load/facts.h"
#include "load/naming.h"
#include "load/shrinking.h"
#include "os/os.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#define NINJA_LOG_NAME ".ninja_log"

enum { SPARE_HANDLES = 16 };

typedef struct trace_opener {
    wispi_trace *trace;
    const wispi_live *live;
    const char *event;
    work_status *status;
    scratch_file copies;
    uint64_t skipped[SKIPPED_KINDS];
} trace_opener;

static size_t read_file(void *context, uint64_t offset, void *bytes, size_t size)
{
    const trace_file *file = context;
    if (should_current_stop())
        return 0;
    if (file->imported_size)
        size = (size_t)WISPI_MIN(size, file->copy_size - WISPI_MIN(offset, file->copy_size));
    int64_t got = read_at(file->handle, file->copy_offset + offset, bytes, size);
    if (got < 0) {
        set_current_error("%s: cannot read byte %" PRIu64 ": %s", file->path, offset,
                          strerror(errno));
        return 0;
    }
    if ((size_t)got < size && current_work())
        check_size(file->path, file->handle, file->size, current_work());
    progress_add((uint64_t)got);
    return (size_t)got;
}

static void free_file(trace_file *file)
{
    if (file->owns_handle)
        close_handle(file->handle);
    free((char *)file->path);
    free(file);
}

static bool add_imported(trace_opener *opener, trace_file *file, uint64_t size, bool is_in_folder)
{
    import_request request = {.path = file->path,
                              .handle = file->handle,
                              .may_be_other = is_in_folder,
                              .event = opener->event,
                              .file_number = opener->trace->sources.count,
                              .skipped = opener->skipped,
                              .status = opener->status};
    uint64_t offset = opener->copies.size;
    uint32_t version;
    progress_begin("Importing", size);
    bool is_trace = import_trace(&request, &opener->copies);
    progress_end();
    if (!is_trace) {
        if (!offset) /* No file owns the copies yet. */
            close_scratch(&opener->copies);
        return false;
    }
    close_handle(file->handle);
    *file = (trace_file){.path = file->path,
                         .handle = opener->copies.handle,
                         .imported_size = size,
                         .copy_offset = offset,
                         .copy_size = opener->copies.size - offset,
                         .owns_handle = !offset};
    wispi_add_source(opener->trace, read_file, file, file->copy_size, NULL, &version);
    return true;
}

static void refuse_file(const char *path, wispi_opening why, uint32_t version, work_status *status)
{
    static const char *const causes[] = {
        [WISPI_EMPTY_FILE] = "the file is empty",
        [WISPI_FOREIGN_FILE] =
            "this is not a Wisp trace, nor a trace or profile in a format that wisp knows",
        [WISPI_MANGLED_FILE] =
            "this trace was copied as text, which changed its bytes; copy it as binary",
        [WISPI_CUT_HEADER] = "the file was cut short inside its header"};
    if (why == WISPI_NEWER_FILE)
        set_error(status,
                  "%s: this trace has format version %" PRIu32 ", and this wisp reads up to %d; "
                  "get a newer wisp",
                  path, version, WISPI_FORMAT_VERSION);
    else
        set_error(status, "%s: %s", path, causes[why]);
}

/* Returns NULL if it is no ordinary file that can be read. */
static trace_file *open_file(const char *path, int given_handle, work_status *status)
{
    int handle = given_handle < 0 ? open_to_read(path) : copy_handle(given_handle);
    uint64_t size = 0;
    file_kind kind = handle < 0 ? KIND_MISSING : kind_of(handle, &size);
    if (kind == KIND_FILE) {
        trace_file *file = allocate(1, sizeof *file);
        *file = (trace_file){
            .path = copy_text(path), .handle = handle, .size = size, .owns_handle = true};
        return file;
    }
    set_error(status, "%s: %s", path,
              handle < 0 && errno == ENOENT ? "no such file; `wisp record PROGRAM` makes a trace"
              : kind == KIND_MISSING        ? strerror(errno)
              : kind == KIND_FOLDER         ? "this is a folder, and this command takes one trace"
                                    : "this is a pipe or a device; save the trace as a file first");
    if (handle >= 0)
        close_handle(handle);
    return NULL;
}

/* Adds a file to the trace. In a folder, what is no trace is passed over. */
static void add_file(trace_opener *opener, const char *path, int handle, bool is_in_folder)
{
    static const wispi_live whole = {.now_ns = wispi_os_monotonic_ns};
    const wispi_live *live = opener->live;
    trace_file *file = should_stop(opener->status) ? NULL : open_file(path, handle, opener->status);
    uint32_t version = 0;
    if (!file)
        return;
    opener->trace->unpack = unpack_events;
    if (!live && wispi_os_is_in_use(file->handle))
        live = &whole;
    else if (!live) /* It may have been finished just now. */
        kind_of(file->handle, &file->size);
    uint64_t size = file->size;
    wispi_opening result = wispi_add_source(opener->trace, read_file, file, size, live, &version);
    bool may_import = result == WISPI_FOREIGN_FILE && !opener->live && size;
    if (result == WISPI_OPENED || (may_import && add_imported(opener, file, size, is_in_folder)))
        return;
    if (result == WISPI_FOREIGN_FILE && opener->live)
        set_error(opener->status, "%s: this is not a Wisp trace", path);
    if (!is_in_folder || result == WISPI_NEWER_FILE || result == WISPI_CUT_HEADER)
        refuse_file(path, result, version, opener->status);
    free_file(file);
}

static bool is_folder(const char *path)
{
    int handle = open_to_read(path);
    uint64_t size;
    bool is_one = handle >= 0 && kind_of(handle, &size) == KIND_FOLDER;
    if (handle >= 0)
        close_handle(handle);
    return is_one;
}

static void add_folder(trace_opener *opener, const char *folder, size_t other_files)
{
    size_t before = opener->trace->sources.count;
    wispi_array paths = files_under(folder);
    char *log = format_text("%s/" NINJA_LOG_NAME, folder);
    if (kind_at(log) == KIND_FILE)
        *WISPI_PUSH(char *, paths) = copy_text(log);
    free(log);
    allow_open_files(before + paths.count + other_files);
    EACH (char *, path, paths) {
        if (!wispi_matches(wispi_c_string("*.old"), wispi_c_string(*path), false))
            add_file(opener, *path, -1, true);
        free(*path);
    }
    wispi_array_free(&paths);
    if (opener->trace->sources.count == before)
        set_error(opener->status, "%s: this is a folder with no Wisp trace or Chrome JSON under it",
                  folder);
}

/* Clang ends its file with this key. */
static bool is_time_trace_of_clang(const char *path)
{
    char tail[128] = "";
    uint64_t size = 0;
    int handle = open_to_read(path);
    if (handle < 0)
        return false;
    kind_of(handle, &size);
    read_at(handle, size - WISPI_MIN(size, sizeof tail - 1), tail, sizeof tail - 1);
    close_handle(handle);
    return strstr(tail, "\"beginningOfTime\"");
}

bool is_build_folder(const char *folder)
{
    wispi_array paths = files_under(folder);
    char *log = format_text("%s/" NINJA_LOG_NAME, folder);
    bool is_build = kind_at(log) == KIND_FILE;
    EACH (char *, path, paths) {
        is_build =
            is_build || (wispi_matches(wispi_c_string("*.json"), wispi_c_string(*path), true) &&
                         is_time_trace_of_clang(*path));
        free(*path);
    }
    wispi_array_free(&paths);
    free(log);
    return is_build;
}

static void warn_of_copies(const wispi_trace *trace)
{
    const wispi_source *sources = trace->sources.items;
    wispi_map first_by_id = {0};
    for (uint32_t i = 0; i < trace->sources.count; i++) {
        uint32_t *first = wispi_map_at(&first_by_id, sources[i].header.id);
        if (*first && sources[i].header.id) {
            say("warning: %s and %s are of one recording, so what both hold counts twice",
                file_of(sources + *first - 1)->path, file_of(sources + i)->path);
            break;
        }
        *first = i + 1;
    }
    wispi_map_free(&first_by_id);
}

static void finish_opening(const trace_opener *opener)
{
    char bytes[1024];
    wispi_builder list = wispi_build(bytes, sizeof bytes);
    for (skipped_kind kind = 0; kind < SKIPPED_KINDS; kind++)
        if (opener->skipped[kind])
            add_formatted(&list, "%s%s (%" PRIu64 ")", list.size ? ", " : "", skipped_name(kind),
                          opener->skipped[kind]);
    if (list.size)
        say("skipped in the import: %s", bytes);
    wispi_finish_trace(opener->trace);
    find_ranks(opener->trace);
}

/* Samples are added up, so those of all files must count one thing. */
static void check_units(const wispi_trace *trace, const char *event, work_status *status)
{
    uint32_t *units = allocate(trace->sources.count, sizeof *units);
    const wispi_task *first = trace->tasks.items;
    const wispi_source *sources = trace->sources.items;
    EACH (wispi_fact, fact, trace->facts)
        if (names_sampled_unit(trace, fact))
            units[wispi_process_at(trace, fact->process)->source] = fact->text;
    EACH (wispi_task, task, trace->tasks)
        if (units[task->source] != units[first->source])
            set_error(status, "the samples of %s and %s count different things, so open them apart",
                      file_of(sources + first->source)->path,
                      file_of(sources + task->source)->path);
    if (event && !(first && file_of(sources + first->source)->imported_size))
        set_error(status,
                  "--event chooses among the events of another tool's profile, and this is none");
    free(units);
}

/* Closes the trace if opening it failed. */
static bool keep_if_whole(wispi_trace *trace, const work_status *status)
{
    if (!should_stop(status))
        return true;
    close_trace(trace);
    *trace = (wispi_trace){0};
    return false;
}

bool open_trace(wispi_trace *trace, const char *const *paths, size_t count, open_options options,
                work_status *status)
{
    trace_opener opener = {.trace = trace, .event = options.event, .status = status};
    work_status *outer = work_for(status);
    allow_open_files(count + SPARE_HANDLES);
    *trace = (wispi_trace){0};
    begin_stage("open");
    for (size_t i = 0; i < count && !should_stop(status); i++)
        if (kind_at(paths[i]) != KIND_FILE && is_folder(paths[i]))
            add_folder(&opener, paths[i], count + SPARE_HANDLES);
        else
            add_file(&opener, paths[i], -1, false);
    if (!should_stop(status)) {
        warn_of_copies(trace);
        finish_opening(&opener);
        check_units(trace, options.event, status);
        fit_clocks(trace);
    }
    end_stage();
    begin_stage("name functions");
    wispi_array named = should_stop(status) ? (wispi_array){0} : name_functions(trace, options.elf);
    wispi_array_free(&named);
    end_stage();
    work_for(outer);
    return keep_if_whole(trace, status);
}

bool open_one_file(wispi_trace *trace, const char *path, int handle, const wispi_live *live,
                   work_status *status)
{
    trace_opener opener = {.trace = trace, .live = live, .status = status};
    work_status *outer = work_for(status);
    *trace = (wispi_trace){0};
    add_file(&opener, path, handle, false);
    if (!should_stop(status))
        finish_opening(&opener);
    work_for(outer);
    return keep_if_whole(trace, status);
}

void open_unnamed_trace(wispi_trace *trace, const char *path, int handle, const wispi_live *live)
{
    work_status status = {0};
    open_one_file(trace, path, handle, live, &status);
    fail_on_error(&status);
}

static bool wants_nothing(void *context, const wispi_chunk_header *header)
{
    (void)context, (void)header;
    return false;
}

wispi_file_header read_trace_header(const char *path)
{
    wispi_trace trace = {0};
    wispi_live live = {.now_ns = wispi_os_monotonic_ns, .wants = wants_nothing};
    work_status status = {0};
    add_file(&(trace_opener){.trace = &trace, .live = &live, .status = &status}, path, -1, false);
    fail_on_error(&status);
    wispi_file_header header = {0};
    EACH (wispi_source, only, trace.sources)
        header = only->header;
    close_trace(&trace);
    return header;
}

bool is_being_recorded(const char *path)
{
    int handle = open_to_read(path);
    bool is_in_use = handle >= 0 && wispi_os_is_in_use(handle);
    if (handle >= 0)
        close_handle(handle);
    return is_in_use;
}

void close_trace(wispi_trace *trace)
{
    EACH (wispi_source, source, trace->sources)
        free_file(source->context);
    wispi_free_trace(trace);
}

uint64_t visible_bytes(const wispi_trace *trace)
{
    uint64_t bytes = 0;
    EACH (wispi_track_info, track, trace->tracks)
        for (size_t i = 0; i < track->chunk_count && !track->hidden; i++)
            bytes += wispi_stored_size(wispi_chunk_at(trace, track->first_chunk + i));
    return bytes;
}
