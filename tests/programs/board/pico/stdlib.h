/* What examples/cache uses of the Pico SDK, whose own start-up needs the boot ROM. */
#include "rp2040.h"

#define XIP_BASE 0x10000000
#define stdio_init_all() (void)0
#define sleep_ms(ms) (void)0
#define time_us_64() TIMER_LOW

/* As over USB, bytes wait until they fill a packet or are flushed. */
static unsigned char packet[61];
static size_t packet_size;

static inline void stdio_flush(void)
{
    send_to_uart(NULL, packet, packet_size);
    packet_size = 0;
}

static inline void putchar_raw(unsigned char byte)
{
    if (packet_size == sizeof packet)
        stdio_flush();
    packet[packet_size++] = byte;
}
