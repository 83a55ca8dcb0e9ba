#include "capture/launch/live_file.h"

#include "base/memory.h"
#include "base/message.h"
#include "base/system.h"
#include "files/whole_file.h"
#include "recorder/storage/claim.h"
#include "recorder/storage/ring.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef WISPI_POSIX

static wispi_recording *live;

static bool judge_fault(uintptr_t address)
{
    return live && wispi_maps_for_all(live, address) && wispi_survive_fault(live, address);
}

static void expect_truncation(wispi_recording *recording)
{
    live = recording;
    if (recording)
        wispi_os_catch_faults(judge_fault);
}

#else
#define expect_truncation(recording) ((void)0)
#endif

static void set_number(const char *name, uint64_t number)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, number);
    if (number)
        set_variable(name, digits);
}

static void set_environment(wispi_recording *recording)
{
    wispi_file *file = &recording->file;
    char bytes[2 * WISPI_MAX_PATH];
    wispi_builder pattern = wispi_build(bytes, sizeof bytes);
    for (const char *at = file->path; *at; at++)
        wispi_add_bytes(&pattern, *at == '%' ? "%%" : at, *at == '%' ? 2 : 1);
    set_variable("WISP_OUT", bytes);
    set_number("WISP_JOIN", file->id);
    file->page->path_check = wispi_checksum(file->path, strlen(file->path));
#ifdef __linux__
    snprintf(file->alias, sizeof file->alias, "/proc/%d/fd/%d", (int)getpid(), file->handle);
    set_variable("WISP_ALIAS", file->alias);
#endif
    if (recording->options.categories)
        set_variable("WISP_CATEGORIES", recording->options.categories);
    /* For a program that cannot join the trace. */
    set_number("WISP_PAUSED", recording->options.paused);
    set_number("WISP_LIMIT", recording->options.limit);
    set_number("WISP_RING", recording->options.ring);
}

void create_live_file(wispi_recording *recording, const wisp_options *options, bool forces)
{
    wispi_shared_page *page = allocate(1, WISPI_PAGE);
    recording->options = *options;
    wispi_choose_clock(recording, &page->header);
    wispi_page_init(page, recording);
    wispi_page_set_categories(page, options->categories);
    wispi_page_pause(page, options->paused);
    if (options->ring)
        wispi_plan_ring(page, options->ring);
    int error = wispi_expand_path(options->path, recording->file.path, recording->json_path);
    if (!error)
        error = wispi_file_create(&recording->file, recording->json_path, page, forces);
    recording->page = recording->file.page;
    expect_truncation(recording);
    if (!error)
        wispi_os_mark_in_use(recording->file.handle, true);
    if (!error && (error = wispi_open_ring(recording)))
        wispi_os_remove(recording->file.path);
    if (error)
        fail("cannot record to %s: %s", options->path, wispi_output_error_text(error));
    free(page);
    set_environment(recording);
}

void create_nameless_trace(wispi_recording *recording)
{
    wispi_shared_page *page = allocate(1, WISPI_PAGE);
    wispi_file *file = &recording->file;
    wispi_choose_clock(recording, &page->header);
    wispi_page_init(page, recording);
    file->id = page->header.id;
    file->ignores_limit = true;
    file->handle = create_nameless_file();
    if (file->handle < 0 || write_at(file->handle, 0, page, WISPI_PAGE) != WISPI_PAGE ||
        wispi_map_page(file))
        fail("cannot write a temporary file in %s: %s; set %s to another folder",
             temporary_folder(), strerror(errno), TEMPORARY_VARIABLE);
    recording->page = file->page;
    free(page);
}

bool notice_overwriting(wispi_recording *recording)
{
    bool is_overwritten = wispi_is_overwritten(recording);
    if (is_overwritten)
        wispi_let_go_of_file(recording);
    return is_overwritten;
}

bool is_still_a_trace(wispi_recording *recording)
{
    return wispi_is_this_file(&recording->file, recording->file.handle);
}

static void make_folders_of(char *path)
{
    for (char *mark = path + 1; (mark = strpbrk(mark, WISPI_SEPARATORS)); mark++) {
        char separator = *mark;
        *mark = 0;
        make_folder(path);
        *mark = separator;
    }
}

static void copy_back(const wispi_file *file)
{
    enum { STEP = 1 << 18 };
    char *bytes = allocate(1, STEP);
    whole_file copy = {.path = file->path};
    wispi_add_privacy(&copy.privacy, file->handle);
    whole_file_open(&copy);
    uint64_t offset = 0;
    for (int64_t size; (size = read_at(file->handle, offset, bytes, STEP));
         offset += (size_t)size) {
        if (size < 0)
            fail("cannot read the deleted trace: %s", strerror(errno));
#ifdef __linux__
        /* The disk may have no room for both. */
        if (!wispi_os_is_in_use(file->handle) && wispi_os_is_deleted(file->handle))
            fallocate(file->handle, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
                      size);
#endif
        fwrite(bytes, 1, (size_t)size, copy.stream);
    }
    whole_file_close(&copy);
    free(bytes);
}

static void put_back(wispi_file *file)
{
    make_folders_of(file->path);
    if (kind_at(file->path) != KIND_MISSING) {
        char *beside = format_text("%s.%" PRIu64 ".wisp", file->path, wispi_os_process_id());
        say("warning: another file has taken the place of the trace, which goes to %s", beside);
        snprintf(file->path, sizeof file->path, "%.*s", WISPI_MAX_PATH - 1, beside);
        free(beside);
    }
#ifdef __linux__
    if (!linkat(AT_FDCWD, file->alias, AT_FDCWD, file->path, AT_SYMLINK_FOLLOW))
        return;
#endif
    copy_back(file);
}

void close_live_file(wispi_recording *recording)
{
    wispi_file *file = &recording->file;
    if (!wispi_os_is_at(file->handle, file->path) && is_still_a_trace(recording))
        put_back(file);
    wispi_file_close(file);
    expect_truncation(NULL);
}
