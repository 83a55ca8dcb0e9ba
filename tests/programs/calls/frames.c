/* Frames of odd shapes, and calls from code that is not traced. */
#include "cases.h"

#include <alloca.h>
#include <errno.h>

INLINED void inlined(void)
{
    leaf();
}

CALLED void grow(size_t size)
{
    inlined();
    KEEP(alloca(size));
    inlined();
    big();
}

INLINED void array(size_t size)
{
    char bytes[size];
    KEEP(bytes);
    inlined();
}

CALLED void hold(size_t size)
{
    array(size);
    leaf();
}

static volatile const size_t sizes[] = {50000, 16, 100000, 1};

CALLED void allocas(void)
{
    for (int i = 0; i < 2 * twice; i++)
        grow(sizes[i]);
}
CALLED void arrays(void)
{
    for (int i = 0; i < 2 * twice; i++)
        hold(sizes[i]);
}

CALLED void align(void)
{
    _Alignas(256) char bytes[256];
    KEEP(bytes);
    inlined();
}

CALLED void shift(size_t size)
{
    KEEP(alloca(size));
    align();
    leaf();
    align();
}
CALLED void aligned(void)
{
    for (int i = 0; i < 16 * twice; i++)
        shift(1 + (size_t)i * 48);
}

CALLED void descend(int levels)
{
    if (levels > 1)
        descend(levels - 1);
    KEEP(0);
}
CALLED void deep(void)
{
    descend(50000 * twice);
    leaf();
}

/* The optimiser may inline this in itself. */
static inline int fib(int n)
{
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
}
CALLED void recursive(void)
{
    CHECK(fib(5 * twice) == 55);
}

static int comparisons;

CALLED int compare(const void *a, const void *b)
{
    comparisons++;
    leaf();
    return *(const int *)a - *(const int *)b;
}

CALLED void sorting(void)
{
    int numbers[100];
    for (int i = 0; i < 100; i++)
        numbers[i] = i * 37 % 100;
    qsort(numbers, 100, sizeof *numbers, compare);
    printf("%d\n", comparisons);
    big();
}

CALLED void fail(int error)
{
    CHECK(errno == error - 1);
    errno = error;
}

UNTRACED static void errors(void)
{
    errno = 0;
    for (int error = 1; error <= 100000; error++) {
        fail(error);
        CHECK(errno == error);
    }
}

UNTRACED int main(int argc, char **argv)
{
    CASE(allocas);
    CASE(arrays);
    CASE(aligned);
    CASE(deep);
    CASE(recursive);
    CASE(sorting);
    CASE(errors);
    return 0;
}
