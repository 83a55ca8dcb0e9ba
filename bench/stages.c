/* stages PERCENT: a small job in five spans, of which "hash" does PERCENT more work. */
#include "wisp.h"

#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 200, NUMBERS = 1000, PASSES = 10, WIDTH = 12 };

static unsigned numbers[NUMBERS];
static char text[NUMBERS * WIDTH];

static int by_size(const void *first, const void *second)
{
    unsigned a = *(const unsigned *)first, b = *(const unsigned *)second;
    return (a > b) - (a < b);
}

static void sort(unsigned seed)
{
    WISP_SCOPE("sort");
    for (size_t i = 0; i < NUMBERS; i++)
        numbers[i] = seed = seed * 1664525 + 1013904223;
    qsort(numbers, NUMBERS, sizeof *numbers, by_size);
}

static void print(void)
{
    WISP_SCOPE("print");
    for (size_t i = 0; i < NUMBERS; i++)
        snprintf(text + i * WIDTH, WIDTH, "%u", numbers[i]);
}

static unsigned hash(size_t bytes)
{
    WISP_SCOPE("hash");
    unsigned sum = 0;
    for (size_t i = 0; i < bytes; i++)
        sum = (sum ^ (unsigned char)text[i % sizeof text]) * 16777619;
    return sum;
}

int main(int count, char **arguments)
{
    WISP_SCOPE("job");
    size_t percent = 100 + (count > 1 ? strtoul(arguments[1], NULL, 10) : 0);
    volatile unsigned sum = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        WISP_SCOPE("round");
        sort(round);
        print();
        sum = sum + hash(PASSES * sizeof text * percent / 100);
    }
    return 0;
}
