/* Tells the format of a program or library, and the id that a recorder inside it would give. */
#ifndef SYMBOLS_IDENTITY_H
#define SYMBOLS_IDENTITY_H

#include "format/layout.h"

typedef enum { NOT_A_PROGRAM, ELF_FORMAT, PE_FORMAT, MACHO_FORMAT } binary_format;

typedef struct identity {
    binary_format format;
    char build_id[WISPI_MAX_BUILD_ID]; /* In hexadecimal, or empty. */
    bool is_unique;                    /* Another build would have another id. */
    const char *architecture;          /* Of a part of a universal Mach-O file, or NULL. */
} identity;

/* Of a universal file it gives the part with the wanted id, if there is one. That may be NULL. */
identity identify(int handle, const char *wanted);

#endif
