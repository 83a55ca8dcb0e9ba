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

/* For a command that shows only spans: fails if --within was given. */
void refuse_within(const invocation *call);

#endif
