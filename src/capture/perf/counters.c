#include "capture/perf/counters.h"

#include "format/text.h"
#include "format/unwinding.h"

#if CAN_UNWIND

#include <linux/perf_event.h>

#define MISSES_OF(cache)                                                                           \
    (PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_READ << 8 |                              \
     PERF_COUNT_HW_CACHE_RESULT_MISS << 16)

static const perf_counter counters[] = {
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"L1-dcache-load-misses", PERF_TYPE_HW_CACHE, MISSES_OF(L1D)},
    {"L1-icache-load-misses", PERF_TYPE_HW_CACHE, MISSES_OF(L1I)},
    {"LLC-load-misses", PERF_TYPE_HW_CACHE, MISSES_OF(LL)},
    {"dTLB-load-misses", PERF_TYPE_HW_CACHE, MISSES_OF(DTLB)},
};

const perf_counter *find_counter(const char *name, work_status *status)
{
    char bytes[512];
    wispi_builder names = wispi_build(bytes, sizeof bytes);
    for (size_t i = 0; i < WISPI_COUNT(counters); i++) {
        if (!strcasecmp(name, counters[i].name))
            return counters + i;
        wispi_add(&names, i ? ", " : "");
        wispi_add(&names, counters[i].name);
    }
    set_error(status, "--event '%.80s': it must be one of %s", name, bytes);
    return NULL;
}

#endif
