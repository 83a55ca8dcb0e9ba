#include "base/memory.h"
#include "base/programs.h"
#include "base/win32.h"

#ifdef _WIN32

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <shellapi.h>
#include <stdlib.h>

enum { LONGEST_COMMAND = 3 * 32767 };

static bool is_file(const char *path)
{
    return !(GetFileAttributesA(path) & FILE_ATTRIBUTE_DIRECTORY); /* All bits, if it is missing. */
}

/* Not a batch file: Windows would hand its arguments to cmd.exe, which reads them by other rules.
 */
char *runnable_at(const char *path)
{
    const char *dot = strrchr(path, '.');
    bool is_named = dot && (!_stricmp(dot, ".exe") || !_stricmp(dot, ".com"));
    char *whole = format_text("%s%s", path, is_named ? "" : ".exe");
    if (is_file(whole))
        return whole;
    free(whole);
    return NULL;
}

bool is_privileged(const char *path)
{
    (void)path;
    return false;
}

/* As the C library splits it again: backslashes are doubled only where a quote follows them. */
static void add_argument(wispi_builder *line, const char *word)
{
    if (*word && !strpbrk(word, " \t\n\v\"")) {
        wispi_add(line, word);
        return;
    }
    wispi_add(line, "\"");
    for (; *word; word++) {
        char after = word[strspn(word, "\\")];
        if (!after || after == '"')
            wispi_add(line, "\\");
        wispi_add_bytes(line, word, 1);
    }
    wispi_add(line, "\"");
}

static LPPROC_THREAD_ATTRIBUTE_LIST inherit_only(HANDLE *standard)
{
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(NULL, 1, 0, &size);
    LPPROC_THREAD_ATTRIBUTE_LIST list = allocate(size, 1);
    InitializeProcThreadAttributeList(list, 1, 0, &size);
    UpdateProcThreadAttribute(list, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, standard,
                              3 * sizeof *standard, NULL, NULL);
    return list;
}

bool spawn(const char *path, char *const *command, HANDLE *standard, DWORD flags,
           PROCESS_INFORMATION *started)
{
    STARTUPINFOEXA settings = {.StartupInfo.cb = sizeof settings};
    wispi_builder line = wispi_build(allocate(LONGEST_COMMAND, 1), LONGEST_COMMAND);
    for (char *const *word = command; *word; word++) {
        wispi_add(&line, word == command ? "" : " ");
        add_argument(&line, *word);
    }
    if (standard) {
        settings.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
        settings.StartupInfo.hStdInput = standard[0];
        settings.StartupInfo.hStdOutput = standard[1];
        settings.StartupInfo.hStdError = standard[2];
        settings.lpAttributeList = inherit_only(standard);
    }
    SetLastError(ERROR_FILENAME_EXCED_RANGE);
    bool runs = !line.overflowed && CreateProcessA(path, line.bytes, NULL, NULL, TRUE,
                                                   flags | EXTENDED_STARTUPINFO_PRESENT, NULL, NULL,
                                                   &settings.StartupInfo, started);
    if (!runs)
        note_error();
    if (standard)
        DeleteProcThreadAttributeList(settings.lpAttributeList);
    free(settings.lpAttributeList);
    free(line.bytes);
    return runs;
}

static FILE *stream_of(HANDLE pipe, const char *mode)
{
    return pipe ? _fdopen(_open_osfhandle((intptr_t)pipe, _O_BINARY), mode) : NULL;
}

bool start_coprocess(coprocess *other, char *const *command)
{
    HANDLE to = NULL, from = NULL, theirs[3] = {NULL, NULL, NULL};
    PROCESS_INFORMATION started = {0};
    CreatePipe(theirs, &to, NULL, 0);
    CreatePipe(&from, theirs + 1, NULL, 0);
    theirs[2] = CreateFileA("NUL", GENERIC_WRITE, FILE_SHARE_WRITE, NULL, OPEN_EXISTING, 0, NULL);
    for (size_t i = 0; i < WISPI_COUNT(theirs); i++)
        SetHandleInformation(theirs[i], HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    /* Without our console, it gets no Ctrl-C. */
    int error = spawn(command[0], command, theirs, DETACHED_PROCESS, &started) ? 0 : errno;
    for (size_t i = 0; i < WISPI_COUNT(theirs); i++)
        CloseHandle(theirs[i]);
    if (!error)
        CloseHandle(started.hThread);
    *other =
        (coprocess){stream_of(to, "wb"), stream_of(from, "rb"), (intptr_t)started.hProcess, -1};
    if (!error && other->to && other->from)
        return true;
    stop_coprocess(other);
    errno = error ? error : EMFILE;
    return false;
}

bool open_in_browser(const char *address)
{
    return (INT_PTR)ShellExecuteA(NULL, "open", address, NULL, NULL, SW_SHOWNORMAL) > 32;
}

bool has_succeeded(coprocess *other)
{
    HANDLE process = (HANDLE)other->process; /* NOLINT(performance-no-int-to-ptr) */
    DWORD status = 1;
    WaitForSingleObject(process, INFINITE);
    return GetExitCodeProcess(process, &status) && !status;
}

void stop_coprocess(coprocess *other)
{
    HANDLE process = (HANDLE)other->process;
    if (other->to)
        fclose(other->to);
    if (other->from)
        fclose(other->from);
    if (!process)
        return;
    TerminateProcess(process, 0);
    WaitForSingleObject(process, INFINITE); /* Until then, the files that it read cannot change. */
    CloseHandle(process);
}

#endif
