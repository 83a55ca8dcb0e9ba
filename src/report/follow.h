/* What is happening now? */
#ifndef REPORT_FOLLOW_H
#define REPORT_FOLLOW_H

#include "report/events.h"

/* Lists a trace's events as they are recorded, until nobody records or a signal says to stop.
 * The request's filter is yet to be applied, and has no tests of arguments. */
void follow_events(output *out, const events_request *request, const char *path);

#endif
