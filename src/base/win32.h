/* What the tool's files for Windows share. Its manifest makes UTF-8 the code page of the process,
 * so the C library and the functions that end in A take UTF-8. */
#ifndef BASE_WIN32_H
#define BASE_WIN32_H

#include <stdbool.h>

#ifdef _WIN32

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

/* The console's settings are shared with a program that we run, and outlast us. */
void take_console(void);
void give_console_back(void);

/* Sets errno from the last error. */
void note_error(void);

/* Starts a program that inherits only these three, as its standard handles, or else all of ours. */
bool spawn(const char *path, char *const *command, HANDLE *standard, DWORD flags,
           PROCESS_INFORMATION *started);

#endif

#endif
