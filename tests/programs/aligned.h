/* Included first, it stops the program at any atomic access that is not aligned to its size. */
#ifndef ALIGNED_H
#define ALIGNED_H

#define ALIGNED(p)                                                                                 \
    __extension__({                                                                                \
        __auto_type field = (p);                                                                   \
        if ((unsigned long)field % sizeof *field)                                                  \
            __builtin_trap();                                                                      \
        field;                                                                                     \
    })

#define __atomic_load_n(p, ...) __atomic_load_n(ALIGNED(p), __VA_ARGS__)
#define __atomic_store_n(p, ...) __atomic_store_n(ALIGNED(p), __VA_ARGS__)
#define __atomic_add_fetch(p, ...) __atomic_add_fetch(ALIGNED(p), __VA_ARGS__)
#define __atomic_exchange_n(p, ...) __atomic_exchange_n(ALIGNED(p), __VA_ARGS__)
#define __atomic_compare_exchange_n(p, ...) __atomic_compare_exchange_n(ALIGNED(p), __VA_ARGS__)

#endif
