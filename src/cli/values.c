/* Reads the values of a command's options, and fails if it cannot. */
#include "base/memory.h"
#include "cli/command.h"

#include <sys/stat.h>

void reject_value(const char *name, const char *value, const char *why)
{
    work_status status = {0};
    refuse_value(&status, name, value, why);
    fail("%s", error_of(&status));
}

static const char *name_of(const invocation *call, size_t option)
{
    return call->command->options[option].name;
}

size_t count_option(const invocation *call, size_t option, size_t least, size_t otherwise)
{
    size_t count = read_count(&call->named, name_of(call, option), least, otherwise);
    fail_on_error(&call->status);
    return count;
}

int64_t duration_option(const invocation *call, size_t option)
{
    int64_t ns = read_duration(&call->named, name_of(call, option));
    fail_on_error(&call->status);
    return ns;
}

double percent_option(const invocation *call, size_t option, double otherwise)
{
    double percent = read_percent(&call->named, name_of(call, option), otherwise);
    fail_on_error(&call->status);
    return percent;
}

size_t choice_option(const invocation *call, size_t option, const char *const *choices)
{
    size_t choice = read_choice(&call->named, name_of(call, option), choices);
    fail_on_error(&call->status);
    return choice;
}

wispi_array folder_options(const invocation *call, size_t option)
{
    wispi_array folders = {0};
    struct stat status;
    EACH (given_option, given, call->given) {
        if (given->option != option)
            continue;
        if (stat(given->value, &status) || !S_ISDIR(status.st_mode))
            reject_value(name_of(call, option), given->value, "it is not a folder");
        *WISPI_PUSH(const char *, folders) = given->value;
    }
    return folders;
}
