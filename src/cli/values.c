/* Reads the values of options, and says why if it cannot. */
#include "base/memory.h"
#include "base/message.h"
#include "base/units.h"
#include "cli/command.h"
#include "format/settings.h"

#include <stdlib.h>
#include <sys/stat.h>

void reject_value(const char *name, const char *value, const char *why)
{
    fail("--%s '%s': %s", name, value, why);
}

size_t read_count(const char *name, const char *value, size_t least)
{
    static const wispi_unit units[] = {{"", 1}, {"k", 1000}, {"m", 1000000}, {NULL, 0}};
    uint64_t count;
    const char *why = wispi_parse_quantity(value, units, "it is not a whole number", &count);
    if (!why && strchr(value, '.') && count < 1000)
        why = "it is not a whole number";
    if (why || count < least)
        reject_value(name, value, why ? why : "it must be 1 or more");
    return (size_t)count;
}

size_t count_option(const invocation *call, size_t option, size_t least, size_t otherwise)
{
    const char *value = call->values[option];
    return value ? read_count(call->command->options[option].name, value, least) : otherwise;
}

int64_t duration_option(const invocation *call, size_t option)
{
    const char *value = call->values[option];
    int64_t ns = 0;
    const char *why = value ? parse_duration(value, &ns) : NULL;
    if (why)
        reject_value(call->command->options[option].name, value, why);
    return ns;
}

double percent_option(const invocation *call, size_t option, double otherwise)
{
    const char *value = call->values[option];
    char *end;
    if (!value)
        return otherwise;
    double percent = strtod(value, &end);
    if (end == value || !wispi_is_among(wispi_trim(end), ",%") || !(percent >= 0 && percent <= 100))
        reject_value(call->command->options[option].name, value,
                     "it must be a number from 0 to 100");
    return percent;
}

size_t choice_option(const invocation *call, size_t option, const char *const *choices)
{
    const char *value = call->values[option];
    char bytes[256];
    wispi_builder why = wispi_build(bytes, sizeof bytes);
    for (size_t i = 0; choices[i]; i++) {
        if (!value || wispi_is_among(wispi_trim(value), choices[i]))
            return i;
        add_formatted(&why, "%s%s", !i ? "choose " : choices[i + 1] ? ", " : " or ", choices[i]);
    }
    reject_value(call->command->options[option].name, value, bytes);
}

wispi_array folder_options(const invocation *call, size_t option)
{
    wispi_array folders = {0};
    struct stat status;
    EACH (given_option, given, call->given) {
        if (given->option != option)
            continue;
        if (stat(given->value, &status) || !S_ISDIR(status.st_mode))
            reject_value(call->command->options[option].name, given->value, "it is not a folder");
        *WISPI_PUSH(const char *, folders) = given->value;
    }
    return folders;
}
