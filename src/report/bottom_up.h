/* A call tree upside down: names by self time, and under each its callers. */
#ifndef REPORT_BOTTOM_UP_H
#define REPORT_BOTTOM_UP_H

#include "model/profile/paths.h"
#include "report/cutoffs.h"

/* Visits the rows depth first. A row has the name, site and track of a caller, and the times of the
 * function at its root when called that way. The whole may be the square of the tree in size, so a
 * row is worked out only if the one above it is kept. */
void visit_bottom_up(const call_tree *tree, const wispi_trace *trace, pruning *cuts,
                     void (*visit)(void *context, const call_path *row), void *context);

#endif
