/* An output file that appears whole or not at all, even if the command fails or is interrupted.
 * It is no more readable than the file that it replaces, which must be Wisp's own. */
#ifndef FILES_WHOLE_FILE_H
#define FILES_WHOLE_FILE_H

#include "files/destination.h"

#include <stdio.h>

/* Set the first fields, and zero the rest. */
typedef struct whole_file {
    const char *path;
    wispi_privacy privacy;
    bool keeps_old;   /* What it replaces. */
    bool needs_stamp; /* Its bytes will not show that Wisp wrote it. */

    FILE *stream;
    char *place; /* Behind any links. */
    char *draft; /* NULL if it is written directly. */
} whole_file;

/* One at a time. "-" is stdout, and a device or pipe is written directly. */
FILE *whole_file_open(whole_file *file);
/* Fails if any write did. */
void whole_file_close(whole_file *file);

/* The same for an ordinary file, in a command that must go on. They return 0 or an errno value, and
 * leave signals alone. */
int try_to_open_whole(whole_file *file);
int try_to_close_whole(whole_file *file);

#endif
