/* What examples/cache uses of the Pico SDK, whose own start-up needs the boot ROM. */
#include "rp2040.h"

#define XIP_BASE 0x10000000
#define stdio_init_all() (void)0
#define sleep_ms(ms) (void)0
#define time_us_64() TIMER_LOW
#define putchar_raw(byte) (UART_DATA = (byte))
