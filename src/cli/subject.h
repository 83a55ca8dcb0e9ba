/* Whether a command shows spans or CPU samples. */
#ifndef CLI_SUBJECT_H
#define CLI_SUBJECT_H

#include "cli/command.h"

#define SAMPLES_OPTION                                                                             \
    {                                                                                              \
        "samples", 0, NULL, "CPU samples (default if the program has no spans)"                    \
    }
#define SPANS_OPTION                                                                               \
    {                                                                                              \
        "spans", 0, NULL, "spans, even if they are only threads and waits"                         \
    }

/* Opens the operands. `samples` and `spans` are the places of those two options. `for_spans` names
 * an option that was given and needs spans, or is NULL. Fails if the options disagree. */
bool open_samples_or_spans(invocation *call, size_t samples, size_t spans, const char *for_spans);

/* For a command that shows only spans: fails if --within was given. */
void refuse_within(const invocation *call);

#endif
