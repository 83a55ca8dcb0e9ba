/* Opens and maps a perf event for each core. */
#include "base/memory.h"
#include "format/unwinding.h"

#if CAN_UNWIND

#include "capture/perf/perf_rings.h"

#include <asm/perf_regs.h>
#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { KB = 1024, LARGEST_RING = 8192 * KB, SMALLEST_RING = 128 * KB };
enum { USUAL_RING = 2048 * KB, ALL_RINGS = 32768 * KB, LARGEST_STACK = 32 * KB };
enum { SAMPLES_IN_RING = 64, SMALLEST_STACK = 8 * KB, MAX_KERNEL_FRAMES = 64 };
enum { READ_DROPPED = 1 << 4 }; /* Older headers lack the name PERF_FORMAT_LOST. */

#define BIT(number) (UINT64_C(1) << (number))
#ifdef __aarch64__
#define REGISTER_MASK                                                                              \
    (BIT(PERF_REG_ARM64_X19) | BIT(PERF_REG_ARM64_X29) | BIT(PERF_REG_ARM64_LR) |                  \
     BIT(PERF_REG_ARM64_SP) | BIT(PERF_REG_ARM64_PC))
#else
#define REGISTER_MASK                                                                              \
    (BIT(PERF_REG_X86_BX) | BIT(PERF_REG_X86_BP) | BIT(PERF_REG_X86_SP) | BIT(PERF_REG_X86_IP))
#endif

/* Virtual machines have the kernel's clock, and often no counters. A counter's rate is not known,
 * so the kernel adjusts its period to the rate of samples. */
static struct perf_event_attr describe_event(const perf_wishes *wishes)
{
    const perf_counter *counter = wishes->counter;
    uint32_t period_ns = wishes->period_ns;
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = counter ? counter->type : PERF_TYPE_SOFTWARE,
        .config = counter     ? counter->config
                  : period_ns ? PERF_COUNT_SW_CPU_CLOCK
                              : PERF_COUNT_SW_DUMMY,
        .freq = counter != NULL,
        .sample_period = counter && period_ns ? 1000000000 / period_ns : period_ns,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD |
                       PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .read_format = READ_DROPPED,
        .exclude_callchain_user = 1,
        .sample_max_stack = MAX_KERNEL_FRAMES,
        .sample_regs_user = REGISTER_MASK,
        .disabled = 1,
        .inherit = 1,
        .enable_on_exec = !wishes->attaches,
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
static int open_event(struct perf_event_attr *event, uint32_t tid, int core)
{
    for (;;) {
        int handle = (int)syscall(SYS_perf_event_open, event, tid, core, -1, PERF_FLAG_FD_CLOEXEC);
        if (handle < 0 && (errno == EACCES || errno == EPERM) && !event->exclude_kernel)
            event->exclude_kernel = event->exclude_callchain_kernel = 1;
        else if (handle < 0 && errno == EINVAL && event->read_format)
            event->read_format = 0;
#ifdef PERF_RECORD_MISC_MMAP_BUILD_ID
        else if (handle < 0 && errno == EINVAL && event->build_id)
            event->build_id = 0;
#endif
        else
            return handle;
    }
}

/* At a switch, the kernel may swap a thread's events with the copies in its child. If that child
 * then ends, their period can no longer be set. One event that is not inherited rules swaps out. */
static void anchor_events(perf_rings *all, uint32_t tid)
{
    struct perf_event_attr event = {.size = sizeof event,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .use_clockid = 1,
                                    .clockid = CLOCK_MONOTONIC,
                                    .disabled = 1,
                                    .exclude_kernel = 1};
    int handle = open_event(&event, tid, -1);
    if (handle >= 0)
        *WISPI_PUSH(int, all->anchors) = handle;
}

/* Our own events hold the rings, since any other thread may end. They stay disabled in us. */
static int open_on_each_core(perf_rings *all, struct perf_event_attr *event)
{
    for (int core = 0, count = (int)sysconf(_SC_NPROCESSORS_CONF); core < count; core++) {
        int handle = open_event(event, 0, core);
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
        *WISPI_PUSH(struct pollfd, all->polled) = (struct pollfd){.fd = handle, .events = POLLIN};
    }
    return all->rings.count ? 0 : ENODEV;
}

/* An ordinary user may lock only so much memory. */
int open_perf_rings(perf_rings *all, const perf_wishes *wishes)
{
    uint32_t size = wishes->period_ns ? LARGEST_RING : SMALLEST_RING;
    while (size > USUAL_RING && size * sysconf(_SC_NPROCESSORS_CONF) > ALL_RINGS)
        size /= 2;
    for (;; size /= 2) {
        *all = (perf_rings){.page_size = (size_t)sysconf(_SC_PAGESIZE),
                            .ring_size = size,
                            .event = describe_event(wishes)};
        all->event.sample_stack_user =
            WISPI_MIN(WISPI_MAX(size / SAMPLES_IN_RING, SMALLEST_STACK), LARGEST_STACK);
        all->event.wakeup_watermark = WISPI_MIN(size, USUAL_RING) / 4;
        int error = open_on_each_core(all, &all->event);
        if (error)
            close_perf_rings(all);
        else if (!wishes->attaches)
            anchor_events(all, 0);
        if (!all->lacks_memory || size == SMALLEST_RING)
            return error;
    }
}

int may_watch_thread(const perf_rings *all, uint32_t tid)
{
    struct perf_event_attr event = all->event;
    int handle = open_event(&event, tid, (int)WISPI_AT(perf_ring, all->rings, 0)->core);
    return handle < 0 ? errno : close(handle);
}

int watch_thread(perf_rings *all, uint32_t tid)
{
    size_t first = all->handles.count;
    struct perf_event_attr event = all->event;
    EACH (perf_ring, ring, all->rings) {
        int handle = open_event(&event, tid, (int)ring->core);
        if (handle >= 0)
            *WISPI_PUSH(int, all->handles) = handle;
        if (handle >= 0 && !ioctl(handle, PERF_EVENT_IOC_SET_OUTPUT, ring->handle) &&
            !ioctl(handle, PERF_EVENT_IOC_ENABLE, 0))
            continue;
        int error = errno;
        while (all->handles.count > first)
            close(*WISPI_AT(int, all->handles, --all->handles.count));
        return error;
    }
    anchor_events(all, tid);
    return 0;
}

static int handle_at(const perf_rings *all, size_t index)
{
    return all->handles.count ? *WISPI_AT(int, all->handles, index)
                              : WISPI_AT(perf_ring, all->rings, index)->handle;
}

void set_period(const perf_rings *all, size_t watched, uint64_t ns)
{
    for (size_t i = 0; i < all->rings.count; i++)
        ioctl(handle_at(all, watched * all->rings.count + i), PERF_EVENT_IOC_PERIOD, &ns);
}

/* Some kernels add each period that a late timer skipped, which is no lost record. */
uint64_t count_dropped(const perf_rings *all)
{
    uint64_t dropped = 0, count_and_dropped[2];
    bool is_worth_asking = false;
    EACH (const perf_ring, ring, all->rings)
        is_worth_asking |= ring->may_be_full && all->event.read_format;
    for (size_t i = 0; is_worth_asking && i < WISPI_MAX(all->handles.count, all->rings.count); i++)
        if (read(handle_at(all, i), count_and_dropped, sizeof count_and_dropped) ==
            sizeof count_and_dropped)
            dropped += count_and_dropped[1];
    return dropped;
}

void close_perf_rings(perf_rings *all)
{
    EACH (int, handle, all->handles)
        close(*handle);
    EACH (int, handle, all->anchors)
        close(*handle);
    wispi_array_free(&all->anchors);
    wispi_array_free(&all->handles);
    wispi_array_free(&all->polled);
    EACH (perf_ring, ring, all->rings) {
        munmap(ring->control, all->page_size + all->ring_size);
        close(ring->handle);
    }
    wispi_array_free(&all->rings);
    wispi_array_free(&all->heap);
    wispi_array_free(&all->unwrapped);
}

#endif
