/* The file that `wisp record` records to, which others may move, delete or truncate meanwhile. */
#ifndef LAUNCH_LIVE_FILE_H
#define LAUNCH_LIVE_FILE_H

#include "recorder/storage/recording.h"

/* Also tells the programs that we start how to find it. */
void create_live_file(wispi_recording *recording, const wisp_options *options, bool forces);

/* The same for a temporary file, which goes with its handle. */
void create_nameless_trace(wispi_recording *recording);

/* If its mapped bytes are another file's now, lets go of them and returns true. */
bool notice_overwriting(wispi_recording *recording);

/* False if it was truncated so far that it is no trace any more. */
bool is_still_a_trace(wispi_recording *recording);

/* Closes it. If it has left its path it is put back, or beside what is there now. */
void close_live_file(wispi_recording *recording);

#endif
