/* Interposes the C library's allocation functions, which C++'s call. A free is recorded before
 * it happens and an allocation after, so an address is never seen to be given out twice. */
#include "preload/probe.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static inline void *recorded(void *block, size_t size, const frame_registers *caller)
{
    if (block && is_probing(WISPI_PROBE_HEAP))
        record_alloc(block, size, caller);
    return block;
}

EXPORTED void *malloc(size_t size)
{
    return recorded(NEXT(malloc)(size), size, CALLER);
}

EXPORTED void free(void *block)
{
    if (block && is_probing(WISPI_PROBE_HEAP))
        record_free((uintptr_t)block);
    NEXT(free)(block);
}

EXPORTED void *realloc(void *old, size_t size)
{
    uintptr_t address = is_probing(WISPI_PROBE_HEAP) ? (uintptr_t)old : 0;
    if (address)
        record_free(address);
    void *block = NEXT(realloc)(old, size);
    if (address && !block && size)
        record_failed_realloc(address);
    return recorded(block, size, CALLER);
}

EXPORTED void *reallocarray(void *block, size_t count, size_t size)
{
    if (__builtin_mul_overflow(count, size, &size)) {
        errno = ENOMEM;
        return NULL;
    }
    /* The program may have a realloc of its own, and rely on libc's reallocarray to call it. */
    void *(*volatile its_realloc)(void *, size_t) = realloc;
    return its_realloc(block, size);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    return recorded(NEXT(aligned_alloc)(alignment, size), size, CALLER);
}

/* In musl, the rest call those above. */
#ifdef __GLIBC__

EXPORTED void *calloc(size_t count, size_t size)
{
    return recorded(NEXT(calloc)(count, size), count * size, CALLER);
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
    return recorded(NEXT(memalign)(alignment, size), size, CALLER);
}

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size)
{
    int error = NEXT(posix_memalign)(block, alignment, size);
    recorded(error ? NULL : *block, size, CALLER);
    return error;
}

EXPORTED void *valloc(size_t size)
{
    return recorded(NEXT(valloc)(size), size, CALLER);
}

EXPORTED void *pvalloc(size_t size)
{
    size_t in_page = (size_t)getpagesize() - 1;
    return recorded(NEXT(pvalloc)(size), (size + in_page) & ~in_page, CALLER);
}

static WISPI_NOINLINE void note_own_scope(const char *how)
{
    if (is_probing(WISPI_PROBE_HEAP))
        announce_heap(how);
}

/* These end in a tail call, since the loader searches by its caller's paths. */
EXPORTED void *dlopen(const char *path, int flags)
{
    if (flags & RTLD_DEEPBIND)
        note_own_scope("it loads a library with RTLD_DEEPBIND, which bypasses Wisp's malloc");
    return NEXT(dlopen)(path, flags);
}

EXPORTED void *dlmopen(Lmid_t scope, const char *path, int flags)
{
    if (scope != LM_ID_BASE || flags & RTLD_DEEPBIND)
        note_own_scope("it loads a library with dlmopen, which bypasses Wisp's malloc");
    return NEXT(dlmopen)(scope, path, flags);
}

#endif

static bool is_hidden_by_program(const char *name)
{
    const struct link_map *library = own_library();
    while ((library = library->l_prev) && !exported_by(module_of(library), name))
        continue;
    return library;
}

__attribute__((constructor)) static void check_allocator(void)
{
    static const char operator_new[] = "_Znwm";
    char trouble[512];
    if (!is_probing(WISPI_PROBE_HEAP))
        return;
    if (is_hidden_by_program("malloc")) {
        announce_heap("it has its own malloc; mark its blocks with WISP_ALLOC and WISP_FREE");
        return;
    }
    announce_heap(NULL);
    const struct link_map *allocator = next_exporter("malloc");
    if (next_exporter(operator_new) == allocator && !is_hidden_by_program(operator_new)) {
        snprintf(trouble, sizeof trouble, "its operator new is in %s, and does not call malloc",
                 allocator->l_name);
        announce_heap(trouble);
    }
}
