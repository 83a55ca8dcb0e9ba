/* Tells the user where a recording is, and what to type next. */
#ifndef CLI_RECORDED_H
#define CLI_RECORDED_H

#include "format/text.h"

/* A space, and the path as a word that a shell reads back and that is no option. */
void add_path_word(wispi_builder *out, const char *path);
void tell_of_recording(const char *path, uint64_t size, const char *next_command);

#endif
