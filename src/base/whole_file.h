/* An output file that appears whole or not at all, even if the command fails or is interrupted. */
#ifndef BASE_WHOLE_FILE_H
#define BASE_WHOLE_FILE_H

#include <stdio.h>

/* One at a time. "-" is stdout, and a device, pipe or link is written directly. */
FILE *whole_file_open(const char *path);
/* Fails if any write did. */
void whole_file_close(FILE *file, const char *path);

#endif
