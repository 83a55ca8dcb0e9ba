/* The emulator's arguments choose a case, an output and a count. */
#include "rp2040.h"

enum { KINDS, INTERRUPTS, TASKS, SLEEPS, CALLS, CHATTER, DEEP };
enum { RING, STREAM, MANUAL };
enum { TASK_COUNT = 3, STACK_WORDS = 256, FRAME_WORDS = 16 };

uint64_t buffer[2048];
static volatile uint32_t alarms, period, finished;
static uint32_t stacks[TASK_COUNT][STACK_WORDS], *stack_tops[TASK_COUNT + 1], running;

static uint64_t read_clock(void *context)
{
    (void)context;
    return CLOCK;
}

static void spin(uint32_t microseconds)
{
    for (uint32_t start = TIMER_LOW; TIMER_LOW - start < microseconds;)
        continue;
}

static void set_alarm(uint32_t microseconds)
{
    period = microseconds;
    TIMER_ENABLED = 1;
    NVIC_ENABLE = 1;
    TIMER_ALARM = TIMER_LOW + period;
}

static void print(const char *text)
{
    while (*text)
        UART_DATA = (unsigned char)*text++;
}

/* Takes and gives the stack of a task, or of main, which is number 0. */
__attribute__((used)) static uint32_t *schedule(uint32_t *stack)
{
    WISP_SCOPE("alarm");
    TIMER_RAISED = 1;
    TIMER_ALARM = TIMER_LOW + period;
    alarms++;
    if (arguments[0] != TASKS)
        return stack;
    stack_tops[running] = stack;
    running = (running + 1) % (TASK_COUNT + 1);
    WISP_FIBER_SWITCH(running);
    return stack_tops[running];
}

WISP_NO_INSTRUMENT __attribute__((naked)) void on_alarm(void)
{
    __asm__("push {r4-r7}\n mov r4, r8\n mov r5, r9\n mov r6, r10\n mov r7, r11\n push {r4-r7}\n"
            "mov r4, lr\n mov r0, sp\n bl schedule\n mov sp, r0\n mov lr, r4\n"
            "pop {r4-r7}\n mov r8, r4\n mov r9, r5\n mov r10, r6\n mov r11, r7\n pop {r4-r7}\n"
            "bx lr");
}

static void nest(uint32_t count)
{
    WISP_SCOPE("all");
    for (uint32_t i = 0; i < count; i++) {
        WISP_SCOPE("outer");
        WISP_BEGIN("inner");
        WISP_END();
    }
}

static void kinds(void)
{
    WISP_THREAD_NAME("core %s", "zero");
    WISP_INFO("revision", "%d", 7);
    WISP_FRAME();
    {
        WISP_SCOPEF("load %d of %s", -3, "four");
        WISP_ARG_INT("size", 1LL << 40);
        WISP_ARG_STR("path", "a\"b");
        WISP_WORK("bytes", 512);
        WISP_NOTE("%.1f", 2.5);
        WISP_MARK("here");
        WISP_COUNTER("level", 9);
        WISP_ASYNC_BEGIN(5, "transfer");
        spin(1000);
    }
    WISP_ASYNC_END(5);
    WISP_FRAME();
    wisp_pause();
    nest(1);
    wisp_resume();
    wisp_set_categories("*,-default");
    nest(1);
    wisp_set_categories(NULL);
    WISP_WAIT_BEGIN("lock", 1);
    WISP_WAIT_END();
    WISP_BEGIN("left open");
}

static void task(uint32_t number)
{
    WISP_FIBER_NAME(number, "task %d", (int)number);
    {
        WISP_SCOPEF("%s", number == 1 ? "first" : number == 2 ? "second" : "third");
        for (uint32_t i = 0; i < arguments[2] * number; i++) {
            nest(1);
            spin(20);
        }
    }
    uint32_t mask = WISP_MASK_INTERRUPTS();
    finished++;
    WISP_RESTORE_INTERRUPTS(mask);
    for (;;)
        continue;
}

/* A new task's stack looks as if it had been interrupted: r4 to r11, and then the processor's. */
static void tasks(void)
{
    WISP_SCOPE("idle");
    for (uint32_t i = 0; i < TASK_COUNT; i++) {
        uint32_t *frame = stack_tops[i + 1] = stacks[i] + STACK_WORDS - FRAME_WORDS;
        frame[8] = i + 1;
        frame[14] = (uint32_t)(uintptr_t)task & ~1u;
        frame[15] = 1u << 24;
    }
    set_alarm(211);
    while (finished < TASK_COUNT)
        continue;
}

static void sleeps(uint32_t microseconds)
{
    WISP_SCOPE("all");
    set_alarm(microseconds);
    for (int i = 0; i < 7; i++) {
        WISP_SCOPE("sleep");
        __asm__ __volatile__("wfi");
    }
}

__attribute__((noinline)) static uint32_t fibonacci(uint32_t n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static void descend(uint32_t depth)
{
    WISP_SCOPE("level");
    if (depth > 1)
        descend(depth - 1);
}

static void run_case(uint32_t count)
{
    switch (arguments[0]) {
    case KINDS:
        kinds();
        break;
    case INTERRUPTS:
        set_alarm(37);
        nest(count);
        break;
    case TASKS:
        tasks();
        break;
    case SLEEPS:
        sleeps(count);
        break;
    case CALLS:
        set_alarm(101);
        finished = fibonacci(count);
        break;
    case CHATTER:
        for (uint32_t i = 0; i < count; i++) {
            print("temp\xc3\xa9rature is fine\r\n");
            nest(100);
        }
        break;
    default:
        descend(count);
        nest(1);
    }
}

/* Returns how many alarms there were. */
int main(void)
{
    const wisp_options options = {.buffer = buffer,
                                  .buffer_size = sizeof buffer,
                                  .write = arguments[1] == RING ? NULL : send_to_uart,
                                  .manual_flush = arguments[1] == MANUAL,
                                  .clock = read_clock,
                                  .clock_bits = CLOCK_BITS,
                                  .ticks_per_second = CLOCK_HZ};
    if (CLOCK_BITS == 24)
        start_systick();
    if (wisp_start(&options))
        return -1;
    run_case(arguments[2]);
    NVIC_DISABLE = 1;
    return wisp_stop() ? -1 : (int)alarms;
}
