#include "files/whole_file.h"

#include "base/memory.h"
#include "base/message.h"
#include "base/system.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *volatile unfinished;

static void remove_unfinished(void)
{
    if (unfinished)
        unlink(unfinished);
}

static void free_names(whole_file *file)
{
    free(file->draft);
    free(file->place);
    file->draft = file->place = NULL;
}

int try_to_open_whole(whole_file *file)
{
    int handle;
    file->place = file->place ? file->place : copy_text(file->path);
    file->draft = allocate(1, WISPI_MAX_PATH);
    wispi_add_privacy_at(&file->privacy, file->place);
    int error = wispi_create_draft(file->place, &file->privacy, file->draft, &handle);
    if (!error && !(file->stream = stream_for(handle))) {
        error = errno;
        wispi_os_close(handle);
        wispi_os_remove(file->draft);
    }
    if (error)
        free_names(file);
    return error;
}

static bool have_same_bytes(const char *first_path, const char *second_path)
{
    FILE *first = fopen(first_path, "rb"), *second = fopen(second_path, "rb");
    bool are_same = first && second;
    for (int byte = 0; are_same && byte != EOF;)
        are_same = (byte = getc(first)) == getc(second);
    if (first)
        fclose(first);
    if (second)
        fclose(second);
    return are_same;
}

/* An export that has lost its stamp may still be known by being the same as this one. */
static int put_in_place(const whole_file *file)
{
    if (is_in_the_way(file->place) && !have_same_bytes(file->draft, file->place))
        return EEXIST;
    if (file->needs_stamp)
        stamp_export(file->draft);
    int error = file->keeps_old && found_at(file->place) != WISPI_FOUND_NOTHING
                    ? wispi_keep_old(file->place, is_writing_forced())
                    : 0;
    return error ? error : wispi_os_rename(file->draft, file->place);
}

static int close_stream(FILE *stream)
{
    int error = ferror(stream) ? (errno ? errno : EIO) : 0;
    return (stream == stdout ? fflush(stream) : fclose(stream)) && !error ? errno : error;
}

static int finish(const whole_file *file)
{
    int error = close_stream(file->stream);
    if (!error && file->draft)
        error = put_in_place(file);
    if (error && file->draft)
        wispi_os_remove(file->draft);
    return error;
}

int try_to_close_whole(whole_file *file)
{
    int error = finish(file);
    free_names(file);
    return error;
}

/* A file that the shell opened with >> must keep what it has. */
static int open_directly(whole_file *file)
{
    struct stat status;
    bool appends = !stat(file->place, &status) && S_ISREG(status.st_mode) && status.st_size;
    file->stream = fopen(file->place, appends ? "ab" : "wb");
    return file->stream ? 0 : errno;
}

static _Noreturn void fail_to_write(const whole_file *file, int error)
{
    if (error == WISPI_NO_OLD_NAME)
        fail("cannot keep %s: files that Wisp did not write have all its .old names", file->path);
    fail("cannot write %s: %s", file->path, strerror(error));
}

FILE *whole_file_open(whole_file *file)
{
    if (!strcmp(file->path, "-"))
        return file->stream = stdout;
    file->place = behind_links(file->path);
    bool is_direct =
        names_own_handle(file->place) || wispi_os_path_kind(file->place) == WISPI_PATH_OTHER;
    if (!is_direct && !file->needs_stamp)
        insist_on_own(file->place);
    atexit(remove_unfinished);
    before_being_ended(remove_unfinished);
    int error = is_direct ? open_directly(file) : try_to_open_whole(file);
    if (error)
        fail_to_write(file, error);
    unfinished = file->draft;
    return file->stream;
}

void whole_file_close(whole_file *file)
{
    int error = finish(file);
    unfinished = NULL;
    if (error == EEXIST)
        insist_on_own(file->place);
    if (error)
        fail_to_write(file, error);
    free_names(file);
}
