#include "files/destination.h"

#include "base/memory.h"
#include "base/message.h"
#include "base/system.h"
#include "import/input.h"
#include "load/open.h"

#include <stdlib.h>

static bool is_forced;

void force_writing(void)
{
    is_forced = true;
}

bool is_writing_forced(void)
{
    return is_forced;
}

/* A stamp is a checksum in the last digits of the time of writing. Unlike an extended attribute,
 * that works on most file systems, and goes when another tool writes to the file. NTFS has the
 * coarsest steps. */
enum { STAMP_STEP_NS = 100, STAMP_RANGE_NS = STAMP_STEP_NS * 250000 };

static uint64_t stamp_of(int handle)
{
    uint64_t facts[512] = {0};
    kind_of(handle, facts);
    wispi_os_read(handle, 0, facts + 1, sizeof facts - sizeof *facts);
    /* Never zero, which coarse clocks and archives give to every file. */
    return (wispi_checksum(facts, sizeof facts) % (STAMP_RANGE_NS / STAMP_STEP_NS - 1) + 1) *
           (uint64_t)STAMP_STEP_NS;
}

/* To `make`, the file must be neither older than its trace nor from the future. */
void stamp_export(const char *path)
{
    int handle;
    if (wispi_os_open(path, false, &handle))
        return;
    uint64_t written = written_at(handle);
    uint64_t ahead =
        (stamp_of(handle) + STAMP_RANGE_NS - written % STAMP_RANGE_NS) % STAMP_RANGE_NS;
    set_written_at(handle, written + ahead);
    wispi_os_close(handle);
    sleep_ms((int)(ahead / 1000000) + 1);
}

static bool holds_export(const char *path, int handle)
{
    unsigned char *head = allocate(1, WISPI_LONG_HEAD);
    work_status ignored = {0}; /* What cannot be read is not known for an export. */
    import_request request = {
        .path = path, .handle = handle, .may_be_other = true, .status = &ignored};
    input_file input;
    open_input(&input, &request);
    size_t size = read_input(&input, head, WISPI_LONG_HEAD);
    close_input(&input);
    bool is_export = wispi_recognise(wispi_string_of((char *)head, size)) == WISPI_FOUND_EXPORT;
    free(head);
    return is_export || written_at(handle) % STAMP_RANGE_NS == stamp_of(handle);
}

wispi_found found_at(const char *path)
{
    wispi_found found = wispi_found_at(path);
    int handle;
    if (found != WISPI_FOUND_FOREIGN || wispi_os_open_to_read(path, &handle))
        return found;
    found = holds_export(path, handle) ? WISPI_FOUND_EXPORT : found;
    wispi_os_close(handle);
    return found;
}

bool leads_to_trace(const char *path)
{
    char *place = behind_links(path);
    bool is_trace = wispi_found_at(place) == WISPI_FOUND_TRACE;
    free(place);
    return is_trace;
}

bool is_in_the_way(const char *path)
{
    return !is_forced && found_at(path) >= WISPI_FOUND_UNREADABLE;
}

void insist_on_own(const char *path)
{
    if (is_in_the_way(path))
        fail("%s exists, and %s; choose another name with -o, or replace it with --force", path,
             found_at(path) == WISPI_FOUND_FOREIGN ? "is not a trace or other file that Wisp wrote"
                                                   : "cannot be read to see if Wisp wrote it");
}

wispi_privacy privacy_of(const wispi_trace *trace)
{
    wispi_privacy privacy = {0};
    EACH (wispi_source, source, trace->sources) {
        const trace_file *file = file_of(source);
        /* The handle of JSON is that of its converted copy. */
        int handle = file->imported_size ? open_to_read(file->path) : file->handle;
        wispi_add_privacy(&privacy, handle);
        if (file->imported_size && handle != -1)
            close_handle(handle);
    }
    return privacy;
}
