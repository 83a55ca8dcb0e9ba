/* Adds up square arrays of growing size, by rows and by columns. The report's rates fall where an
 * array outgrows a cache, and by columns they fall much further.
 *
 *     wisp record build/examples/cache && wisp report --sort name
 *
 * On a Raspberry Pi Pico the array lies in flash, behind a cache of 16 KiB: see CMakeLists.txt. */
#define WISP_IMPLEMENTATION
#include "wisp.h"

#include <stdio.h>
#include <stdlib.h>

#if defined(PICO_ON_DEVICE) && PICO_ON_DEVICE

#include "pico/stdlib.h"

enum { LONGEST_SIDE = 256 };

static uint64_t read_clock(void *context)
{
    (void)context;
    return time_us_64();
}

/* The SDK's ordinary output would add a carriage return before each byte 10. */
static int send_bytes(void *context, const void *bytes, size_t size)
{
    (void)context;
    for (size_t i = 0; i < size; i++)
        putchar_raw(((const unsigned char *)bytes)[i]);
    return 0;
}

static const uint32_t *set_up(void)
{
    static uint64_t buffer[1024];
    static const wisp_options options = {.buffer = buffer,
                                         .buffer_size = sizeof buffer,
                                         .write = send_bytes,
                                         .manual_flush = 1,
                                         .clock = read_clock,
                                         .ticks_per_second = 1000000};
    stdio_init_all();
    sleep_ms(2000); /* For the host to open a USB port. */
    return wisp_start(&options) ? NULL : (const uint32_t *)XIP_BASE;
}

/* The trace's last bytes would otherwise stay in the port's buffer. */
static void finish(void)
{
    wisp_stop();
    stdio_flush();
}

#else

enum { LONGEST_SIDE = 4096 };

static const uint32_t *set_up(void)
{
    static uint32_t cells[LONGEST_SIDE * LONGEST_SIDE];
    for (uint32_t i = 0; i < LONGEST_SIDE * LONGEST_SIDE; i++)
        cells[i] = i;
    return cells;
}

static void finish(void)
{
    wisp_stop();
}

#endif

/* Each walk reads as many cells as the largest array has, so their times compare. */
static uint32_t walk(const volatile uint32_t *cells, size_t side, size_t outer_step,
                     size_t inner_step)
{
    char name[48];
    uint32_t sum = 0;
    snprintf(name, sizeof name, "by %s, %5u KiB", inner_step == 1 ? "rows" : "columns",
             (unsigned)(side * side * sizeof *cells / 1024));
    WISP_SCOPEF("%s", name);
    WISP_WORK("bytes", sizeof *cells * LONGEST_SIDE * LONGEST_SIDE);
    for (size_t lap = 0; lap < (LONGEST_SIDE / side) * (LONGEST_SIDE / side); lap++)
        for (size_t outer = 0; outer < side; outer++)
            for (size_t inner = 0; inner < side; inner++)
                sum += cells[outer * outer_step + inner * inner_step];
    return sum;
}

int main(void)
{
    const uint32_t *cells = set_up();
    int status = !cells;
    for (size_t side = 32; side <= LONGEST_SIDE && !status; side *= 2) {
        uint32_t by_rows = walk(cells, side, side, 1);
        status = walk(cells, side, 1, side) != by_rows;
    }
    finish();
    return status;
}
