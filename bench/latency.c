/* Times ten million spans one by one, and prints the 99.99th percentile and the maximum in ns. */
#include "wisp.h"

#include <stdio.h>

enum { SPANS = 10000000, BUCKETS = 1 << 16, BUCKET_TICKS = 16 };

int main(void)
{
    static uint32_t counts[BUCKETS];
    uint64_t longest = 0, bucket = BUCKETS;
    for (uint64_t i = 0; i < BUCKETS; i++) /* Its page faults are not the span's. */
        ((volatile uint32_t *)counts)[i] = 0;
    uint64_t start_ns = wisp_now(), start = wispi_cpu_ticks(), before = start;
    for (long i = 0; i < SPANS; i++) {
        {
            WISP_SCOPE("span");
        }
        uint64_t now = wispi_cpu_ticks(), ticks = now - before;
        counts[ticks / BUCKET_TICKS < BUCKETS ? ticks / BUCKET_TICKS : BUCKETS - 1]++;
        longest = ticks > longest ? ticks : longest;
        before = now;
    }
    double tick_ns = (double)(wisp_now() - start_ns) / (double)(before - start);
    for (long above = 0; above <= SPANS / 10000;)
        above += counts[--bucket];
    printf("%.0f %.0f\n", (double)((bucket + 1) * BUCKET_TICKS) * tick_ns,
           (double)longest * tick_ns);
    return 0;
}
