/* An output folder that appears whole or not at all, even if the command fails or is interrupted.
 */
#ifndef FILES_WHOLE_FOLDER_H
#define FILES_WHOLE_FOLDER_H

#include "files/destination.h"

#include <stdio.h>

enum { MAX_FOLDER_FILES = 4 };

typedef struct folder_plan {
    /* Of the files that it may have, up to the first NULL. The first shows that Wisp wrote it. */
    const char *names[MAX_FOLDER_FILES];
} folder_plan;

/* One at a time. Fails if anything is at the path but an empty folder, or one of this plan with
 * nothing added. With --force a file there is replaced, and in a folder, the files of the plan.
 * The plan must last until the folder is closed. */
void whole_folder_open(const char *path, const folder_plan *plan, wispi_privacy privacy);
/* Closes the file before, and begins the one with this place in the plan. */
FILE *whole_folder_next(size_t file);
/* Fails if any write did. */
void whole_folder_close(void);

#endif
