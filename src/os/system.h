/* Which files of this folder are compiled. The others are empty. */
#ifndef WISPI_SYSTEM_H
#define WISPI_SYSTEM_H

#if defined(_WIN32)
#define WISPI_WINDOWS
#elif defined(__EMSCRIPTEN__)
#define WISPI_WASM
#elif defined(__linux__) || defined(__APPLE__)
#define WISPI_POSIX
#else
#error "Wisp does not know this system. Without one, define WISP_BARE_METAL"
#endif

#endif
