/* The man page, in roff. */
#include "base/message.h"
#include "cli/help.h"

#include <stdio.h>

static const char opening[] =
    ".TH WISP 1 \"\" \"wisp " WISP_VERSION "\" \"User Commands\"\n"
    ".nh\n"
    ".ad l\n"
    ".SH NAME\n"
    "wisp \\- trace and profile C and C++ programs\n"
    ".SH SYNOPSIS\n"
    "\\fBwisp\\fR COMMAND [OPTION...] [FILE...]\n"
    ".br\n"
    "\\fBwisp \\-\\-help\\fR | \\fB\\-\\-version\\fR\n"
    ".SH DESCRIPTION\n"
    "Wisp records the spans that a program marks with \\fIwisp.h\\fR, or every call of a program\n"
    "built with \\fB\\-finstrument\\-functions\\fR, and explains the trace.\n"
    "FILE is \\fItrace.wisp\\fR unless you name others.\n"
    "Several files are read as one trace, on one time line.\n"
    ".SH COMMANDS\n";

static const char closing[] =
    ".SH ENVIRONMENT\n"
    "A program that includes \\fIwisp.h\\fR reads these, unless it is set-uid.\n"
    ".TP\n.B WISP_OUT\n"
    "The file to record to. %p is the process id, and %h the host.\n"
    "A name that ends in .json gives Chrome JSON.\n"
    ".TP\n.B WISP_CATEGORIES\n"
    "The categories to record, such as net,db* or *,\\-io.\n"
    ".TP\n.B WISP_PAUSED\n"
    "If 1, wait for \\fBwisp_resume\\fR or \\fBwisp ctl resume\\fR.\n"
    ".TP\n.B WISP_LIMIT\n"
    "The size at which the file stops growing, such as 500M.\n"
    ".TP\n.B WISP_RING\n"
    "Keep only the newest events, in a file of this size.\n"
    ".TP\n.B WISP_CLOCK\n"
    "If monotonic, use the system's clock and not the processor's.\n"
    ".SH EXIT STATUS\n"
    "0 when done, and 2 for bad usage or input that cannot be read.\n"
    "1 for a regression with \\fB\\-\\-fail\\-above\\fR, "
    "or a leak with \\fB\\-\\-fail\\-on\\-leak\\fR.\n"
    "\\fBwisp record\\fR exits as the program did: with 128 plus the signal if it was killed,\n"
    "and with 126 or 127 if it could not run.\n"
    ".SH EXAMPLES\n"
    ".nf\n"
    "cc \\-O2 \\-g \\-finstrument\\-functions app.c \\-o app\n"
    "wisp record ./app && wisp tree\n"
    "wisp report \\-\\-slowest 10 \\-\\-name query\n"
    ".fi\n"
    ".SH SEE ALSO\n"
    "The comments in \\fIwisp.h\\fR, and the pages in \\fIshare/doc/wisp\\fR under the same "
    "prefix.\n";

/* So that it is no request, and can be pasted into a shell. */
static void put_roff(const char *text)
{
    static const char special[] = "\\-'`\"~^";
    static const char *const escapes[] = {"\\e",   "\\-",   "\\(aq", "\\(ga",
                                          "\\(dq", "\\(ti", "\\(ha"};
    fputs("\\&", stdout);
    for (; *text; text++) {
        const char *found = strchr(special, *text);
        if (found)
            fputs(escapes[found - special], stdout);
        else
            putchar(*text);
    }
}

static void put_option(const cli_option *option)
{
    fputs(".TP\n", stdout);
    if (option->letter)
        printf("\\fB\\-%c\\fR, ", option->letter);
    fputs("\\fB\\-\\-", stdout);
    put_roff(option->name);
    if (option->value) {
        fputs("\\fR \\fI", stdout);
        put_roff(option->value);
    }
    fputs("\\fR\n", stdout);
    put_roff(option->help);
    putchar('\n');
}

static int run(invocation *call)
{
    if (call->operand_count)
        fail("the manual is one page; for one command, see `wisp COMMAND --help`");
    fputs(opening, stdout);
    for (const command *const *each = all_commands; *each; each++) {
        printf(".SS wisp %s [OPTION...] ", (*each)->name);
        put_roff((*each)->operands);
        putchar('\n');
        put_roff((*each)->summary);
        fputs(".\n", stdout);
        for (size_t i = 0; option_at(*each, i); i++) {
            if (heading_above(*each, i))
                printf(".PP\n%s:\n", heading_above(*each, i));
            put_option(option_at(*each, i));
        }
    }
    fputs(closing, stdout);
    if (fflush(stdout) || ferror(stdout))
        fail("the page could not be written");
    return 0;
}

const command manual_command = {
    .name = "manual",
    .operands = "",
    .summary = "Print the man page, for `man -l -`",
    .run = run,
};
