/* What a copy of the recorder asks of the system, to find a thread's variables without the loader.
 *
 * A serial tells apart the threads that have had one thread pointer, and takes no system call. It
 * is never zero, and a fork may change it. The quick one is the same, or zero if it is not known.
 * In a forked child, the first thread is the one that forked. */
#ifndef WISPI_LOCALS_H
#define WISPI_LOCALS_H

#include "os/libc.h"

#if defined(WISPI_SOUGHT_LOCALS) && defined(__APPLE__)

#define wispi_os_thread_serial wispi_os_thread_id
#define wispi_os_quick_serial wispi_os_thread_id
#define wispi_os_is_first_thread pthread_main_np

#elif defined(WISPI_SOUGHT_LOCALS)

/* In elf.c. Do the thread-local variables of the module at this address have one offset in all
 * threads? It may take the loader's lock. */
WISPI_INTERNAL bool wispi_os_has_fixed_locals(uintptr_t address);

/* From the thread pointer to glibc's own note of the thread's id. Zero until it is known. */
static intptr_t wispi_id_offset WISPI_UNUSED;

/* The id is somewhere early in a thread's record, so a word that alone has its value must be it. */
WISPI_INLINE void wispi_find_id_offset(uint32_t id)
{
    const char *record = (const char *)pthread_self(), *found = NULL, *at;
    for (at = record; at < record + 1024; at += sizeof id) {
        if (WISPI_LOAD((const uint32_t *)(const void *)at) != id)
            continue;
        if (found)
            return;
        found = at;
    }
    if (found)
        WISPI_STORE(&wispi_id_offset, found - wispi_thread_pointer());
}

WISPI_INLINE uint64_t wispi_os_quick_serial(void)
{
    intptr_t offset = WISPI_LOAD(&wispi_id_offset);
    return offset ? WISPI_LOAD((uint32_t *)(void *)(wispi_thread_pointer() + offset)) : 0;
}

/* The name of a thread's clock is made from its id. Without libpthread there is one thread. */
WISPI_INLINE uint64_t wispi_os_thread_serial(void)
{
    static uint32_t tried;
    uint32_t id;
    int clock_name;
    if (!WISPI_LINKED(wispi_libc_thread_clock) ||
        wispi_libc_thread_clock(pthread_self(), &clock_name))
        return 1;
    id = ~(uint32_t)clock_name >> 3;
    if (!WISPI_LOAD(&wispi_id_offset) && WISPI_LOAD(&tried) != id) {
        WISPI_STORE(&tried, id);
        wispi_find_id_offset(id);
    }
    return id;
}

WISPI_INLINE bool wispi_os_is_first_thread(void)
{
    return wispi_os_thread_id() == wispi_os_process_id();
}

#endif

#endif
