/* The parts of kernel32 that the recorder calls. Including windows.h would add its macros to the
 * program's file, and fix choices such as UNICODE before the program has made them. These have the
 * same types as there, so either may come first. */
#ifndef WISPI_WIN32_H
#define WISPI_WIN32_H

#include "os/os.h"

#ifdef WISPI_WINDOWS

#ifdef __cplusplus
extern "C" {
#endif

struct _FILETIME;
struct _OVERLAPPED;
struct _SECURITY_ATTRIBUTES;
struct _BY_HANDLE_FILE_INFORMATION;
struct _MEMORY_BASIC_INFORMATION;
union _LARGE_INTEGER;

#ifdef NO_STRICT
typedef void *wispi_image;
#else
typedef struct HINSTANCE__ *wispi_image;
#endif

typedef unsigned long wispi_dword;
#ifdef _WIN64
typedef unsigned long long wispi_win_size;
typedef long long(__stdcall *wispi_win_function)();
#else
typedef unsigned long wispi_win_size;
typedef int(__stdcall *wispi_win_function)();
#endif

#define WISPI_KERNEL(type) __declspec(dllimport) type __stdcall

/* NOLINTBEGIN(readability-redundant-declaration): only after the program's windows.h. */
WISPI_KERNEL(wispi_dword) GetLastError(void);
WISPI_KERNEL(void) SetLastError(wispi_dword);
WISPI_KERNEL(int) CloseHandle(void *);
WISPI_KERNEL(int) QueryPerformanceCounter(union _LARGE_INTEGER *);
WISPI_KERNEL(int) QueryPerformanceFrequency(union _LARGE_INTEGER *);
WISPI_KERNEL(void) GetSystemTimePreciseAsFileTime(struct _FILETIME *);
WISPI_KERNEL(int)
MultiByteToWideChar(unsigned, wispi_dword, const char *, int, wchar_t *, int);
WISPI_KERNEL(int)
WideCharToMultiByte(unsigned, wispi_dword, const wchar_t *, int, char *, int, const char *, int *);

WISPI_KERNEL(void *) VirtualAlloc(void *, wispi_win_size, wispi_dword, wispi_dword);
WISPI_KERNEL(int) VirtualFree(void *, wispi_win_size, wispi_dword);
WISPI_KERNEL(wispi_win_size)
VirtualQuery(const void *, struct _MEMORY_BASIC_INFORMATION *, wispi_win_size);

WISPI_KERNEL(void) Sleep(wispi_dword);
WISPI_KERNEL(int) SwitchToThread(void);
WISPI_KERNEL(void *) GetCurrentThread(void);
WISPI_KERNEL(wispi_dword) GetCurrentThreadId(void);
WISPI_KERNEL(void *) GetCurrentProcess(void);
WISPI_KERNEL(wispi_dword) GetCurrentProcessId(void);
WISPI_KERNEL(void *) OpenProcess(wispi_dword, int, wispi_dword);
WISPI_KERNEL(void *) OpenThread(wispi_dword, int, wispi_dword);
WISPI_KERNEL(wispi_dword) WaitForSingleObject(void *, wispi_dword);
WISPI_KERNEL(int)
GetProcessTimes(void *, struct _FILETIME *, struct _FILETIME *, struct _FILETIME *,
                struct _FILETIME *);
WISPI_KERNEL(int) GetComputerNameW(wchar_t *, wispi_dword *);
WISPI_KERNEL(wchar_t *) GetCommandLineW(void);
WISPI_KERNEL(wispi_dword) GetEnvironmentVariableW(const wchar_t *, wchar_t *, wispi_dword);
WISPI_KERNEL(void *) GetStdHandle(wispi_dword);
WISPI_KERNEL(int) WriteConsoleW(void *, const void *, wispi_dword, wispi_dword *, void *);

WISPI_KERNEL(int) GetModuleHandleExW(wispi_dword, const wchar_t *, wispi_image *);
WISPI_KERNEL(wispi_dword) GetModuleFileNameW(wispi_image, wchar_t *, wispi_dword);
WISPI_KERNEL(wispi_win_function) GetProcAddress(wispi_image, const char *);

WISPI_KERNEL(wispi_dword) GetFullPathNameW(const wchar_t *, wispi_dword, wchar_t *, wchar_t **);
WISPI_KERNEL(wispi_dword) GetFileAttributesW(const wchar_t *);
WISPI_KERNEL(int) MoveFileExW(const wchar_t *, const wchar_t *, wispi_dword);
WISPI_KERNEL(void *)
CreateFileW(const wchar_t *, wispi_dword, wispi_dword, struct _SECURITY_ATTRIBUTES *, wispi_dword,
            wispi_dword, void *);
WISPI_KERNEL(int) GetFileInformationByHandle(void *, struct _BY_HANDLE_FILE_INFORMATION *);
WISPI_KERNEL(int) ReadFile(void *, void *, wispi_dword, wispi_dword *, struct _OVERLAPPED *);
WISPI_KERNEL(int) WriteFile(void *, const void *, wispi_dword, wispi_dword *, struct _OVERLAPPED *);
WISPI_KERNEL(int)
LockFileEx(void *, wispi_dword, wispi_dword, wispi_dword, wispi_dword, struct _OVERLAPPED *);
WISPI_KERNEL(int) UnlockFile(void *, wispi_dword, wispi_dword, wispi_dword, wispi_dword);
WISPI_KERNEL(void *)
CreateFileMappingW(void *, struct _SECURITY_ATTRIBUTES *, wispi_dword, wispi_dword, wispi_dword,
                   const wchar_t *);
WISPI_KERNEL(void *) MapViewOfFile(void *, wispi_dword, wispi_dword, wispi_dword, wispi_win_size);
WISPI_KERNEL(int) UnmapViewOfFile(const void *);
/* NOLINTEND(readability-redundant-declaration) */

#ifdef __cplusplus
}
#endif

#ifdef WISPI_MSVC
#define WISPI_IN_SECTION(name) __declspec(allocate(name))
#else
#define WISPI_IN_SECTION(name) __attribute__((used, section(name)))
#endif

/* The linker drops what only the loader reads, unless some code seems to use it. */
WISPI_INLINE void wispi_keep_linked(const void *object)
{
    const void *volatile used = object;
    (void)used;
}

enum {
    WISPI_CP_UTF8 = 65001,
    WISPI_PAGE_READWRITE = 4,
    /* Memory is mapped at multiples of this. */
    WISPI_GRANULE = 64 * 1024
};

/* What ntdll exports but programs do not link. Any may be NULL. */
typedef struct wispi_native_calls {
    long(__stdcall *query_process)(void *, int, void *, wispi_dword, wispi_dword *);
    long(__stdcall *query_thread)(void *, int, void *, wispi_dword, wispi_dword *);
    unsigned char(__stdcall *is_shutting_down)(void);
    long(__stdcall *lock_loader)(wispi_dword, wispi_dword *, uintptr_t *);
    long(__stdcall *unlock_loader)(wispi_dword, uintptr_t);
    long(__stdcall *watch_loader)(wispi_dword, void(__stdcall *)(wispi_dword, const void *, void *),
                                  void *, void **);
    long(__stdcall *unwatch_loader)(void *);
    int(__stdcall *list_modules)(void *, void **, wispi_dword, wispi_dword *);
} wispi_native_calls;

/* The first call may take the loader's lock. */
WISPI_INTERNAL const wispi_native_calls *wispi_native(void);

WISPI_INTERNAL void wispi_add_utf16(wispi_builder *text, const wchar_t *units, size_t count);

/* For reading only, as a program's file must be. */
WISPI_INTERNAL int wispi_open_to_read(const wchar_t *path, int *file);

#endif

#endif
