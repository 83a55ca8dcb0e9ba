/* A program of several cases, of which its argument chooses one. Only the case is traced. */
#ifndef CASES_H
#define CASES_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define UNTRACED __attribute__((no_instrument_function))
#define CALLED static __attribute__((noinline, unused))
#define INLINED static inline __attribute__((always_inline, unused))
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")
#define CHECK(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), _Exit(1)))
#define CASE(name) (argc > 1 && strcmp(argv[1], #name) == 0 ? name() : (void)0)

/* Hides a count from the optimiser, which would unroll its loop. */
static volatile int twice __attribute__((unused)) = 2;

CALLED void leaf(void)
{
    KEEP(0);
}

CALLED void big(void)
{
    char frame[4096];
    KEEP(frame);
}

#endif
