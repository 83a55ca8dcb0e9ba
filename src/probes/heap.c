/* Stands in for the C library's allocation functions, which C++'s call. A free is recorded before
 * it happens and an allocation after, so an address is never seen to be given out twice. */
#include "probes/probe.h"

#include <errno.h>
#include <link.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct {
    void *(*malloc)(size_t);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void *(*memalign)(size_t, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    int (*posix_memalign)(void **, size_t, size_t);
    void *(*valloc)(size_t);
    void *(*pvalloc)(size_t);
    void (*free)(void *);
} next;

#define FIND(name) (next.name = (__typeof__(next.name))function_in(RTLD_NEXT, #name))

/* The search may itself allocate. That comes from here, and is never given back. */
static _Alignas(max_align_t) char early_bytes[4096];
static size_t early_used;

static bool is_early(const void *block)
{
    return (uintptr_t)block - (uintptr_t)early_bytes < sizeof early_bytes;
}

static void *allocate_early(size_t size)
{
    if (size >= sizeof early_bytes - early_used)
        return NULL;
    void *block = early_bytes + early_used;
    early_used += (size | (_Alignof(max_align_t) - 1)) + 1;
    return block;
}

/* It first runs before there is a second thread, since making one allocates. */
static WISPI_NOINLINE bool find_allocator(void)
{
    static volatile bool is_searching;
    if (is_searching)
        return false;
    is_searching = true;
    FIND(malloc), FIND(calloc), FIND(realloc), FIND(memalign), FIND(aligned_alloc);
    FIND(posix_memalign), FIND(valloc), FIND(pvalloc), FIND(free);
    return true;
}

static inline bool is_ready(void)
{
    return WISPI_LIKELY(next.free) || find_allocator();
}

static inline void *recorded(void *block, size_t size, const frame_registers *caller)
{
    if (block && is_probing(WISPI_PROBE_HEAP))
        record_alloc(block, size, caller);
    return block;
}

EXPORTED void *malloc(size_t size)
{
    return is_ready() ? recorded(next.malloc(size), size, CALLER) : allocate_early(size);
}

EXPORTED void *calloc(size_t count, size_t size)
{
    return is_ready() ? recorded(next.calloc(count, size), count * size, CALLER)
                      : allocate_early(count * size);
}

EXPORTED void free(void *block)
{
    if (!block || WISPI_UNLIKELY(is_early(block) || !is_ready()))
        return;
    if (is_probing(WISPI_PROBE_HEAP))
        record_free((uintptr_t)block);
    next.free(block);
}

static void *resize(void *old, size_t size, const frame_registers *caller)
{
    if (WISPI_UNLIKELY(!is_ready() || is_early(old))) {
        void *block = next.free ? next.malloc(size) : allocate_early(size);
        size_t most = old ? (size_t)(early_bytes + sizeof early_bytes - (char *)old) : 0;
        return block && old ? memmove(block, old, WISPI_MIN(size, most)) : block;
    }
    uintptr_t address = is_probing(WISPI_PROBE_HEAP) ? (uintptr_t)old : 0;
    if (address)
        record_free(address);
    void *block = next.realloc(old, size);
    if (address && !block && size)
        record_failed_realloc(address);
    return recorded(block, size, caller);
}

EXPORTED void *realloc(void *block, size_t size)
{
    return resize(block, size, CALLER);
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

EXPORTED void *memalign(size_t alignment, size_t size)
{
    return is_ready() ? recorded(next.memalign(alignment, size), size, CALLER) : NULL;
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    return is_ready() ? recorded(next.aligned_alloc(alignment, size), size, CALLER) : NULL;
}

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size)
{
    int error = is_ready() ? next.posix_memalign(block, alignment, size) : ENOMEM;
    recorded(error ? NULL : *block, size, CALLER);
    return error;
}

EXPORTED void *valloc(size_t size)
{
    return is_ready() ? recorded(next.valloc(size), size, CALLER) : NULL;
}

EXPORTED void *pvalloc(size_t size)
{
    size_t in_page = (size_t)getpagesize() - 1;
    return is_ready() && next.pvalloc
               ? recorded(next.pvalloc(size), (size + in_page) & ~in_page, CALLER)
               : NULL;
}

extern void *operator_new(size_t size) __asm__("_Znwm") __attribute__((weak));

/* A program that takes a function's address has a stub for it, which is no definition. */
static Dl_info definer_of(any_function *function)
{
    union {
        any_function *function;
        void *object;
    } address = {function};
    Dl_info module;
    void *symbol = NULL;
    bool is_defined = function && dladdr1(address.object, &module, &symbol, RTLD_DL_SYMENT) &&
                      (!symbol || ((const ElfW(Sym) *)symbol)->st_shndx != SHN_UNDEF);
    return is_defined ? module : (Dl_info){0};
}

__attribute__((constructor)) static void check_allocator(void)
{
    if (!is_probing(WISPI_PROBE_HEAP) || !is_ready())
        return;
    void *first = definer_of((any_function *)malloc).dli_fbase;
    Dl_info behind = definer_of((any_function *)next.malloc);
    char trouble[512];
    if (first && first != definer_of(check_allocator).dli_fbase) {
        announce_heap("it has its own malloc; mark its blocks with WISP_ALLOC and WISP_FREE");
        return;
    }
    announce_heap(NULL);
    if (behind.dli_fbase &&
        definer_of((any_function *)operator_new).dli_fbase == behind.dli_fbase) {
        snprintf(trouble, sizeof trouble, "its operator new is in %s, and does not call malloc",
                 behind.dli_fname);
        announce_heap(trouble);
    }
}
