/* These return 0 or an errno value. */
#ifndef WISPI_CLAIM_H
#define WISPI_CLAIM_H

#include "recorder/storage/recording.h"

/* Sets the file's path, and `json_path` if the pattern asks for JSON. */
WISPI_INTERNAL int wispi_expand_path(const char *pattern, char *path, char *json_path);
/* Whether what is at the path may be displaced. */
WISPI_INTERNAL int wispi_check_path(const char *path, bool forces);
/* If another process has the path, both paths change to ones beside it. Only `forces` displaces a
 * file that Wisp did not write. */
WISPI_INTERNAL int wispi_file_create(wispi_file *file, char *json_path,
                                     const wispi_shared_page *first_page, bool forces);
/* Also for the errors that only these functions give. */
WISPI_INTERNAL const char *wispi_output_error_text(int error);

#endif
