#include "report/requests/options.h"

#include "base/memory.h"
#include "base/units.h"
#include "format/settings.h"

#include <stdlib.h>

const char *find_option(const option_list *options, const char *name)
{
    const char *value = NULL;
    EACH (named_option, option, options->given)
        value = strcmp(option->name, name) ? value : option->value;
    return value;
}

bool refuse_value(work_status *status, const char *name, const char *value, const char *why)
{
    return set_error(status, "--%s '%s': %s", name, value, why);
}

size_t read_count(const option_list *options, const char *name, size_t least, size_t otherwise)
{
    static const wispi_unit units[] = {{"", 1}, {"k", 1000}, {"m", 1000000}, {NULL, 0}};
    const char *value = find_option(options, name);
    uint64_t count;
    if (!value)
        return otherwise;
    const char *why = wispi_parse_quantity(value, units, "it is not a whole number", &count);
    if (!why && strchr(value, '.') && count < 1000)
        why = "it is not a whole number";
    if (!why && count >= least)
        return (size_t)count;
    refuse_value(options->status, name, value, why ? why : "it must be 1 or more");
    return otherwise;
}

int64_t read_duration(const option_list *options, const char *name)
{
    const char *value = find_option(options, name);
    int64_t ns = 0;
    const char *why = value ? parse_duration(value, &ns) : NULL;
    if (why)
        refuse_value(options->status, name, value, why);
    return ns;
}

double read_percent(const option_list *options, const char *name, double otherwise)
{
    const char *value = find_option(options, name);
    char *end;
    if (!value)
        return otherwise;
    double percent = strtod(value, &end);
    if (end != value && wispi_is_among(wispi_trim(end), ",%") && percent >= 0 && percent <= 100)
        return percent;
    refuse_value(options->status, name, value, "it must be a number from 0 to 100");
    return otherwise;
}

size_t read_choice(const option_list *options, const char *name, const char *const *choices)
{
    const char *value = find_option(options, name);
    char bytes[256];
    wispi_builder why = wispi_build(bytes, sizeof bytes);
    for (size_t i = 0; choices[i]; i++) {
        if (!value || wispi_is_among(wispi_trim(value), choices[i]))
            return i;
        add_formatted(&why, "%s%s", !i ? "choose " : choices[i + 1] ? ", " : " or ", choices[i]);
    }
    refuse_value(options->status, name, value, bytes);
    return 0;
}

/* Returns NULL, or why the value is wrong. */
static const char *add_to_filter(trace_filter *filter, const char *name, const char *value)
{
    if (!strcmp(name, "thread"))
        *WISPI_PUSH(const char *, filter->threads) = value;
    else if (!strcmp(name, "name"))
        *WISPI_PUSH(const char *, filter->names) = value;
    else if (!strcmp(name, "within"))
        *WISPI_PUSH(const char *, filter->within) = value;
    else if (!strcmp(name, "no-waits"))
        filter->hides_waits = true;
    else if (!strcmp(name, "arg"))
        return add_arg_test(filter, value);
    else if (!strcmp(name, "from"))
        return parse_duration(value, &filter->range.from);
    else if (!strcmp(name, "until"))
        return parse_duration(value, &filter->range.to);
    else if (!strcmp(name, "category") && filter->categories)
        return "give all categories in one list, with commas";
    else if (!strcmp(name, "category"))
        filter->categories = value;
    return NULL;
}

bool read_filter(const option_list *options, trace_filter *filter)
{
    EACH (named_option, option, options->given) {
        const char *why = add_to_filter(filter, option->name, option->value);
        if (why)
            return refuse_value(options->status, option->name, option->value, why);
    }
    filter->range.to = WISPI_MIN(filter->range.to, WISPI_END_OF_TIME);
    return filter->range.from <= filter->range.to ||
           set_error(options->status, "--from is later than --until");
}
