/* Why was one frame slow? */
#ifndef REPORT_SLOW_FRAME_H
#define REPORT_SLOW_FRAME_H

#include "model/spans/frame_list.h"
#include "table/table.h"

/* Compares it with the others of its process. `slow` is one of the list's frames. */
void explain_frame(output *out, const trace_filter *filter, const frame_list *list,
                   const frame *slow);

#endif
