/* What the tool says on stderr. Each message is one line, whatever text is put in it. */
#ifndef BASE_MESSAGE_H
#define BASE_MESSAGE_H

#include "format/linkage.h"

enum { EXIT_BAD_INPUT = 2 };

void say(const char *format, ...) WISPI_PRINTF(1);
/* Ends the command with EXIT_BAD_INPUT. */
_Noreturn void fail(const char *format, ...) WISPI_PRINTF(1);

enum { LONGEST_MESSAGE = 2048 };

/* Runs a task on this thread with nothing said. If it fails, gives false and the message, and what
 * it had allocated is lost. */
bool try_quietly(void (*task)(void *context), void *context, char failure[LONGEST_MESSAGE]);

#endif
