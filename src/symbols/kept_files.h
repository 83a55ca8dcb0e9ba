/* Modules that are held open during a recording, so that they can still be named at its end though
 * they have been deleted or rebuilt, or lie in a container. Any thread may call these. */
#ifndef SYMBOLS_KEPT_FILES_H
#define SYMBOLS_KEPT_FILES_H

/* Takes the handle. */
void keep_file(const char *path, const char *build_id, int handle);
/* Keeps the file that is at the path now, if it is a program or a library. */
void keep_file_at(const char *path);
/* Returns a new handle, or -1. */
int open_kept_file(const char *path, const char *build_id);

#endif
