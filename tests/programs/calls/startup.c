/* Calls before and after main, in a program with its own allocator. */
#include "cases.h"

static _Alignas(16) char heap[1 << 22];
static size_t used, allocations;

CALLED void *take(size_t size)
{
    void *block = heap + used;
    used += (size + 31) / 16 * 16;
    allocations++;
    CHECK(used < sizeof heap / 2);
    return block;
}

#ifdef OWN_MALLOC
__attribute__((noinline)) void *malloc(size_t size)
{
    return take(size);
}
void *calloc(size_t count, size_t size)
{
    return take(count * size);
}
void *realloc(void *old, size_t size)
{
    return old ? memmove(take(size), old, size) : take(size);
}
__attribute__((noinline)) void free(void *block)
{
    KEEP(block);
}
#endif

__attribute__((constructor)) static void before(void)
{
    leaf();
}
__attribute__((destructor)) static void after(void)
{
    leaf();
}

int main(void)
{
    size_t earlier = allocations;
    void *block = malloc(10);
    KEEP(block);
    free(block);
    CHECK(allocations - earlier <= 1);
    return 0;
}
