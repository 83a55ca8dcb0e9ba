/* Interposes the C library's allocation functions, which C++'s call. That is faster than a detour,
 * and needs no knowledge of the allocator behind. */
#include "preload/patched.h"

#include "preload/allocator.h"
#include "preload/probe.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static WISPI_NOINLINE any_function *find_allocator(any_function **known, any_function *next)
{
    next = (any_function *)past_detour((uintptr_t)next);
    if (has_patched_at_start())
        WISPI_STORE(known, next);
    return next;
}

/* Calls the function that an interposer hides, past any detour. */
#define ALLOCATOR(name)                                                                            \
    __extension__({                                                                                \
        static any_function *rest;                                                                 \
        any_function *it = WISPI_LOAD(&rest);                                                      \
        (__typeof__(&(name)))(WISPI_LIKELY(it)                                                     \
                                  ? it                                                             \
                                  : find_allocator(&rest, (any_function *)NEXT(name)));            \
    })

/* Returns whether the call is to be recorded. A signal handler's is, though it interrupts one. */
WISPI_INLINE bool begin_call(allocator_call *call, bool frees)
{
    call_place place = place_of_call(call);
    bool is_wanted = is_probing(WISPI_PROBE_HEAP) &&
                     (place <= IN_INTERPOSER || (frees && place == IN_OPERATOR_NEW));
    enter_allocator(call, IN_INTERPOSER);
    return is_wanted;
}

#define RECORDED(allocation, size)                                                                 \
    __extension__({                                                                                \
        allocator_call call;                                                                       \
        bool is_wanted = begin_call(&call, false);                                                 \
        void *made = allocation;                                                                   \
        leave_allocator(&call);                                                                    \
        if (made && is_wanted && is_drawn(size))                                                   \
            record_alloc((uintptr_t)made, size, CALLER);                                           \
        made;                                                                                      \
    })

EXPORTED void *malloc(size_t size)
{
    return RECORDED(ALLOCATOR(malloc)(size), size);
}

static WISPI_NOINLINE void free_recorded(void *block)
{
    allocator_call call;
    if (begin_call(&call, true))
        note_free((uintptr_t)block);
    ALLOCATOR(free)(block);
    leave_allocator(&call);
}

EXPORTED void free(void *block)
{
    if (is_passed_over((uintptr_t)block))
        ALLOCATOR(free)(block);
    else
        free_recorded(block);
}

/* A scan waits while a block's pointers are on their way to another. */
EXPORTED void *realloc(void *old, size_t size)
{
    allocator_call call;
    uintptr_t address = (uintptr_t)old;
    bool is_wanted = begin_call(&call, false), moves = is_wanted && old && !heap_sample;
    if (moves)
        count_busy(1);
    bool was_freed = is_wanted && note_free(address);
    void *block = ALLOCATOR(realloc)(old, size);
    leave_allocator(&call);
    if (block && is_wanted && is_drawn(size))
        record_alloc((uintptr_t)block, size, CALLER);
    else if (was_freed && !block && size)
        record_failed_realloc(address);
    if (moves)
        count_busy(UINT32_MAX);
    return block;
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
    return RECORDED(ALLOCATOR(aligned_alloc)(alignment, size), size);
}

/* A program that asks may keep pointers past the size that it had asked for. */
EXPORTED size_t malloc_usable_size(void *block)
{
    if (WISPI_UNLIKELY(!WISPI_LOAD(&uses_slack)))
        WISPI_STORE(&uses_slack, true);
    return NEXT(malloc_usable_size)(block);
}

static bool has_detour(const struct link_map *library, const char *name)
{
    uintptr_t function = library ? (uintptr_t)exported_by(module_of(library), name) : 0;
    return past_detour(function) != function;
}

/* In musl, the rest call those above. */
#ifdef __GLIBC__

EXPORTED void *calloc(size_t count, size_t size)
{
    return RECORDED(ALLOCATOR(calloc)(count, size), count * size);
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
    return RECORDED(ALLOCATOR(memalign)(alignment, size), size);
}

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size)
{
    int error;
    (void)RECORDED(
        (error = ALLOCATOR(posix_memalign)(block, alignment, size), error ? NULL : *block), size);
    return error;
}

EXPORTED void *valloc(size_t size)
{
    return RECORDED(ALLOCATOR(valloc)(size), size);
}

EXPORTED void *pvalloc(size_t size)
{
    size_t in_page = (size_t)getpagesize() - 1;
    return RECORDED(ALLOCATOR(pvalloc)(size), (size + in_page) & ~in_page);
}

static WISPI_NOINLINE void note_own_scope(const char *how)
{
    if (is_probing(WISPI_PROBE_HEAP))
        announce_heap(how);
}

/* These end in a tail call, since the loader searches by its caller's paths. */
EXPORTED void *dlopen(const char *path, int flags)
{
    if (flags & RTLD_DEEPBIND && !has_detour(next_exporter("__libc_start_main"), "malloc"))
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

/* Returns the module before ours that has it, or NULL. */
static const struct link_map *earlier_exporter(const char *name)
{
    const struct link_map *library = own_library();
    while ((library = library->l_prev) && !exported_by(module_of(library), name))
        continue;
    return library;
}

__attribute__((constructor)) static void check_allocator(void)
{
    static const char operator_new[] = "_Znwm", tbb_malloc[] = "scalable_malloc";
    char trouble[512];
    if (!is_probing(WISPI_PROBE_HEAP))
        return;
    patch_at_start();
    if (earlier_exporter("malloc") && !has_detour(earlier_exporter("malloc"), "malloc")) {
        announce_heap("it has its own malloc; mark its blocks with WISP_ALLOC and WISP_FREE");
        return;
    }
    announce_heap(NULL);
    const struct link_map *allocator = next_exporter("malloc");
    if (next_exporter(operator_new) == allocator && !earlier_exporter(operator_new) &&
        !has_detour(allocator, operator_new) &&
        !has_detour(next_exporter(tbb_malloc), tbb_malloc)) {
        snprintf(trouble, sizeof trouble, "its operator new is in %s, and does not call malloc",
                 allocator->l_name);
        announce_heap(trouble);
    }
}
