/* Opens and maps a perf event for each core. */
#include "base/memory.h"
#include "format/unwinding.h"

#if CAN_UNWIND

#include "capture/perf/perf_rings.h"

#include <asm/perf_regs.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { KB = 1024, LARGEST_RING = 2048 * KB, SMALLEST_RING = 128 * KB };
enum { SAMPLES_IN_RING = 64, SMALLEST_STACK = 8 * KB };

#define BIT(number) (UINT64_C(1) << (number))
#ifdef __aarch64__
#define REGISTER_MASK                                                                              \
    (BIT(PERF_REG_ARM64_X29) | BIT(PERF_REG_ARM64_LR) | BIT(PERF_REG_ARM64_SP) |                   \
     BIT(PERF_REG_ARM64_PC))
#else
#define REGISTER_MASK (BIT(PERF_REG_X86_BP) | BIT(PERF_REG_X86_SP) | BIT(PERF_REG_X86_IP))
#endif

/* It stays disabled in ourselves. Virtual machines have this clock, and often no counters. */
static struct perf_event_attr describe_event(uint32_t period_ns)
{
    return (struct perf_event_attr){.size = sizeof(struct perf_event_attr),
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config =
                                        period_ns ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_DUMMY,
                                    .sample_period = period_ns,
                                    .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                                   PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                                    .sample_regs_user = REGISTER_MASK,
                                    .disabled = 1,
                                    .inherit = 1,
                                    .enable_on_exec = 1,
                                    .exclude_hv = 1,
                                    .mmap = 1,
                                    .mmap2 = 1,
#ifdef PERF_RECORD_MISC_MMAP_BUILD_ID
                                    .build_id = 1,
#endif
                                    .comm = 1,
                                    .comm_exec = 1,
                                    .task = 1,
                                    .context_switch = period_ns != 0,
                                    .sample_id_all = 1,
                                    .watermark = 1,
                                    .use_clockid = 1,
                                    .clockid = CLOCK_MONOTONIC};
}

/* Gives up what the kernel is too old or too strict for. */
static int open_event(struct perf_event_attr *event, int core)
{
    for (;;) {
        int handle = (int)syscall(SYS_perf_event_open, event, 0, core, -1, PERF_FLAG_FD_CLOEXEC);
        if (handle < 0 && (errno == EACCES || errno == EPERM) && !event->exclude_kernel)
            event->exclude_kernel = 1;
#ifdef PERF_RECORD_MISC_MMAP_BUILD_ID
        else if (handle < 0 && errno == EINVAL && event->build_id)
            event->build_id = 0;
#endif
        else
            return handle;
    }
}

static int open_on_each_core(perf_rings *all, struct perf_event_attr *event)
{
    for (int core = 0, count = (int)sysconf(_SC_NPROCESSORS_CONF); core < count; core++) {
        int handle = open_event(event, core);
        if (handle < 0 && errno == ENODEV) /* It is offline. */
            continue;
        if (handle < 0)
            return errno;
        void *ring = mmap(NULL, all->page_size + all->ring_size, PROT_READ | PROT_WRITE, MAP_SHARED,
                          handle, 0);
        if (ring == MAP_FAILED) {
            all->lacks_memory = true;
            close(handle);
            return ENOMEM;
        }
        *WISPI_PUSH(perf_ring, all->rings) =
            (perf_ring){.handle = handle, .core = (uint32_t)core, .control = ring};
    }
    return all->rings.count ? 0 : ENODEV;
}

/* An ordinary user may lock only so much memory. */
int open_perf_rings(perf_rings *all, uint32_t period_ns)
{
    struct perf_event_attr event = describe_event(period_ns);
    for (uint32_t size = period_ns ? LARGEST_RING : SMALLEST_RING;; size /= 2) {
        *all = (perf_rings){.page_size = (size_t)sysconf(_SC_PAGESIZE),
                            .ring_size = size,
                            .stack_size = WISPI_MAX(size / SAMPLES_IN_RING, SMALLEST_STACK)};
        event.sample_stack_user = all->stack_size;
        event.wakeup_watermark = size / 4;
        int error = open_on_each_core(all, &event);
        all->has_kernel_time = !event.exclude_kernel;
        if (error)
            close_perf_rings(all);
        if (!all->lacks_memory || size == SMALLEST_RING)
            return error;
    }
}

void close_perf_rings(perf_rings *all)
{
    EACH (perf_ring, ring, all->rings) {
        munmap(ring->control, all->page_size + all->ring_size);
        close(ring->handle);
    }
    wispi_array_free(&all->rings);
    wispi_array_free(&all->heap);
    wispi_array_free(&all->unwrapped);
}

#endif
