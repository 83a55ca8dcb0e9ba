/* An output folder that appears whole or not at all, even if the command fails or is interrupted.
 */
#ifndef BASE_WHOLE_FOLDER_H
#define BASE_WHOLE_FOLDER_H

#include <stdio.h>

enum { MOST_FOLDER_FILES = 4, LONGEST_FOLDER_MARK = 128 };

typedef struct folder_plan {
    const char *names[MOST_FOLDER_FILES]; /* Of the files that it may have, up to the first NULL. */
    const char *mark;                     /* What the first of them begins with. */
} folder_plan;

/* One at a time. Fails if anything is at the path but an empty folder, or one of this plan with
 * nothing added. The plan must last until the folder is closed. */
void whole_folder_open(const char *path, const folder_plan *plan);
/* Closes the file before, and begins the one with this place in the plan. */
FILE *whole_folder_next(size_t file);
/* Fails if any write did. */
void whole_folder_close(void);

#endif
