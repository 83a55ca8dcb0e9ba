/* ThreadSanitizer and MemorySanitizer would see our calls of the C library, but not our atomics or
 * stores, and so report faults that are none. Under them, our calls go straight to that library. */
#include "preload/interpose.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>

EXPORTED __attribute__((weak)) void __tsan_init(void);
EXPORTED __attribute__((weak)) void __msan_init(void);

static void bind_to_libc(const char *name, any_function **slot, void *libc)
{
    any_function *function = exported_by(module_of(libc), name);
    uintptr_t size = getauxval(AT_PAGESZ);
    if (function && !mprotect((void *)((uintptr_t)slot & -size), size, PROT_READ | PROT_WRITE))
        *slot = function;
}

/* Before the recorder's own constructor. */
__attribute__((constructor(101))) static void hide_from_sanitizers(void)
{
    const struct link_map *libc = next_exporter("__libc_start_main");
    int host_errno = errno;
    if (libc && (__tsan_init || __msan_init))
        each_call_slot(module_of(own_library()), bind_to_libc, (void *)libc);
    errno = host_errno;
}
