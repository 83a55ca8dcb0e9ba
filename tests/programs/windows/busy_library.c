/* A DLL whose threads are in the recorder, often with its lock, when the program exits. */
#include <windows.h>

#include "wisp.h"

static volatile LONG rounds;

static DWORD WINAPI take_the_lock(void *unused)
{
    (void)unused;
    while (InterlockedIncrement(&rounds))
        wisp_set_categories("*");
    return 0;
}

__declspec(dllexport) void visit(void (*inside)(void))
{
    HMODULE self;
    WISP_SCOPE("plugin");
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                       (LPCWSTR)(uintptr_t)&rounds, &self);
    for (int i = 0; i < 3; i++)
        CreateThread(NULL, 0, take_the_lock, NULL, 0, NULL);
    while (rounds < 20000)
        Sleep(1);
    inside();
}
