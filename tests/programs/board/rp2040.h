/* The few registers that the test firmware uses, from the RP2040's and the ARMv6-M manuals. */
#ifndef RP2040_H
#define RP2040_H

#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define UART_DATA REGISTER(0x40034000)
#define TIMER_ALARM REGISTER(0x40054010)
#define TIMER_LOW REGISTER(0x40054028)
#define TIMER_RAISED REGISTER(0x40054034)
#define TIMER_ENABLED REGISTER(0x40054038)
#define SYSTICK_CONTROL REGISTER(0xe000e010)
#define SYSTICK_RELOAD REGISTER(0xe000e014)
#define SYSTICK_VALUE REGISTER(0xe000e018)
#define NVIC_ENABLE REGISTER(0xe000e100)
#define NVIC_DISABLE REGISTER(0xe000e180)

#ifdef USE_SYSTICK
#define CLOCK (~SYSTICK_VALUE)
enum { CLOCK_HZ = 125000000, CLOCK_BITS = 24 };
#else
#define CLOCK TIMER_LOW
enum { CLOCK_HZ = 1000000, CLOCK_BITS = 32 };
#endif

#ifndef CALL_CLOCK
#define WISP_CLOCK() CLOCK
#endif
#include "wisp.h"

/* The emulator writes these before the first instruction. */
extern const volatile uint32_t arguments[4];

int main(void);
void on_alarm(void);

/* The emulator notes the cycle count at each of these. */
#define NOTE_CYCLES() __asm__ __volatile__("bkpt 1" : : : "memory")

int send_to_uart(void *context, const void *bytes, size_t size);
/* A 24-bit counter that runs down at the processor's rate. */
void start_systick(void);

#endif
