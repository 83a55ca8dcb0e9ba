/* Brings its own allocator, which takes the place of the C library's. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 16 };

static _Alignas(ALIGNMENT) char arena[4 << 20];
static size_t used;

static void *take(size_t size)
{
    size_t start = used;
    used += (size / ALIGNMENT + 1) * ALIGNMENT;
    return used + size <= sizeof arena ? arena + start : NULL;
}

void *malloc(size_t size)
{
    return take(size);
}

void *calloc(size_t count, size_t size)
{
    return take(count * size);
}

void *realloc(void *old, size_t size)
{
    void *block = take(size);
    return old && block ? memmove(block, old, size) : block;
}

void free(void *block)
{
    (void)block;
}

int main(void)
{
    puts("Hello, world");
    return 0;
}
