/* Tells whether a program would take a preloaded library. It calls no malloc, so that the child of
 * a vfork may ask. */
#ifndef PRELOAD_EXECUTABLE_H
#define PRELOAD_EXECUTABLE_H

#include <stdbool.h>

typedef enum {
    TAKES_LIBRARY, /* Also if there is no telling. */
    IS_STATIC,
    IS_PRIVILEGED,
    /* These would, or might, die of it or complain. */
    IS_UNREADABLE,
    IS_FOREIGN,
    HAS_OLDER_LIBC
} loading_kind;

typedef struct executable {
    loading_kind kind;
    bool needs_asan; /* That refuses to start behind another library, unless it is told to. */
} executable;

/* A script counts as its interpreter. */
executable examine_executable(const char *path);

/* In words that follow the program's name. NULL if nothing keeps the library out. */
const char *obstacle_of(loading_kind kind);

static inline bool must_be_spared(loading_kind kind)
{
    return kind >= IS_UNREADABLE;
}

#define ASAN_SETTING "verify_asan_link_order=0"

#endif
