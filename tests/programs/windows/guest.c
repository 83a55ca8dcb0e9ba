/* What wisp.exe is asked to run. The first argument says what to do. */
#include "wisp.h"

#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

/* In UTF-16, each with its terminator. */
static void echo(wchar_t **words)
{
    for (; *words; words++)
        fwrite(*words, sizeof **words, wcslen(*words) + 1, stdout);
}

static int leave_a_daemon(void)
{
    wchar_t path[MAX_PATH], command[] = L"guest late";
    STARTUPINFOW settings = {.cb = sizeof settings};
    PROCESS_INFORMATION started;
    GetModuleFileNameW(NULL, path, MAX_PATH);
    return !CreateProcessW(path, command, NULL, NULL, FALSE, DETACHED_PROCESS, NULL, NULL,
                           &settings, &started);
}

static void come_late(void)
{
    for (int waits = 0; _access("go", 0); Sleep(10))
        if (++waits > 6000)
            return;
    WISP_SCOPE("late");
}

/* Each line of stdin is a request that lasts so many milliseconds. An empty line answers it. */
static void serve(void)
{
    char line[32];
    while (fgets(line, sizeof line, stdin)) {
        WISP_BEGIN("request");
        Sleep(strtoul(line, NULL, 10));
        WISP_END();
        puts("");
        fflush(stdout);
    }
}

/* Stands in for llvm-symbolizer, whose answers are in files that are named after the questions. */
static void replay(void)
{
    char line[32];
    _setmode(_fileno(stdout), _O_TEXT);
    while (fgets(line, sizeof line, stdin)) {
        line[strcspn(line, "\n")] = 0;
        FILE *answer = fopen(line, "r");
        if (!answer)
            return;
        for (int byte; (byte = getc(answer)) != EOF;)
            putchar(byte);
        fclose(answer);
        fflush(stdout);
    }
}

int wmain(int count, wchar_t **arguments)
{
    const wchar_t *task = count > 1 ? arguments[1] : L"";
    _setmode(_fileno(stdout), _O_BINARY);
    if (!wcsncmp(task, L"--obj=", 6)) {
        replay();
        return 0;
    }
    WISP_SCOPE("guest");
    if (!wcscmp(task, L"echo"))
        echo(arguments + 2);
    else if (!wcscmp(task, L"end"))
        TerminateProcess(GetCurrentProcess(), wcstoul(arguments[2], NULL, 0));
    else if (!wcscmp(task, L"daemon"))
        return leave_a_daemon();
    else if (!wcscmp(task, L"late"))
        come_late();
    else if (!wcscmp(task, L"serve"))
        serve();
    return 0;
}
