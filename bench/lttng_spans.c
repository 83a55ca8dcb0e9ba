/* lttng_spans COUNT: the loop of spans.c, for LTTng-UST. */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_spans.h"

#include <stdlib.h>

int main(int count, char **arguments)
{
    long turns = count > 1 ? strtol(arguments[1], NULL, 10) : 0;
    for (long i = 0; i < turns; i++) {
        lttng_ust_tracepoint(span, begin);
        __asm__ __volatile__("" : : : "memory");
        lttng_ust_tracepoint(span, end);
    }
    return 0;
}
