/* sites COUNT: that many spans, from a thousand functions in turn. Built with and without Wisp. */
#include "wisp.h"

#include <stdlib.h>

#define BODY(number) __asm__ __volatile__("" : : "i"(number) : "memory")

/* clang-format off */
#define TEN(each, n) each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) \
    each(n##7) each(n##8) each(n##9)
#define HUNDRED(each, n) TEN(each, n##0) TEN(each, n##1) TEN(each, n##2) TEN(each, n##3) \
    TEN(each, n##4) TEN(each, n##5) TEN(each, n##6) TEN(each, n##7) TEN(each, n##8) TEN(each, n##9)
#define THOUSAND(each) HUNDRED(each, 10) HUNDRED(each, 11) HUNDRED(each, 12) HUNDRED(each, 13) \
    HUNDRED(each, 14) HUNDRED(each, 15) HUNDRED(each, 16) HUNDRED(each, 17) HUNDRED(each, 18) \
    HUNDRED(each, 19)

#define DEFINE(n) static __attribute__((noinline)) void site_##n(void) { WISP_SCOPE(#n); BODY(n); }
#define CALL(n) site_##n();

THOUSAND(DEFINE)

int main(int count, char **arguments)
{
    for (long left = count == 2 ? strtol(arguments[1], NULL, 10) / 1000 : 0; left > 0; left--) {
        THOUSAND(CALL)
    }
    return count != 2;
}
/* clang-format on */
