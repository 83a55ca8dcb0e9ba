#include "base/memory.h"
#include "base/parallel.h"
#include "base/system.h"
#include "base/win32.h"

#ifdef _WIN32

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <ntsecapi.h>
#include <signal.h>
#include <stdlib.h>

enum { SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE };

/* A pattern such as --name * is ours to match, not the C library's. */
int _dowildcard = 0; /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static struct {
    HANDLE screen; /* NULL if neither stdout nor stderr is a console. */
    DWORD mode;
    UINT code_page;
} console;

static void (*volatile last_task)(void);

void take_console(void)
{
    if (!console.screen)
        return;
    SetConsoleOutputCP(CP_UTF8);
    SetConsoleMode(console.screen, console.mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

void give_console_back(void)
{
    if (!console.screen)
        return;
    SetConsoleOutputCP(console.code_page);
    SetConsoleMode(console.screen, console.mode);
}

static void finish_output(void)
{
    fflush(stdout);
    give_console_back();
}

/* Handlers run from the newest on, so this one runs only if no other has kept us alive. */
static BOOL WINAPI clean_up_and_die(DWORD event)
{
    (void)event;
    if (last_task)
        last_task();
    give_console_back();
    return FALSE;
}

void set_up_output(void)
{
    HANDLE screens[] = {GetStdHandle(STD_OUTPUT_HANDLE), GetStdHandle(STD_ERROR_HANDLE)};
    _setmode(_fileno(stdout), _O_BINARY);
    /* Unbuffered, a console would get a character's bytes one by one. */
    setvbuf(stdout, NULL, _IOFBF, 1 << 16);
    for (size_t i = 0; i < WISPI_COUNT(screens) && !console.screen; i++)
        if (GetConsoleMode(screens[i], &console.mode))
            console.screen = screens[i];
    console.code_page = GetConsoleOutputCP();
    take_console();
    atexit(finish_output);
    SetConsoleCtrlHandler(clean_up_and_die, TRUE);
}

size_t terminal_columns(void)
{
    CONSOLE_SCREEN_BUFFER_INFO screen;
    if (!GetConsoleScreenBufferInfo(GetStdHandle(STD_OUTPUT_HANDLE), &screen))
        return 0;
    return (size_t)(screen.srWindow.Right - screen.srWindow.Left) + 1;
}

/* Windows has no wcwidth. Emoji and the rarer ideographs lie beyond what it classifies. */
size_t character_width(uint32_t character)
{
    WCHAR unit = (WCHAR)character;
    WORD type = 0;
    if (character < 0x300)
        return 1;
    if (character >= 0x1f300 || (character >= 0xac00 && character <= 0xd7a3))
        return 2;
    if (unit != character || !GetStringTypeW(CT_CTYPE3, &unit, 1, &type) || type & C3_HALFWIDTH)
        return 1;
    if (type & (C3_FULLWIDTH | C3_IDEOGRAPH | C3_HIRAGANA | C3_KATAKANA))
        return 2;
    return type & C3_NONSPACING ? 0 : 1;
}

/* No path holds a double quote. */
void add_shell_word(wispi_builder *out, const char *word)
{
    const char *quote = strpbrk(word, " \t#$&'(),;=@^`{}") ? "\"" : "";
    wispi_add(out, quote);
    wispi_add(out, word);
    wispi_add(out, quote);
}

void note_error(void)
{
    switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_NAME:
        errno = ENOENT;
        break;
    case ERROR_ACCESS_DENIED:
    case 740: /* It must be run as an administrator. MinGW has no name for this. */
        errno = EACCES;
        break;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
        errno = EBUSY;
        break;
    case ERROR_FILE_EXISTS:
        errno = EEXIST;
        break;
    case ERROR_DISK_FULL:
        errno = ENOSPC;
        break;
    case ERROR_FILENAME_EXCED_RANGE:
        errno = ENAMETOOLONG;
        break;
    case ERROR_BAD_EXE_FORMAT:
    case ERROR_EXE_MACHINE_TYPE_MISMATCH:
        errno = ENOEXEC;
        break;
    default:
        errno = EIO;
    }
}

/* Only the low 32 bits of a handle count, and -1 is none. */
static HANDLE native(int handle)
{
    return LongToHandle(handle);
}

static int open_with(const char *path, DWORD access, DWORD creation, DWORD flags)
{
    HANDLE handle = CreateFileA(path, access, SHARE_ALL, NULL, creation, flags, NULL);
    if (handle == INVALID_HANDLE_VALUE)
        note_error();
    return HandleToLong(handle);
}

/* A device such as NUL is in every folder, and only its whole path tells. */
file_kind kind_at(const char *path)
{
    char *whole = whole_path(path);
    bool is_device = whole && !strncmp(whole, "\\\\.\\", 4);
    free(whole);
    if (is_device)
        return KIND_OTHER;
    DWORD attributes = GetFileAttributesA(path);
    if (attributes == INVALID_FILE_ATTRIBUTES)
        return KIND_MISSING;
    if (attributes & FILE_ATTRIBUTE_REPARSE_POINT)
        return KIND_OTHER;
    return attributes & FILE_ATTRIBUTE_DIRECTORY ? KIND_FOLDER : KIND_FILE;
}

/* \\host\share, or a name of the kernel's own, such as \??\UNC\host\share. */
bool is_network_path(const char *path)
{
    return (path[0] == '/' || path[0] == '\\') && strspn(path + 1, "/\\?");
}

char *whole_path(const char *path)
{
    DWORD size = GetFullPathNameA(path, 0, NULL, NULL);
    char *whole = size ? calloc(size, 1) : NULL;
    if (whole)
        GetFullPathNameA(path, size, whole, NULL);
    return whole;
}

/* The flag lets a folder be opened, and so be told from a file that is forbidden. */
int open_to_read(const char *path)
{
    return open_with(path, GENERIC_READ, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
}

int copy_handle(int handle)
{
    HANDLE us = GetCurrentProcess(), copy;
    if (DuplicateHandle(us, native(handle), us, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS))
        return HandleToLong(copy);
    note_error();
    return -1;
}

void close_handle(int handle)
{
    CloseHandle(native(handle));
}

file_kind kind_of(int handle, uint64_t *size)
{
    BY_HANDLE_FILE_INFORMATION facts;
    if (GetFileType(native(handle)) != FILE_TYPE_DISK)
        return KIND_OTHER;
    if (!GetFileInformationByHandle(native(handle), &facts)) {
        note_error();
        return KIND_MISSING;
    }
    *size = (uint64_t)facts.nFileSizeHigh << 32 | facts.nFileSizeLow;
    return facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? KIND_FOLDER : KIND_FILE;
}

/* Windows counts tenths of a microsecond since 1601. */
#define TICKS_BEFORE_1970 UINT64_C(116444736000000000)

uint64_t changed_at(int handle)
{
    FILE_BASIC_INFO facts;
    if (!GetFileInformationByHandleEx(native(handle), FileBasicInfo, &facts, sizeof facts))
        return UINT64_MAX;
    LONGLONG time = WISPI_MAX(facts.ChangeTime.QuadPart, facts.CreationTime.QuadPart);
    return ((uint64_t)time - TICKS_BEFORE_1970) * 100;
}

int64_t read_at(int handle, uint64_t offset, void *bytes, size_t size)
{
    OVERLAPPED place = {.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
    DWORD got = 0;
    if (ReadFile(native(handle), bytes, (DWORD)WISPI_MIN(size, INT32_MAX), &got, &place) ||
        GetLastError() == ERROR_HANDLE_EOF)
        return got;
    note_error();
    return -1;
}

int64_t write_at(int handle, uint64_t offset, const void *bytes, size_t size)
{
    OVERLAPPED place = {.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
    DWORD wrote;
    if (WriteFile(native(handle), bytes, (DWORD)size, &wrote, &place))
        return wrote;
    note_error();
    return -1;
}

const char *temporary_folder(void)
{
    static char folder[MAX_PATH + 1];
    return GetTempPathA(sizeof folder, folder) ? folder : ".";
}

int create_nameless_file(void)
{
    char path[MAX_PATH + 1];
    if (GetTempFileNameA(temporary_folder(), "wsp", 0, path))
        return open_with(path, GENERIC_READ | GENERIC_WRITE, CREATE_ALWAYS,
                         FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE);
    note_error();
    return -1;
}

void allow_open_files(size_t count)
{
    (void)count;
}

FILE *stream_for(int handle)
{
    return _fdopen(_open_osfhandle(handle, _O_BINARY), "wb");
}

bool make_folder(const char *path)
{
    if (CreateDirectoryA(path, NULL))
        return true;
    note_error();
    return false;
}

bool names_own_handle(const char *path)
{
    (void)path;
    return false;
}

char *behind_links(const char *path)
{
    char target[4096];
    DWORD attributes = GetFileAttributesA(path);
    bool is_link =
        attributes != INVALID_FILE_ATTRIBUTES && attributes & FILE_ATTRIBUTE_REPARSE_POINT;
    int handle = is_link ? open_to_read(path) : -1;
    DWORD size =
        handle == -1 ? 0 : GetFinalPathNameByHandleA(native(handle), target, sizeof target, 0);
    if (handle != -1)
        close_handle(handle);
    return copy_text(size && size < sizeof target ? target : path);
}

uint64_t written_at(int handle)
{
    FILE_BASIC_INFO facts;
    if (!GetFileInformationByHandleEx(native(handle), FileBasicInfo, &facts, sizeof facts))
        return 0;
    return ((uint64_t)facts.LastWriteTime.QuadPart - TICKS_BEFORE_1970) * 100;
}

void set_written_at(int handle, uint64_t ns)
{
    FILE_BASIC_INFO facts = {.LastWriteTime.QuadPart = (LONGLONG)(ns / 100 + TICKS_BEFORE_1970)};
    SetFileInformationByHandle(native(handle), FileBasicInfo, &facts, sizeof facts);
}

/* Windows lets nobody cut short a file that is mapped. */
void on_lost_mapping(const char *line)
{
    (void)line;
}

void set_variable(const char *name, const char *value)
{
    SetEnvironmentVariableA(name, value);
}

void favour_huge_pages(void *bytes, size_t size)
{
    (void)bytes;
    (void)size;
}

bool fill_with_secret(void *bytes, size_t size)
{
    return RtlGenRandom(bytes, (ULONG)size);
}

void sleep_ms(int ms)
{
    Sleep((DWORD)ms);
}

void lower_priority(void)
{
    SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_LOWEST);
}

size_t core_count(void)
{
    return (size_t)pthread_num_processors_np();
}

int start_background_thread(pthread_t *thread, void *(*run)(void *), void *context)
{
    return pthread_create(thread, NULL, run, context);
}

static void (*volatile first_task)(int number);

static BOOL WINAPI note_interrupt(DWORD event)
{
    void (*task)(int) = first_task;
    first_task = NULL;
    if (task)
        task(SIGINT);
    return task && (event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT);
}

void on_first_interrupt(void (*note)(int number))
{
    first_task = note;
    SetConsoleCtrlHandler(note_interrupt, TRUE);
}

void before_being_ended(void (*clean_up)(void))
{
    last_task = clean_up;
}

#endif
