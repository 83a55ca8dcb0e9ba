/* Whether an analysis shows spans or CPU samples. */
#ifndef REQUESTS_SUBJECT_H
#define REQUESTS_SUBJECT_H

#include "report/requests/options.h"

typedef enum { SUBJECT_BY_TRACE, SUBJECT_SPANS, SUBJECT_SAMPLES } subject_choice;

/* Reads --samples and --spans. `for_spans` names another option that was given and needs spans, or
 * is NULL. Sets the error if the options disagree. */
subject_choice read_subject(const option_list *options, const char *for_spans);

/* Settles the choice, once the filter has its trace. Sets the error if --within cannot apply. */
bool shows_samples(subject_choice choice, const trace_filter *filter, work_status *status);

/* Sets the error if --within was given to a command that shows only spans. */
bool check_no_within(const option_list *options, const char *command_name);

#endif
