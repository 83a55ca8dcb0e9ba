/* Windows 8 and later: clocks, memory, threads and the process. The windows_*.c files and pe.c have
 * the rest. */
#include "os/win32.h"

#ifdef WISPI_WINDOWS

WISPI_PRIVATE void wispi_look_up(void *entry, const wchar_t *library, const char *name)
{
    enum { unchanged_refcount = 2 };
    wispi_image image;
    wispi_win_function found = GetModuleHandleExW(unchanged_refcount, library, &image)
                                   ? GetProcAddress(image, name)
                                   : NULL;
    memcpy(entry, (const void *)&found, sizeof found);
}

/* Threads may race to fill it in. They all store the same. */
WISPI_INTERNAL const wispi_native_calls *wispi_native(void)
{
    static wispi_native_calls calls;
    static uint32_t is_ready;
    if (WISPI_ACQUIRE(&is_ready))
        return &calls;
    wispi_look_up((void *)&calls.query_process, L"ntdll", "NtQueryInformationProcess");
    wispi_look_up((void *)&calls.query_thread, L"ntdll", "NtQueryInformationThread");
    wispi_look_up((void *)&calls.is_shutting_down, L"ntdll", "RtlDllShutdownInProgress");
    wispi_look_up((void *)&calls.lock_loader, L"ntdll", "LdrLockLoaderLock");
    wispi_look_up((void *)&calls.unlock_loader, L"ntdll", "LdrUnlockLoaderLock");
    wispi_look_up((void *)&calls.watch_loader, L"ntdll", "LdrRegisterDllNotification");
    wispi_look_up((void *)&calls.unwatch_loader, L"ntdll", "LdrUnregisterDllNotification");
    wispi_look_up((void *)&calls.list_modules, L"kernel32", "K32EnumProcessModules");
    WISPI_RELEASE(&is_ready, 1u);
    return &calls;
}

#if defined(__aarch64__) || defined(_M_ARM64)
WISPI_INTERNAL uint32_t wispi_os_best_clock(void)
{
    return WISPI_CLOCK_CNTVCT;
}
#else
/* One of eax, ebx, ecx and edx. GCC's cpuid.h would clash with the program's intrin.h. */
WISPI_PRIVATE uint32_t wispi_cpuid(uint32_t leaf, size_t index)
{
    int words[4];
#ifdef WISPI_MSVC
    __cpuid(words, (int)leaf);
#else
    __asm__("cpuid" : "=a"(words[0]), "=b"(words[1]), "=c"(words[2]), "=d"(words[3]) : "a"(leaf));
#endif
    return (uint32_t)words[index];
}

WISPI_INTERNAL uint32_t wispi_os_best_clock(void)
{
    bool is_invariant =
        wispi_cpuid(0x80000000u, 0) >= 0x80000007u && wispi_cpuid(0x80000007u, 3) & 1u << 8;
    return is_invariant ? WISPI_CLOCK_TSC : WISPI_CLOCK_MONOTONIC;
}
#endif

WISPI_INTERNAL uint64_t wispi_os_monotonic_ns(void)
{
    uint64_t ticks = 0, rate = 1;
    QueryPerformanceFrequency((union _LARGE_INTEGER *)(void *)&rate);
    QueryPerformanceCounter((union _LARGE_INTEGER *)(void *)&ticks);
    return ticks / rate * 1000000000u + ticks % rate * 1000000000u / rate;
}

/* The system counts tenths of microseconds since 1601. */
WISPI_INTERNAL uint64_t wispi_os_wall_ns(void)
{
    uint64_t now = 0;
    GetSystemTimePreciseAsFileTime((struct _FILETIME *)(void *)&now);
    return (now - UINT64_C(116444736000000000)) * 100;
}

WISPI_INTERNAL void *wispi_os_allocate(size_t size)
{
    return VirtualAlloc(NULL, size, 0x3000 /* MEM_COMMIT | MEM_RESERVE */, WISPI_PAGE_READWRITE);
}

WISPI_INTERNAL void wispi_os_free(void *bytes, size_t size)
{
    void *start = (char *)bytes - (uintptr_t)bytes % WISPI_GRANULE;
    (void)size;
    if (!UnmapViewOfFile(start))
        VirtualFree(start, 0, 0x8000 /* MEM_RELEASE */);
}

WISPI_INTERNAL bool wispi_os_is_readable(uintptr_t address)
{
    enum { committed = 0x1000, readable = 0xee, guarded = 0x100 };
    struct {
        uintptr_t start, allocation, first_protection, size;
        wispi_dword state, protection, type;
    } region;
    wispi_dword host_error = GetLastError();
    bool is_readable =
        VirtualQuery((const void *)address, (struct _MEMORY_BASIC_INFORMATION *)(void *)&region,
                     sizeof region) &&
        region.state == committed && region.protection & readable && !(region.protection & guarded);
    SetLastError(host_error);
    return is_readable;
}

/* There is no fork, and there are no signals. */
WISPI_INTERNAL bool wispi_os_wipe_on_fork(void *bytes, size_t size)
{
    (void)bytes;
    (void)size;
    return true;
}

WISPI_INTERNAL void wispi_os_after_fork(void (*in_child)(void))
{
    (void)in_child;
}

WISPI_INTERNAL wispi_stack_range wispi_os_signal_stack(void)
{
    wispi_stack_range none = {0, 0};
    return none;
}

WISPI_INTERNAL void wispi_os_raise_signal_mask(wispi_signal_mask *signal_mask)
{
    signal_mask->host_error = GetLastError();
    signal_mask->host_errno = errno;
    wispi_native(); /* Before our lock, for which an exiting thread waits with the loader's. */
}

WISPI_INTERNAL void wispi_os_lower_signal_mask(const wispi_signal_mask *signal_mask)
{
    errno = signal_mask->host_errno;
    SetLastError(signal_mask->host_error);
}

WISPI_INTERNAL void wispi_os_wait(uint32_t attempts)
{
    if (attempts < 64)
        SwitchToThread();
    else
        Sleep(1);
}

WISPI_INTERNAL bool wispi_os_await_holder(uint32_t attempts)
{
    wispi_os_wait(attempts);
    return !wispi_native()->is_shutting_down || !wispi_native()->is_shutting_down();
}

/* WaitOnAddress does not reach across processes. */
WISPI_INTERNAL bool wispi_os_await_change(const uint32_t *word, uint32_t value, uint32_t ms)
{
    uint64_t deadline = wispi_os_monotonic_ns() + (uint64_t)ms * 1000000;
    uint32_t attempts = 0;
    while (WISPI_LOAD(word) == value) {
        if (wispi_os_monotonic_ns() >= deadline)
            return false;
        wispi_os_wait(attempts++);
    }
    return true;
}

WISPI_INTERNAL void wispi_os_wake_all(const uint32_t *word)
{
    (void)word;
}

WISPI_INTERNAL uint64_t wispi_os_thread_id(void)
{
    return GetCurrentThreadId();
}

/* GetThreadDescription asks the same, but takes memory from the heap. */
WISPI_INTERNAL void wispi_os_thread_name(wispi_builder *name)
{
    enum { thread_name_information = 38 };
    struct {
        uint16_t size, capacity;
        const wchar_t *units;
        wchar_t room[256];
    } answer;
    wispi_dword size;
    if (wispi_native()->query_thread &&
        !wispi_native()->query_thread(GetCurrentThread(), thread_name_information, &answer,
                                      sizeof answer, &size))
        wispi_add_utf16(name, answer.units, answer.size / sizeof(wchar_t));
}

static uintptr_t wispi_exit_callback;

/* The loader calls this for each thread. A fiber-local destructor would run for each fiber. */
WISPI_PRIVATE void __stdcall wispi_thread_changed(void *image, wispi_dword reason, void *unused)
{
    enum { thread_detach = 3 };
    uintptr_t callback = WISPI_ACQUIRE(&wispi_exit_callback);
    (void)image;
    (void)unused;
    if (reason == thread_detach && callback)
        ((void (*)(void))callback)();
}

/* The linker sorts these by name, and thread_local's destructors are in .CRT$XLD. */
#ifdef _MSC_VER
#pragma section(".CRT$XLY", read)
#endif
WISPI_IN_SECTION(".CRT$XLY")
static void(__stdcall *const wispi_thread_hook)(void *, wispi_dword, void *) = wispi_thread_changed;

WISPI_INTERNAL void wispi_os_on_thread_exit(void (*on_exit_of_thread)(void))
{
    wispi_keep_linked((const void *)&wispi_thread_hook);
    WISPI_RELEASE(&wispi_exit_callback, (uintptr_t)on_exit_of_thread);
}

WISPI_INTERNAL void wispi_os_watch_thread(void)
{
}

WISPI_INTERNAL uint64_t wispi_os_process_id(void)
{
    return GetCurrentProcessId();
}

WISPI_INTERNAL uint64_t wispi_os_parent_id(void)
{
    enum { process_basic_information = 0 };
    uintptr_t answer[6];
    return wispi_native()->query_process &&
                   !wispi_native()->query_process(GetCurrentProcess(), process_basic_information,
                                                  answer, sizeof answer, NULL)
               ? answer[5]
               : 0;
}

enum { WISPI_SYNCHRONIZE = 0x100000 };

/* Takes what an attempt to open a process or a thread returned. */
WISPI_PRIVATE bool wispi_has_ended(void *opened)
{
    bool has_ended;
    if (!opened)
        return GetLastError() == 87 /* ERROR_INVALID_PARAMETER */;
    has_ended = !WaitForSingleObject(opened, 0);
    CloseHandle(opened);
    return has_ended;
}

WISPI_INTERNAL bool wispi_os_is_running(uint64_t process_id)
{
    return !wispi_has_ended(OpenProcess(WISPI_SYNCHRONIZE, 0, (wispi_dword)process_id));
}

WISPI_INTERNAL bool wispi_os_thread_is_gone(uint64_t thread_id)
{
    return wispi_has_ended(OpenThread(WISPI_SYNCHRONIZE, 0, (wispi_dword)thread_id));
}

WISPI_INTERNAL uint64_t wispi_os_process_identity(void)
{
    uint64_t created = 0, other = 0;
    struct _FILETIME *unwanted = (struct _FILETIME *)(void *)&other;
    GetProcessTimes(GetCurrentProcess(), (struct _FILETIME *)(void *)&created, unwanted, unwanted,
                    unwanted);
    return wispi_os_process_id() << 32 | wispi_checksum(&created, sizeof created);
}

WISPI_INTERNAL void wispi_os_run_last(void (*finish)(void))
{
    finish();
}

#endif
