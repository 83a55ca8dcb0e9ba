/* Makes files that nobody can read who could not read certain others. */
#ifndef WISPI_PRIVACY_H
#define WISPI_PRIVACY_H

#include "os/permissions.h"

/* The bits of its mode that a file must not have. Zeros bar nothing. */
typedef struct wispi_privacy {
    uint32_t group, list;
    uint32_t barred;           /* If it has that group and that list. */
    uint32_t barred_otherwise; /* Then its bits stand for other people. */
} wispi_privacy;

/* Bars those who may not read this file. If that cannot be told, it bars all but the owner. */
WISPI_INTERNAL void wispi_add_privacy(wispi_privacy *privacy, int file);
/* The same, if an ordinary file has the path. */
WISPI_INTERNAL void wispi_add_privacy_at(wispi_privacy *privacy, const char *path);

WISPI_INTERNAL bool wispi_is_private_enough(int file, const wispi_privacy *privacy);
/* For a file or folder that is already there. Whoever has it open can still read it. */
WISPI_INTERNAL void wispi_make_private(int file, const wispi_privacy *privacy);

/* These return 0 or an errno value, which is EEXIST if anything has the name. */
WISPI_INTERNAL int wispi_create_private(const char *path, const wispi_privacy *privacy, int *file);
/* A file to be renamed to `path` once it is whole. `name` has WISPI_MAX_PATH bytes for its own. */
WISPI_INTERNAL int wispi_create_draft(const char *path, const wispi_privacy *privacy, char *name,
                                      int *file);

/* Finds a free name such as PATH.part123, in WISPI_MAX_PATH bytes. */
WISPI_INTERNAL int wispi_name_beside(const char *path, const char *ending, char *name);

#endif
