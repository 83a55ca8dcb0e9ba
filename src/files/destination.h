/* What is at a path that a command is to write, and whether it may go. */
#ifndef FILES_DESTINATION_H
#define FILES_DESTINATION_H

#include "os/authorship.h"
#include "os/privacy.h"
#include "reader/index/trace.h"

/* --force: from now on, files that Wisp did not write may be replaced. */
void force_writing(void);
bool is_writing_forced(void);

/* As wispi_found_at, but it also knows the exports that are long, gzipped or stamped. */
wispi_found found_at(const char *path);
/* Through any links. */
bool leads_to_trace(const char *path);
/* Is it an ordinary file that must stay? */
bool is_in_the_way(const char *path);
/* Fails if so. */
void insist_on_own(const char *path);

/* For a finished export whose format has no room for a mark. A change to the file undoes it. */
void stamp_export(const char *path);

/* Bars everyone who may not read one of its files. */
wispi_privacy privacy_of(const wispi_trace *trace);

#endif
