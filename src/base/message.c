#include "base/message.h"

#include "base/progress.h"
#include "base/terminal.h"

#include <stdarg.h>
#include <stdlib.h>

enum { LONGEST = 2048 };

static void say_text(const char *text)
{
    char shown[4 * LONGEST + 8];
    wispi_builder line = wispi_build(shown, sizeof shown);
    wispi_add(&line, "wisp: ");
    add_printable(&line, wispi_c_string(text), SIZE_MAX);
    wispi_add(&line, "\n");
    progress_end();
    fflush(stdout);
    fputs(shown, stderr); /* In one piece. */
    fflush(stderr);       /* Windows holds it back if it is a pipe or a file. */
}

void say(const char *format, ...)
{
    char text[LONGEST];
    va_list list;
    va_start(list, format);
    vsnprintf(text, sizeof text, format, list);
    va_end(list);
    say_text(text);
}

void fail(const char *format, ...)
{
    char text[LONGEST];
    va_list list;
    va_start(list, format);
    vsnprintf(text, sizeof text, format, list);
    va_end(list);
    say_text(text);
    exit(EXIT_BAD_INPUT);
}
