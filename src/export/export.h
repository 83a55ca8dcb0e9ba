/* Writers for other tools' formats. Each streams, and leaves write errors on the file. */
#ifndef EXPORT_EXPORT_H
#define EXPORT_EXPORT_H

#include "trace/filter.h"

#include <stdio.h>

void export_chrome(const trace_filter *filter, FILE *file);

#endif
