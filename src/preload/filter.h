/* Judges a seccomp filter before it is in force. */
#ifndef PRELOAD_FILTER_H
#define PRELOAD_FILTER_H

#include <stdbool.h>
#include <stdint.h>

/* The kernel's struct sock_filter and struct sock_fprog, whose header musl does not bring. */
typedef struct filter_step {
    uint16_t code;
    uint8_t if_true, if_false;
    uint32_t constant;
} filter_step;

typedef struct filter_program {
    unsigned short count;
    const filter_step *steps;
} filter_program;

/* Does each system call that the recorder may make succeed or simply fail, with any arguments? */
bool spares_recorder(const filter_program *filter);
bool spares_call(const filter_program *filter, uint32_t number);

#endif
