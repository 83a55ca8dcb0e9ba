#include "rp2040.h"

extern uint32_t data_in_flash[], data_start[], data_end[], bss_end[], stack_end[];

void on_reset(void);

WISP_NO_INSTRUMENT void on_reset(void)
{
    const uint32_t *from = data_in_flash;
    for (volatile uint32_t *to = data_start; to != bss_end; to++)
        *to = (uintptr_t)to < (uintptr_t)data_end ? *from++ : 0;
    register int status __asm__("r0") = main();
    __asm__ __volatile__("bkpt 0" : : "r"(status));
}

__attribute__((weak)) void on_alarm(void)
{
}

static const struct {
    uint32_t *stack;
    void (*handlers[16])(void);
} vectors __attribute__((section(".vectors"), used)) = {stack_end, {on_reset, [15] = on_alarm}};

int send_to_uart(void *context, const void *bytes, size_t size)
{
    (void)context;
    for (size_t i = 0; i < size; i++)
        UART_DATA = ((const unsigned char *)bytes)[i];
    return 0;
}

WISP_NO_INSTRUMENT void start_systick(void)
{
    SYSTICK_RELOAD = 0xffffff;
    SYSTICK_VALUE = 0;
    SYSTICK_CONTROL = 5;
}
