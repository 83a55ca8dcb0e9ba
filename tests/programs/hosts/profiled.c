/* Something for other profilers to look at: two callers of one function, and a heap. */
#include <stdlib.h>

#define KEPT_APART __attribute__((noinline))

static volatile unsigned long sink;
static void *volatile kept;

static KEPT_APART void spin(long turns)
{
    for (long i = 0; i < turns; i++)
        sink += (unsigned long)i;
}

static KEPT_APART void parse(long turns)
{
    kept = malloc(3000);
    spin(3 * turns);
    sink++;
}

static KEPT_APART void draw(long turns)
{
    kept = malloc(500);
    free(kept);
    for (long i = 0; i < turns; i++)
        sink ^= (unsigned long)i;
    spin(turns);
    sink++;
}

int main(int count, char **arguments)
{
    long turns = count > 1 ? strtol(arguments[1], NULL, 10) : 1000;
    for (int i = 0; i < 100; i++) {
        parse(turns);
        draw(turns);
    }
    return 0;
}
