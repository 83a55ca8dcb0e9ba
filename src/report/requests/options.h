/* Options by name, as a command line or an address gives them, and readers of their values. */
#ifndef REQUESTS_OPTIONS_H
#define REQUESTS_OPTIONS_H

#include "base/status.h"
#include "query/filter.h"

typedef struct named_option {
    const char *name, *value; /* A flag's value is empty. */
} named_option;

typedef struct option_list {
    wispi_array given; /* named_option */
    work_status *status;
} option_list;

/* Returns the last value that the option was given, or NULL. */
const char *find_option(const option_list *options, const char *name);

/* Sets an error that names the option and its value, and returns false. */
bool refuse_value(work_status *status, const char *name, const char *value, const char *why);

/* These read an option's value. If it is wrong, they set the error and return a harmless one. */
size_t read_count(const option_list *options, const char *name, size_t least, size_t otherwise);
/* Returns zero if the option was not given. */
int64_t read_duration(const option_list *options, const char *name);
double read_percent(const option_list *options, const char *name, double otherwise);
/* Returns an index into `choices`, which end with NULL, or zero if the option was not given. */
size_t read_choice(const option_list *options, const char *name, const char *const *choices);

#define FILTER_OPTIONS "thread name within category arg no-waits from until"

/* Narrows the filter by each of the FILTER_OPTIONS that was given. */
bool read_filter(const option_list *options, trace_filter *filter);

#endif
