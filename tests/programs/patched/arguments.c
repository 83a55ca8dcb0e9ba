/* Calls functions with each kind of argument, some of them bad. */
#include "../sampled/burning.h"

#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__clang__)
#define EXTERNAL APART
#else
#define EXTERNAL __attribute__((noipa))
#endif

typedef enum { RED, GREEN } colour;
typedef struct {
    long a, b, c;
} large;

static volatile long sink;

EXTERNAL int query(const char *sql, int limit)
{
    sink = (long)sql;
    usleep((unsigned)abs(limit));
    return -limit;
}

EXTERNAL double mixed(signed char small, float ratio, unsigned long big, double exact, bool flag,
                      colour shade)
{
    sink = small + (long)big + flag + shade;
    return ratio + exact;
}

EXTERNAL long many(long a, long b, long c, long d, long e, long f, long g, long h, short i)
{
    return sink = a + b + c + d + e + f + g + h + i;
}

EXTERNAL large gives_large(long seed)
{
    return (large){seed, sink, seed};
}

EXTERNAL const char *name_of(int number)
{
    sink = number;
    return number ? "one" : NULL;
}

EXTERNAL const char *passes_on(int number)
{
    return name_of(number - 1);
}

/* An optimiser drops its first argument, and its result. */
static APART int changed(int unused, int used)
{
    (void)unused;
    sink = used;
    return used + 1;
}

int main(int count, char **words)
{
    static char long_text[10000];
    char *edge = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(words && edge != MAP_FAILED && !mprotect(edge + 4096, 4096, PROT_NONE));
    memset(edge + 4093, 'z', 3);
    memset(long_text, 'x', sizeof long_text - 1);
    query("select 'quick'", 1);
    query("select \"slow\"", 50000);
    query(NULL, 2);
    query((const char *)16, 3);
    query(edge + 4093, 4);
    query(long_text, 5);
    printf("%g\n", mixed(-5, 0.5f, 1UL << 63, 2.25, true, GREEN));
    printf("%ld %ld\n", many(1, 2, 3, 4, 5, 6, 7, 8, -9), gives_large(42).a);
    printf("%s\n", passes_on(2));
    changed(count + 76, count + 6);
    return 3;
}
