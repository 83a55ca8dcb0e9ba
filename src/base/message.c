#include "base/message.h"

#include "base/progress.h"
#include "base/status.h"
#include "base/terminal.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

typedef struct attempt {
    jmp_buf failed;
    char *failure;
} attempt;

static _Thread_local attempt *current;

bool try_quietly(void (*task)(void *context), void *context, char failure[LONGEST_MESSAGE])
{
    attempt ours = {.failure = failure}, *const outer = current;
    current = &ours;
    if (setjmp(ours.failed)) {
        current = outer;
        progress_end();
        return false;
    }
    task(context);
    current = outer;
    return true;
}

static void say_text(const char *text)
{
    char shown[4 * LONGEST_MESSAGE + 8];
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
    char text[LONGEST_MESSAGE];
    va_list list;
    va_start(list, format);
    vsnprintf(text, sizeof text, format, list);
    va_end(list);
    if (!current && !is_current_quiet())
        say_text(text);
}

void fail(const char *format, ...)
{
    char text[LONGEST_MESSAGE];
    va_list list;
    va_start(list, format);
    vsnprintf(text, sizeof text, format, list);
    va_end(list);
    if (current) {
        memcpy(current->failure, text, sizeof text);
        longjmp(current->failed, 1);
    }
    say_text(text);
    exit(EXIT_BAD_INPUT);
}
