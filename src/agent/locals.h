/* The agent's thread-local variables. No loader made room for them, so a table has a copy for each
 * thread. Every file of the agent is compiled with this first. */
#ifndef AGENT_LOCALS_H
#define AGENT_LOCALS_H

#pragma GCC visibility push(hidden)

#include "format/agent.h"

#define WISPI_AGENT 1
#define WISPI_THREAD_LOCAL __attribute__((section("wisp_locals")))
#define WISPI_MINE(variable)                                                                       \
    (*(__typeof__(&(variable)))(locals_of_thread() + ((char *)&(variable)-first_locals)))

enum { ROW_BITS = 14, LOCALS_SIZE = 1008 };

/* A row belongs to a thread pointer for good, and so to each thread that has it in turn. */
typedef struct locals_row {
    uintptr_t pointer;
    uint64_t id;
    char locals[LOCALS_SIZE];
} locals_row;

extern char first_locals[] __asm__("__start_wisp_locals");
extern locals_row locals_rows[];
extern agent_desk desk;

/* For threads that find no row. The recorder takes them to be its own, and only counts. */
extern char shared_locals[LOCALS_SIZE];
extern uint64_t *lost_events;

/* It keeps the vector registers. */
char *seek_locals(uintptr_t pointer, uint32_t id);

struct wispi_module;
bool find_listed_module(uintptr_t address, struct wispi_module *module);

static inline locals_row *first_row_for(uintptr_t pointer)
{
    return locals_rows + (pointer * UINT64_C(0x9e3779b97f4a7c15) >> (64 - ROW_BITS));
}

static inline __attribute__((always_inline)) char *locals_of_thread(void)
{
    uintptr_t pointer;
    __asm__ __volatile__("mov %%fs:0, %0" : "=r"(pointer));
    uint32_t id = *(const volatile uint32_t *)(pointer + desk.id_offset);
    locals_row *row = first_row_for(pointer);
    return __builtin_expect(row->pointer == pointer && row->id == id, 1) ? row->locals
                                                                         : seek_locals(pointer, id);
}

#pragma GCC visibility pop

#endif
