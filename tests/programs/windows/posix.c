#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <windows.h>

#include "posix.h"

__attribute__((constructor(101))) static void leave_line_ends_alone(void)
{
    _fmode = _O_BINARY;
    _setmode(0, _O_BINARY);
    _setmode(1, _O_BINARY);
}

/* The launcher turns this status into the signal. */
int end_at_once(void)
{
    return TerminateProcess(GetCurrentProcess(), 128 + SIGKILL);
}

void *dlopen(const char *path, int flags)
{
    (void)flags;
    return LoadLibraryA(path);
}

void *dlsym(void *library, const char *name)
{
    return (void *)(uintptr_t)GetProcAddress(library, name);
}

int dlclose(void *library)
{
    return !FreeLibrary(library);
}
