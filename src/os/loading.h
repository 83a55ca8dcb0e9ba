/* How a copy of the recorder hears that its program or library is loaded and unloaded. */
#ifndef WISPI_LOADING_H
#define WISPI_LOADING_H

#include "os/win32.h"

#ifdef WISPI_WINDOWS

#include <stdlib.h>

#ifdef _MSC_VER
/* The program's own constructors are in .CRT$XCU. */
#pragma section(".CRT$XCT", read)
#define WISPI_CONSTRUCTOR                                                                          \
    WISPI_PRIVATE void wispi_constructor(void);                                                    \
    WISPI_IN_SECTION(".CRT$XCT")                                                                   \
    static void (*const wispi_constructor_entry)(void) = wispi_constructor;
#define WISPI_KEEP_CONSTRUCTOR() wispi_keep_linked((const void *)&wispi_constructor_entry)
#else
#define WISPI_CONSTRUCTOR __attribute__((constructor(101)))
#define WISPI_KEEP_CONSTRUCTOR() ((void)0)
#endif

/* Here a destructor function would run before those of C++ objects. In a DLL, atexit means when it
 * is unloaded. */
#define WISPI_AT_LOAD_AND_UNLOAD(loaded, unloaded)                                                 \
    WISPI_PRIVATE void loaded(void);                                                               \
    WISPI_PRIVATE void unloaded(void);                                                             \
    WISPI_CONSTRUCTOR WISPI_PRIVATE void wispi_constructor(void)                                   \
    {                                                                                              \
        loaded();                                                                                  \
        atexit(unloaded);                                                                          \
    }

#else

#define WISPI_AT_LOAD_AND_UNLOAD(loaded, unloaded)                                                 \
    __attribute__((constructor(101))) WISPI_PRIVATE void loaded(void);                             \
    __attribute__((destructor(101))) WISPI_PRIVATE void unloaded(void);
#define WISPI_KEEP_CONSTRUCTOR() ((void)0)

#endif

#endif
