/* SCENARIO ARGUMENT...: what only Windows has. */
#include <windows.h>

#include "../scenario.h"
#include "wisp.h"

enum { THREADS = 3, FIBERS = 4, TURNS = 2000 };

static char **arguments;

static HANDLE start(LPTHREAD_START_ROUTINE function, void *argument)
{
    HANDLE thread = CreateThread(NULL, 0, function, argument, 0, NULL);
    CHECK(thread);
    return thread;
}

static void join(HANDLE thread)
{
    CHECK(WaitForSingleObject(thread, INFINITE) == WAIT_OBJECT_0 && CloseHandle(thread));
}

/* As in ../victim.c. */
static volatile uint64_t *progress;

static DWORD WINAPI record_for_ever(void *count)
{
    volatile uint64_t *own = count;
    WISP_THREAD_NAME("%d", (int)(own - progress));
    for (uint64_t i = 1; i < 3000000; i++) {
        WISP_BEGIN("span");
        WISP_WORK("index", i);
        WISP_END();
        *own = i;
    }
    return 0;
}

/* DUE ENDING */
static void victim(void)
{
    uint64_t due = strtoull(arguments[0], NULL, 10);
    HANDLE file =
        CreateFileW(L"progress", GENERIC_READ | GENERIC_WRITE, 0, NULL, CREATE_ALWAYS, 0, NULL);
    HANDLE mapping = CreateFileMappingW(file, NULL, PAGE_READWRITE, 0, 16 * THREADS, NULL);
    CHECK(progress = MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, 0));
    for (int i = 0; i < THREADS; i++)
        start(record_for_ever, (void *)(progress + i));
    while (progress[0] + progress[1] + progress[2] < due)
        SwitchToThread();
    if (!strcmp(arguments[1], "snapshot"))
        CHECK(wisp_snapshot(NULL) == WISP_OK);
    if (!strcmp(arguments[1], "exit"))
        exit(7);
    if (!strcmp(arguments[1], "ExitProcess"))
        ExitProcess(7);
    TerminateProcess(GetCurrentProcess(), 7);
}

static void *fibers[FIBERS];
static void *volatile scheduler;

static void switch_to(void *fiber, int is_scheduler)
{
    WISP_FIBER_SWITCH(is_scheduler ? NULL : fiber);
    SwitchToFiber(fiber);
}

static void WINAPI live(void *number)
{
    WISP_FIBER_NAME(GetCurrentFiber(), "fiber %d", (int)(intptr_t)number);
    WISP_SCOPE("life");
    for (;;) {
        WISP_SCOPE("turn");
        switch_to(scheduler, 1);
    }
}

static DWORD WINAPI schedule(void *unused)
{
    (void)unused;
    scheduler = ConvertThreadToFiber(NULL);
    for (int i = 0; i < TURNS * FIBERS; i++) {
        WISP_SCOPE("schedule");
        switch_to(fibers[i % FIBERS], 0);
    }
    CHECK(ConvertFiberToThread());
    return 0;
}

/* Each thread in turn takes over the fibers, with their spans open. */
static void moving_fibers(void)
{
    WISP_SCOPE("main");
    for (intptr_t i = 0; i < FIBERS; i++)
        CHECK(fibers[i] = CreateFiber(0, live, (void *)i));
    for (int i = 0; i < THREADS; i++)
        join(start(schedule, NULL));
    for (int i = 0; i < FIBERS; i++)
        DeleteFiber(fibers[i]);
    WISP_MARK("still here");
}

static size_t heap_blocks(void)
{
    PROCESS_HEAP_ENTRY entry = {0};
    size_t count = 0;
    while (HeapWalk(GetProcessHeap(), &entry))
        count += (entry.wFlags & PROCESS_HEAP_ENTRY_BUSY) != 0;
    return count;
}

#define KEEPS_ERROR(statement)                                                                     \
    do {                                                                                           \
        SetLastError(12345);                                                                       \
        statement;                                                                                 \
        CHECK(GetLastError() == 12345);                                                            \
    } while (0)

static DWORD WINAPI leave_no_mark(void *unused)
{
    size_t blocks = (errno = 0, heap_blocks());
    (void)unused;
    KEEPS_ERROR(wisp_start(NULL));
    KEEPS_ERROR(WISP_THREAD_NAME("name"));
    for (int i = 0; i < 50000; i++) {
        KEEPS_ERROR(WISP_BEGINF("%d %s", i, "text"));
        KEEPS_ERROR(WISP_FIBER_SWITCH(i % 100));
        KEEPS_ERROR(WISP_FIBER_SWITCH(0));
        KEEPS_ERROR(i % 100 ? wisp_end()
                            : (void)wisp_site_create((char *)&i, 4, NULL, 0, 0, "", 0));
    }
    KEEPS_ERROR(wisp_snapshot("missing/snapshot.wisp"));
    KEEPS_ERROR(wisp_snapshot(NULL));
    KEEPS_ERROR(wisp_stop());
    CHECK(blocks && heap_blocks() == blocks);
    return 0;
}

static void harmless(void)
{
    join(start(leave_no_mark, NULL));
}

static DWORD WINAPI be_brief(void *name)
{
    HRESULT(WINAPI * describe)(HANDLE, PCWSTR);
    *(FARPROC *)&describe = GetProcAddress(GetModuleHandleW(L"kernel32"), "SetThreadDescription");
    CHECK(!name || SUCCEEDED(describe(GetCurrentThread(), name)));
    WISP_BEGIN("brief");
    WISP_END();
    return 0;
}

static void threads(void)
{
    for (int i = 1; i < 300; i++)
        join(start(be_brief, NULL));
    join(start(be_brief, L"Zo\u00eb \U0001F9F5"));
}

static void children(void)
{
    WISP_SCOPE("parent");
    for (int i = 0; i < 2; i++) {
        wchar_t path[MAX_PATH], line[] = L"native child";
        STARTUPINFOW startup = {.cb = sizeof startup};
        PROCESS_INFORMATION made;
        CHECK(GetModuleFileNameW(NULL, path, MAX_PATH));
        CHECK(CreateProcessW(path, line, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &made));
        join(made.hProcess);
    }
}

static void child(void)
{
    WISP_SCOPE("child");
}

static void nothing(void)
{
}

/* LIBRARY...: visits each, and prints where it was loaded. */
static void libraries(void)
{
    for (char **path = arguments; *path; path++) {
        HMODULE library = LoadLibraryA(*path);
        void (*visit)(void (*)(void));
        CHECK(library);
        *(FARPROC *)&visit = GetProcAddress(library, "visit");
        visit(nothing);
        printf("%p\n", (void *)library);
        CHECK(FreeLibrary(library));
    }
}

static void formats(void)
{
    WISP_MARK("%ld %lu %zu %ls", -1L, ULONG_MAX, SIZE_MAX, L"\u00e9\U0001F9F5");
#pragma GCC diagnostic ignored "-Wformat"
#pragma GCC diagnostic ignored "-Wformat-extra-args"
    WISP_MARK("%I64d %020I64u %I32d %I64x %s", INT64_MIN, UINT64_MAX, -1, UINT64_C(1) << 40, "end");
}

int main(int argc, char **argv)
{
    arguments = argv + 2;
    SCENARIO(victim);
    SCENARIO(moving_fibers);
    SCENARIO(harmless);
    SCENARIO(threads);
    SCENARIO(children);
    SCENARIO(child);
    SCENARIO(libraries);
    SCENARIO(formats);
    return 2;
}
