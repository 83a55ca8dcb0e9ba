// Each function leaks blocks of sizes that the test knows, and frees others. It is built without
// optimisation, which would leave out the calls.
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <new>
#include <string>
#include <vector>

// NOLINTBEGIN(clang-analyzer-*,bugprone-macro-parentheses): the leaks are the point.
#define BOTH(name, call, release)                                                                  \
    extern "C" void by_##name()                                                                    \
    {                                                                                              \
        void *block = nullptr;                                                                     \
        for (int i = 0; i < 2; i++) {                                                              \
            block = call;                                                                          \
            if (i)                                                                                 \
                release;                                                                           \
        }                                                                                          \
    }

static const std::align_val_t wide{256};
static volatile size_t too_much = PTRDIFF_MAX;

static void *aligned(size_t size)
{
    void *block = nullptr;
    return posix_memalign(&block, 64, size) ? nullptr : block;
}

BOTH(malloc, malloc(101), free(block))
BOTH(nothing, malloc(0), free(block))
BOTH(calloc, calloc(3, 34), free(block))
BOTH(realloc, realloc(block = nullptr, 103), free(block))
BOTH(reallocarray, reallocarray(nullptr, 4, 26), free(block))
BOTH(memalign, memalign(64, 105), free(block))
BOTH(aligned_alloc, aligned_alloc(64, 128), free(block))
BOTH(posix_memalign, aligned(107), free(block))
BOTH(valloc, valloc(108), free(block))
BOTH(pvalloc, pvalloc(4096), free(block))
BOTH(strdup, strdup("four"), free(block))
BOTH(new, operator new(110), operator delete(block))
BOTH(new_array, operator new[](111), operator delete[](block))
BOTH(new_sized, operator new(112), operator delete(block, 112))
BOTH(new_nothrow, operator new(113, std::nothrow), operator delete(block, std::nothrow))
BOTH(new_array_nothrow, operator new[](114, std::nothrow), operator delete[](block, std::nothrow))
BOTH(new_aligned, operator new(512, wide), operator delete(block, wide))
BOTH(new_array_aligned, operator new[](768, wide), operator delete[](block, 768, wide))
BOTH(new_aligned_nothrow, operator new(1024, wide, std::nothrow), operator delete(block, wide))

extern "C" void realloc_moves()
{
    void *small = malloc(10), *in_the_way = malloc(10);
    if (realloc(small, 1 << 20) == nullptr)
        abort();
    free(in_the_way);
}

extern "C" void realloc_shrinks()
{
    if (realloc(malloc(1000), 900) == nullptr)
        abort();
}

extern "C" void realloc_fails()
{
    void *kept = malloc(77), *freed = malloc(78);
    if (realloc(kept, too_much) || realloc(freed, too_much) || malloc(too_much) ||
        calloc(too_much, 4))
        abort();
    free(freed);
}

extern "C" void realloc_frees()
{
    free(realloc(malloc(55), 0));
}

extern "C" void containers()
{
    std::vector<std::string> freed(3, std::string(100, 'x'));
    new std::vector<char>(1000);
    try {
        operator delete(operator new(too_much));
    } catch (const std::bad_alloc &) {
    }
}

// NOLINTEND(clang-analyzer-*,bugprone-macro-parentheses)

int main()
{
    for (auto function : {by_malloc,
                          by_nothing,
                          by_calloc,
                          by_realloc,
                          by_reallocarray,
                          by_memalign,
                          by_aligned_alloc,
                          by_posix_memalign,
                          by_valloc,
                          by_pvalloc,
                          by_strdup,
                          by_new,
                          by_new_array,
                          by_new_sized,
                          by_new_nothrow,
                          by_new_array_nothrow,
                          by_new_aligned,
                          by_new_array_aligned,
                          by_new_aligned_nothrow,
                          realloc_moves,
                          realloc_shrinks,
                          realloc_fails,
                          realloc_frees,
                          containers})
        function();
}
