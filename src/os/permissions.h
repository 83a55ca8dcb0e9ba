/* What a system says about who may use a file. The recorder asks only after another of its calls on
 * files has succeeded. Functions that return an int give 0 or an errno value. */
#ifndef WISPI_PERMISSIONS_H
#define WISPI_PERMISSIONS_H

#include "os/os.h"

typedef struct wispi_permissions {
    uint32_t mode, group; /* As in POSIX. Windows has 0666 and zero. */
    uint32_t list;        /* A checksum of its own access control list, or zero if it has none. */
} wispi_permissions;

/* For a file that need not be writable. It never waits for a pipe. */
WISPI_INTERNAL int wispi_os_open_to_read(const char *path, int *file);
/* Gives EEXIST if anything has the name, even a link to nothing. A private file is its owner's
 * alone from the start. */
WISPI_INTERNAL int wispi_os_create(const char *path, bool is_private, int *file);

WISPI_INTERNAL bool wispi_os_permissions(int file, wispi_permissions *found);
WISPI_INTERNAL bool wispi_os_set_group(int file, uint32_t group);
WISPI_INTERNAL void wispi_os_set_mode(int file, uint32_t mode);

#ifdef WISPI_WINDOWS
/* A SECURITY_DESCRIPTOR_RELATIVE, with room for what it points to. */
typedef struct wispi_security {
    uint16_t revision, control;
    uint32_t owner, group, audits, list;
    unsigned char rest[4076];
} wispi_security;

WISPI_INTERNAL bool wispi_allow_only_user(wispi_security *security);
#endif

#endif
