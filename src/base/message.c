#include "base/message.h"

#include "base/progress.h"
#include "base/terminal.h"

#include <stdarg.h>
#include <stdlib.h>

__attribute__((format(printf, 1, 0))) static void say_list(const char *format, va_list list)
{
    char text[2048], shown[4 * sizeof text + 8];
    wispi_builder line = wispi_build(shown, sizeof shown);
    vsnprintf(text, sizeof text, format, list);
    wispi_add(&line, "wisp: ");
    add_printable(&line, wispi_c_string(text), SIZE_MAX);
    wispi_add(&line, "\n");
    progress_end();
    fflush(stdout);
    fputs(shown, stderr); /* In one piece. */
}

void say(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    say_list(format, list);
    va_end(list);
}

void fail(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    say_list(format, list);
    va_end(list);
    exit(EXIT_BAD_INPUT);
}
