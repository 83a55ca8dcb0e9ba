// Leaks a known number of bytes through each kind of call, whichever allocator it is linked with.
#include <cstdlib>
#include <cstring>
#include <new>
#include <thread>

#define SEPARATE extern "C" __attribute__((noinline))

extern "C" {
void *mallocx(size_t, int), *rallocx(void *, size_t, int), sdallocx(void *, size_t, int);
void *tc_malloc(size_t), *tc_realloc(void *, size_t), tc_free_sized(void *, size_t);
void *mi_malloc_aligned(size_t, size_t), *mi_rezalloc(void *, size_t), mi_free_size(void *, size_t);
void *scalable_aligned_malloc(size_t, size_t), *scalable_realloc(void *, size_t),
    scalable_free(void *);
}

struct alignas(128) Wide {
    char bytes[256];
};

static void *volatile block;
static volatile size_t too_much = size_t(1) << 60;

// NOLINTBEGIN(clang-analyzer-unix.Malloc,clang-analyzer-cplusplus.NewDeleteLeaks): the subject.
SEPARATE void by_malloc()
{
    void *aligned = nullptr;
    block = malloc(1);
    block = calloc(2, 5);
    block = malloc(7);
    block = realloc(block, 100);
    block = posix_memalign(&aligned, 64, 1000) ? nullptr : aligned;
    block = aligned_alloc(16, 10000);
    if (realloc(block, too_much))
        abort();
    block = malloc(33);
    free(block);
}

SEPARATE void by_new()
{
    block = new char[3];
    block = new (std::nothrow) char[30];
    block = new Wide;
    block = new long;
    delete static_cast<long *>(block);
    block = new Wide[2];
    delete[] static_cast<Wide *>(block);
}

SEPARATE void by_own_calls()
{
#if defined(JEMALLOC)
    block = rallocx(mallocx(5, 0), 5000, 0);
    sdallocx(mallocx(9, 0), 9, 0);
#elif defined(TCMALLOC)
    block = tc_realloc(tc_malloc(5), 5000);
    tc_free_sized(tc_malloc(9), 9);
#elif defined(MIMALLOC)
    block = mi_rezalloc(mi_malloc_aligned(5, 256), 5000);
    mi_free_size(mi_malloc_aligned(9, 16), 9);
#elif defined(TBB)
    block = scalable_realloc(scalable_aligned_malloc(5, 256), 5000);
    scalable_free(scalable_aligned_malloc(9, 16));
#else
    block = malloc(5);
    block = realloc(block, 5000);
    void *volatile other = malloc(9);
    free(other);
#endif
    block = nullptr;
}

int main()
{
    std::thread(by_malloc).join();
    by_new();
    by_own_calls();
#ifndef MIMALLOC // Built as C, it ends the program.
    try {
        block = new char[too_much];
        return 1;
    } catch (const std::bad_alloc &) {
    }
#endif
    return 0;
}
// NOLINTEND(clang-analyzer-unix.Malloc,clang-analyzer-cplusplus.NewDeleteLeaks)
