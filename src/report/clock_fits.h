/* How the clocks of several files were fitted to each other. These say nothing if none was. */
#ifndef REPORT_CLOCK_FITS_H
#define REPORT_CLOCK_FITS_H

#include "reader/index/trace.h"
#include "table/table.h"

void put_clock_fits(output *out, const wispi_trace *trace);
/* Only the greatest error. */
void put_clock_error(output *out, const wispi_trace *trace);

#endif
