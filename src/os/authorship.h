/* Tells the files that Wisp wrote, and so may replace, from everyone else's. */
#ifndef WISPI_AUTHORSHIP_H
#define WISPI_AUTHORSHIP_H

#include "os/os.h"

#define WISPI_INDEX_MAGIC "\x89WISPidx"

typedef enum {
    WISPI_FOUND_NOTHING, /* No file, or an empty one. */
    WISPI_FOUND_TRACE,
    WISPI_FOUND_INDEX,
    WISPI_FOUND_EXPORT,
    WISPI_FOUND_SPECIAL, /* A folder, a link, a pipe or a device. */
    WISPI_FOUND_UNREADABLE,
    WISPI_FOUND_FOREIGN
} wispi_found;

/* The first bytes tell. This many do for all that the recorder writes, and the second for all. */
enum { WISPI_SHORT_HEAD = 64, WISPI_LONG_HEAD = 32 * 1024 };

WISPI_INTERNAL wispi_found wispi_recognise(wispi_string head);
WISPI_INTERNAL wispi_found wispi_found_in(int file);
WISPI_INTERNAL wispi_found wispi_found_at(const char *path);

WISPI_INLINE bool wispi_may_replace(wispi_found found)
{
    return found < WISPI_FOUND_SPECIAL;
}

/* The second is the error if other files have all those names. */
enum { WISPI_OLD_NAMES = 10, WISPI_NO_OLD_NAME = EMLINK };

/* PATH.old, PATH.1.old and so on, in WISPI_MAX_PATH bytes. False if it does not fit. */
WISPI_INTERNAL bool wispi_old_name(const char *path, uint32_t number, char *name);
/* Moves an ordinary file to the first of those names that it may have. With `forces`, it may have
 * that of any file. Returns 0 or an errno value. */
WISPI_INTERNAL int wispi_keep_old(const char *path, bool forces);

#endif
