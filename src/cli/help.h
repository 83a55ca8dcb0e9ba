/* The tables that --help, the man page and the shells' completion are all written from. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "cli/command.h"

/* Ends with NULL. */
extern const command *const all_commands[];
extern const command completion_command, manual_command;

/* Fails if there is none. */
const command *find_command(const char *name);

/* A command's own options and then the common ones that it takes. NULL after the last. */
const cli_option *option_at(const command *given, size_t index);
/* NULL unless that option begins a group. */
const char *heading_above(const command *given, size_t index);

#endif
