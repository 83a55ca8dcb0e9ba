/* Copies a trace, which may still be recording, to a file that stands alone. */
#ifndef CAPTURE_SNAPSHOT_H
#define CAPTURE_SNAPSHOT_H

#include "decode/walk.h"

/* Takes a trace of one file, and stores the names of the functions in `named`, as name_functions
 * gave them. Only whole chunks are left out, so the copy may cover more than the range. */
void write_snapshot(const wispi_trace *trace, const wispi_array *named, wispi_range range,
                    const char *path);
/* The same, for a command that must go on: it returns an error number, and leaves signals alone. */
int try_snapshot(const wispi_trace *trace, const wispi_array *named, wispi_range range,
                 const char *path);

#endif
