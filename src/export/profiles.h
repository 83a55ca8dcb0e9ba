/* What the writers of profiles share. */
#ifndef EXPORT_PROFILES_H
#define EXPORT_PROFILES_H

#include "export/export.h"

/* Sets the filter in `paths`. Fails, saying why, if the profile is empty. */
profile profile_to_export(const export_request *request, paths_request paths);

/* The first traced program's name, or nothing. */
wispi_string program_of(const wispi_trace *trace);

/* Adds a name to an array of bytes as one line of valid UTF-8, neither empty nor with a space at
 * an end. What would break that becomes an escape, as do the characters in `reserved`, and those
 * in `reserved_first` at the start. Returns what was added. */
wispi_string add_escaped(wispi_array *out, wispi_string name, const char *reserved,
                         const char *reserved_first);

#endif
