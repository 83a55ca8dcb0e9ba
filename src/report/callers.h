/* Who calls this function, and whom does it call? */
#ifndef REPORT_CALLERS_H
#define REPORT_CALLERS_H

#include "base/status.h"
#include "model/profile/paths.h"
#include "report/common.h"

/* The request's stacks are samples. Sets an error that lists near names if the pattern matches
 * none. */
void show_callers(output *out, const paths_request *request, const char *pattern,
                  work_status *status);

#endif
