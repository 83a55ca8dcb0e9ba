/* The files in a tree of folders. */
#ifndef BASE_FOLDER_H
#define BASE_FOLDER_H

#include "util/containers.h"

/* Their paths in order, each to be freed. Links and names that begin with a dot are left out. */
wispi_array files_under(const char *folder);

#endif
